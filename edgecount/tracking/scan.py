"""One pass along a row: frames in, each fruit once out."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from edgecount.capture.prefetch import prefetched
from edgecount.capture.sequence import Frame, Sequence
from edgecount.errors import EdgecountError
from edgecount.runtime.matcher import Matcher, best_match, one_to_one
from edgecount.runtime.result import Found
from edgecount.tracking.detectors import GivenDetections, ModelDetector
from edgecount.tracking.pairwise import PairwiseCounter
from edgecount.tracking.results import Fruit
from edgecount.tracking.row_counter import RowCounter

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


class Scan:
    """Iterate over it for each frame's `Step`. Then `result` is set."""

    result: ScanResult

    def __init__(
        self,
        sequence: Sequence,
        detector: Detector,
        method: Method,
        on_fruit: Callable[[Fruit], None] = lambda fruit: None,
    ) -> None:
        self._sequence, self._detector, self._method = sequence, detector, method
        self._on_fruit = on_fruit

    def __iter__(self) -> Generator[Step, None, None]:
        started, matching_s, first = time.perf_counter(), 0.0, None
        frames = self._sequence.frames()
        with closing(prefetched(frames)) as ahead:
            for frame in ahead if self._sequence.has_pictures else frames:
                if first is None:
                    first, tracker = frame, self._tracker(frame.size_wh)
                elif frame.size_wh != first.size_wh:
                    raise EdgecountError(
                        "frame {} is {}x{}, and the first {}x{}. Scan each size apart.".format(
                            frame.number, *frame.size_wh, *first.size_wh
                        )
                    )
                found = self._detector(frame)
                if self._method.matcher:  # it has no way to weigh a doubtful detection
                    found = found.where(found.scores >= self._detector.threshold)
                tracker.frames = frame.number - 1  # an unreadable picture keeps its number
                before = time.perf_counter()
                identities = tracker.update(found, frame.bgr, frame.time_s)
                step = Step(frame, found, identities, tracker, time.perf_counter() - before)
                matching_s += step.matching_s
                yield step
        self._check_detections_end_by(frame.number)
        self.result = ScanResult(
            source=self._sequence.name,
            count=tracker.finish(),
            frames=frame.number,
            ms_per_frame=round(1000 * (time.perf_counter() - started) / frame.number, 2),
            matching_ms_per_frame=round(1000 * matching_s / frame.number, 2),
            row_behind=tracker.behind,
            breaks=tracker.breaks,
            cut_off=self._sequence.cut_off,
            problems=self._sequence.problems,
        )

    def _tracker(self, size_wh: tuple[int, int]) -> Tracker:
        method = self._method
        if method.matcher is None:
            return RowCounter(size_wh, self._detector.threshold, self._on_fruit, method.use_colour)
        decide = best_match if method.name == "best-match" else one_to_one
        return PairwiseCounter(method.matcher, decide, self._on_fruit)

    def _check_detections_end_by(self, last_frame: int) -> None:
        if self._detector.last_frame > last_frame and not self._sequence.problems:
            raise EdgecountError(
                f"it has {last_frame} frames, but the detections run to frame"
                f" {self._detector.last_frame}. Are they of another video?"
            )
