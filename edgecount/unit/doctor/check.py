"""A unit as `doctor` is told of it, and one finding about it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from edgecount.capture.pipelines import CameraSettings

if TYPE_CHECKING:
    from edgecount.runtime.backends.choose import BackendName
    from edgecount.runtime.card import Precision

Status = Literal["pass", "warn", "fail", "skip"]


class Check(NamedTuple):
    name: str
    status: Status
    """It is `pass` only for what really ran, and was right."""
    found: str
    fix: str | None = None
    needed: bool = True
    """Whether the unit is ready only if this passes."""


@dataclass(frozen=True)
class Unit:
    model: str
    backend: "BackendName" = "auto"
    precision: "Precision | None" = None
    cameras: list[CameraSettings] = field(default_factory=list)
    gps: str | None = None
    surveys: Path = Path()
