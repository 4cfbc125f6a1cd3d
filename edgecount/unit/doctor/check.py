"""A unit as `doctor` is told of it, and one finding about it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from edgecount.common import defaults
from edgecount.common.choices import BackendName, Precision
from edgecount.sources.cameras.pipelines import CameraSettings

Status = Literal["pass", "warn", "fail", "skip"]


class Check(NamedTuple):
    """One finding about a unit, with its fix if it needs one."""

    name: str
    status: Status
    """It is `pass` only for what really ran, and was right."""
    found: str
    fix: str | None = None
    needed: bool = True
    """Whether the unit is ready only if this passes."""

    @property
    def ok(self) -> bool:
        """Whether it did not fail."""
        return self.status != "fail"

    @property
    def is_wanting(self) -> bool:
        """Whether it keeps the unit from being ready."""
        return self.needed and self.status != "pass"


@dataclass(frozen=True)
class UnitSetup:
    """What a unit counts with, and where it records."""

    model: str
    backend: BackendName = defaults.BACKEND
    precision: Precision | None = None
    cameras: list[CameraSettings] = field(default_factory=list)
    gps: str | None = None
    surveys: Path = Path()
