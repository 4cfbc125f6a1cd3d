"""Finding the scale at which a picture's objects have the size that the model knows best."""

from collections.abc import Callable
from typing import NamedTuple

from edgecount.runtime.result import Found

ZOOM_LIMITS = (0.1, 8.0)

_USUAL_SIZES = (0.7, 1.45)
_FEWEST_VOTERS = 3
_MOST_RETRIES = 2
# Under a third of their usual size objects vanish, and with them the estimate of their size.
_PROBE_ZOOM = 3.0
_FEW = 20


class Look(NamedTuple):
    found: Found
    zoom: float
    relative_size: float | None
    """The objects' size in the input, over their usual size; None if the model cannot tell."""


def best_look(look_at: Callable[[float], Look], full_resolution_zoom: float) -> Look:
    look = look_at(1.0)
    if look.relative_size is None:
        return look
    if look.found.count < _FEW and full_resolution_zoom >= _PROBE_ZOOM:
        closer = look_at(_PROBE_ZOOM)
        too_small_before = (closer.relative_size or 1.0) < _USUAL_SIZES[1]
        if too_small_before and closer.found.count >= _FEW + look.found.count:
            look = closer
    closest = min(max(full_resolution_zoom, _PROBE_ZOOM), ZOOM_LIMITS[1])
    for _ in range(_MOST_RETRIES):
        size = look.relative_size or 1.0
        zoom = min(max(look.zoom / size, ZOOM_LIMITS[0]), closest)
        usual = _USUAL_SIZES[0] <= size <= _USUAL_SIZES[1]
        if usual or look.found.count < _FEWEST_VOTERS or zoom == look.zoom:
            break
        look = look_at(zoom)
    return look
