"""One photo's count, with how doubtful it is."""

from typing import NamedTuple

import numpy as np

from edgecount.common.flaws import Flaw, flaw_of
from edgecount.runtime.counter import Counter
from edgecount.runtime.result import Found

_DOUBTFUL_WITHIN = 2.0  # times the threshold, either way


class PhotoCount(NamedTuple):
    """What was found in a photo, and how far to trust it."""

    found: Found
    size_wh: tuple[int, int]
    doubtful: int
    """Objects that score near the threshold, on either side of it."""
    flaw: Flaw | None


def count_photo(counter: Counter, bgr: np.ndarray, zoom: float | None) -> PhotoCount:
    """Counts the photo, at a fixed `zoom` if there is one, and judges the count."""
    threshold = counter.card.readout.threshold
    near = counter(bgr, zoom, threshold / _DOUBTFUL_WITHIN)
    doubtful = int((near.scores < min(threshold * _DOUBTFUL_WITHIN, (1 + threshold) / 2)).sum())
    found = near.where(near.scores >= threshold)
    return PhotoCount(found, (bgr.shape[1], bgr.shape[0]), doubtful, flaw_of(bgr))
