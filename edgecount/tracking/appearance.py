"""Colour, to settle what geometry leaves in doubt."""

import cv2
import numpy as np

from edgecount.tracking.association import Pairs

_SPOTS = np.array([complex(x, y) for x in (-0.2, 0, 0.2) for y in (-0.2, 0, 0.2)])
_SAME_SD = np.array([16.0, 5.0, 5.0])  # in CIELAB; light changes more than hue does
_MOST_GAIN = 1.5  # log odds either way, so that colour never overrules a clear place


def colours(bgr: np.ndarray, place: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Gives each fruit's colour as (N, 3) CIELAB, from nine of its pixels."""
    height, width = bgr.shape[:2]
    spots = place[:, None] + size[:, None] * _SPOTS + complex(width, height) / 2
    x, y = spots.real.astype(int).clip(0, width - 1), spots.imag.astype(int).clip(0, height - 1)
    means = bgr[y, x].mean(1, keepdims=True, dtype=np.float32) / 255
    return cv2.cvtColor(means, cv2.COLOR_BGR2Lab)[:, 0]


def colour_gains(remembered: np.ndarray, detected: np.ndarray, pairs: Pairs) -> np.ndarray:
    """Gives the log odds that colour adds to each pair."""
    unlike = np.square((remembered[pairs.rows] - detected[pairs.columns]) / _SAME_SD).sum(1)
    return _MOST_GAIN - np.minimum(unlike / 2, 2 * _MOST_GAIN)
