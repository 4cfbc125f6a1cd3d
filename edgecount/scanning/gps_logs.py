"""Laying a GPS track on the clock of a video: a log's, or the video's own."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from edgecount.common.errors import EdgecountError
from edgecount.scanning.camera_clock import ClockSpan, find_clock_offset_s, offset_text, span_text
from edgecount.scanning.settings import GpsPlacedBy, ScanSettings
from edgecount.sources.folders import file_beside
from edgecount.sources.frames import FrameSource
from edgecount.sources.gps.fix import Fix
from edgecount.sources.gps.own_track import read_own_track
from edgecount.sources.recordings import VideoSource
from edgecount.survey.records import DriveLog, Position

_LOG_SUFFIXES = (".nmea", ".gpx", ".log", ".txt", ".nma")
_MARGIN_S = 30  # of track on either side of the video, for the heading at its ends
_CLOCK_MARGIN_S = 600  # for a report to correct a camera's clock in, which drifts by minutes


class PlacedLog(NamedTuple):
    """A track by a video's times, and how it came to be laid on them."""

    log: DriveLog = DriveLog()
    placed_by: GpsPlacedBy | None = None


def log_beside(recording: Path, name: str) -> Path:
    """Gives the log that `name` means: a file, or the recording's own with that suffix."""
    return file_beside(recording, name) if name.lower() in _LOG_SUFFIXES else Path(name)


def _clock_span(source: FrameSource) -> ClockSpan | None:
    if not (isinstance(source, VideoSource) and source.began):
        return None
    return ClockSpan(
        source.began.since_1970_s, source.began.since_1970_s + (source.duration_s or 0)
    )


def _knows_utc(source: FrameSource) -> bool:
    return isinstance(source, VideoSource) and bool(source.began and source.began.is_utc)


def clock_offsets_s(path: Path, sources: Sequence[FrameSource]) -> list[float | None]:
    """Finds how far the clock of each source that shares this log is ahead of UTC.

    It is None for one with no clock, and for a lone video that is as long as the log.
    """
    from edgecount.sources.gps.logs import is_as_long, read_gps_log  # needs the field extra

    spans = [_clock_span(source) for source in sources]
    if not any(spans):
        return [None] * len(sources)
    fixes = read_gps_log(path)
    if len(sources) == 1 and (is_as_long(fixes, sources[0].duration_s) or not fixes[0].dated):
        return [None]
    _check_dated(path, fixes)
    pairs = list(zip(spans, map(_knows_utc, sources), strict=True))
    local = [span for span, is_utc in pairs if span and not is_utc]
    zone_s = find_clock_offset_s(path, fixes, local) if local else None
    return [None if not span else 0.0 if is_utc else zone_s for span, is_utc in pairs]


def _check_dated(path: Path, fixes: list[Fix]) -> None:
    if not fixes[0].dated:
        raise EdgecountError(
            "it has no dates (RMC), so no video's clock can be used. Give --gps-offset for each.",
            path,
        )


def _start_by_clock_s(path: Path, fixes: list[Fix], offset_s: float, source: FrameSource) -> float:
    _check_dated(path, fixes)
    if not (span := _clock_span(source)):
        raise EdgecountError(
            "it does not say when its recording began, so no clock can place it in the log. Scan"
            " it apart, with --gps-offset."
        )
    start_s, end_s = span.start_s - offset_s, span.end_s - offset_s
    if end_s < fixes[0].time_s or start_s > fixes[-1].time_s:
        raise EdgecountError(
            f"it runs from {span_text(fixes[0].time_s, fixes[-1].time_s)} UTC, and misses the"
            f" video, which runs from {span_text(*span)} by a clock that is taken as"
            f" UTC{offset_text(offset_s)}. If it is of this drive, correct --clock-offset.",
            path,
        )
    return start_s


def _positions(fixes: Sequence[Fix], start_s: float) -> list[Position]:
    return [
        Position(fix.time_s - start_s, fix.latitude, fix.longitude, fix.quality) for fix in fixes
    ]


def read_drive_log(path: Path, settings: ScanSettings, source: FrameSource) -> PlacedLog:
    """Gives the log's positions by the source's times, as the settings' offsets place them."""
    from edgecount.sources.gps.logs import read_gps_log, video_start_s  # needs the field extra

    if not source.fps:
        raise EdgecountError("its pictures have no times. Give frameRate in a seqinfo.ini.")
    if isinstance(source, VideoSource) and source.timeline.is_estimated:
        raise EdgecountError(
            f"{source.timeline.problems[0]}, so the later ones cannot be placed in the log. Copy"
            " it, or scan the chapters on each side of it apart, with --gps-offset."
        )
    fixes = read_gps_log(path)
    placed_by: GpsPlacedBy
    if settings.clock_offset_s is None:
        start_s = video_start_s(path, fixes, settings.gps_offset_s, source.duration_s)
        placed_by = "same length" if settings.gps_offset_s is None else "offset"
    else:
        start_s = _start_by_clock_s(path, fixes, settings.clock_offset_s, source)
        placed_by = "clock"
    margin_s = _CLOCK_MARGIN_S if placed_by == "clock" else _MARGIN_S
    # By the frames, as the tracks in earlier surveys were cut, which must come out the same.
    end_s = start_s + (source.length / source.fps if source.length else math.inf)
    near = [fix for fix in fixes if start_s - margin_s <= fix.time_s <= end_s + margin_s]
    utc_at_zero = start_s if fixes[0].dated else None
    return PlacedLog(DriveLog(_positions(near, start_s), utc_at_zero), placed_by)


def own_drive_log(source: FrameSource) -> PlacedLog:
    """Gives the track that the source carries itself, or an empty one."""
    if not isinstance(source, VideoSource):
        return PlacedLog()
    fixes, utc_at_zero = read_own_track(source.timeline.chapters)
    if len(fixes) < 2:
        return PlacedLog()
    return PlacedLog(DriveLog(_positions(fixes, 0.0), utc_at_zero), "own track")
