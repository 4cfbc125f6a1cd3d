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

_BORDER_SLACK = 0.05  # share of the picture, by which another tool's box may lie outside it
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
        """Gives the file's boxes for the frame of that number."""
        rows = self._file.rows(frame.number)
        found = Found.from_boxes(self._file.boxes_xyxy[rows], self._scores[rows])
        corners = found.boxes_or_squares() / (frame.size_wh * 2)
        if (corners[:, :2] > 1 + _BORDER_SLACK).any() or (corners[:, 2:] < -_BORDER_SLACK).any():
            raise EdgecountError(
                f"it has a box in frame {frame.number} that is outside the"
                f" {frame.size_wh[0]}x{frame.size_wh[1]} picture. Are they of another video?",
                self.path,
            )
        return found.where(found.scores >= DOUBTFUL_SHARE * self._threshold)
