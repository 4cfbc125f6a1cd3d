"""Finding the scale at which a picture's objects have the size that the model knows best."""

import math
from collections.abc import Callable
from typing import NamedTuple

from edgecount.runtime.result import Found

ZOOM_LIMITS = (0.1, 16.0)

_USUAL_SIZES = (0.7, 1.45)
_FEWEST_VOTERS = 3
_MOST_RETRIES = 2
# Under a third of their usual size objects vanish, and with them the estimate of their size.
_PROBE_ZOOM = 3.0
_FEW = 20


class Look(NamedTuple):
    found: Found
    sure: int
    """How many of those found score above the model's threshold."""
    zoom: float
    relative_size: float | None
    """The objects' size in the input, over their usual size; None if the model cannot tell."""


def best_look(look_at: Callable[[float], Look], full_resolution_zoom: float) -> Look:
    look = look_at(1.0)
    if look.relative_size is None:
        return look
    probes = [_PROBE_ZOOM] * (full_resolution_zoom >= _PROBE_ZOOM)
    if full_resolution_zoom >= 1.5 * _PROBE_ZOOM:
        probes.append(min(full_resolution_zoom, ZOOM_LIMITS[1]))
    for zoom in probes:
        if look.sure < _FEW:
            closer = look_at(zoom)
            too_small_before = (closer.relative_size or 1.0) < _USUAL_SIZES[1]
            if too_small_before and closer.sure >= _FEW + look.sure:
                look = closer
    closest = min(max(full_resolution_zoom, _PROBE_ZOOM), ZOOM_LIMITS[1])
    for _ in range(_MOST_RETRIES):
        size = look.relative_size or 1.0
        zoom = min(max(look.zoom / size, ZOOM_LIMITS[0]), closest)
        if _is_usual(size) or look.sure < _FEWEST_VOTERS or zoom == look.zoom:
            break
        look = look_at(zoom)
    return look


class FollowingZoom:
    """For a video: one look a frame, at a zoom that follows the objects' size slowly.

    Slowly, so that a gap in the front row does not bring the row behind up to its size.
    """

    _MEMORY = 5000  # objects

    def __init__(self, zoom: float, log_size: float = 0.0, voters: float = 0) -> None:
        self.zoom, self._log_size, self._voters = zoom, log_size, voters

    @property
    def state(self) -> tuple[float, float, float]:
        """The arguments that make its like."""
        return self.zoom, self._log_size, self._voters

    def follow(self, look: Look) -> None:
        if look.relative_size is None or look.sure < _FEWEST_VOTERS:
            return
        self._voters = min(self._voters + look.sure, max(self._MEMORY, look.sure))
        unzoomed = math.log(look.relative_size / look.zoom)
        self._log_size += (unzoomed - self._log_size) * look.sure / self._voters
        size = math.exp(self._log_size)
        if _is_usual(size):
            self.zoom = 1.0  # the quickest
        elif not _is_usual(size * self.zoom):
            self.zoom = min(max(1 / size, ZOOM_LIMITS[0]), _PROBE_ZOOM)


def _is_usual(size: float) -> bool:
    return _USUAL_SIZES[0] <= size <= _USUAL_SIZES[1]
