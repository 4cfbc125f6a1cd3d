"""Choosing what a survey keeps of a pass as it is counted, and when that is saved."""

import math
import time
from collections.abc import Sequence

import numpy as np

from edgecount.common.flaws import flaw_of
from edgecount.common.mask import Mask
from edgecount.scanning.result import ScanResult, Step
from edgecount.sources.frames import Gap
from edgecount.survey.pass_writer import PassChanges, PassWriter, RawKeyframe
from edgecount.survey.records import NO_OVERLAP, Look
from edgecount.survey.snapshots import ResumePoint
from edgecount.tracking.interface import Fruit
from edgecount.tracking.row_counter import RowCounter

_SAVE_EVERY_S = 0.5  # with the writer's own wait, a power cut loses well under 2 s
_LOOK_EVERY_S = 0.2  # about 0.3 m of row, which is finer than the report's cells
_KEYFRAME_EVERY_WIDTHS = 0.2  # each fruit is then in five, enough to be counted again
_UNREADABLE = "a picture cannot be read"


class PassRecorder:
    """Keeps one pass in a survey: its fruit, looks, gaps and keyframes, and how to carry on."""

    def __init__(self, writer: PassWriter, mask: Mask | None, gaps: Sequence[Gap] = ()) -> None:
        """`gaps` are a file's own: those known by now, and those that it adds as it is read."""
        self.resume_point = writer.resume_point
        self._writer = writer
        self._mask = mask
        self._changes = PassChanges(gaps=list(gaps))
        self._source_gaps = gaps
        self._known_gaps = len(gaps)
        self._last: Step | None = None
        self._last_s = 0.0
        self._is_saved = True
        self._saved_s = 0.0
        self._last_look = Look(0, -math.inf, 0.0, None)
        self._keyframe_number = 0
        self._keyframe_moved = complex("inf")
        self._owes_keyframe = False
        self._break_starts_s: dict[int, float] = {}

    def count_by_class(self) -> dict[int, int]:
        """Gives the saved count of each class, from all of the pass's runs."""
        return self._writer.count_by_class()

    def fruit(self) -> list[Fruit]:
        """Gives the saved fruit, from all of the pass's runs."""
        return self._writer.fruit()

    def add_fruit(self, fruit: Fruit) -> None:
        """Takes a counted fruit that has left the tracker's memory."""
        self._changes.settled.append(fruit)

    def add_step(self, step: Step) -> None:
        """Takes a frame that has been counted."""
        frame, tracker, before = step.frame, _row_counter(step), self._last
        assert frame.time_s is not None
        is_break = tracker.breaks[-1:] == [frame.number]
        if frame.after_gap:
            self._changes.gaps += [gap for gap in self._found_gaps() if gap.end_s == frame.time_s]
        elif before and is_break:
            self._break_starts_s[frame.number] = self._last_s
            self._changes.gaps.append(Gap(self._last_s, frame.time_s, NO_OVERLAP))
        elif before and frame.number > before.frame.number + 1:
            self._changes.gaps.append(Gap(self._last_s, frame.time_s, _UNREADABLE))
        self._last = step
        self._last_s = frame.time_s
        self._is_saved = False
        if is_look_due := frame.time_s - self._last_look.time_s >= _LOOK_EVERY_S:
            self._add_look(step)
        self._owes_keyframe |= is_break  # but not thirty a second, of noise that never overlaps
        has_moved_on = abs(tracker.moved - self._keyframe_moved) >= _KEYFRAME_EVERY_WIDTHS
        if has_moved_on or (is_look_due and self._owes_keyframe):
            self._add_keyframe(step)
        if time.monotonic() - self._saved_s >= _SAVE_EVERY_S:
            self._save()

    def pause(self, gap: Gap | None, for_good: bool) -> None:
        """Saves all so far, when a camera gives no frame for the time of `gap`, or is stopped."""
        if gap:
            self._changes.gaps.append(gap)
        if self._last and (gap or for_good):
            self._add_keyframe(self._last)
        self._save()

    def finish(self, result: ScanResult) -> None:
        """Ends a file's pass, once all its fruit has gone to `add_fruit`."""
        if self._last:
            self._add_keyframe(self._last)
            self._changes.gaps += [gap for gap in self._found_gaps() if gap.end_s > self._last_s]
        stored = {key: value for key, value in result.as_json().items() if key != "classes"}
        self._writer.finish(self._take_changes(), stored)

    def _found_gaps(self) -> Sequence[Gap]:
        """The source is read ahead, and from its start again when a pass carries on."""
        return self._source_gaps[self._known_gaps :]

    def _add_look(self, step: Step) -> None:
        frame, tracker = step.frame, _row_counter(step)
        if frame.number > self._last_look.frame:
            flaw = None if frame.bgr is None else flaw_of(frame.bgr, self._mask)
            along = max(tracker.moved.real, tracker.moved.imag, key=abs)
            self._last_look = Look(
                frame.number,
                self._last_s,
                along,
                flaw or tracker.mount_fault_now,
                step.found.unfamiliar,
            )
            self._changes.looks.append(self._last_look)

    def _add_keyframe(self, step: Step) -> None:
        frame = step.frame
        if frame.bgr is not None and frame.number > self._keyframe_number:
            points = np.column_stack([step.identities, step.found.points_xy])
            self._changes.keyframes.append(
                RawKeyframe(frame.number, self._last_s, points, frame.bgr)
            )
            self._keyframe_number = frame.number
            self._keyframe_moved = _row_counter(step).moved
            self._owes_keyframe = False

    def _take_changes(self) -> PassChanges:
        if self._last:
            self._add_look(self._last)
            for number in self._break_starts_s.keys() - set(self._last.tracker.breaks):
                self._changes.healed_s.append(self._break_starts_s.pop(number))
        changes, self._changes = self._changes, PassChanges()
        return changes

    def _save(self) -> None:
        if self._last and not self._is_saved:
            point = ResumePoint(_row_counter(self._last).snapshot(), self._last.detector_state)
            self._writer.save(self._take_changes(), point, self._last.dropped)
        else:
            self._writer.save(self._take_changes())
        self._saved_s = time.monotonic()
        self._is_saved = True


def _row_counter(step: Step) -> RowCounter:
    """The papers' baselines know nothing of the camera's motion, and are never recorded."""
    assert isinstance(step.tracker, RowCounter)
    return step.tracker
