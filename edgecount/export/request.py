"""What an export is asked for."""

from dataclasses import dataclass, field
from pathlib import Path

from edgecount.calibration.search import Recipe
from edgecount.device.jetson import OLDEST_JETPACK, JetPack, jetpack
from edgecount.export.gate import Limits
from edgecount.runtime.card import Precision


@dataclass(frozen=True)
class Request:
    precision: Precision
    limits: Limits
    images: list[Path] = field(default_factory=list)
    recipe: Recipe = field(default_factory=Recipe)
    target: JetPack = field(default_factory=lambda: jetpack(OLDEST_JETPACK))
    calibrates: bool = True
    """Whether INT8 takes its ranges from `images`, or only checks stored ones on them."""
    unattended: bool = False
    """Nobody is there to ask for FP16 if INT8 fails, so the ladder goes on down."""

    @property
    def calibrates_int8(self) -> bool:
        return self.precision == "int8" and bool(self.images) and self.calibrates
