"""Blocks and rows found from the track alone. The rows are straight and evenly spaced."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import shapely
from scipy.ndimage import gaussian_filter1d
from scipy.sparse.csgraph import connected_components

from edgecount.report.rows.drift import fit_alleys, moment_of
from edgecount.report.rows.ground import as_line, as_points, northwards
from edgecount.report.rows.layout import (
    Block,
    Row,
    fruit_during,
    looks_left,
    placed_cameras,
    reach_m,
)
from edgecount.report.rows.track import SHORTEST_LEG_M, STEP_M, GpsTrack, Leg, legs_of
from edgecount.survey.reader import PassRecord

_MOST_DIRECTIONS = 12  # of rows in one report, which bounds the time
_BARE_WAY_WEIGHT = 0.2  # of a metre with no fruit beside it, in choosing the rows' direction
_BESIDE_FRUIT_A_STEP = 0.01  # more than this, and the way is beside fruit
_SAME_BLOCK_M = 25.0  # across the rows, so that several skipped alleys do not part a block
_END_TO_END_M = 3.0  # legs this near are of one block, as where the unit was off
_HEADLAND_M = 12.0  # the most that a turn takes beyond the last tree
_BARE = 0.03  # of the usual fruit a metre: a road, or the view out of the block
_NARROWEST_ALLEY_M = 1.8
_PARALLEL = np.sin(np.radians(6))  # a leg within this of a direction runs along it
_FRUIT_FOR_ENDS = 20  # with less, a row's ends are those of the drive
_STRAY_PERCENT = 0.2  # of a row's fruit at each end, which may be false or of a turn
_SHORTEST_ROW_M = 2.0  # fruit that spans less does not show where a row ends
_RECORDING_ENDS_S = (3.0, 6.0)  # beyond a leg; with no pictures then, the recording ended with it
_CUT_WITHIN_M = 1.5  # of the last fruit
_PAST_LAST_FRUIT_M = 0.3  # a canopy ends a little beyond its last fruit


def _fruit_beside(leg: Leg) -> int:
    return sum(len(c.fruit_s[fruit_during(c, leg.times_s)]) for c in placed_cameras(leg))


def _commonest_axis(tracks: list[GpsTrack], free: list[np.ndarray]) -> complex | None:
    """Of the way driven, where the way beside fruit counts for much more."""
    tally = np.zeros(180)
    for track, chosen in zip(tracks, free, strict=True):
        passed = sum(camera.fruit_s.searchsorted(track.times_s) for camera in track.drive.passes)
        weights = np.where(
            np.gradient(gaussian_filter1d(1.0 * passed, 8)) > _BESIDE_FRUIT_A_STEP,
            1,
            _BARE_WAY_WEIGHT,
        )
        degrees = np.round(np.angle(track.chords[chosen], deg=True)).astype(int) % 180
        tally += np.bincount(degrees, weights[chosen], 180)
    if tally.sum() * STEP_M < _BARE_WAY_WEIGHT * SHORTEST_LEG_M:
        return None
    return complex(np.exp(1j * np.radians(gaussian_filter1d(tally, 2, mode="wrap").argmax())))


def _fitted_axis(legs: list[Leg]) -> complex:
    inner = [
        leg.places[len(leg.places) // 20 : len(leg.places) - len(leg.places) // 20] for leg in legs
    ]
    return northwards(np.sqrt(sum(np.square(places - places.mean()).sum() for places in inner)))


def _neighbours(legs: list[Leg], axis: complex) -> Iterator[list[Leg]]:
    """Groups of legs that lie side by side, or one on from another where the unit was off."""
    turned = [leg.places / axis for leg in legs]
    low, high, across = np.array([(z.real.min(), z.real.max(), z.imag.mean()) for z in turned]).T
    shared = np.minimum.outer(high, high) - np.maximum.outer(low, low)
    near = np.abs(np.subtract.outer(across, across)) < _SAME_BLOCK_M
    count, group = connected_components(near & (shared > -_END_TO_END_M))
    return ([leg for leg, g in zip(legs, group, strict=True) if g == n] for n in range(count))


def _extent(legs: list[tuple[Leg, PassRecord]], axis: complex) -> tuple[float, float]:
    """What was driven, less the bare metres of headland at its ends."""
    driven, fruit = [], []
    for leg, camera in legs:
        driven.append((leg.places / axis).real + camera.mount.ahead_m * leg.facing)
        fruit.append(
            np.interp(camera.fruit_s[fruit_during(camera, leg.times_s)], leg.times_s, driven[-1])
        )
    low, high = np.percentile(np.concatenate(driven), (0, 100))
    if len(places := np.concatenate(fruit)) >= _FRUIT_FOR_ENDS:
        first, last = np.percentile(places, (_STRAY_PERCENT, 100 - _STRAY_PERCENT))
        if last - first > _SHORTEST_ROW_M:
            low = max(low, first - _PAST_LAST_FRUIT_M) if first - low < _HEADLAND_M else low
            high = min(high, last + _PAST_LAST_FRUIT_M) if high - last < _HEADLAND_M else high
    return low, high


def _is_cut_short(legs: list[tuple[Leg, PassRecord]], axis: complex, end_m: float) -> bool:
    """Says whether a row seems to end there only because the recording did."""
    for leg, camera in legs:
        for index, onwards in ((0, -1), (-1, 1)):
            along_m = (leg.places[index] / axis).real + camera.mount.ahead_m * leg.facing
            beyond_s = np.sort(leg.times_s[index] + onwards * np.array(_RECORDING_ENDS_S))
            if abs(along_m - end_m) < _CUT_WITHIN_M and not np.ptp(
                camera.look_s.searchsorted(beyond_s)
            ):
                return True
    return False


def _row_ends(beside: dict[int, list[tuple[Leg, PassRecord]]], axis: complex) -> np.ndarray:
    """Gives the low and the high ends of the rows, in order. One cut short has its neighbours'."""
    numbers = np.array(sorted(beside))
    both = np.transpose([_extent(beside[number], axis) for number in numbers])
    for ends, outwards in zip(both, (-1, 1), strict=True):
        pairs = zip(numbers, ends, strict=True)
        is_cut = np.array([_is_cut_short(beside[number], axis, end) for number, end in pairs])
        if not is_cut.all():
            likely = np.interp(numbers, numbers[~is_cut], ends[~is_cut])
            np.copyto(ends, likely, where=is_cut & (outwards * (likely - ends) > _CUT_WITHIN_M))
    return both


