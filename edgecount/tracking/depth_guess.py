"""How deep a fruit is likely to be when it is first seen, from its size and its neighbours.

Depth is worked with as the logarithm of the lens's magnification at the fruit.
"""

from typing import NamedTuple

import numpy as np

from edgecount.tracking.tracks import Detections

# Each SD is a standard deviation, of a logarithm.
_SIZES_SD = 0.2  # among the boxes of fruit at one depth
_LONE_SD = 0.25  # of a guess with no neighbours
_LONE_WEIGHT = 0.006  # of that guess, against a near neighbour's 1
_LEAST_SD = 0.08  # among neighbours: the depth of a canopy
_UNSIZED_SD = 0.3  # more, for points, whose size says nothing
_KNOWN_SD = 0.05  # a neighbour's weight falls once its own depth is less sure
_NEAR_WIDTHS = 0.15  # of the picture; fruit this near is on one tree, and so about as deep
_ALIKE_SIZE = 0.3  # and so is fruit within this of its size
_OTHER_ROW_SIZE = 0.45  # a size that differs from the usual by more is put down to depth
_SIZE_TELLS_DEPTH = 0.002  # the variance of sizes that it takes to learn otherwise


class Neighbours(NamedTuple):
    """Fruit in this frame whose depth has been followed."""

    place: np.ndarray
    size: np.ndarray
    magnification: np.ndarray
    parallax_var: np.ndarray


def guess(
    seen: Detections, new: np.ndarray, known: Neighbours, width_px: float
) -> tuple[np.ndarray, np.ndarray]:
    """Gives the magnification at each `new` detection, and its parallax's relative variance."""
    place, size, is_sized = seen.place[new], seen.size[new], np.isfinite(seen.size_var[0])
    log_size = np.log(size)
    if not len(known.size):
        usual = log_size.mean()
        by_depth = max(0.0, 1 - _SIZES_SD**2 / max(log_size.var(), 1e-9))
        return np.exp(usual + by_depth * (log_size - usual)), np.full(len(size), _LONE_SD**2)
    sureness = 1 / (1 + known.parallax_var / _KNOWN_SD**2)
    shares = sureness / sureness.sum()
    their_size, their_depth = np.log(known.size), np.log(known.magnification)
    usual_size, usual_depth = shares @ their_size, shares @ their_depth
    their_size -= usual_size
    their_depth -= usual_depth
    log_size -= usual_size
    together, spread = shares @ (their_size * their_depth), shares @ their_size**2
    slope = min(max((together + _SIZE_TELLS_DEPTH) / (spread + _SIZE_TELLS_DEPTH), 0.0), 1.0)
    left_over = their_depth - slope * their_size
    apart = np.abs(place[:, None] - known.place) / (_NEAR_WIDTHS * width_px)
    unlike = (log_size[:, None] - their_size) / _ALIKE_SIZE
    weights = sureness / np.square(1 + apart**2 + unlike**2)
    total = weights.sum(1) + _LONE_WEIGHT
    mean = weights @ left_over / total
    square = (weights @ (left_over**2 + known.parallax_var) + _LONE_WEIGHT * _LONE_SD**2) / total
    odd_size = (1 - slope) * (log_size - log_size.clip(-_OTHER_ROW_SIZE, _OTHER_ROW_SIZE))
    variance = square - mean**2 + _LEAST_SD**2 + odd_size**2
    variance += _UNSIZED_SD**2 * (not is_sized)
    return np.exp(usual_depth + slope * log_size + mean + odd_size), variance
