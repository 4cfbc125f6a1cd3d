"""An upper and a lower camera that look at one side at once, and the fruit that they share."""

import numpy as np

from edgecount.report.rows.layout import Visit
from edgecount.survey.reader import PassRecord

_AT_ONCE_SHARE = 0.7  # of the time that two cameras took over a row, that they must share
_MOST_LAG_S = 1.0  # between the moments at which the two pass one fruit
_AT_ONCE_S = 0.08  # either side of that lag
_CHANCE_LAGS_S = (-0.45, -0.25, 0.25, 0.45)  # more; pairs there are of two fruit on one tree
_HEIGHT_PX, _HEIGHT_SHARE = 30.0, 0.3  # either side of the usual step in height: bounce, and depth
_SURE_SDS = 5.0
_MOST_SAMPLED = 20_000  # fruit, that the lag and the step are found from


def _to_utc_s(visit: Visit) -> float:
    """What takes its times to UTC, or 0 if its drive has no date."""
    start_s = float(visit.times_s[0])
    return (visit.drive.utc(start_s) or start_s) - start_s


def span_s(visit: Visit) -> np.ndarray:
    """Gives its start and end in UTC, or on its drive's clock if that has no date."""
    return np.asarray(visit.times_s[[0, -1]] + _to_utc_s(visit))


def ahead_s(visit: Visit, other: Visit) -> float:
    """Says how far the clock of the one's drive is ahead of the other's."""
    return _to_utc_s(other) - _to_utc_s(visit)


def _are_at_once(visit: Visit, other: Visit) -> bool:
    are_dated = bool(visit.leg and len(visit.drive.clocks) and len(other.drive.clocks))
    spans_s = np.array([span_s(visit), span_s(other)])
    is_shared = spans_s[:, 1].min() - spans_s[:, 0].max() >= _AT_ONCE_SHARE * np.ptp(spans_s)
    return (
        (visit.drive is other.drive or are_dated) and is_shared and visit.camera is not other.camera
    )


def at_once(visits: list[Visit]) -> list[list[Visit]]:
    """Groups the visits of cameras that were on one vehicle."""
    groups: list[list[Visit]] = []
    for visit in visits:
        together = (group for group in groups if all(_are_at_once(visit, one) for one in group))
        if group := next(together, None):
            group.append(visit)
        else:
            groups.append([visit])
    return groups


def _pairs(
    ours_s: np.ndarray, theirs_s: np.ndarray, reach_s: float
) -> tuple[np.ndarray, np.ndarray]:
    first, stop = theirs_s.searchsorted(ours_s - reach_s), theirs_s.searchsorted(ours_s + reach_s)
    ours = np.arange(len(ours_s)).repeat(stop - first)
    return ours, np.arange(len(ours)) + (stop - (stop - first).cumsum())[ours]


def _lag_and_step(one: PassRecord, other: PassRecord, other_s: np.ndarray) -> tuple[float, float]:
    """The time and the height from a fruit in one picture to itself in the other."""
    every = 1 + len(one.fruit_s) // _MOST_SAMPLED
    ours, theirs = _pairs(one.fruit_s[::every], other_s, _MOST_LAG_S + max(_CHANCE_LAGS_S))
    lags = other_s[theirs] - one.fruit_s[::every][ours]
    steps = other.fruit_y_px[theirs] - one.fruit_y_px[::every][ours]
    levels = np.arange(
        steps.min(initial=0) - _HEIGHT_PX, steps.max(initial=0) + 3 * _HEIGHT_PX, 2 * _HEIGHT_PX
    )
    order = lags.argsort()
    lags, steps = lags[order], steps[order]

    def tally(lag_s: float) -> np.ndarray:
        near = slice(*lags.searchsorted([lag_s - _AT_ONCE_S, lag_s + _AT_ONCE_S]))
        return np.convolve(np.histogram(steps[near], levels)[0], [1, 2, 1])[1:-1]

    tried = np.arange(-_MOST_LAG_S, _MOST_LAG_S, _AT_ONCE_S / 4)
    excess = np.array(
        [tally(s) - np.mean([tally(s + more) for more in _CHANCE_LAGS_S], 0) for s in tried]
    )
    level = int(excess.max(0).argmax())
    near_best = np.maximum(excess[:, level] - 0.8 * excess.max(), 0) + 1e-9
    return float(np.average(tried, weights=near_best)), float(levels[level] + _HEIGHT_PX)


def seen_by_both(one: PassRecord, other: PassRecord, other_ahead_s: float) -> np.ndarray:
    """Says which of `one`'s fruit the other also has. Its clock is `other_ahead_s` ahead.

    One pair could be chance, so this finds how many more pairs there are than chance gives, and
    picks as many of the closest.
    """
    other_s, shared = other.fruit_s - other_ahead_s, np.zeros(len(one.fruit_s), bool)
    lag_s, step_px = _lag_and_step(one, other, other_s)

    def close_pairs(more_s: float) -> tuple[np.ndarray, np.ndarray]:
        ours, theirs = _pairs(one.fruit_s + lag_s + more_s, other_s, _AT_ONCE_S)
        off_px = np.abs(other.fruit_y_px[theirs] - one.fruit_y_px[ours] - step_px)
        off = off_px / (2 * _HEIGHT_PX + _HEIGHT_SHARE * abs(step_px))
        late = np.abs(other_s[theirs] - one.fruit_s[ours] - lag_s - more_s) / _AT_ONCE_S
        return ours[off < 1], (off + late)[off < 1]

    ours, unlike = close_pairs(0)
    by_chance = np.mean([len(close_pairs(more_s)[0]) for more_s in _CHANCE_LAGS_S])
    if (excess := round(len(ours) - by_chance)) > _SURE_SDS * np.sqrt(2 * by_chance + 1):
        closest = np.full(len(shared), np.inf)
        np.minimum.at(closest, ours, unlike)
        shared[closest.argsort()[:excess]] = True
        shared &= np.isfinite(closest)
    return shared
