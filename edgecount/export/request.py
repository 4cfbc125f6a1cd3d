"""What an export is asked for."""

from dataclasses import dataclass, field
from pathlib import Path

from edgecount.common import defaults
from edgecount.common.choices import Precision
from edgecount.export.int8.search import CalibrationSettings
from edgecount.runtime.card_records import GateLimits
from edgecount.runtime.device.jetson import JetPack, jetpack


@dataclass(frozen=True)
class ExportRequest:
    """The precision to export, and what it is checked on and against."""

    precision: Precision
    limits: GateLimits
    images: list[Path] = field(default_factory=list)
    calibration: CalibrationSettings = field(default_factory=CalibrationSettings)
    target: JetPack = field(default_factory=lambda: jetpack(defaults.JETPACK))
    calibrates: bool = True
    """Whether INT8 takes its ranges from `images`, or only checks stored ones on them."""
    unattended: bool = False
    """Nobody is there to ask for FP16 if INT8 fails, so the ladder goes on down."""

    @property
    def calibrates_int8(self) -> bool:
        """Whether new INT8 ranges are to be measured."""
        return self.precision == "int8" and bool(self.images) and self.calibrates
