"""How far a GPS log's clock is from the video's, by the stops, starts and turns that both show."""

from typing import NamedTuple

import numpy as np

from edgecount.report.rows.ground import Ground
from edgecount.report.rows.track import LONGEST_OUTAGE_S, STEP_M, runs_of, tracks_of
from edgecount.survey.reader import DriveRecord, PassRecord

_STEP_S = 0.1
_SPEED_OVER_S = 2.0  # the same for both, so that a stop is blurred alike
_SHORTEST_STOP_S = 2.0
_SLOWEST_M_S, _SLOWEST_WIDTHS_S = 0.15, 0.05  # of driving; anything less is a fix that wanders
_TURN_REACH_M, _TURN_END_M = 8.0, 5.0  # from a turn's middle: where it is judged, and timed
_BARE_S = (2.0, 90.0)  # the shortest and the longest time without fruit that may be a turn
_BARE_SHARE = 0.35  # of the usual fruit a second
_STOP_SD_S, _TURN_SD_S = 0.4, 0.8
_TURN_WEIGHT = 0.6  # of a stop's: missing trees look the same, and a headland may be askew
_RIVAL_BEYOND_S = 3.0
_MOST_PAIRS = 4_000_000


class Events(NamedTuple):
    """Times along the drive."""

    stops: np.ndarray
    starts: np.ndarray
    turns: np.ndarray


class Speeds(NamedTuple):
    """The camera's and the antenna's, in widths and metres a second; NaN where unknown."""

    times_s: np.ndarray
    picture: np.ndarray
    ground: np.ndarray


def _speed(times_s: np.ndarray, known_s: np.ndarray, places: np.ndarray) -> np.ndarray:
    before, after = times_s - _SPEED_OVER_S / 2, times_s + _SPEED_OVER_S / 2
    speed = np.abs(np.interp(after, known_s, places) - np.interp(before, known_s, places))
    waits_s = np.diff(known_s, prepend=-np.inf, append=np.inf)
    longest_s = np.maximum(*(waits_s[known_s.searchsorted(end)] for end in (before, after)))
    return np.where(longest_s < LONGEST_OUTAGE_S / 2, speed / _SPEED_OVER_S, np.nan)


def _busiest(drive: DriveRecord) -> PassRecord:
    return max(drive.passes, key=lambda camera: len(camera.fruit_s))


def speeds(drive: DriveRecord, ground: Ground) -> Speeds:
    """Gives both speeds, over all the time that either is known for."""
    camera, fix_s = _busiest(drive), drive.fixes[:, 0]
    times_s = np.arange(min(fix_s[0], camera.look_s[0]), max(fix_s[-1], camera.look_s[-1]), _STEP_S)
    picture = _speed(times_s, camera.look_s, camera.moved)
    for more_s in (-_SPEED_OVER_S / 2, 0, _SPEED_OVER_S / 2):
        picture[~camera.was_seeing(times_s + more_s)] = np.nan
    places = ground.metres(drive.fixes[:, 2], drive.fixes[:, 1])
    return Speeds(times_s, picture, _speed(times_s, fix_s, places))


def is_standing(speed: np.ndarray, slowest: float) -> np.ndarray:
    """Says where the speed is under half of that of driving."""
    driving = speed[speed > max(slowest, np.nanmax(speed, initial=0) / 20)]
    return np.asarray(speed < (np.median(driving) / 2 if len(driving) else slowest))


def _stops_and_starts(
    times_s: np.ndarray, speed: np.ndarray, slowest: float
) -> tuple[np.ndarray, np.ndarray]:
    stops, starts, known = [], [], np.append(np.isfinite(speed), False)
    standing = is_standing(speed, slowest)
    for first, stop in runs_of(standing):
        is_halt = np.median(speed[first:stop]) < speed[first:stop].max() / 2  # and no slow turn
        if (stop - first) * _STEP_S >= _SHORTEST_STOP_S and is_halt:
            stops += [times_s[first]] * bool(known[first - 1])
            starts += [times_s[stop - 1]] * bool(known[stop])
    return np.array(stops), np.array(starts)


