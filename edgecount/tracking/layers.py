"""Rows at different depths: finding a second one, and telling which is the row behind."""

import numpy as np

from edgecount.tracking.association import Pairs, size_likelihood
from edgecount.tracking.tracks import Detections

BEHIND_PARALLAX = 0.56
"""Of the front row's. Rows 3 m apart give 0.33 from 1.5 m away, and 0.5 from 3 m."""

_FEWEST = 4  # fruit that make a layer
_SURE_WITHIN = 0.1  # share of a parallax; one with a larger standard deviation has no say
_FEWEST_IN_FRONT = 3  # and a tenth of all; fewer are a branch that hangs into the alley
_FRONT_DEPTH = 0.75  # of the nearest fruit's parallax, down to which a canopy reaches
_IN_GAP_BELOW = 0.7  # of the front row's parallax on either side: the row behind showed through
_HOLD_RATE = 0.03  # of the scale's error that each tidying takes out, slowly enough for a gap
_IN_LINE_WITHIN = 0.25  # share of a fruit's size, across the travel
_LOG_PARALLAX_STEP = 0.08  # about the spread within one row
_LOG_PARALLAX_BINS = np.arange(np.log(0.2), np.log(5), _LOG_PARALLAX_STEP)
_CHANCE_TIMES_MEAN = 1.8  # the tally of three bins that chance gives, over the mean
_LAYER_LOG_WIDTH = 0.2  # either side of the best parallax, for fruit to belong to the layer


def front_parallax(fruit: np.ndarray, rows: np.ndarray) -> float:
    """Gives the parallax of the nearest layer among `rows`, or 0 if there are too few to say."""
    parallax = fruit["parallax"][rows]
    sure = (fruit["parallax_var"][rows] < (_SURE_WITHIN * parallax) ** 2) & (
        fruit["detections"][rows] > 1
    )
    measured = np.sort(parallax[sure])
    nearest = max(_FEWEST_IN_FRONT, len(measured) // 10)
    if len(measured) < nearest:
        return 0.0
    front = measured[measured.searchsorted(_FRONT_DEPTH * measured[-nearest]) :]
    return float(front[len(front) // 2])


def hold_scale(fruit: np.ndarray) -> None:
    """Eases the front row's parallax towards 1.

    Only parallax times travel can be seen, so nothing else stops the one from shrinking and the
    other from growing, a little with every picture's width.
    """
    if front := front_parallax(fruit, np.flatnonzero(fruit["away_px"] == 0)):
        change = front**-_HOLD_RATE
        for name, power in (
            ("parallax", 1),
            ("parallax_bound", 1),
            ("front_parallax", 1),
            ("parallax_var", 2),
            ("baseline", -1),
        ):
            fruit[name] *= change**power


def note_parallax(fruit: np.ndarray, rows: np.ndarray) -> None:
    """Keeps with the fruit in `rows` its parallax now, and the front row's to compare it with."""
    fruit["parallax_bound"][rows] = (
        fruit["parallax"][rows] + np.sqrt(fruit["parallax_var"][rows]) / 3
    )
    fruit["front_parallax"][rows] = front_parallax(fruit, rows)


def in_row_behind(fruit: np.ndarray, real: np.ndarray) -> np.ndarray:
    """Says which tracks are in the row behind, given which are `real`.

    Each is judged against the front row that was in view with it, since the scale of parallax
    drifts slowly. In a gap there was none, so there it is the front row on either side.
    """
    around = front_parallax(fruit, np.flatnonzero(real))
    in_gap = (fruit["front_parallax"] < _IN_GAP_BELOW * around) & (fruit["detections"] > 1)
    front = np.where(in_gap, around, fruit["front_parallax"])
    return fruit["parallax_bound"] < BEHIND_PARALLAX * front


def other_layer(
    fruit: np.ndarray,
    rows: np.ndarray,
    seen: Detections,
    columns: np.ndarray,
    now: np.ndarray,
    travel: complex,
) -> tuple[np.ndarray, float] | None:
    """Finds a parallax that would match many of the fruit and detections left over, and that fruit.

    After a long step, fruit of another row lands far along the travel from `now`, where it was
    expected, but still in line with it.
    """
    if min(len(rows), len(columns)) < _FEWEST:
        return None
    errors = (seen.place[columns] - now[rows, None]) / travel
    in_line = np.abs(errors.imag) * abs(travel) < _IN_LINE_WITHIN * fruit["size"][rows, None]
    ours, theirs = np.nonzero(in_line)
    pairs = Pairs(rows[ours], columns[theirs])
    parallax = np.log((fruit["parallax"][pairs.rows] + errors.real[ours, theirs]).clip(min=0.01))
    weights = size_likelihood(fruit, seen, pairs).clip(max=1)
    tally = np.convolve(
        np.histogram(parallax, _LOG_PARALLAX_BINS, weights=weights)[0], [1, 1, 1], "same"
    )
    chance = _CHANCE_TIMES_MEAN * tally.mean()
    if tally.max() < max(_FEWEST, chance + 2 * np.sqrt(chance)):
        return None
    best = _LOG_PARALLAX_BINS[tally.argmax()] + _LOG_PARALLAX_STEP / 2
    return np.unique(pairs.rows[np.abs(parallax - best) < _LAYER_LOG_WIDTH]), float(np.exp(best))
