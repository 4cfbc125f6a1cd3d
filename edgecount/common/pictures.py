"""Scaling pictures, and the small grey ones that stand for them."""

import cv2
import numpy as np

PAD_GREY = 114
"""The level of padding, and of what was transparent."""
LEAST_CONTRAST = 1.5
"""In grey levels. A picture with less, which is about a sensor's noise, is blank."""

_THUMBNAIL_PX = 96
_FINEST_PX, _COARSEST_PX = 0.8, 3  # Gaussian sigmas in a thumbnail, between which foliage lies


def halved(bgr: np.ndarray) -> np.ndarray:
    """Gives the means of 2x2 pixels, without an odd last row or column."""
    height, width = bgr.shape[0] // 2, bgr.shape[1] // 2
    return cv2.resize(bgr[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)


def resize(bgr: np.ndarray, size_wh: tuple[int, int], into: np.ndarray | None = None) -> np.ndarray:
    """Scales the picture to `size_wh`, in the array `into` if one is given.

    Linear interpolation aliases below half size, and INTER_AREA is quick only at a half.
    """
    while bgr.shape[1] > 2 * size_wh[0] and bgr.shape[0] > 2 * size_wh[1]:
        bgr = halved(bgr)
    return cv2.resize(bgr, size_wh, into, interpolation=cv2.INTER_LINEAR)


def thumbnail(bgr: np.ndarray) -> np.ndarray:
    """Gives a small grey picture that stands for this one.

    Green only, sampled before it is averaged: this runs on every frame.
    """
    scale = _THUMBNAIL_PX / max(bgr.shape[:2])
    width, height = (max(16, round(side * scale)) for side in bgr.shape[1::-1])
    sampled = cv2.resize(bgr, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(sampled, (width, height), interpolation=cv2.INTER_AREA)[..., 1]


def fine_detail(grey: np.ndarray) -> np.ndarray:
    """Gives a thumbnail without its shading and horizon, which any two orchard pictures share."""
    values = grey.astype(np.float32)
    detail = cv2.GaussianBlur(values, (0, 0), _FINEST_PX) - cv2.GaussianBlur(
        values, (0, 0), _COARSEST_PX
    )
    return detail - detail.mean(1, keepdims=True)


def has_detail(grey: np.ndarray) -> bool:
    """Says whether a thumbnail shows anything, and so is not blank."""
    return bool(fine_detail(grey).std(1).mean() >= LEAST_CONTRAST)
