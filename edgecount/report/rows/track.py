"""The antenna's way over the ground, and the legs of it that run along rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from edgecount.report.rows.ground import Ground
from edgecount.survey.reader import DriveRecord

STEP_M = 0.25
"""Between the places of a track: half of the cell by which a row is seen."""
SHORTEST_LEG_M = 6.0
"""A shorter way along the rows' direction is part of a turn."""
LONGEST_OUTAGE_S = 10.0
"""Over a longer loss of the fix, the way cannot be taken as straight."""

_ASKEW = np.sin(np.radians(22))  # steering stays within this of the rows, and a turn does not
_CORNER_M = 0.25  # sideways from a leg's line, where its turn begins
_TURN_BACK_M = 2.5  # a shorter way back is the fix wandering
_LONGEST_BACKING_M = 15.0  # a longer way back is driven forwards, unless the pictures say not
_CLEAR_MOVE_WIDTHS = 0.3  # of the picture; less does not show which way the tractor went
_SWERVE_M = 1.2  # sideways, with RTK, and twice that without: under half an alley
_SWERVE_LENGTH_M = 8.0  # along, as round a bin
_NOISY_M = 0.1  # a receiver with more noise than this does not smooth for itself
_NOISE_TO_BEND = 2.9  # the median second difference of white noise, in its standard deviations
_STRAY_M = 4.0  # from its neighbours, and two steps more, a fix is a reflection
_JUMP_M, _FASTEST_M_S = 10.0, 30.0  # a longer step than these allow is no driving


@dataclass(eq=False)
class GpsTrack:
    """Places at even steps of the way, with no outage between them. Stops take no steps."""

    drive: DriveRecord
    times_s: np.ndarray
    places: np.ndarray
    chords: np.ndarray
    """From a little before each place to a little after it."""
    chord_m: float


