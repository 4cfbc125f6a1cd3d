"""Whether a frame is fit to count in."""

from typing import Literal

import cv2
import numpy as np

from edgecount.common.mask import Mask
from edgecount.common.pictures import LEAST_CONTRAST

Flaw = Literal["dark", "blown out", "blank", "blurred"]

_ROWS, _COLUMNS = 32, 1024  # about the model's own scale along the row
# A picture is dark if this share is under this grey level. Counts have fallen by 5% there.
_DARK_LEVEL, _DARK_SHARE = 66, 0.9
_WHITE_LEVEL, _WHITE_SHARE = 250, 0.6  # sky alone does not whiten this much of it
_LEAST_SHARPNESS = 0.22  # sharp foliage has 0.3 to 0.5, and 9 px of blur leaves 0.19 to 0.24


def _sharpness(rows: np.ndarray, shown: np.ndarray) -> tuple[float, float]:
    """The contrast between neighbours over that six pixels apart, and the latter."""
    near, far = (np.abs(rows[:, lag:] - rows[:, :-lag])[shown[:, lag:]].mean() for lag in (1, 6))
    return float(near / max(far, 1e-6)), float(far)


def flaw_of(bgr: np.ndarray, mask: Mask | None = None) -> Flaw | None:
    """Says what spoils the picture inside the mask, if anything does.

    It looks at a few rows, along which driving blurs it.
    """
    picked = ((np.arange(_ROWS) + 0.5) * len(bgr) / _ROWS).astype(int)
    width = min(_COLUMNS, max(bgr.shape[1], 8))
    rows = cv2.resize(bgr[picked, :, 1], (width, _ROWS)).astype(np.float32)
    shown = mask.grid(width, _ROWS) if mask else np.ones(rows.shape, bool)
    levels = rows[shown]
    if (levels < _DARK_LEVEL).mean() > _DARK_SHARE:
        return "dark"
    if (levels >= _WHITE_LEVEL).mean() > _WHITE_SHARE:
        return "blown out"
    sharp, contrast = _sharpness(rows, shown)
    return "blank" if contrast < LEAST_CONTRAST else "blurred" if sharp < _LEAST_SHARPNESS else None
