"""The counting paper's method: all detections, less those matched in the frame before."""

from collections.abc import Callable

import numpy as np

from edgecount.errors import EdgecountError
from edgecount.runtime.matcher import PATCH_PX, Matcher
from edgecount.runtime.result import Found
from edgecount.tracking.results import Fruit


class PairwiseCounter:
    """Equation 1, with `decide` as the decision layer. It has `RowCounter`'s interface."""

    def __init__(
        self,
        matcher: Matcher,
        decide: Callable[[np.ndarray, float], np.ndarray],
        on_fruit: Callable[[Fruit], None] = lambda fruit: None,
    ) -> None:
        self._matcher, self._decide, self._on_fruit = matcher, decide, on_fruit
        self._patches = np.zeros((0, PATCH_PX, PATCH_PX), np.uint8)
        self._identities = np.zeros(0, int)
        self._in_view: dict[int, Fruit] = {}
        self.links = np.zeros(0, int)
        """For each of the last frame's detections, its match in the frame before, or -1."""
        self.count = self.frames = self.behind = 0
        self.breaks: list[int] = []

    def counted_tracks(self) -> np.ndarray:
        return self._identities

    def update(
        self, found: Found, bgr: np.ndarray | None = None, time_s: float | None = None
    ) -> np.ndarray:
        if bgr is None:
            raise EdgecountError("pairwise matching compares pictures, and there are none.")
        self.frames += 1
        patches = self._matcher.patches(bgr, found)
        similarity = self._matcher.similarity(self._patches, patches)
        self.links = self._decide(similarity, self._matcher.card.readout.threshold)
        new = self.links < 0
        identities = self.count + new.cumsum()
        identities[~new] = self._identities[self.links[~new]]
        self.count += int(new.sum())
        self._patches, self._identities = patches, identities
        self._note(found, self.frames - 1 if time_s is None else time_s)
        return identities

    def _note(self, found: Found, time_s: float) -> None:
        before, self._in_view = self._in_view, {}
        for index, track in enumerate(self._identities.tolist()):
            class_id = 0 if found.class_ids is None else int(found.class_ids[index])
            (x, y), score = found.points_xy[index].tolist(), float(found.scores[index])
            now = Fruit(
                track, class_id, self.frames, self.frames, 1, self.frames, time_s, x, y, score
            )
            if old := self._in_view.get(track) or before.pop(track, None):
                now = (now if score > old.score else old)._replace(
                    first_frame=old.first_frame,
                    last_frame=self.frames,
                    detections=old.detections + 1,
                )
            self._in_view[track] = now
        for fruit in before.values():
            self._on_fruit(fruit)

    def finish(self) -> int:
        while self._in_view:
            self._on_fruit(self._in_view.popitem()[1])
        return self.count
