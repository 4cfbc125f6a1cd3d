"""Where a picture of any size and shape goes in the network's fixed input. Nothing is stretched."""

import math
from dataclasses import dataclass
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.common.pictures import PAD_GREY

MAX_ASPECT = 20
"""The longest picture, in multiples of its short side."""

_LEAST_FILL = 0.7  # of the input's short side; 16:9 fills 0.75, and so takes one pass
_OVERLAP_PX = 128  # windows keep half of this as context, which is more than a large fruit
_GRID_PX = 32  # the networks' coarsest stride divides this, so windows agree where they meet


class Span(NamedTuple):
    """One window along one axis, in pixels of the scaled picture."""

    start: int
    keep_from: int
    keep_to: int


@dataclass(frozen=True)
class Framing:
    """The size that a picture is scaled to, and the windows that it is then run in."""

    scaled_wh: tuple[int, int]
    windows: tuple[tuple[Span, Span], ...]
    """Each window's x and y spans. What they keep covers picture and padding exactly once."""


def natural_scale(picture_wh: tuple[int, int], input_wh: tuple[int, int]) -> float:
    """Gives the scale that fits the picture in, either way up, unless fruit would be too small."""
    if max(picture_wh) > MAX_ASPECT * min(picture_wh):
        raise EdgecountError(
            f"the picture is {picture_wh[0]}x{picture_wh[1]}, and the limit is {MAX_ASPECT} times"
            " as long as wide. Cut it into parts."
        )
    fit = min(max(input_wh) / max(picture_wh), min(input_wh) / min(picture_wh))
    return max(fit, _LEAST_FILL * min(input_wh) / min(picture_wh))


def _spans(length: int, window: int) -> list[Span]:
    overlap = min(_OVERLAP_PX, window // 2)
    step = (window - overlap) // _GRID_PX * _GRID_PX
    starts = [i * step for i in range(1 + max(0, math.ceil((length - window) / step)))]
    cuts = [0, *((a + window + b) // 2 for a, b in pairwise(starts)), starts[-1] + window]
    return [Span(start, *keep) for start, keep in zip(starts, pairwise(cuts), strict=True)]


def plan(picture_wh: tuple[int, int], input_wh: tuple[int, int], scale: float) -> Framing:
    """Frames a picture at that scale, in as many windows of the input's size as it needs."""
    width, height = (max(1, round(side * scale)) for side in picture_wh)
    windows = product(_spans(width, input_wh[0]), _spans(height, input_wh[1]))
    return Framing((width, height), tuple(windows))


def fill(frame: np.ndarray, scaled: np.ndarray, x: int = 0, y: int = 0) -> None:
    """Copies the window at (x, y) of `scaled` into `frame`, and pads the rest with grey."""
    part = scaled[y : y + frame.shape[0], x : x + frame.shape[1]]
    height, width = part.shape[:2]
    frame[:height, :width] = part  # NumPy skips this if they are the same memory
    frame[height:] = PAD_GREY
    frame[:height, width:] = PAD_GREY
