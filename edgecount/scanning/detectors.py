"""Where a scan's detections come from: a model, or a file."""

import hashlib
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

import numpy as np
from typing_extensions import TypedDict

from edgecount.common import defaults
from edgecount.common.choices import Precision
from edgecount.common.errors import EdgecountError
from edgecount.runtime.card import Card
from edgecount.runtime.counter import Counter
from edgecount.runtime.result import Found
from edgecount.runtime.video_detector import DOUBTFUL_SHARE, VideoDetector
from edgecount.sources.frames import Frame
from edgecount.sources.mot import MotFile

_log = logging.getLogger(__name__)

_BORDER_SLACK = 0.05  # share of the picture, by which another tool's box may start outside it
_LARGEST_SHARE = 2  # a file with no larger number gives shares of the picture, and not pixels


class ModelRecord(TypedDict):
    """What a survey keeps of the model, or the given detections, that counted."""

    name: str
    sha256: str
    classes: list[str]
    threshold: float
    precision: Precision | None
    backend: str | None
    credit: str | None


def model_record(card: Card, precision: Precision | None, backend: str | None) -> ModelRecord:
    """Gives the record of a model that runs at that precision on that backend."""
    return ModelRecord(
        name=card.name,
        sha256=card.identity,
        classes=card.classes,
        threshold=card.readout.threshold,
        precision=precision,
        backend=backend,
        credit=card.credit,
    )


class Detector(Protocol):
    """Gives the detections of one pass after another."""

    record: ModelRecord
    last_frame: int
    """The last that it has detections for, or 0 if it makes them itself."""

    def begin(self, zoom: float | None, state: Mapping[str, float]) -> None:
        """Begins a pass, at a fixed `zoom` if there is one, and from a `state` that it once had."""

    def __call__(self, frame: Frame) -> Found:
        """Gives the frame's detections, the doubtful ones too."""

    @property
    def state(self) -> Mapping[str, float]:
        """What it has learnt of the pass so far."""

    @property
    def unfamiliar(self) -> bool | None:
        """Whether the pass so far is unlike what the model knows, or None if it cannot tell."""


class ModelDetector:
    """The `Detector` that runs a model."""

    last_frame = 0

    def __init__(self, counter: Counter) -> None:
        self.record = model_record(counter.card, counter.backend.precision, counter.backend.name)
        self._counter = counter
        self.begin(None, {})

    def begin(self, zoom: float | None, state: Mapping[str, float]) -> None:
        """Forgets the last pass's scale."""
        self._detect = VideoDetector(self._counter, zoom, state)

    def __call__(self, frame: Frame) -> Found:
        """Runs the model on the frame's picture."""
        if frame.bgr is None:
            raise EdgecountError("it has no pictures. Give its boxes with --detections.")
        return self._detect(frame.bgr)

    @property
    def state(self) -> Mapping[str, float]:
        """The scale that it has settled on, and how familiar the pictures have been."""
        return self._detect.state

    @property
    def unfamiliar(self) -> bool | None:
        """The model's verdict on the pass so far."""
        return self._detect.unfamiliar


class GivenDetections:
    """The `Detector` that reads a MOT file."""

    unfamiliar = None

    def __init__(self, path: Path, threshold: float | None = None) -> None:
        """`threshold` is the least score that would count in one photo."""
        self._file = MotFile(path)
        self._threshold = threshold or defaults.GIVEN_THRESHOLD
        is_unscored = (self._file.scores == -1).all()  # MOT's value for one that it does not have
        self._scores = np.ones(len(self._file.scores)) if is_unscored else self._file.scores
        self._in_picture: dict[tuple[int, int], np.ndarray] = {}
        self.path = path
        self.last_frame = self._file.last_frame
        self.state: Mapping[str, float] = {}
        self.record = ModelRecord(
            name="given detections",
            sha256=hashlib.sha256(self._file.boxes_xyxy.tobytes()).hexdigest(),
            classes=["fruit"],
            threshold=self._threshold,
            precision=None,
            backend=None,
            credit=None,
        )
        self._check()

    def _check(self) -> None:
        if not len(self._scores):
            _log.warning("%s is empty, so the count is 0.", self.path)
        elif not self._threshold <= self._scores.max() <= 1:
            raise EdgecountError(
                f"its highest score is {self._scores.max():g}. Scores run from 0 to 1, and"
                f" --threshold, now {self._threshold}, is the least that would count in one photo.",
                self.path,
            )
        elif self._file.boxes_xyxy.max() <= _LARGEST_SHARE:
            raise EdgecountError("it gives boxes as shares of the picture. Give pixels.", self.path)

    def begin(self, zoom: float | None, state: Mapping[str, float]) -> None:
        """Does nothing, since a file has no scale to choose and nothing to learn."""

    def __call__(self, frame: Frame) -> Found:
        """Gives the file's boxes for the frame of that number, without those outside it."""
        if frame.size_wh not in self._in_picture:
            self._in_picture[frame.size_wh] = self._boxes_in_picture(frame.size_wh)
        rows = self._file.rows(frame.number)
        found = Found.from_boxes(self._file.boxes_xyxy[rows], self._scores[rows])
        is_likely = found.scores >= DOUBTFUL_SHARE * self._threshold
        return found.where(is_likely & self._in_picture[frame.size_wh][rows])

    def _boxes_in_picture(self, size_wh: tuple[int, int]) -> np.ndarray:
        """Says which of the file's boxes touch the picture, and refuses those of a larger video.

        A tracker lets a track coast out of the picture. But only a larger picture has tracks that
        begin beyond the right or the lower edge.
        """
        starts = self._file.boxes_xyxy[:, :2] / size_wh
        ends = self._file.boxes_xyxy[:, 2:] / size_wh
        is_inside: np.ndarray = ((starts < 1) & (ends > 0)).all(1)
        is_beyond = (starts > 1 + _BORDER_SLACK).any(1)
        is_foreign = is_beyond[self._first_rows_of_tracks()] if is_inside.any() else ~is_inside
        if is_foreign.any():
            left, top = self._file.boxes_xyxy[is_foreign.argmax(), :2]
            raise EdgecountError(
                f"it has a box at ({left:g}, {top:g}), outside the {size_wh[0]}x{size_wh[1]}"
                " picture, whose track did not begin inside. Are they of another video?",
                self.path,
            )
        return is_inside

    def _first_rows_of_tracks(self) -> np.ndarray:
        """Gives for each box the row where its track begins, which with no identity is its own."""
        identities = self._file.identities
        _, first_rows, tracks = np.unique(identities, return_index=True, return_inverse=True)
        has_tracks = len(first_rows) > 1  # one value throughout only fills the column
        own_rows = np.arange(len(identities))
        return np.where(has_tracks & (identities >= 0), first_rows[tracks], own_rows)
