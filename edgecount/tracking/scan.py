"""One pass along a row: frames in, each fruit once out."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from edgecount.capture.mask import Mask
from edgecount.capture.prefetch import prefetched
from edgecount.capture.sequence import Frame, Gap, Sequence
from edgecount.errors import EdgecountError
from edgecount.runtime.matcher import Matcher, best_match, one_to_one
from edgecount.runtime.result import Found
from edgecount.runtime.zoom import FollowingZoom
from edgecount.tracking.detectors import GivenDetections, ModelDetector
from edgecount.tracking.pairwise import PairwiseCounter
from edgecount.tracking.results import Fruit
from edgecount.tracking.row_counter import Memory, RowCounter

MethodName = Literal["memory", "pairwise", "best-match"]
Detector = ModelDetector | GivenDetections
Tracker = RowCounter | PairwiseCounter


@dataclass(frozen=True)
class Method:
    name: MethodName = "memory"
    matcher: Matcher | None = None
    """For the two methods that compare patches."""
    use_colour: bool = False


class Step(NamedTuple):
    frame: Frame
    found: Found
    identities: np.ndarray
    tracker: Tracker
    matching_s: float
    zoom_state: tuple[float, ...] = ()


@dataclass(frozen=True)
class ScanResult:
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
    """Frames of a camera that a newer one replaced before they were counted."""
    gaps: list[Gap]


class NoFramesError(EdgecountError):
    pass


class Scan:
    """Iterate over it for each frame's `Step`. Then `result` is set."""

    result: ScanResult

    def __init__(
        self,
        sequence: Sequence,
        detector: Detector,
        method: Method,
        on_fruit: Callable[[Fruit], None] = lambda fruit: None,
        mask: Mask | None = None,
        memory: Memory | None = None,
    ) -> None:
        """With a `memory` it carries on: a file from the next frame, and a camera from now."""
        self._sequence, self._detector, self._method = sequence, detector, method
        self._on_fruit, self._mask, self._memory = on_fruit, mask, memory

    def __iter__(self) -> Generator[Step, None, None]:
        sequence, done = self._sequence, self._memory.frames if self._memory else 0
        started, matching_s, counted, tracker = time.perf_counter(), 0.0, 0, None
        frames = sequence.frames()
        with closing(prefetched(frames)) as ahead:
            for frame in ahead if sequence.has_pictures and not sequence.live else frames:
                if tracker is None:
                    size_wh, tracker = frame.size_wh, self._tracker(frame.size_wh)
                elif frame.size_wh != size_wh:
                    raise EdgecountError(
                        "frame {} is {}x{}, and the first {}x{}. Scan each size apart.".format(
                            frame.number, *frame.size_wh, *size_wh
                        )
                    )
                if sequence.live:
                    frame = frame._replace(number=done + frame.number)
                if frame.number > done:
                    step = self._step(frame, tracker)
                    matching_s, counted = matching_s + step.matching_s, counted + 1
                    yield step
        if tracker is None:
            raise NoFramesError("it gave no picture.")
        self._check_detections_end_by(frame.number)
        self.result = ScanResult(
            source=sequence.name,
            count=tracker.finish(),
            frames=frame.number,
            ms_per_frame=round(1000 * (time.perf_counter() - started) / max(counted, 1), 2),
            matching_ms_per_frame=round(1000 * matching_s / max(counted, 1), 2),
            row_behind=tracker.behind,
            breaks=tracker.breaks,
            cut_off=sequence.cut_off,
            problems=sequence.problems,
            dropped=sequence.dropped,
            gaps=sequence.gaps,
        )

    def _step(self, frame: Frame, tracker: Tracker) -> Step:
        found = self._detector(frame)
        if self._mask:
            found = found.where(self._mask.shows(*(found.points_xy / frame.size_wh).T))
        if self._method.matcher:  # it has no way to weigh a doubtful detection
            found = found.where(found.scores >= self._detector.threshold)
        if frame.time_s is None:
            frame = frame._replace(time_s=(frame.number - 1) / (self._sequence.fps or 1))
        if frame.after_gap and isinstance(tracker, RowCounter):
            tracker.forget_pace()
        tracker.frames = frame.number - 1  # an unreadable picture keeps its number
        before = time.perf_counter()
        identities = tracker.update(found, frame.bgr, frame.time_s)
        matching_s, zoom = time.perf_counter() - before, self._detector.following
        return Step(frame, found, identities, tracker, matching_s, zoom.state if zoom else ())

    def _tracker(self, size_wh: tuple[int, int]) -> Tracker:
        method, threshold = self._method, self._detector.threshold
        if method.matcher:
            decide = best_match if method.name == "best-match" else one_to_one
            return PairwiseCounter(method.matcher, decide, self._on_fruit)
        tracker = RowCounter(size_wh, threshold, self._on_fruit, method.use_colour, self._mask)
        if self._memory:
            tracker.restore(self._memory)
            if len(zoom := self._memory.state.get("zoom", np.zeros(0))):
                self._detector.following = FollowingZoom(*zoom.tolist())
        return tracker

    def _check_detections_end_by(self, last_frame: int) -> None:
        if self._detector.last_frame > last_frame and not self._sequence.problems:
            raise EdgecountError(
                f"it has {last_frame} frames, but the detections run to frame"
                f" {self._detector.last_frame}. Are they of another video?"
            )