def _block(legs: list[Leg], spacing_m: float | None) -> Block:
    axis = _fitted_axis(legs)
    legs = sorted(legs, key=moment_of)
    for leg in legs:
        leg.facing *= 1 if (leg.axes[0] / axis).real > 0 else -1
        leg.axes = np.full(len(leg.places), axis)
    across = np.array([leg.ends((leg.places / axis).imag) for leg in legs])
    spacing, zero_m, alleys, _ = fit_alleys(legs, across, reach_m(legs), spacing_m)
    beside: dict[int, list[tuple[Leg, PassRecord]]] = defaultdict(list)  # row n is left of alley n
    for leg, alley in zip(legs, alleys.tolist(), strict=True):
        for camera in placed_cameras(leg):
            beside[alley - (looks_left(leg, camera) < 0)].append((leg, camera))
    _drop_views_out(beside)
    seen = sorted(beside)
    lows, highs = _row_ends(beside, axis)
    rows = []
    for number in range(seen[0], seen[-1] + 1):
        ends = np.array([np.interp(number, seen, lows), np.interp(number, seen, highs)])
        line = as_line((ends + 1j * (zero_m + (number + 0.5) * spacing)) * axis)
        rows.append(row := Row("", line, line.length))
        for leg, camera in beside.get(number, ()):
            row.add_visit(leg, camera)
    # They are numbered from the west, or from the south.
    for name, row in enumerate(rows if rows[0].sides[0] in ("north", "east") else rows[::-1], 1):
        row.name = str(name)
    rows.sort(key=lambda row: int(row.name))
    return Block("", rows, spacing if spacing_m or len(set(alleys)) > 1 else None)


def _drop_views_out(beside: dict[int, list[tuple[Leg, PassRecord]]]) -> None:
    """From the outermost alleys, one camera looks at no row at all."""
    loads = {
        number: sum(len(c.fruit_s[fruit_during(c, leg.times_s)]) for leg, c in pairs)
        / sum(len(leg.places) for leg, _ in pairs)
        for number, pairs in beside.items()
    }
    bare = _BARE * np.percentile(list(loads.values()), 75)
    for outermost in (min, max):
        while loads[number := outermost(beside)] < bare:
            del beside[number]


def _has_several_alleys(legs: list[Leg], axis: complex) -> bool:
    """A road is one way, there and back. A block is several, however light its crop."""
    across = np.sort([(leg.places / axis).imag.mean() for leg in legs])
    alleys = 1 + int(np.count_nonzero(np.diff(across) > _NARROWEST_ALLEY_M))
    return alleys > 2 or (alleys == 2 and sum(map(_fruit_beside, legs)) >= _FRUIT_FOR_ENDS)


def find_blocks(
    tracks: list[GpsTrack], spacing_m: float | None, within: shapely.Geometry | None = None
) -> list[Block]:
    """Finds the blocks that the tracks run through, inside `within` if that is given.

    It tries one direction after another. What crosses a block or runs by its ends is turning.
    """
    points = [as_points(track.places) for track in tracks]
    free = [
        np.full(len(p), True) if within is None else shapely.contains(within, p) for p in points
    ]
    untried, best_load = [chosen.copy() for chosen in free], 0.0
    blocks: list[tuple[float, Block]] = []
    for _ in range(_MOST_DIRECTIONS):
        if (axis := _commonest_axis(tracks, untried)) is None:
            break
        legs = [leg for t, ok in zip(tracks, free, strict=True) for leg in legs_of(t, ok * axis)]
        legs = [
            leg
            for leg in legs
            if placed_cameras(leg) and abs((_fitted_axis([leg]) / axis).imag) < 2 * _PARALLEL
        ]
        for group in _neighbours(legs, axis) if legs else ():
            load = sum(map(_fruit_beside, group)) / sum(len(leg.places) for leg in group)
            is_sure = _has_several_alleys(group, axis)
            if (load < _BARE * best_load and not is_sure) or (
                blocks and max(len(g.places) for g in group) * STEP_M < _HEADLAND_M
            ):
                continue
            best_load = max(best_load, load)
            blocks.append((np.inf if is_sure else load, _block(group, spacing_m)))
            hull = shapely.convex_hull(as_line(np.concatenate([leg.places[::4] for leg in group])))
            shapely.prepare(area := hull.buffer(_HEADLAND_M))
            for chosen, near in zip(free, points, strict=True):
                chosen &= ~shapely.contains(area, near)
        for track, chosen, left in zip(tracks, free, untried, strict=True):
            left &= chosen & (np.abs((track.chords / axis).imag) > _PARALLEL * np.abs(track.chords))
    return [block for load, block in blocks if load >= _BARE * best_load]
