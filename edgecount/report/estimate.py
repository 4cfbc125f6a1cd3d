"""From visible fruit and hand counts to the crop. docs/report.md has the method."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from edgecount.common.errors import EdgecountError
from edgecount.report.hand_counts import HandCount
from edgecount.report.rows.tally import RowTally, Stretches

SUGGESTED = 10

_UNKNOWN_SPREAD = 0.3  # share of the mean load by which rows differ, if too few are known to tell
_COUNTING_SD = 0.03  # share of a hand count; counts that agree more closely do so by chance
_LENGTH_DOUBT = 0.15  # of a stretch
_UPPER_QUANTILE = 0.975  # for a 95% interval


@dataclass(frozen=True)
class Estimate:
    """The crop in fruit, with the ends of its 95% interval."""

    factor: float
    """Fruit on the trees for each one that the camera counted."""
    total: float
    low: float
    high: float
    visible: np.ndarray
    """The camera's figure for each hand count."""
    by_row: np.ndarray
    filled_share: float
    """Of the total, what stands for stretches that were not seen."""


def usual_sides(rows: list[RowTally]) -> int:
    """Says how many sides most rows were driven on. Others are scaled to that."""
    return int(np.ceil(np.median([len(row.sides) for row in rows if row.sides] or [1])))


def _as_if_all_seen(rows: list[RowTally], stretch: float) -> tuple[np.ndarray, float, float]:
    """Each row's visible fruit on one side, what of their sum is filled in, and its variance."""
    seen, missing, loads = np.zeros((3, len(rows)))
    for index, row in enumerate(rows):
        parts = row.stretches(row.edges(stretch))
        known, lengths = np.isfinite(parts.load), np.diff(parts.edges)
        seen[index] = parts.load[known] @ lengths[known]
        # A gap in a video has no length, so nothing can be filled in for it.
        missing[index] = lengths[~known].sum() * row.block.mapped
        loads[index] = seen[index] / lengths[known].sum() if known.any() else np.nan
    filled, variance = np.zeros(len(rows)), 0.0
    for block in {row.block for row in rows}:
        own = np.array([row.block is block for row in rows])
        if len(known := loads[own & np.isfinite(loads)]):
            # A row of which little was seen says little of the rest of itself.
            unseen = missing[own] / [rows[index].row.length for index in np.flatnonzero(own)]
            own_mean = np.nan_to_num(loads[own], nan=known.mean())
            filled[own] = missing[own] * (unseen * known.mean() + (1 - unseen) * own_mean)
            spread = known.var(ddof=1) if len(known) > 2 else (_UNKNOWN_SPREAD * known.mean()) ** 2
            variance += spread * (
                np.square(missing[own]).sum() + missing[own].sum() ** 2 / len(known)
            )
    return seen + filled, float(filled.sum()), variance


def _places(counts: list[HandCount]) -> list[Stretches]:
    return [one.row.stretches(np.array([one.start, one.end])) for one in counts]


def visible_at(counts: list[HandCount], sides: int) -> np.ndarray:
    """Gives the camera's figure for each hand count's place, as if seen whole from those sides."""
    spans = _places(counts)
    return sides * np.concatenate([span.load * np.diff(span.edges) for span in spans])


def _seen_shares(counts: list[HandCount], sides: int) -> np.ndarray:
    spans = _places(counts)
    return (np.concatenate([span.seen / np.diff(span.edges) for span in spans]) / sides).clip(max=1)


def estimate(rows: list[RowTally], counts: list[HandCount], stretch: float) -> Estimate:
    """Scales the rows' visible fruit to the crop, by the hand counts.

    It is the ratio estimator, with the jackknife's variance and Student's t. A place weighs as
    much as the camera saw of it. `stretch` is the length by which what was not seen is filled in.
    """
    sides, hand = usual_sides(rows), np.array([one.count for one in counts])
    visible = visible_at(counts, sides)
    if np.count_nonzero(visible) < 2 or not hand.any():
        raise EdgecountError("the hand counts are of places with no fruit, so they give no factor.")
    one_side, filled, fill_variance = _as_if_all_seen(rows, stretch)
    by_hand, by_camera = _seen_shares(counts, sides) * [hand, visible]
    whole, factor, n = sides * one_side.sum(), by_hand.sum() / by_camera.sum(), len(counts)
    without_each = (by_hand.sum() - by_hand) / (by_camera.sum() - by_camera)
    uncounted = max(1 - visible.sum() / whole, 0)
    variance = (n - 1) * without_each.var() * uncounted * whole**2
    variance = max(variance, (_COUNTING_SD * factor * whole) ** 2 / n)
    reach = stdtrit(n - 1, _UPPER_QUANTILE) * np.sqrt(
        variance + (factor * sides) ** 2 * fill_variance
    )
    total, by_row = factor * whole, factor * sides * one_side
    low = max(total - reach, min(hand.sum(), total))
    return Estimate(factor, total, low, total + reach, visible, by_row, sides * filled / whole)


def _settled_stretches(row: RowTally, stretch: float) -> int:
    """Says how many would be the same if another survey found the row's length a little different.

    A remainder of about half a stretch may be one of its own, or be joined to the one before.
    """
    fewest, most = (round(row.row.length / stretch + way * _LENGTH_DOUBT) for way in (-1, 1))
    return max(most if fewest == most else fewest - 1, 1)


def suggest(
    rows: list[RowTally], stretch: float, wanted: int = SUGGESTED
) -> list[tuple[RowTally, int]]:
    """Chooses stretches to count by hand, as rows and indices.

    They run evenly from light to heavy, among those that were seen best.
    """
    options = []
    for row in rows:
        parts = row.stretches(row.edges(stretch))
        cover = parts.seen / np.diff(parts.edges)
        loads = parts.load[: _settled_stretches(row, stretch)]
        options += [(load, cover[i], row, i) for i, load in enumerate(loads) if load >= 0]
    whole = usual_sides(rows) - 0.1
    best = [one for one in options if one[1] > whole]
    ranked = sorted(best if len(best) >= wanted else options, key=lambda one: one[0])
    picks = np.unique(((np.arange(wanted) + 0.5) / wanted * len(ranked)).astype(int))
    return [ranked[pick][2:] for pick in picks if ranked]