@dataclass(eq=False)
class Leg:
    """A part of a track that runs along the rows, in one alley."""

    drive: DriveRecord
    times_s: np.ndarray
    places: np.ndarray
    axes: np.ndarray
    """The rows' direction at each place."""
    facing: int
    """1 if the tractor faces along `axes`, and -1 if against. Backing up does not change it."""

    def ends(self, values: np.ndarray) -> np.ndarray:
        """Of a value for each place, gives those near the start and the end, clear of turns."""
        inset, reach = (min(round(m / STEP_M), len(values) // k) for m, k in ((3, 4), (9, 2)))
        return np.array([np.median(part[inset : reach + 1]) for part in (values, values[::-1])])


def runs_of(flags: np.ndarray) -> list[list[int]]:
    """Gives the start and the stop of each run of True."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()


def _steps(drive: DriveRecord, times_s: np.ndarray, places: np.ndarray) -> GpsTrack | None:
    noise_m = float(np.median(np.abs(np.diff(places, 2)))) / _NOISE_TO_BEND
    usual_step_m = float(np.percentile(np.abs(places[2:] - places[:-2]), 75)) / 2
    if noise_m > _NOISY_M:
        places = gaussian_filter1d(places, np.clip(2 * noise_m / max(usual_step_m, 0.1), 0.5, 8))
    kept, last = [0], places[0]
    for index, place in enumerate(places.tolist()):
        if abs(place - last) >= 2 * STEP_M:
            kept.append(index)
            last = place
    if len(kept) < 2:
        return None
    way = np.r_[0, np.abs(np.diff(places[kept])).cumsum()]
    steps = np.linspace(0, way[-1], round(way[-1] / STEP_M) + 1)
    even, reach = np.interp(steps, way, places[kept]), float(np.clip(6 * noise_m, 1.5, 5))
    chords = np.interp(steps + reach, steps, even) - np.interp(steps - reach, steps, even)
    moments = np.interp(steps, way, times_s[kept])
    moments[-1] = times_s[-1]
    return GpsTrack(drive, moments, even, chords, 2 * reach)


def tracks_of(drive: DriveRecord, ground: Ground) -> Iterator[GpsTrack]:
    """Gives the drive's track in parts, without stray fixes, and broken at each outage."""
    if len(drive.fixes) < 3:
        return
    times_s, places = drive.fixes[:, 0], ground.metres(drive.fixes[:, 2], drive.fixes[:, 1])
    ground.check_near(places, drive.survey)
    middle = median_filter(places.real, 5) + 1j * median_filter(places.imag, 5)
    sound = np.abs(places - middle) < _STRAY_M + 2 * np.median(np.abs(np.diff(places)))
    times_s, places = times_s[sound], places[sound]
    steps_s = np.diff(times_s)
    joined = (steps_s <= LONGEST_OUTAGE_S) & (
        np.abs(np.diff(places)) < _JUMP_M + _FASTEST_M_S * steps_s
    )
    for start, stop in runs_of(joined):
        part = slice(start, stop + 1)
        if stop - start > 1 and (track := _steps(drive, times_s[part], places[part])):
            yield track


def _turning_points(along: np.ndarray) -> list[int]:
    """Gives the indices at which the way along turns back, with the first and the last."""
    points, extreme, way = [0], 0, 0
    for index, value in enumerate(values := along.tolist()):
        beyond = value - values[extreme]
        if way * beyond > 0:
            extreme = index
        elif abs(beyond) > _TURN_BACK_M:
            points += [extreme] * bool(way)
            extreme, way = index, 1 if beyond > 0 else -1
    return [*points, len(along) - 1]


def _is_backing(drive: DriveRecord, times_s: np.ndarray, may_be: bool) -> bool:
    """A track cannot tell backing up from driving the other way, but the pictures can."""
    one = max(drive.passes, key=lambda one: abs(one.moved[-1]))
    start, end = np.interp(times_s[[0, -1]], one.look_s, one.moved) * np.sign(one.moved[-1])
    return bool(end < start) if abs(end - start) > _CLEAR_MOVE_WIDTHS else may_be


def legs_of(track: GpsTrack, axes: np.ndarray) -> list[Leg]:
    """Finds the track's legs.

    `axes` is the rows' direction at each place, or 0 where there are none.
    """
    turned = track.chords * axes.conj()
    in_line = np.abs(turned.imag) < _ASKEW * np.maximum(np.abs(turned), track.chord_m / 2)
    spans: list[list[int]] = []
    for start, stop in runs_of(in_line & (axes != 0)):
        steps = np.diff(track.places[start:stop], prepend=track.places[start])
        along = (steps * axes[start:stop].conj()).real.cumsum()
        for part, (first, last) in enumerate(pairwise(_turning_points(along))):
            if abs(way_m := along[last] - along[first]) < _TURN_BACK_M:
                continue
            facing, first, last = (1 if way_m > 0 else -1), start + first, start + last
            may_be = (
                bool(part and spans and spans[-1][2] != facing) and abs(way_m) < _LONGEST_BACKING_M
            )
            if _is_backing(track.drive, track.times_s[first : last + 1], may_be):
                facing = -facing
            if spans and spans[-1][2] == facing and _is_swerve(track, axes, spans[-1][1], first):
                spans[-1][1] = last
            else:
                spans.append([first, last, facing])
    parts = ((_to_the_corners(track, axes, first, last), facing) for first, last, facing in spans)
    legs = (Leg(track.drive, track.times_s[p], track.places[p], axes[p], way) for p, way in parts)
    return [leg for leg in legs if np.abs(leg.places - leg.places[0]).max() >= SHORTEST_LEG_M]


def _to_the_corners(track: GpsTrack, axes: np.ndarray, first: int, last: int) -> slice:
    """A chord feels a sharp turn before it begins, which would cut the last trees off the row."""
    ends = []
    for end, way in ((first, -1), (last, 1)):
        start, onward = end, track.places[end] - track.places[np.clip(end - 4 * way, first, last)]
        while 0 <= end + way < len(axes) and abs(end - start) * STEP_M < track.chord_m:
            step = track.places[end + way] - track.places[end]
            aside = ((track.places[end + way] - track.places[start]) * axes[start].conjugate()).imag
            if (
                not axes[end + way]
                or (step * onward.conjugate()).real <= 0
                or abs(aside) > _CORNER_M
            ):
                break
            end += way
        ends.append(end)
    return slice(ends[0], ends[1] + 1)


def _is_swerve(track: GpsTrack, axes: np.ndarray, left: int, back: int) -> bool:
    """As the fix wanders during a stop, or the driver steers round a bin."""
    aside = ((track.places[back] - track.places[left]) * axes[left].conjugate()).imag
    unbroken = axes[left : back + 1].all() and (back - left) * STEP_M < 4 * _SWERVE_LENGTH_M
    close = abs(track.places[back] - track.places[left]) < _SWERVE_LENGTH_M
    return bool(unbroken and close and abs(aside) < _SWERVE_M * (1 if track.drive.is_rtk else 2))
