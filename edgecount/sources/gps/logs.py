"""An NMEA or GPX log that was recorded beside a video."""

import datetime
import logging
from pathlib import Path

from edgecount.common.errors import EdgecountError
from edgecount.sources.gps.fix import Fix, if_plausible
from edgecount.sources.gps.nmea import NmeaReader

_log = logging.getLogger(__name__)

_LARGEST_BYTES = 200_000_000
_SAME_LENGTH_S = 10


def _nmea_fixes(path: Path, text: str) -> list[Fix]:
    reader = NmeaReader()
    fixes = list(filter(None, map(reader.read, text.splitlines())))
    if reader.damaged:
        _log.warning("%s: %d damaged sentence(s) are left out.", path, reader.damaged)
    return [reader.dated(fix) for fix in fixes]


def _gpx_fixes(path: Path, text: str) -> list[Fix]:
    import gpxpy
    from gpxpy.gpx import GPXException

    try:
        points = gpxpy.parse(text.lstrip()).walk(only_points=True)
    except (GPXException, ValueError) as error:
        raise EdgecountError(f"it is not whole GPX ({error}).", path) from error
    fixes = []
    for point in points:
        if point.time and point.type_of_gpx_fix != "none":
            time = point.time.replace(tzinfo=point.time.tzinfo or datetime.timezone.utc)
            fixes.append(if_plausible(Fix(time.timestamp(), point.latitude, point.longitude)))
    return list(filter(None, fixes))


def read_gps_log(path: Path) -> list[Fix]:
    """Reads a log's fixes in order of time, with one for each moment."""
    if path.stat().st_size > _LARGEST_BYTES:
        raise EdgecountError(f"it is over {_LARGEST_BYTES // 10**6} MB. Cut out the drive.", path)
    text = path.read_text("utf-8-sig", "replace")  # receivers mix binary messages in
    fixes = (_gpx_fixes if "<gpx" in text[:2000] else _nmea_fixes)(path, text)
    moments = {fix.time_s: fix for fix in fixes}
    if len(moments) < 2:
        raise EdgecountError(
            "it has no track. Give NMEA (GGA or RMC, with checksums and a fix), or GPX track"
            " points with times, as UTF-8 text.",
            path,
        )
    return sorted(moments.values())


def is_as_long(fixes: list[Fix], duration_s: float | None) -> bool:
    """Says whether the log lasts about that long, and so may be taken to start with its video."""
    span_s = fixes[-1].time_s - fixes[0].time_s
    return duration_s is not None and abs(span_s - duration_s) <= _SAME_LENGTH_S


def video_start_s(
    path: Path, fixes: list[Fix], offset_s: float | None, duration_s: float | None
) -> float:
    """Gives the time of the video's first frame, on the clock of the fixes from `path`.

    With no `offset_s`, the log must last about as long as the video.
    """
    span_s = fixes[-1].time_s - fixes[0].time_s
    if offset_s is None and not is_as_long(fixes, duration_s):
        raise EdgecountError(
            f"it lasts {span_s:.0f} s and the video {duration_s or 0:.0f} s, so they may not"
            " start together. Give --gps-offset: the seconds from the first fix to the first"
            " frame.",
            path,
        )
    if offset_s is not None and not -(duration_s or span_s) < offset_s < span_s:
        raise EdgecountError(
            f"it lasts {span_s:.0f} s, so with --gps-offset {offset_s:g} it misses the video.", path
        )
    return fixes[0].time_s + (offset_s or 0)
