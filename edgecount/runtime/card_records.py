"""What a model's card records of its training, its INT8 calibration and its last export's gate."""

from dataclasses import dataclass, replace
from typing import Literal

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

from edgecount.common.choices import CalibrationMethod

PictureKind = Literal["photos", "synthetic"]


@with_config(ConfigDict(extra="allow"))
class TrainedWith(TypedDict, total=False):
    """Those of `train`'s settings that apply to the network."""

    arch: str
    recipe: str
    attention: bool
    gate: bool
    pretrained: bool
    start: str | None
    kind: str
    size: tuple[int, int]
    crop: int
    batch: int
    learning_rate: float | None
    seed: int
    zoom: float | None
    classes: tuple[str, ...]


@with_config(ConfigDict(extra="allow"))
class TrainingRecord(TypedDict, total=False):
    """How a model was trained, and on how much. A matcher has `scenes` in place of photos."""

    settings: TrainedWith
    photos: int
    scenes: int
    objects: int
    fit_photos: int
    model_labelled: int
    steps: int
    minutes: float
    device: str


@dataclass(frozen=True)
class GateCheck:
    """Against the source graph on the same frames. Not a number means an overflow."""

    name: str
    frames: int
    source_count: int
    count: int
    bias_percent: float
    drift_percent: float
    """The frames' absolute errors, summed, over the source's count."""
    worst_frame_percent: float
    agreement_percent: float
    """Of both graphs' points, those that the other has too."""
    sum_drift_percent: float
    map_drift_percent: float
    """Cell by cell, which also shows errors that cancel in a sum."""
    passed: bool = False
    stored: bool = False
    """It was measured by an earlier export, and has only been held to the limits again."""

    @property
    def verdict(self) -> str:
        """One sentence on a check that passed."""
        return f"Not measured again: {self}." if self.stored else f"Passed {self}."

    def __str__(self) -> str:
        when = ", as stored when it was calibrated" if self.stored else ""
        return (
            f"{self.name}{when}: {self.count} against {self.source_count} objects, bias"
            f" {self.bias_percent:+.2f}%, drift {self.drift_percent:.2f}%, worst frame"
            f" {self.worst_frame_percent:.1f}%, points agree {self.agreement_percent:.1f}%, map's"
            f" sum {self.sum_drift_percent:+.2f}%, cell by cell {self.map_drift_percent:.2f}%"
        )


@dataclass(frozen=True)
class GateLimits:
    """The most by which an export may differ from its source, by the fields of `GateCheck`."""

    bias_percent: float
    drift_percent: float
    worst_frame_percent: float
    agreement_percent: float
    sum_drift_percent: float
    map_drift_percent: float
    spare_objects: int
    """On the threshold they fall either way, however good the graph. It matters to small checks."""

    def judge(self, check: GateCheck) -> GateCheck:
        """Gives the check with `passed` set by these limits."""
        spare = 100 * self.spare_objects / max(check.source_count, 1) + 0.001
        passed = (
            abs(check.bias_percent) <= max(self.bias_percent, spare)
            and check.drift_percent <= max(self.drift_percent, spare)
            and check.worst_frame_percent <= self.worst_frame_percent
            and check.agreement_percent >= min(self.agreement_percent, 100 - spare)
            and abs(check.sum_drift_percent) <= self.sum_drift_percent
            and check.map_drift_percent <= self.map_drift_percent
        )
        return replace(check, passed=passed)

    def __str__(self) -> str:
        return (
            f"The limits are {self.bias_percent}% bias, {self.drift_percent}% drift,"
            f" {self.worst_frame_percent}% in a frame, {self.agreement_percent}% agreement,"
            f" {self.sum_drift_percent}% on the sum and {self.map_drift_percent}% cell by cell;"
            " nan means an overflow."
        )


@dataclass(frozen=True)
class GateRecord:
    """The checks that the last export passed."""

    passed: bool
    frames: PictureKind
    limits: GateLimits
    jetpack: str
    checks: list[GateCheck]


@dataclass(frozen=True)
class CalibrationRecord:
    """How the INT8 ranges were made, and their check on frames that were kept out of them."""

    method: CalibrationMethod
    percentile: float
    frames: int
    int8_share: float
    """Of the convolutions' work."""
    int8_layers: int
    sensitive_layers: list[str]
    """Those that stay in FP16."""
    check: GateCheck
