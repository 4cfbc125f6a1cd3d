"""Laying a GPS log on the clock of the video that it was recorded beside."""

import math
from pathlib import Path

from edgecount.common.errors import EdgecountError
from edgecount.sources.frames import FrameSource
from edgecount.survey.records import DriveLog, Position

_LOG_SUFFIXES = (".nmea", ".gpx", ".log", ".txt", ".nma")
_MARGIN_S = 30  # of track on either side of the video, for the heading at its ends


def log_beside(recording: Path, name: str) -> Path:
    """Gives the log that `name` means: a file, or the recording's own with that suffix."""
    if name.lower() not in _LOG_SUFFIXES:
        return Path(name)
    wanted = (recording.stem + name).lower()
    near = (path for path in recording.resolve().parent.iterdir() if path.name.lower() == wanted)
    return next(near, recording.with_suffix(name))


def read_drive_log(path: Path, offset_s: float | None, source: FrameSource) -> DriveLog:
    """Gives the log's positions by the source's times. `offset_s` is as in `--gps-offset`."""
    from edgecount.sources.gps.logs import read_gps_log, video_start_s  # needs the field extra

    if not source.fps:
        raise EdgecountError("its pictures have no times. Give frameRate in a seqinfo.ini.")
    fixes = read_gps_log(path)
    duration_s = source.length / source.fps if source.length else None
    start_s = video_start_s(path, fixes, offset_s, duration_s)
    end_s = start_s + (duration_s or math.inf)
    positions = [
        Position(fix.time_s - start_s, fix.latitude, fix.longitude, fix.quality)
        for fix in fixes
        if start_s - _MARGIN_S <= fix.time_s <= end_s + _MARGIN_S
    ]
    return DriveLog(positions, utc_at_zero=start_s if fixes[0].dated else None)
