"""Detecting fruit in the frames of one video, as `scan` does."""

from collections.abc import Mapping

import numpy as np

from edgecount.runtime.counter import Counter
from edgecount.runtime.result import Found
from edgecount.runtime.zoom import FollowingZoom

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
        self._following = FollowingZoom(**state) if state else None

    @property
    def state(self) -> dict[str, float]:
        """What it has learnt of the fruit's size so far."""
        return self._following.state if self._following else {}

    def __call__(self, bgr: np.ndarray) -> Found:
        """Gives the detections in the next frame, which is (H, W, 3) uint8 as OpenCV reads it."""
        least_score = DOUBTFUL_SHARE * self.threshold
        if self._fixed_zoom:
            return self._counter.infer(bgr, self._fixed_zoom, least_score).found
        if self._following is None:
            inference = self._counter.infer_at_best_zoom(bgr, least_score)
            self._following = FollowingZoom(inference.zoom)
        else:
            inference = self._counter.infer(bgr, self._following.zoom, least_score)
        self._following.follow(inference)
        return inference.found
