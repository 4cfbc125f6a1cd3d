"""Bringing each drive's GPS log onto its video's clock, or saying why it does not fit."""

from collections import defaultdict

import numpy as np

from edgecount.common import defaults
from edgecount.common.errors import EdgecountError
from edgecount.report.checks.timing import Shift, Timing, is_standing, likeliest_shift, speeds
from edgecount.report.rows.ground import Ground
from edgecount.report.rows.track import runs_of
from edgecount.survey.reader import DriveRecord

_REACH_S = 15.0
_CLOCK_REACH_S = 570.0  # a camera's clock may be minutes out, and a survey keeps 600 s more track
_FILE_TIME_REACH_S = 2.5  # since a file's own time is to the second
_NOISE_S = 0.25  # a smaller shift is not believed over an offset that was measured
_LIVE_NOISE_S = 1.5  # a unit times its fixes itself, and a turned camera sees fruit early
_FAR_S, _VOTES_FOR_FAR = 2.0, 1.1  # it takes two events to move a measured offset further
_SAME_LENGTH_S = 1.0
_VIEW_M = (0.8, 25.0)  # of row in one picture from the usual distance, through any lens
_FEWEST_WIDTHS = 10  # to tell that by
_LONG_STOP_S, _FRUIT_WITHIN_S = 5.0, 3.0
_AS_IT_IS = "If it is right as it is, give --gps-offset here"


def shift_log(drive: DriveRecord, seconds: float) -> None:
    """Takes the drive's log to have been that far ahead of its video."""
    drive.fixes[:, 0] -= seconds
    drive.clocks[:, 1] += seconds
    drive.log_shift_s += seconds


def _is_guessed(drive: DriveRecord) -> bool:
    spare_s = abs(np.ptp(drive.fixes[:, 0]) - np.ptp(drive.passes[0].look_s))
    return drive.log_placed_by == "clock" or (
        drive.log_placed_by == "same length" and spare_s > _SAME_LENGTH_S
    )


def _is_believed(shift: Shift, drive: DriveRecord) -> bool:
    if _is_guessed(drive):
        return True
    if abs(shift.seconds) > _FAR_S:
        return shift.votes >= max(_VOTES_FOR_FAR, 2 * shift.votes_for_none)
    return abs(shift.seconds) > (_LIVE_NOISE_S if drive.is_live else _NOISE_S)


def fit_logs(drives: list[DriveRecord], ground: Ground) -> list[DriveRecord]:
    """Refines each drive's offset in place, and gives those whose offset is still only a guess.

    The videos of a survey that were placed by their own clock first get one correction together.
    """
    by_clock, unsure = defaultdict(list), []
    for drive in drives:
        if drive.log_placed_by == "clock":
            by_clock[drive.survey].append(drive)
    settled = set()
    for together in by_clock.values():
        if shift := likeliest_shift([Timing(one, ground) for one in together], _CLOCK_REACH_S):
            settled.update(together)
            for drive in together:
                shift_log(drive, shift.seconds)
    for drive in drives:
        is_guessed = _is_guessed(drive)
        reach_s = _FILE_TIME_REACH_S if drive in settled else _REACH_S
        shift = likeliest_shift([Timing(drive, ground)], reach_s)
        if shift and _is_believed(shift, drive):
            shift_log(drive, shift.seconds)
        elif is_guessed and drive not in settled:
            unsure.append(drive)
        _check_fit(drive, ground)
    return unsure


def _check_fit(drive: DriveRecord, ground: Ground) -> None:
    camera = max(drive.passes, key=lambda one: len(one.fruit_s))
    times_s, picture, driven = speeds(drive, ground)
    has_fruit = np.diff(camera.fruit_s.searchsorted([times_s - 1, times_s + 1]), axis=0)[0] > 0
    known = np.isfinite(picture + driven) & has_fruit
    widths, metres = (speed[known].sum() * np.ptp(times_s[:2]) for speed in (picture, driven))
    nearer = min(camera.mount.distance_m / defaults.DISTANCE_M, 1)
    if widths > _FEWEST_WIDTHS and not nearer * _VIEW_M[0] < metres / widths < _VIEW_M[1]:
        raise EdgecountError(
            f"{camera.source} passes {widths:.0f} pictures' widths of row while its GPS log goes"
            f" {metres:.0f} m. If it is a time-lapse or slow motion, give --gps with the log, and"
            f" --gps-rate: the log's seconds for each of the video's. {_AS_IT_IS}.",
            drive.survey,
        )
    is_driving = np.isfinite(driven) & ~is_standing(driven, 0.15)
    for first, stop in runs_of(is_standing(picture, 0.05)):
        start_s, end_s = times_s[[first, stop - 1]]
        around = [start_s - _FRUIT_WITHIN_S, start_s, end_s, end_s + _FRUIT_WITHIN_S]
        is_in_a_row = np.diff(camera.fruit_s.searchsorted(around))[[0, 2]].all()
        is_still = np.median(picture[first:stop]) < 0.02
        if (
            is_in_a_row
            and is_still
            and is_driving[first:stop].sum() * np.ptp(times_s[:2])
            > max(_LONG_STOP_S, (end_s - start_s) / 2)
        ):
            raise EdgecountError(
                f"{camera.source} stands still from {start_s:.0f} s to {end_s:.0f} s, while its GPS"
                f" log drives on. Is the log of another drive, or far off in time? {_AS_IT_IS}.",
                drive.survey,
            )
