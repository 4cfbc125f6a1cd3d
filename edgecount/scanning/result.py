"""What a pass gives: a step for each frame, and a result at its end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.common.mount_faults import MountFault
from edgecount.common.results import Result
from edgecount.runtime.result import Found
from edgecount.sources.frames import Frame, Gap
from edgecount.tracking.interface import Fruit, Tracker


class Step(NamedTuple):
    """One frame, once it has been counted."""

    frame: Frame
    found: Found
    identities: np.ndarray
    tracker: Tracker
    matching_s: float
    detector_state: Mapping[str, float]
    dropped: int
    """The frames that the source has dropped so far."""


@dataclass(frozen=True)
class ScanResult(Result):
    """The count of one pass.

    Attributes:
        source: The video, folder or camera.
        count: The fruit of the front row, each counted once.
        frames: How many frames the source has.
        ms_per_frame: The time that a frame took, with decoding and outputs.
        matching_ms_per_frame: The tracker's part of that.
        row_behind: The fruit that was left out as the row behind, or across the alley.
        breaks: The frames that had nothing in common with the one before.
        cut_off: Whether the recording ends before its declared length.
        problems: Why the count may be of less than the whole row. It is whole if there are none.
        dropped: Frames of a camera that a newer one replaced before they were counted.
        gaps: The times in which a camera saw nothing.
        classes: The count of each class.
        unfamiliar: Whether the pictures are unlike those that the model learnt from, so that the
            count may be far out. None if the model cannot tell, or the detections were given.
        mount_fault: What kept the row from being counted for much of the way: the camera looked
            `along the row`, its pictures were `too far apart`, or it was `too far from the row`.
    """

    source: str
    count: int
    frames: int
    ms_per_frame: float
    matching_ms_per_frame: float
    row_behind: int
    breaks: list[int]
    cut_off: bool
    problems: list[str]
    dropped: int
    gaps: list[Gap]
    classes: dict[str, int]
    unfamiliar: bool | None = None
    mount_fault: MountFault | None = None

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "ScanResult":
        """Makes the result again whose `as_json` these values are."""
        return cls(**{**values, "gaps": list(map(Gap._make, values["gaps"]))})


class ScannedPass(NamedTuple):
    """A pass's result, with its counted fruit if that was asked for."""

    result: ScanResult
    fruit: list[Fruit]


PassOutcome = ScannedPass | EdgecountError


def by_class_name(classes: Sequence[str], counts: Mapping[int, int]) -> dict[str, int]:
    """Gives the count of each class, from `counts` by the classes' indices."""
    return {name: counts.get(class_id, 0) for class_id, name in enumerate(classes)}
