"""Finding the way back to fruit that was in view before the camera lost sight of it.

Behind a branch or past the row's end, the camera may have stopped, gone on or backed up. With only
a few fruit in view it is followed, but loosely.
"""

import copy
from dataclasses import dataclass, replace

import numpy as np

from edgecount.tracking.alignment import Aligner, Alignment
from edgecount.tracking.motion import CameraPath
from edgecount.tracking.row_memory import RowMemory
from edgecount.tracking.tracks import Detections, expect

_WITHIN_WIDTHS = 1.0  # that the scene has moved since fruit came again; later, a likeness is chance
_TRY_EVERY_WIDTHS = 0.04
_FIRST_TRIES = 3  # frames running, even if nothing moves
_FEWEST = 3  # fruit, that could tell
_PLENTY, _MOST_SHARE = 25, 0.8  # old fruit, and its share of all in view, that leave no doubt
_FOUND_LOG_ODDS = 14.0  # more than is usually sure, since it is tried so often
_BETTER_TIMES = 1.2
_BRIEF_TIMES = 5  # an interruption is brief if what came before it lasted this many times as long


@dataclass
class Interruption:
    """The camera and its fruit as they were in the last frame that saw them."""

    camera: CameraPath
    fruit: np.ndarray
    segment: int
    frame: int
    tries: int = 0
    first_moved: complex = 0j
    last_moved: complex = 0j
    """How far the scene had gone by at the first try, and at the last."""

    @classmethod
    def of(cls, memory: RowMemory) -> "Interruption":
        """Begins one in the frame that the memory is about to take."""
        camera = copy.deepcopy(memory.camera)
        return cls(camera, memory.fruit.copy(), memory.segment, memory.frame - 1)

    def _old_matched(self, memory: RowMemory, alignment: Alignment | None) -> int:
        if alignment is None or alignment.log_odds < 0:
            return 0
        return int((memory.fruit["first_frame"][alignment.matched.rows] <= self.frame).sum())

    def is_over(self, memory: RowMemory, seen: Detections, alignment: Alignment | None) -> bool:
        """Says whether the old fruit has been found where it was expected, or left far behind."""
        if len(seen.place) <= _FEWEST:
            self.tries = 0
        if self._old_matched(memory, alignment) >= max(_PLENTY, _MOST_SHARE * len(seen.place)):
            return True
        return self.tries > 0 and abs(memory.camera.moved - self.first_moved) > _WITHIN_WIDTHS

    def find_again(
        self, memory: RowMemory, seen: Detections, since: Alignment | None
    ) -> Alignment | None:
        """Lays the old fruit over the detections, if that is sure, and better than `since`."""
        moved = memory.camera.moved
        is_due = self.tries < _FIRST_TRIES or abs(moved - self.last_moved) > _TRY_EVERY_WIDTHS
        to_beat = _BETTER_TIMES * self._old_matched(memory, since) + _FEWEST
        if len(seen.place) <= to_beat or not is_due:
            return None
        if not self.tries:
            self.first_moved = moved
        self.tries += 1
        self.last_moved = moved
        anywhere = replace(self.camera, velocity=None, spin=np.zeros(3))
        again = Aligner(anywhere, memory.mask, self.fruit, seen).best()
        if again.log_odds > 0:  # a long way is only roughly right at the first try
            again = Aligner(
                replace(anywhere, pose=again.pose), memory.mask, self.fruit, seen
            ).best()
        return again if again.log_odds > _FOUND_LOG_ODDS and len(again.chosen) > to_beat else None

    def go_back(self, memory: RowMemory, again: Alignment, is_followed: bool) -> bool:
        """Puts the old fruit and the camera back, and says whether no stretch came between.

        What was found since and is in view now is the old fruit over again, and is dropped.
        `is_followed` says whether this frame also follows from the last.
        """
        camera, fruit = memory.camera, memory.fruit
        is_brief = self.frame - self.segment > _BRIEF_TIMES * (memory.frame - self.frame)
        in_view = camera.lens.shows(expect(fruit, camera.prior().pose, camera.lens).place, None)
        is_young = fruit["first_frame"] > self.frame
        memory.fruit = fruit.compress(~(is_young & (in_view | is_brief)))
        memory.begin_segment(self.segment)
        if is_brief:
            memory.archive.drop_segments_after(self.frame)
        memory.archive.drop_tracks(self.fruit["track"])
        memory.fruit = self.fruit
        memory.camera = replace(
            self.camera, pose=again.pose, velocity=np.zeros(3), spin=np.zeros(3), moved=camera.moved
        )
        memory.recall()
        batches = memory.archive.batches
        has_own_fruit = any(one.segment > self.frame and one.counted.any() for one in batches)
        return is_followed or not has_own_fruit
