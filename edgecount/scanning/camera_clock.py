"""The one correction that turns a camera's clock into the UTC of a GPS log."""

import datetime
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgecount.common.errors import EdgecountError, UsageError
from edgecount.scanning.odometer import Odometer
from edgecount.sources.gps.fix import Fix
from edgecount.survey.records import Position

_log = logging.getLogger(__name__)

_HOUR_S = 3600
_ZONES_S = np.arange(-12 * _HOUR_S, 14 * _HOUR_S + 1, _HOUR_S // 4)
_OFFSET_TEXT = re.compile(r"([-+]?)(\d+(?:\.\d+)?)(?::([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)?")
_SPEED_OVER_S = 5  # long enough for a parked receiver's wander to be slower than any drive
_LEAST_SPEED_M_S = 0.3
_LONGEST_LOG_GAP_S = 60  # loggers that save power write a point only every so often
_LEAST_MOVING_SHARE = 0.5
_AS_GOOD_SHARE = 0.85  # of the best zone's moving time; the right one has the stops in it too
_ZONES_NAMED = 6
_HOW_TO_GIVE = "Give --clock-offset: how far the camera's clock is ahead of UTC, such as +02:00."


class ClockSpan(NamedTuple):
    """When a recording ran, by the camera's clock."""

    start_s: float
    end_s: float


def parse_clock_offset(given: str | float) -> float:
    """Gives the seconds that `--clock-offset` means: hours, or hours, minutes and seconds."""
    if not (match := _OFFSET_TEXT.fullmatch(str(given).strip())):
        raise UsageError(
            f"--clock-offset is {given}. Give hours ahead of UTC, as 2, -03:30 or +10:00:45."
        )
    sign, hours, minutes, seconds = match.groups(default="0")
    return (-1 if sign == "-" else 1) * (
        _HOUR_S * float(hours) + 60 * int(minutes) + float(seconds)
    )


def offset_text(offset_s: float) -> str:
    """Writes an offset as `--clock-offset` takes it."""
    minutes, seconds = divmod(round(abs(offset_s)), 60)
    text = f"{'-' if offset_s < 0 else '+'}{minutes // 60:02}:{minutes % 60:02}"
    return f"{text}:{seconds:02}" if seconds else text


def span_text(start_s: float, end_s: float) -> str:
    """Writes two times since 1970 for a message."""
    epoch = datetime.datetime(1970, 1, 1)
    start, end = (epoch + datetime.timedelta(seconds=round(time_s)) for time_s in (start_s, end_s))
    return f"{start} to {end.time() if end.date() == start.date() else end}"


def _moving_so_far(fixes: Sequence[Fix]) -> tuple[np.ndarray, np.ndarray]:
    """Gives times through the log, and the seconds that the vehicle had been moving by each."""
    spaced = [fixes[0]]
    for fix in fixes:
        if fix.time_s - spaced[-1].time_s >= _SPEED_OVER_S:
            spaced.append(fix)
    odometer = Odometer(Position(fix.time_s, fix.latitude, fix.longitude, "") for fix in spaced)
    times_s = np.array([fix.time_s for fix in spaced])
    steps_m = np.abs(np.diff([odometer.place_m(fix.time_s) or 0j for fix in spaced]))
    steps_s = np.diff(times_s)
    is_moving = (steps_m >= _LEAST_SPEED_M_S * steps_s) & (steps_s <= _LONGEST_LOG_GAP_S)
    return times_s, np.concatenate([[0], np.cumsum(steps_s * is_moving)])


def find_clock_offset_s(log: Path, fixes: Sequence[Fix], spans: Sequence[ClockSpan]) -> float:
    """Gives the time zone that puts the recordings where the log shows the vehicle moving.

    Recordings that no zone puts in the log, such as another day's, have no say.
    """
    starts_s, ends_s = np.array(spans).T[:, None] - _ZONES_S[:, None]  # by zone and recording
    times_s, so_far_s = _moving_so_far(fixes)
    moving_s = (np.interp(ends_s, times_s, so_far_s) - np.interp(starts_s, times_s, so_far_s)).sum(
        1
    )
    may_be_inside = ((starts_s < fixes[-1].time_s) & (ends_s > fixes[0].time_s)).any(0)
    filmed_s = (ends_s - starts_s)[0, may_be_inside].sum()
    if not filmed_s or moving_s.max() < _LEAST_MOVING_SHARE * filmed_s:
        filmed = span_text(min(spans).start_s, max(span.end_s for span in spans))
        raise EdgecountError(
            f"it runs from {span_text(fixes[0].time_s, fixes[-1].time_s)} UTC, and the video from"
            f" {filmed} by the camera's clock. No time zone puts the video where the vehicle was"
            f" moving, so the clock is wrong or the log is another drive's. {_HOW_TO_GIVE} Or give"
            " --gps-offset.",
            log,
        )
    fitting = _ZONES_S[moving_s >= _AS_GOOD_SHARE * moving_s.max()].tolist()
    if len(fitting) > 1:
        zones = ", ".join(map(offset_text, fitting[:_ZONES_NAMED]))
        raise EdgecountError(
            f"{len(fitting)} time zones ({zones}{' and on' * (len(fitting) > _ZONES_NAMED)}) fit"
            f" equally: each puts the video where the vehicle was moving. {_HOW_TO_GIVE}",
            log,
        )
    _log.info(
        "By %s, the camera's clock is UTC%s. --clock-offset gives another.",
        log,
        offset_text(fitting[0]),
    )
    return float(fitting[0])
