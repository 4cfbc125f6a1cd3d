"""Frames, and the interface of all that gives them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.sources.mot import SequenceInfo


class Frame(NamedTuple):
    """One moment of a pass. It has no picture where only detections were given."""

    number: int
    """From 1."""
    size_wh: tuple[int, int]
    bgr: np.ndarray | None = None
    time_s: float | None = None
    after_gap: bool = False
    """The camera may have moved any distance since the frame before."""


class Gap(NamedTuple):
    """A time in which the row was not seen."""

    start_s: float
    end_s: float
    cause: str


def frame_of(number: int, bgr: np.ndarray, time_s: float | None = None) -> Frame:
    """Makes the frame that shows this picture."""
    return Frame(number, (bgr.shape[1], bgr.shape[0]), bgr, time_s)


class FrameSource:
    """The frames of one pass. This base has no pictures: only the size and length of a MOT folder.

    `cut_off`, `problems`, `dropped` and `gaps` are complete once the frames have been read.
    """

    has_pictures = False
    is_live = False

    def __init__(self, name: str, info: SequenceInfo) -> None:
        self.name = name
        self.info = info
        self.length = info.length
        self.fps = info.fps
        self.files: list[Path] = []
        self.cut_off = False
        self.problems: list[str] = []
        """Why the count may be of less than the whole row."""
        self.dropped = 0
        """Frames of a camera that a newer one replaced before they were taken."""
        self.gaps: list[Gap] = []

    @property
    def duration_s(self) -> float | None:
        """How long it is declared to last."""
        return self.length / self.fps if self.length and self.fps else None

    def frames(self) -> Iterator[Frame]:
        """Gives each frame in order."""
        if not (self.info.size_wh and self.length):
            raise EdgecountError("its seqinfo.ini needs imWidth, imHeight and seqLength.")
        return (Frame(number, self.info.size_wh) for number in range(1, self.length + 1))
