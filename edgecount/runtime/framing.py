"""Where a picture of any size and shape goes in the network's fixed input. Nothing is stretched."""

import math
from dataclasses import dataclass
from itertools import pairwise, product
from typing import NamedTuple

import cv2
import numpy as np

from edgecount.errors import EdgecountError

PAD_GREY = 114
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
    scaled_wh: tuple[int, int]
    windows: tuple[tuple[Span, Span], ...]
    """Each window's x and y spans. What they keep covers picture and padding exactly once."""


def natural_scale(picture_wh: tuple[int, int], input_wh: tuple[int, int]) -> float:
    """The scale that fits the picture in, either way up, unless that leaves the fruit too small."""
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
    width, height = (max(1, round(side * scale)) for side in picture_wh)
    windows = product(_spans(width, input_wh[0]), _spans(height, input_wh[1]))
    return Framing((width, height), tuple(windows))


def halved(bgr: np.ndarray) -> np.ndarray:
    """Means of 2x2 pixels, without an odd last row or column."""
    height, width = bgr.shape[0] // 2, bgr.shape[1] // 2
    return cv2.resize(bgr[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)


def resize(bgr: np.ndarray, size_wh: tuple[int, int], into: np.ndarray | None = None) -> np.ndarray:
    """Linear interpolation aliases below half size, and INTER_AREA is quick only at a half."""
    while bgr.shape[1] > 2 * size_wh[0] and bgr.shape[0] > 2 * size_wh[1]:
        bgr = halved(bgr)
    return cv2.resize(bgr, size_wh, into, interpolation=cv2.INTER_LINEAR)


def fill(frame: np.ndarray, scaled: np.ndarray, x: int = 0, y: int = 0) -> None:
    """Copy the window at (x, y) of `scaled` into `frame`, and pad the rest with grey."""
    part = scaled[y : y + frame.shape[0], x : x + frame.shape[1]]
    height, width = part.shape[:2]
    frame[:height, :width] = part  # NumPy skips this if they are the same memory
    frame[height:] = PAD_GREY
    frame[:height, width:] = PAD_GREY
