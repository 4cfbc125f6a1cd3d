"""One pass along a row: frames in, and each fruit once out."""

import collections
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from edgecount.common.errors import EdgecountError
from edgecount.common.progress import ignore
from edgecount.runtime.matcher import Matcher, best_match, one_to_one
from edgecount.scanning.darkness import Darkness
from edgecount.scanning.detectors import Detector
from edgecount.scanning.odometer import Odometer
from edgecount.scanning.recorder import PassRecorder
from edgecount.scanning.result import ScanResult, Step, by_class_name
from edgecount.scanning.settings import ScanSettings
from edgecount.sources.frames import Frame, FrameSource
from edgecount.sources.prefetch import prefetched
from edgecount.tracking.baselines import PairwiseCounter
from edgecount.tracking.interface import Fruit, Tracker
from edgecount.tracking.row_counter import RowCounter
from edgecount.tracking.settings import TrackerSettings


class NoFramesError(EdgecountError):
    """The source ended before its first frame."""


def run_pass(
    source: FrameSource,
    detector: Detector,
    settings: ScanSettings,
    *,
    matcher: Matcher | None = None,
    recorder: PassRecorder | None = None,
    odometer: Odometer | None = None,
    on_step: Callable[[Step], None] = ignore,
    on_fruit: Callable[[Fruit], None] | None = None,
) -> ScanResult:
    """Counts the source's frames. Every scan goes through here, whatever it is of or for.

    Args:
        source: The frames.
        detector: What finds the fruit in each.
        settings: The method, the scale and the mask.
        matcher: The patch matcher, which the methods other than `memory` need.
        recorder: Keeps the pass in a survey. If that has a part of it, the pass carries on: a file
            from its next frame, and a camera from now.
        odometer: Where the vehicle is, which makes a given distance to the row count.
        on_step: Gets each frame once it is counted and recorded.
        on_fruit: Gets each counted fruit once before this returns, that of earlier runs too.
    """
    scan = Scan(source, detector, settings, matcher, recorder, odometer, on_fruit or ignore)
    frames = source.frames()
    with closing(prefetched(frames)) as decoded_ahead:
        for frame in decoded_ahead if source.has_pictures and not source.is_live else frames:
            if step := scan.count(frame):
                on_step(step)
    result = scan.finish()
    if recorder and on_fruit:
        for fruit in recorder.fruit():
            on_fruit(fruit)
    return result


class Scan:
    """A pass that is under way. `run_pass` makes it, and says what its arguments are."""

    def __init__(
        self,
        source: FrameSource,
        detector: Detector,
        settings: ScanSettings,
        matcher: Matcher | None,
        recorder: PassRecorder | None,
        odometer: Odometer | None,
        on_fruit: Callable[[Fruit], None],
    ) -> None:
        self._source = source
        self._detector = detector
        self._settings = settings
        self._matcher = matcher
        self._recorder = recorder
        self._odometer = odometer or Odometer()
        self._on_fruit = recorder.add_fruit if recorder else on_fruit
        point = recorder.resume_point if recorder else None
        self._snapshot = point.tracker if point else None
        self._frames_before = point.tracker.totals.frames if point else 0
        detector.begin(settings.zoom, point.detector if point else {})
        self._tracker: Tracker | None = None
        self._size_wh = (0, 0)
        self._last_number = 0
        self._by_class = collections.Counter[int]()
        self._darkness = Darkness(settings.mask)
        self._steps = 0
        self._matching_s = 0.0
        self._started_s = time.perf_counter()

    def count(self, frame: Frame) -> Step | None:
        """Counts the next frame, unless an earlier run has."""
        if self._tracker is None:
            self._size_wh = frame.size_wh
            self._tracker = self._new_tracker()
        elif frame.size_wh != self._size_wh:
            raise EdgecountError(
                "frame {} is {}x{}, and the first {}x{}. Scan each size apart.".format(
                    frame.number, *frame.size_wh, *self._size_wh
                )
            )
        if self._source.is_live:
            frame = frame._replace(number=self._frames_before + frame.number)
        if frame.time_s is None:
            frame = frame._replace(time_s=(frame.number - 1) / (self._source.fps or 1))
        self._last_number = frame.number
        self._darkness.add(frame)
        if frame.number <= self._frames_before:
            return None
        step = self._step(frame, self._tracker)
        self._steps += 1
        self._matching_s += step.matching_s
        if self._recorder:
            self._recorder.add_step(step)
        return step

    def _new_tracker(self) -> Tracker:
        settings, threshold = self._settings, self._detector.record["threshold"]
        if settings.method == "memory":
            return RowCounter(
                self._size_wh,
                threshold,
                self._settle,
                settings.colour,
                settings.mask,
                self._snapshot,
                TrackerSettings(row_distance_m=settings.row_distance_m),
            )
        assert self._matcher is not None
        decide = best_match if settings.method == "best-match" else one_to_one
        return PairwiseCounter(self._matcher, decide, threshold, self._settle)

    def _settle(self, fruit: Fruit) -> None:
        self._by_class[fruit.class_id] += 1
        self._on_fruit(fruit)

    def _step(self, frame: Frame, tracker: Tracker) -> Step:
        found = self._detector(frame)
        if mask := self._settings.mask:
            found = found.where(mask.shows(*(found.points_xy / frame.size_wh).T))
        if tracker.least_score:
            found = found.where(found.scores >= tracker.least_score)
        before_s = time.perf_counter()
        identities = tracker.update(
            found,
            frame.bgr,
            frame.time_s,
            frame_number=frame.number,
            after_gap=frame.after_gap,
            place_m=self._odometer.place_m(frame.time_s or 0.0),
        )
        return Step(
            frame=frame,
            found=found,
            identities=identities,
            tracker=tracker,
            matching_s=time.perf_counter() - before_s,
            detector_state=self._detector.state,
            dropped=self._source.dropped,
        )

    def finish(self) -> ScanResult:
        """Ends the pass. In a survey, a camera's is left open for its next run."""
        source, tracker, classes = self._source, self._tracker, self._detector.record["classes"]
        if tracker is None:
            raise NoFramesError("it gave no picture.")
        if self._detector.last_frame > self._last_number and not source.problems:
            raise EdgecountError(
                f"it has {self._last_number} frames, but the detections run to frame"
                f" {self._detector.last_frame}. Are they of another video?"
            )
        steps = max(self._steps, 1)
        result = ScanResult(
            source=source.name,
            count=tracker.finish(),
            frames=self._last_number,
            ms_per_frame=round(1000 * (time.perf_counter() - self._started_s) / steps, 2),
            matching_ms_per_frame=round(1000 * self._matching_s / steps, 2),
            row_behind=tracker.behind,
            breaks=tracker.breaks,
            cut_off=source.cut_off,
            problems=source.problems + self._darkness.problems(),
            dropped=source.dropped,
            gaps=source.gaps,
            classes=by_class_name(classes, self._by_class),
            unfamiliar=self._detector.unfamiliar,
            mount_fault=tracker.mount_fault,
        )
        if not self._recorder:
            return result
        if not source.is_live:
            self._recorder.finish(result)
        return replace(result, classes=by_class_name(classes, self._recorder.count_by_class()))
