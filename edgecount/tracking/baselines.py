"""The papers' trackers, which compare each frame's patches with those of the frame before."""

from collections.abc import Callable

import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.common.progress import ignore
from edgecount.runtime.matcher import PATCH_PX, Matcher
from edgecount.runtime.result import Found
from edgecount.tracking.interface import Fruit

DecisionLayer = Callable[[np.ndarray, float], np.ndarray]
"""From similarities and a threshold to each detection's match in the frame before, or -1."""


class PairwiseCounter:
    """The counting paper's equation 1: all detections, less those matched in the frame before.

    It is a `Tracker`. It has no way to weigh a doubtful detection, or to tell the row behind.
    """

    def __init__(
        self,
        matcher: Matcher,
        decide: DecisionLayer,
        threshold: float,
        on_fruit: Callable[[Fruit], None] = ignore,
    ) -> None:
        """`threshold` is the score at which the detector would count an object in one photo."""
        self._matcher = matcher
        self._decide = decide
        self._on_fruit = on_fruit
        self._patches = np.zeros((0, PATCH_PX, PATCH_PX), np.uint8)
        self._identities = np.zeros(0, int)
        self._in_view: dict[int, Fruit] = {}
        self._frame_number = 0
        self.least_score = threshold
        self.links = np.zeros(0, int)
        self.count = 0
        self.behind = 0
        self.mount_fault = self.mount_fault_now = None
        self.breaks: list[int] = []

    def counted_tracks(self) -> np.ndarray:
        """Gives the last frame's identities, all of which are counted."""
        return self._identities

    def update(
        self,
        found: Found,
        bgr: np.ndarray | None = None,
        time_s: float | None = None,
        *,
        frame_number: int | None = None,
        after_gap: bool = False,
        place_m: complex | None = None,
    ) -> np.ndarray:
        """Matches this frame's detections with the last one's, and gives their identities."""
        if bgr is None:
            raise EdgecountError("pairwise matching compares pictures, and there are none.")
        self._frame_number = frame_number or self._frame_number + 1
        patches = self._matcher.patches(bgr, found)
        similarity = self._matcher.similarity(self._patches, patches)
        self.links = self._decide(similarity, self._matcher.card.readout.threshold)
        is_new = self.links < 0
        identities = self.count + is_new.cumsum()
        identities[~is_new] = self._identities[self.links[~is_new]]
        self.count += int(is_new.sum())
        self._patches = patches
        self._identities = identities
        self._note(found, self._frame_number - 1 if time_s is None else time_s)
        return identities

    def _note(self, found: Found, time_s: float) -> None:
        """Brings the fruit in view up to date, and hands on what has left it."""
        before, self._in_view = self._in_view, {}
        for index, track in enumerate(self._identities.tolist()):
            x_px, y_px = found.points_xy[index].tolist()
            now = Fruit(
                track=track,
                class_id=0 if found.class_ids is None else int(found.class_ids[index]),
                first_frame=self._frame_number,
                last_frame=self._frame_number,
                detections=1,
                best_frame=self._frame_number,
                time_s=time_s,
                x_px=x_px,
                y_px=y_px,
                score=float(found.scores[index]),
            )
            if old := self._in_view.get(track) or before.pop(track, None):
                now = (now if now.score > old.score else old)._replace(
                    first_frame=old.first_frame,
                    last_frame=self._frame_number,
                    detections=old.detections + 1,
                )
            self._in_view[track] = now
        for fruit in before.values():
            self._on_fruit(fruit)

    def finish(self) -> int:
        """Hands on the fruit that is still in view, and gives the count."""
        while self._in_view:
            self._on_fruit(self._in_view.popitem()[1])
        return self.count