def _bare_middles(drive: DriveRecord, found: Speeds) -> np.ndarray:
    """The middle of each short time in which the picture moved and hardly any fruit went by."""
    fruit_s, middles = [camera.fruit_s for camera in drive.passes], []
    times_s, standing = found.times_s, is_standing(found.picture, _SLOWEST_WIDTHS_S)
    for own_s in fruit_s:
        rate = own_s.searchsorted(times_s + _SPEED_OVER_S / 2) - own_s.searchsorted(
            times_s - _SPEED_OVER_S / 2
        )
        if not rate.any():
            continue
        for first, stop in runs_of(rate < _BARE_SHARE * np.median(rate[rate > 0])):
            is_inside = first > 0 and stop < len(rate) and not standing[[first, stop - 1]].any()
            if (
                is_inside
                and _BARE_S[0] <= (stop - first + 1) * _STEP_S + _SPEED_OVER_S / 4 <= _BARE_S[1]
            ):
                middles.append(times_s[[first, stop - 1]].mean())
    return np.array(middles)


def _turn_middles(drive: DriveRecord, ground: Ground) -> np.ndarray:
    reach, end, middles = round(_TURN_REACH_M / STEP_M), round(_TURN_END_M / STEP_M), []
    for track in tracks_of(drive, ground):
        if len(track.chords) > 2 * reach:
            turned = track.chords[2 * reach :] * track.chords[: -2 * reach].conj()
            for first, stop in runs_of(turned.real < -0.7 * np.abs(turned)):
                middle = reach + (first + stop - 1) // 2
                middles.append(track.times_s[[middle - end, middle + end]].mean())
    return np.array(middles)


class Timing:
    """What one drive's pictures and track say of how far apart their clocks are."""

    def __init__(self, drive: DriveRecord, ground: Ground) -> None:
        found = speeds(drive, ground)
        self._span_s = _busiest(drive).look_s[[0, -1]]
        in_picture = _stops_and_starts(found.times_s, found.picture, _SLOWEST_WIDTHS_S)
        on_ground = _stops_and_starts(found.times_s, found.ground, _SLOWEST_M_S)
        self._seen = Events(*in_picture, _bare_middles(drive, found))
        self._driven = Events(*on_ground, _turn_middles(drive, ground))

    def votes(self, shifts_s: np.ndarray) -> np.ndarray:
        """Gives how many of the track's events the pictures bear out, at each clock shift."""
        total = np.zeros(len(shifts_s))
        kinds = ((_STOP_SD_S, 1.0), (_STOP_SD_S, 1.0), (_TURN_SD_S, _TURN_WEIGHT))
        for seen, driven, (sd_s, weight) in zip(self._seen, self._driven, kinds, strict=True):
            if len(seen):
                for time_s in driven[: _MOST_PAIRS // len(shifts_s)]:
                    off_s = _to_nearest(np.sort(seen), time_s - shifts_s)
                    total += weight * np.exp(-np.square(off_s / sd_s) / 2)
        return total

    def possible_votes(self, shift_s: float) -> float:
        """Gives the votes that there would be if all of the track's events were borne out."""
        start_s, end_s = self._span_s + shift_s
        stops, starts, turns = (
            ((times > start_s) & (times < end_s)).sum() for times in self._driven
        )
        return float(stops + starts + _TURN_WEIGHT * turns)


def _to_nearest(known_s: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    after = known_s.searchsorted(times_s).clip(max=len(known_s) - 1)
    return np.minimum(*(np.abs(known_s[index] - times_s) for index in (after, (after - 1).clip(0))))


class Shift(NamedTuple):
    """How far a log's clock is ahead of the video's."""

    seconds: float
    votes: float
    votes_for_none: float


def likeliest_shift(timings: list[Timing], reach_s: float) -> Shift | None:
    """Gives the one shift within `reach_s` that fits all of these drives, if one stands out."""
    shifts_s = (
        np.arange(-round(reach_s / _STEP_S * 2), round(reach_s / _STEP_S * 2) + 1) * _STEP_S / 2
    )
    votes = sum(timing.votes(shifts_s) for timing in timings) + np.zeros(len(shifts_s))
    best = int(votes.argmax())
    rival = votes[np.abs(shifts_s - shifts_s[best]) > _RIVAL_BEYOND_S].max(initial=0)
    possible = sum(timing.possible_votes(shifts_s[best]) for timing in timings)
    if votes[best] < max(rival + 0.8 * _TURN_WEIGHT, 1.25 * rival, possible / 3):
        return None
    return Shift(round(float(shifts_s[best]), 2), float(votes[best]), float(votes[len(votes) // 2]))
