"""Detecting fruit in the frames of one video, as `scan` does."""

from collections.abc import Mapping
from dataclasses import fields, replace

import numpy as np

from edgecount.runtime.counter import Counter
from edgecount.runtime.familiarity import PassFamiliarity
from edgecount.runtime.result import Found
from edgecount.runtime.zoom import FollowingZoom, Inference

DOUBTFUL_SHARE = 0.5
"""Detections down to this share of the threshold are followed: other views may settle them."""


class VideoDetector:
    """Finds the fruit in each frame of one pass, for a `RowCounter`.

    Unlike a `Counter` on a photo, it keeps doubtful detections, and runs the model once a frame at
    a scale that follows the fruit slowly. Make a new one for each pass.

    Attributes:
        threshold: The score at which the model would count an object in one photo.
    """

    def __init__(
        self, counter: Counter, zoom: float | None = None, state: Mapping[str, float] | None = None
    ) -> None:
        """Begins a pass.

        Args:
            counter: The loaded model.
            zoom: Fixes the scale, which is otherwise found from the fruit.
            state: From `state`, to carry on from.
        """
        self.threshold = counter.card.readout.threshold
        self._counter = counter
        self._fixed_zoom = zoom
        state = state or {}
        zoom_state = _part(state, FollowingZoom)
        self._following = FollowingZoom(**zoom_state) if zoom_state else None
        self._familiarity = PassFamiliarity(**_part(state, PassFamiliarity))

    @property
    def state(self) -> dict[str, float]:
        """What it has learnt of the fruit's size and look so far."""
        return (vars(self._following) if self._following else {}) | vars(self._familiarity)

    @property
    def unfamiliar(self) -> bool | None:
        """Whether the frames so far are unlike what the model knows; None if it cannot tell."""
        return self._familiarity.unfamiliar

    def __call__(self, bgr: np.ndarray) -> Found:
        """Gives the detections in the next frame, which is (H, W, 3) uint8 as OpenCV reads it.

        Their `strangeness` is that of the last few frames together.
        """
        inference = self._infer(bgr, DOUBTFUL_SHARE * self.threshold)
        found = inference.found
        if found.strangeness is None:
            return found
        return replace(found, strangeness=self._familiarity.add(found.strangeness, inference.sure))

    def _infer(self, bgr: np.ndarray, least_score: float) -> Inference:
        if self._fixed_zoom:
            return self._counter.infer(bgr, self._fixed_zoom, least_score)
        following = self._following
        if following is None or following.is_due_to_search:
            inference = self._counter.infer_at_best_zoom(bgr, least_score)
            following = self._following = FollowingZoom(inference.zoom if inference.clear else 1.0)
        else:
            inference = self._counter.infer(bgr, following.zoom, least_score)
        following.follow(inference, self._counter.reach(bgr))
        return inference


def _part(state: Mapping[str, float], kind: type) -> dict[str, float]:
    """Those of the values that are fields of that dataclass."""
    return {field.name: state[field.name] for field in fields(kind) if field.name in state}
