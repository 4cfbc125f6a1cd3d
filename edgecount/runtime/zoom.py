"""Finding the scale at which a picture's objects have the size that the model knows best."""

from collections.abc import Callable
from typing import NamedTuple

from edgecount.runtime.result import Found

ZOOM_LIMITS = (0.1, 8.0)

_USUAL_SIZES = (0.75, 1.45)
_FEWEST_VOTERS = 3
_MOST_RETRIES = 2


class Look(NamedTuple):
    found: Found
    zoom: float
    relative_size: float | None
    """The objects' size in the input, over their usual size; None if the model cannot tell."""


def best_look(look_at: Callable[[float], Look], full_resolution_zoom: float) -> Look:
    look = look_at(1.0)
    for _ in range(_MOST_RETRIES):
        size = look.relative_size
        if size is None or look.found.count < _FEWEST_VOTERS:
            break
        if _USUAL_SIZES[0] <= size <= _USUAL_SIZES[1]:
            break
        look = look_at(min(max(look.zoom / size, ZOOM_LIMITS[0]), ZOOM_LIMITS[1]))
    return look
