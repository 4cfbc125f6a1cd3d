"""Scanning a video, a folder or another survey's keyframes into a survey."""

import hashlib
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from edgecount.capture.mask import Mask
from edgecount.capture.sequence import Sequence
from edgecount.errors import EdgecountError
from edgecount.survey.drive import Drive, Mount
from edgecount.survey.keyframes import KeyframeSequence
from edgecount.survey.recorder import Recorder
from edgecount.survey.writer import SurveyWriter
from edgecount.tracking.scan import Detector

_log = logging.getLogger(__name__)

_LOG_SUFFIXES = (".nmea", ".gpx", ".log", ".txt", ".nma")
_MARGIN_S = 30  # of track on either side of the video, for the heading at its ends


class GpsLog(NamedTuple):
    name: str
    """A file, or a suffix such as `.gpx` for the file of that kind beside the video."""
    offset_s: float | None = None

    def beside(self, source: Path) -> Path:
        if self.name.lower() not in _LOG_SUFFIXES:
            return Path(self.name)
        wanted = (source.stem + self.name).lower()
        near = (path for path in source.resolve().parent.iterdir() if path.name.lower() == wanted)
        return next(near, source.with_suffix(self.name))


def fingerprint(sequence: Sequence) -> str:
    """The same wherever the files are moved, so that a copy is not counted as another pass."""
    digest = hashlib.sha256(str(sequence.length).encode())
    for path in sequence.files[:: max(1, len(sequence.files) // 20)]:
        with path.open("rb") as file:
            digest.update(file.read(1 << 20) + str(path.stat().st_size).encode())
    return digest.hexdigest()[:24] if sequence.files else sequence.name


def _track(
    source: Path, sequence: Sequence, log: GpsLog
) -> tuple[list[tuple[float, float, float, str]], float | None]:
    """The fixes on the video's own clock, and UTC at its first frame."""
    from edgecount.capture.gps_log import read_gps_log, video_start_s

    if not sequence.fps:
        raise EdgecountError("its pictures have no times. Give frameRate in a seqinfo.ini.")
    fixes = read_gps_log(path := log.beside(source))
    duration_s = sequence.length / sequence.fps if sequence.length else None
    start_s = video_start_s(path, fixes, log.offset_s, duration_s)
    end_s = start_s + (duration_s or float("inf"))
    near = [fix for fix in fixes if start_s - _MARGIN_S <= fix.time_s <= end_s + _MARGIN_S]
    return [(fix.time_s - start_s, *fix[1:4]) for fix in near], start_s if fixes[0].dated else None


def open_recorder(
    writer: SurveyWriter,
    source: Path,
    sequence: Sequence,
    detector: Detector,
    mount: Mount,
    mask: Mask | None,
    log: GpsLog | None,
    zoom: float | None,
) -> Recorder:
    settings = {"mask": mask and mask.text, "zoom": zoom, "threshold": detector.threshold}
    if isinstance(sequence, KeyframeSequence):
        return _redo(writer, sequence, detector, mask, settings)
    fixes, utc_s = _track(source, sequence, log) if log else ([], None)
    key = fingerprint(sequence) + ("" if sequence.has_pictures else f" {detector.record['sha256']}")
    place = {"side": mount.side, "gps offset": log.offset_s if log else "no GPS"}
    drive = Drive(writer, key, detector.record, {**settings, **place})
    drive.add_fixes(fixes)
    if utc_s:
        drive.set_clock(utc_s, "gps")
    names = writer.now("SELECT source FROM passes WHERE drive = ?", (drive.id,))
    recorder = Recorder(drive, names[0][0] if names else _stored_name(sequence), mount, mask)
    if recorder.memory:
        _log.info("%s: carrying on after frame %d.", sequence.name, recorder.memory.frames)
    return recorder


def _stored_name(sequence: Sequence) -> str:
    return sequence.name.encode(errors="backslashreplace").decode()


def _redo(
    writer: SurveyWriter,
    old: KeyframeSequence,
    detector: Detector,
    mask: Mask | None,
    settings: Mapping[str, object],
) -> Recorder:
    drive = Drive(writer, f"keyframes of {old.drive_uuid}", detector.record, settings)
    writer.now("UPDATE drives SET uuid = ? WHERE id = ?", (old.drive_uuid, drive.id))
    drive.add_fixes(old.fixes)
    writer.now("DELETE FROM marks WHERE drive = ?", (drive.id,))
    for mark in old.marks:
        drive.add_mark(*mark)
    for clock in old.clocks[:1]:
        drive.set_clock(*clock)
    recorder = Recorder(drive, old.source, old.mount, mask)
    for gap in old.gaps:
        recorder.pause(gap)
    return recorder
