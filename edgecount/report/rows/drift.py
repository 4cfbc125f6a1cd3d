"""Which alley each leg was in, although the receiver drifts by a good part of an alley.

Drift is slow, so in the seconds of a turn the step from one alley to the next is measured well,
even where neither position is. Viterbi's method finds the alleys that need the least drift.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from edgecount.report.rows.track import Leg

# As standard deviations.
_DRIFT_M = 1.2  # of an ordinary receiver
_RTK_DRIFT_M = 0.4  # with RTK, which leaves the rows' own unevenness
_STEERING_M = 0.3  # of the tractor about an alley's middle
_USUAL_OFFSET_M = 0.5  # of an antenna from the tractor's middle
_NARROWER = 0.15  # of the logarithm, for alleys narrower than twice the reach

_DRIFT_LASTS_S = 300.0  # after this, a receiver's error has mostly become another
_OFFSETS_M = (0, -0.3, 0.3, -0.6, 0.6)  # of the antenna, that are tried
_LEGS_FOR_OFFSET = 24  # which bounds the time
_PHASES = 12  # places within one spacing at which alley 0 is tried
_NEAREST = np.array([-1, 0, 1])  # a leg may be in its nearest alley, or in one beside that


def moment_of(leg: Leg, end: int = 0) -> tuple[str, float]:
    """Gives the clock that a leg is on, and the time on it of its start, or with -1 its end.

    Legs on one clock have one receiver.
    """
    time_s = float(leg.times_s[end])
    utc = leg.drive.utc(time_s)
    return (leg.drive.uuid, time_s) if utc is None else (str(leg.drive.follows), utc)


def _surprise(now: np.ndarray, before: np.ndarray, apart_s: float, drift_m: float) -> np.ndarray:
    kept = np.exp(-abs(apart_s) / _DRIFT_LASTS_S)
    variance = drift_m**2 * (1 - kept**2) + _STEERING_M**2
    return np.asarray(4.5 * np.log1p((now - kept * before) ** 2 / (8 * variance)))  # Student's


def likeliest(
    legs: Sequence[Leg], errors: Iterable[np.ndarray], trace: bool = True
) -> tuple[np.ndarray, list[int]]:
    """Gives the least cost, and the alley chosen for each leg. `legs` are sorted by `moment_of`.

    `errors` has (..., alleys, 2) for each leg: how far its start and end are off each alley.
    """
    cost, before, ended, came_from = np.zeros(1), np.zeros(1), ("", 0.0), []
    for leg, error in zip(legs, errors, strict=True):
        (clock, start_s), now = moment_of(leg), moment_of(leg, -1)
        drift_m = _RTK_DRIFT_M if leg.drive.is_rtk else _DRIFT_M
        apart_s = start_s - ended[1] if clock == ended[0] else np.inf
        ways = cost[..., None, :] + _surprise(
            error[..., :1], before[..., None, :], apart_s, drift_m
        )
        cost = ways.min(-1) + _surprise(error[..., 1], error[..., 0], now[1] - start_s, drift_m)
        before, ended = error[..., 1], now
        came_from += [ways.argmin(-1)] if trace else []
    path = [int(cost.argmin())] if trace else []
    for links in came_from[:0:-1]:
        path.append(int(links[path[-1]]))
    return cost.min(-1), path[::-1]


class Alleys(NamedTuple):
    """Evenly spaced alleys, and the one that each leg was in."""

    spacing_m: float
    zero_m: float
    """Where alley 0 lies."""
    numbers: np.ndarray
    """Each leg's."""
    cost: float


def fit_alleys(
    legs: Sequence[Leg], across_m: np.ndarray, reach_m: float, spacing_m: float | None
) -> Alleys:
    """Finds the alleys that these legs need the least drift to lie in.

    `across_m` is (legs, 2), and `reach_m` about how far the rows are from the antenna.

    An antenna that is off the alley's middle moves up and down legs apart. The first legs show it.
    """
    facings, few = np.array([[leg.facing] for leg in legs]), slice(_LEGS_FOR_OFFSET)

    def cost(left_m: float) -> float:
        fitted = _fit(legs[few], (across_m - left_m * facings)[few], reach_m, spacing_m)
        return fitted.cost + (left_m / _USUAL_OFFSET_M) ** 2 / 2

    return _fit(legs, across_m - min(_OFFSETS_M, key=cost) * facings, reach_m, spacing_m)


def _fit(
    legs: Sequence[Leg], across_m: np.ndarray, reach_m: float, spacing_m: float | None
) -> Alleys:
    middle = float(across_m.mean())
    across_m = across_m - middle

    def numbers(ends: np.ndarray, spacing: np.ndarray, phase: np.ndarray) -> np.ndarray:
        return np.asarray(np.round(ends.mean() / spacing - phase)[..., None] + _NEAREST)

    def errors(spacing: np.ndarray, phase: np.ndarray) -> Iterable[np.ndarray]:
        for ends in across_m:
            alleys = (numbers(ends, spacing, phase) + phase[..., None]) * spacing[..., None]
            yield ends - alleys[..., None]

    def best(spacings: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        spacing, phase = np.meshgrid(spacings, np.arange(_PHASES) / _PHASES)
        # Narrow alleys fit anything, and so explain less.
        cost = likeliest(legs, errors(spacing, phase), False)[0] - len(legs) * np.log(spacing)
        cost += np.square(np.log(spacing / (2 * reach_m)).clip(max=0) / _NARROWER) / 2
        return (
            np.array(spacing.flat[cost.argmin()]),
            np.array(phase.flat[cost.argmin()]),
            cost.min(),
        )

    step = min(0.01, 0.5 / max(np.ptp(across_m), 1))
    if spacing_m is None:
        widest = max(1.2 * np.abs(np.diff(np.sort(across_m.mean(1)))).max(initial=0), 3 * reach_m)
        found = best(np.exp(np.arange(np.log(1.2 * reach_m), np.log(min(widest, 16)), step)))[0]
        # If only every second or third alley was driven, the camera's distance shows it.
        spacing_m, slack = float(found) / max(1, int(found / (2 * reach_m) + 0.3)), 0.0
    else:
        slack = 0.04
    spacing, phase, cost = best(spacing_m * np.exp(np.arange(-slack, slack + step / 2, step)))
    chosen = likeliest(legs, errors(spacing, phase))[1]
    alleys = [numbers(ends, spacing, phase)[i] for ends, i in zip(across_m, chosen, strict=True)]
    return Alleys(float(spacing), middle + float(phase * spacing), np.array(alleys, int), cost)
