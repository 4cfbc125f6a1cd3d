"""The scene's shift from the pixels, for when there is too little fruit to tell."""

import numpy as np
from scipy import fft

from edgecount.common.mask import Mask
from edgecount.common.pictures import LEAST_CONTRAST, fine_detail

_LEAST_OVERLAP = 0.25  # share of the picture; less correlates by chance
_LEAST_MERIT = 0.25  # a correlation, weighted by the overlap, that other trees do not reach


def picture_shift(
    before: np.ndarray, after: np.ndarray, mask: Mask | None = None
) -> complex | None:
    """Gives the shift between two thumbnails, in shares of the longer side.

    It is None if they show nothing in common.
    """
    # Signs only, so that a few bright edges do not outweigh the foliage.
    first, second = (np.tanh(fine_detail(grey) / LEAST_CONTRAST) for grey in (before, after))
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
