"""The scene's shift from the pixels, for when there is too little fruit to tell."""

import cv2
import numpy as np
from scipy import fft

from edgecount.capture.mask import Mask

_THUMBNAIL_PX = 96
_LEAST_OVERLAP = 0.25
_LEAST_MERIT = 0.25
_LEAST_CONTRAST = 1.5  # grey levels; below it a picture is blank


def thumbnail(bgr: np.ndarray) -> np.ndarray:
    """Green only, sampled before it is averaged: this runs on every frame."""
    scale = _THUMBNAIL_PX / max(bgr.shape[:2])
    width, height = (max(16, round(side * scale)) for side in bgr.shape[1::-1])
    sampled = cv2.resize(bgr, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(sampled, (width, height), interpolation=cv2.INTER_AREA)[..., 1]


def _detail(grey: np.ndarray) -> np.ndarray:
    """Without the shading and the horizon, which would match between any two orchard pictures."""
    values = grey.astype(np.float32)
    detail = cv2.GaussianBlur(values, (0, 0), 0.8) - cv2.GaussianBlur(values, (0, 0), 3)
    return detail - detail.mean(1, keepdims=True)


def has_detail(grey: np.ndarray) -> bool:
    return bool(_detail(grey).std(1).mean() >= _LEAST_CONTRAST)


def picture_shift(
    before: np.ndarray, after: np.ndarray, mask: Mask | None = None
) -> complex | None:
    """In shares of the longer side, or None if the thumbnails show nothing in common."""
    # Signs only, so that a few bright edges do not outweigh the foliage.
    first, second = (np.tanh(_detail(grey) / _LEAST_CONTRAST) for grey in (before, after))
    height, width = first.shape
    if mask:  # the tractor stands still in the picture
        first, second = (detail * mask.grid(width, height) for detail in (first, second))
    padded = 2 * height, 2 * width  # so that a long shift is not mistaken for a short one back
    products = fft.fftshift(fft.irfft2(fft.rfft2(first, padded).conj() * fft.rfft2(second, padded)))
    overlap = np.outer(*(1 - np.abs(np.arange(-side, side)) / side for side in (height, width)))
    # The correlation times the root of the overlap, since a small one correlates by chance.
    merit = products / np.sqrt(
        np.maximum(overlap * np.square(first).sum() * np.square(second).sum(), 1)
    )
    y, x = np.unravel_index((merit * (overlap >= _LEAST_OVERLAP)).argmax(), padded)
    if not merit[y, x] >= _LEAST_MERIT:
        return None
    across, down = x + _summit(*merit[y, x - 1 : x + 2]), y + _summit(*merit[y - 1 : y + 2, x])
    return complex(across - width, down - height) / max(width, height)


def _summit(left: float, middle: float, right: float) -> float:
    """Where a parabola through three neighbours peaks."""
    return float(np.clip((right - left) / max(4 * middle - 2 * left - 2 * right, 1e-9), -0.5, 0.5))
