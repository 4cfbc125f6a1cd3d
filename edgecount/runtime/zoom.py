"""Finding the scale at which a picture's objects have the size that the model knows best."""

import math
from collections.abc import Callable
from typing import NamedTuple

from edgecount.common.choices import ZOOM_LIMITS
from edgecount.runtime.result import Found

_USUAL_SIZES = (0.7, 1.45)  # of the model's usual size; between them it counts about as well
_FEWEST_VOTERS = 3  # objects; fewer do not tell the size
_MOST_RETRIES = 2  # the second corrects what is left of the first one's error
_PROBE_ZOOM = 3.0  # under a third of their usual size objects vanish, and so does their size
_FULL_PROBE_TIMES = 1.5  # full resolution is tried too, if it is this much closer again
_FEW = 20  # objects; with fewer, a large photo may hold fruit that is too small to see
_MOST_VOTERS = 5000  # objects in a video's running mean of the size: about 50 full frames


class Inference(NamedTuple):
    """What one run of a picture at one scale has found."""

    found: Found
    sure: int
    """How many of those found score above the model's threshold."""
    zoom: float
    relative_size: float | None
    """The objects' size in the input, over their usual size; None if the model cannot tell."""


def infer_at_best_zoom(
    infer_at: Callable[[float], Inference], full_resolution_zoom: float
) -> Inference:
    """Calls `infer_at` with one zoom after another, and gives the inference at the best.

    At `full_resolution_zoom`, a pixel of the input is one of the picture.
    """
    inference = infer_at(1.0)
    if inference.relative_size is None:
        return inference
    probes = [_PROBE_ZOOM] * (full_resolution_zoom >= _PROBE_ZOOM)
    if full_resolution_zoom >= _FULL_PROBE_TIMES * _PROBE_ZOOM:
        probes.append(min(full_resolution_zoom, ZOOM_LIMITS[1]))
    for zoom in probes:
        if inference.sure < _FEW:
            closer = infer_at(zoom)
            too_small_before = (closer.relative_size or 1.0) < _USUAL_SIZES[1]
            if too_small_before and closer.sure >= _FEW + inference.sure:
                inference = closer
    closest = min(max(full_resolution_zoom, _PROBE_ZOOM), ZOOM_LIMITS[1])
    for _ in range(_MOST_RETRIES):
        size = inference.relative_size or 1.0
        zoom = min(max(inference.zoom / size, ZOOM_LIMITS[0]), closest)
        if _is_usual(size) or inference.sure < _FEWEST_VOTERS or zoom == inference.zoom:
            break
        inference = infer_at(zoom)
    return inference


class FollowingZoom:
    """For a video: one inference a frame, at a zoom that follows the objects' size slowly.

    Slowly, so that a gap in the front row does not bring the row behind up to its size.
    """

    def __init__(self, zoom: float, log_size: float = 0.0, voters: float = 0) -> None:
        self.zoom, self._log_size, self._voters = zoom, log_size, voters

    @property
    def state(self) -> dict[str, float]:
        """The arguments from which a new one carries on."""
        return {"zoom": self.zoom, "log_size": self._log_size, "voters": self._voters}

    def follow(self, inference: Inference) -> None:
        """Takes in the objects' size in this frame, and sets `zoom` for the next."""
        if inference.relative_size is None or inference.sure < _FEWEST_VOTERS:
            return
        self._voters = min(self._voters + inference.sure, max(_MOST_VOTERS, inference.sure))
        unzoomed = math.log(inference.relative_size / inference.zoom)
        self._log_size += (unzoomed - self._log_size) * inference.sure / self._voters
        size = math.exp(self._log_size)
        if _is_usual(size):
            self.zoom = 1.0  # the quickest
        elif not _is_usual(size * self.zoom):
            self.zoom = min(max(1 / size, ZOOM_LIMITS[0]), _PROBE_ZOOM)


def _is_usual(size: float) -> bool:
    return _USUAL_SIZES[0] <= size <= _USUAL_SIZES[1]
