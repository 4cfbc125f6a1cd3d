"""The track that a video carries itself: GoPro's GPMF, or DJI's subtitles in it or beside it."""

import logging
import statistics
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from edgecount.sources.chapters import Chapter
from edgecount.sources.folders import file_beside
from edgecount.sources.gps.dji import place_in, srt_cues
from edgecount.sources.gps.fix import Fix, if_plausible
from edgecount.sources.gps.gpmf import gpmf_samples
from edgecount.sources.video import footage_stream, open_container

_log = logging.getLogger(__name__)

_GPMF_HANDLER = "GoPro MET"
_LEAST_STEP_S = 0.19  # subtitles repeat one position for several frames
_FEWEST_DECIMALS = 5  # about a metre; four, as older aircraft write, are 11 m


class OwnTrack(NamedTuple):
    """Fixes by the time from a recording's first frame."""

    fixes: list[Fix]
    utc_at_zero: float | None = None


class _Payload(NamedTuple):
    time_s: float
    duration_s: float
    data: bytes
    is_gpmf: bool


def _payloads(path: Path) -> Iterator[_Payload]:
    """Gives the packets of the GPMF and subtitle streams, as far as the file can be read."""
    import av

    with open_container(path) as container:
        footage = footage_stream(container)
        start_s = float((footage.start_time or 0) * (footage.time_base or 0))
        wanted = [
            stream
            for stream in container.streams
            if stream.type == "subtitle" or _GPMF_HANDLER in stream.metadata.get("handler_name", "")
        ]
        if hasattr(av.stream, "Discard"):  # without it, all the footage is read from the disk too
            for stream in container.streams:
                if stream not in wanted:
                    stream.discard = av.stream.Discard.all
        try:
            for packet in container.demux(wanted) if wanted else ():
                if packet.size and packet.pts is not None:
                    time_s = float(packet.pts * packet.time_base) - start_s
                    duration_s = float((packet.duration or 0) * packet.time_base)
                    is_gpmf = packet.stream.type != "subtitle"
                    yield _Payload(time_s, duration_s, bytes(packet), is_gpmf)
        except av.FFmpegError:  # the scan of its frames names the damage
            return


def _gpmf_track(path: Path, payloads: list[_Payload]) -> OwnTrack:
    fixes, zeros_s = [], []
    for payload in payloads:
        for sample in gpmf_samples(payload.data):
            time_s = payload.time_s + sample.share * payload.duration_s
            fixes.append(Fix(time_s, sample.latitude, sample.longitude, dated=False))
            if sample.utc_s is not None:
                zeros_s.append(sample.utc_s - time_s)
    if not fixes:
        _log.warning("%s: the camera's GPS was off or had no fix, so it has no track.", path)
    return OwnTrack(fixes, statistics.median(zeros_s) if zeros_s else None)


def _subtitle_track(path: Path, cues: Iterable[tuple[float, str]]) -> OwnTrack:
    places = [(time_s, place) for time_s, text in cues if (place := place_in(text))]
    if places and max(place.decimals for _, place in places) < _FEWEST_DECIMALS:
        _log.warning(
            "%s: its own positions are in steps of 11 m or more, which cannot tell rows apart, and"
            " are left out. Give a log with --gps.",
            path,
        )
        return OwnTrack([])
    return OwnTrack(
        [Fix(time_s, place.latitude, place.longitude, dated=False) for time_s, place in places]
    )


def _track_of(path: Path) -> OwnTrack:
    if (subtitles := file_beside(path, ".srt")).is_file():
        track = _subtitle_track(path, srt_cues(subtitles.read_text("utf-8-sig", "replace")))
        if track.fixes:
            return track
    payloads = list(_payloads(path))
    if gpmf := [payload for payload in payloads if payload.is_gpmf]:
        return _gpmf_track(path, gpmf)
    cues = ((payload.time_s, payload.data.decode(errors="replace")) for payload in payloads)
    return _subtitle_track(path, cues)


def read_own_track(chapters: Sequence[Chapter]) -> OwnTrack:
    """Gives the track of a recording's chapters, with about five fixes a second, or with none."""
    fixes: list[Fix] = []
    utc_at_zero = None
    for chapter in chapters:
        track = _track_of(chapter.video.path)
        if utc_at_zero is None and track.utc_at_zero is not None:
            utc_at_zero = track.utc_at_zero - chapter.start_s
        for fix in filter(if_plausible, track.fixes):
            time_s = chapter.start_s + fix.time_s
            if not fixes or time_s - fixes[-1].time_s >= _LEAST_STEP_S:
                fixes.append(fix._replace(time_s=time_s))
    return OwnTrack(fixes, utc_at_zero)
