"""Where a scan's detections come from: a model, or a file."""

import hashlib
import logging
from pathlib import Path

import numpy as np

from edgecount.capture.mot import MotFile
from edgecount.capture.sequence import Frame
from edgecount.errors import EdgecountError
from edgecount.runtime.counter import Counter
from edgecount.runtime.result import Found
from edgecount.runtime.zoom import FollowingZoom
from edgecount.tracking.row_counter import GIVEN_THRESHOLD

_log = logging.getLogger(__name__)

DOUBTFUL_SHARE = 0.5
"""Detections down to this share of the threshold are followed: other views may settle them."""

_BORDER_SLACK = 0.05


class ModelDetector:
    last_frame = 0

    def __init__(self, counter: Counter, zoom: float | None = None) -> None:
        self._counter, self._fixed_zoom = counter, zoom
        self.following: FollowingZoom | None = None
        self.threshold, self.classes = counter.card.readout.threshold, counter.card.classes
        card, backend = counter.card, counter.backend
        self.record: dict[str, object] = {
            "name": card.name,
            "sha256": card.identity,
            "classes": self.classes,
            "threshold": self.threshold,
            "precision": backend.precision,
            "backend": backend.name,
            "credit": card.credit,
        }
        """What a survey keeps of it."""

    def __call__(self, frame: Frame) -> Found:
        if frame.bgr is None:
            raise EdgecountError("it has no pictures. Give its boxes with --detections.")
        least = DOUBTFUL_SHARE * self.threshold
        if self._fixed_zoom:
            return self._counter.look(frame.bgr, self._fixed_zoom, least).found
        if self.following is None:
            look = self._counter.best_look(frame.bgr, least)
            self.following = FollowingZoom(look.zoom)
        else:
            look = self._counter.look(frame.bgr, self.following.zoom, least)
        self.following.follow(look)
        return look.found


class GivenDetections:
    following: FollowingZoom | None = None

    def __init__(self, path: Path, threshold: float | None = None) -> None:
        self._file = MotFile(path)
        self.threshold, self.classes = threshold or GIVEN_THRESHOLD, ["fruit"]
        self.last_frame = self._file.last_frame
        self.record: dict[str, object] = {
            "name": "given detections",
            "sha256": hashlib.sha256(self._file.boxes_xyxy.tobytes()).hexdigest(),
            "classes": self.classes,
            "threshold": self.threshold,
        }
        scores = self._file.scores
        if not len(scores):
            _log.warning("%s is empty, so the count is 0.", path)
        unscored = (scores == -1).all()  # what MOT writes for a value that it does not have
        self._scores = np.ones(len(scores)) if unscored else scores
        if len(scores) and not self.threshold <= self._scores.max() <= 1:
            raise EdgecountError(
                f"{path}: its highest score is {self._scores.max():g}. Scores run from 0 to 1, and"
                f" --threshold, now {self.threshold}, is the least that would count in one photo."
            )
        if len(scores) and self._file.boxes_xyxy.max() <= 2:
            raise EdgecountError(f"{path} gives boxes as shares of the picture. Give pixels.")

    def __call__(self, frame: Frame) -> Found:
        rows = self._file.rows(frame.number)
        found = Found.from_boxes(self._file.boxes_xyxy[rows], self._scores[rows])
        corners = found.boxes_or_squares() / (frame.size_wh * 2)
        if (corners[:, :2] > 1 + _BORDER_SLACK).any() or (corners[:, 2:] < -_BORDER_SLACK).any():
            raise EdgecountError(
                f"{self._file.path} has a box in frame {frame.number} that is outside the"
                f" {frame.size_wh[0]}x{frame.size_wh[1]} picture. Are they of another video?"
            )
        return found.where(found.scores >= DOUBTFUL_SHARE * self.threshold)
