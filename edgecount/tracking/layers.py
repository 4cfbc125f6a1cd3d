"""Rows at different depths: finding a second one, and telling which is the row behind."""

import numpy as np

from edgecount.tracking.association import Pairs, likeness
from edgecount.tracking.fruit import Detections

BEHIND_PARALLAX = 0.56
"""Of the front row's. Rows 3 m apart give 0.33 from 1.5 m away, and 0.5 from 3 m."""

_FEWEST = 4
_HOLD_RATE = 0.03
_LOG_PARALLAX_BINS = np.arange(np.log(0.2), np.log(5), 0.08)


def front_parallax(fruit: np.ndarray, rows: np.ndarray) -> float:
    """Of the nearest layer among `rows`; 0 if there are too few to say."""
    parallax = fruit["parallax"][rows]
    sure = (fruit["parallax_var"][rows] < (0.1 * parallax) ** 2) & (fruit["detections"][rows] > 1)
    measured = np.sort(parallax[sure])
    nearest = max(3, len(measured) // 10)  # fewer are a branch that hangs into the alley
    if len(measured) < nearest:
        return 0.0
    front = measured[measured.searchsorted(0.75 * measured[-nearest]) :]
    return float(front[len(front) // 2])


def hold_scale(fruit: np.ndarray) -> None:
    """Ease the front row's parallax towards 1.

    Only parallax times travel can be seen, so nothing else stops the one from shrinking and the
    other from growing, a little with every picture's width.
    """
    if front := front_parallax(fruit, np.flatnonzero(fruit["away_px"] == 0)):
        change = front**-_HOLD_RATE
        for name, power in (
            ("parallax", 1),
            ("pace", 1),
            ("front", 1),
            ("parallax_var", 2),
            ("lever", -1),
        ):
            fruit[name] *= change**power


def note_pace(fruit: np.ndarray, rows: np.ndarray) -> None:
    fruit["pace"][rows] = fruit["parallax"][rows] + np.sqrt(fruit["parallax_var"][rows]) / 3
    fruit["front"][rows] = front_parallax(fruit, rows)


def in_row_behind(fruit: np.ndarray, real: np.ndarray) -> np.ndarray:
    """Against the front row that was in view with it, since the scale of parallax drifts slowly.

    In a gap there was none, so there it is against the front row on either side.
    """
    around = front_parallax(fruit, np.flatnonzero(real))
    in_gap = (fruit["front"] < 0.7 * around) & (fruit["detections"] > 1)
    front = np.where(in_gap, around, fruit["front"])
    return fruit["pace"] < BEHIND_PARALLAX * front


def other_layer(
    fruit: np.ndarray,
    rows: np.ndarray,
    seen: Detections,
    columns: np.ndarray,
    now: np.ndarray,
    travel: complex,
) -> tuple[np.ndarray, float] | None:
    """A parallax that would match many of the fruit and detections left over, and that fruit.

    After a long step, fruit of another row lands far along the travel from `now`, where it was
    expected, but still in line with it.
    """
    if min(len(rows), len(columns)) < _FEWEST:
        return None
    errors = (seen.place[columns] - now[rows, None]) / travel
    in_line = np.abs(errors.imag) * abs(travel) < 0.25 * fruit["size"][rows, None]
    ours, theirs = np.nonzero(in_line)
    pairs = Pairs(rows[ours], columns[theirs])
    parallax = np.log((fruit["parallax"][pairs.rows] + errors.real[ours, theirs]).clip(min=0.01))
    weights = likeness(fruit, seen, pairs).clip(max=1)
    tally = np.convolve(
        np.histogram(parallax, _LOG_PARALLAX_BINS, weights=weights)[0], [1, 1, 1], "same"
    )
    chance = 3 * tally.mean() * 0.6
    if tally.max() < max(_FEWEST, chance + 2 * np.sqrt(chance)):
        return None
    best = _LOG_PARALLAX_BINS[tally.argmax()] + 0.04
    return np.unique(pairs.rows[np.abs(parallax - best) < 0.2]), float(np.exp(best))
