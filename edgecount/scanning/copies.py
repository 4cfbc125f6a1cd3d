"""Telling whether a survey has a recording already: the same, a part of it, or more of it.

A recording is known by its content, wherever it has been moved. One that was scanned while it was
still being copied must not be added to its whole.
"""

import hashlib
import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

import cv2

from edgecount.scanning.detectors import Detector, GivenDetections
from edgecount.sources.frames import FrameSource
from edgecount.sources.recordings import VideoSource
from edgecount.sources.video import opencv_name
from edgecount.survey.records import Piece, Side
from edgecount.survey.store import SurveyError
from edgecount.survey.stored_passes import StoredPass, passes_like, remove_pass
from edgecount.survey.writer import SurveyWriter

_log = logging.getLogger(__name__)

_HEAD_BYTES = 1 << 16
_BLOCK_BYTES = 1 << 10
_END = "end"
_FEWEST_SHARED_BLOCKS = 2
_FEWEST_VALUES_IN_VIDEO, _FEWEST_VALUES_IN_TEXT = 32, 2  # a compressed block has about 250
_KEY_FILES, _KEY_BYTES = 20, 1 << 20

Relation = Literal["same", "fuller", "lacking", "other"]
"""How a recording compares with one that was scanned before."""


class Fingerprint(NamedTuple):
    """What a pass is known by in any survey."""

    drive_key: str
    pass_name: str
    pieces: list[Piece]
    is_one_stream: bool = False
    """Whether the pieces are blocks of one file or of its chapters, and not whole pictures."""
    drive_uuid: str | None = None
    """That of the drive that it was recorded on, if it comes from a survey."""
    side: Side | None = None
    """Given where a drive has several passes, which their names and sides then tell apart."""
    chapter_keys: Sequence[str] = ()
    """The drive key that each chapter has by itself, by which a survey of format 1 knows it."""


def digest_of(*parts: bytes | str) -> str:
    """Gives a short hash of these parts."""
    data = (
        part.encode(errors="backslashreplace") if isinstance(part, str) else part for part in parts
    )
    return hashlib.sha256(b"\0".join(data)).hexdigest()[:20]


def _read_at(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(max(offset, 0))
    return file.read(count)


def _picture_pieces(paths: Iterable[Path]) -> Iterator[Piece]:
    for path in paths:
        with suppress(OSError), path.open("rb") as file:  # the scan names what cannot be read
            size = path.stat().st_size
            ends = file.read(_HEAD_BYTES), _read_at(file, size - _BLOCK_BYTES, _BLOCK_BYTES)
            yield Piece(_as_text(path.name), size, digest_of(*ends, str(size)))


def _stream_pieces(path: Path, fewest_values: int, salt: str = "") -> Iterator[Piece]:
    """Blocks at 1, 2, 4 and on kilobytes, which a half-copied file shares with its whole.

    The first kilobyte is left out, since recorders write the length there when they finish. So are
    blocks with under `fewest_values` different bytes: the zeros where a copy has not yet come, and
    plain backgrounds, which other videos may have too.
    """
    size, offset = path.stat().st_size, _BLOCK_BYTES
    with path.open("rb") as file:
        while offset + _BLOCK_BYTES <= size:
            block = _read_at(file, offset, _BLOCK_BYTES)
            if len(set(block)) >= fewest_values:
                yield Piece(str(offset), _BLOCK_BYTES, digest_of(salt, str(offset), block))
            offset *= 2
        yield Piece(_END, size, digest_of(salt, _read_at(file, size - _HEAD_BYTES, _HEAD_BYTES)))


def _drive_key(files: Sequence[Path], length: int | None) -> str:
    """It is also the drive's uuid, which must stay what it is in surveys of every format."""
    digest = hashlib.sha256(str(length).encode())
    for path in files[:: max(1, len(files) // _KEY_FILES)]:
        with path.open("rb") as file:
            digest.update(file.read(_KEY_BYTES) + str(path.stat().st_size).encode())
    return digest.hexdigest()[:24]


def _video_key(path: Path) -> str:
    """The length in it is OpenCV's, which reckons that of some containers in a way of its own."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    capture = cv2.VideoCapture(opencv_name(path), cv2.CAP_FFMPEG)
    length = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None
    capture.release()
    return _drive_key([path], length)


def _as_text(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()


def fingerprint_of(source: FrameSource, detector: Detector | None = None) -> Fingerprint:
    """Samples a recording's files. One with no pictures is known by its name and its detections."""
    name = _as_text(source.name)
    if isinstance(source, VideoSource):
        keys = list(map(_video_key, source.files))
        key = keys[0] if len(keys) == 1 else digest_of(*keys)
        pieces = [
            piece
            for path in source.files
            for piece in _stream_pieces(path, _FEWEST_VALUES_IN_VIDEO)
        ]
        return Fingerprint(key, name, pieces, is_one_stream=True, chapter_keys=keys)
    key = _drive_key(source.files, source.length) if source.files else name
    if isinstance(detector, GivenDetections) and not source.has_pictures:
        pieces = list(_stream_pieces(detector.path, _FEWEST_VALUES_IN_TEXT, salt=name))
        return Fingerprint(f"{key} {detector.record['sha256']}", name, pieces, is_one_stream=True)
    return Fingerprint(key, name, list(_picture_pieces(source.files)))


def _relation_of_files(old: list[Piece], new: list[Piece]) -> Relation:
    if old == new:
        return "same"
    then, now = ({piece.name: piece for piece in pieces} for pieces in (old, new))
    shared = then.keys() & now.keys() - {_END}
    if len(shared) < _FEWEST_SHARED_BLOCKS or any(then[name] != now[name] for name in shared):
        return "other"
    return "fuller" if now[_END].size >= then[_END].size and len(new) >= len(old) else "lacking"


def _by_file(pieces: list[Piece]) -> list[list[Piece]]:
    ends = [index + 1 for index, piece in enumerate(pieces) if piece.name == _END]
    return [pieces[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _relation_of_streams(old: list[Piece], new: list[Piece]) -> Relation:
    """A recording is fuller if it has each chapter that was scanned, whole or grown."""
    if old == new:
        return "same"
    files = _by_file(new)
    found = [{_relation_of_files(then, now) for now in files} - {"other"} for then in _by_file(old)]
    if not any(found):
        return "other"
    return "fuller" if all(one & {"same", "fuller"} for one in found) else "lacking"


def _relation_of_pictures(old: list[Piece], new: list[Piece]) -> Relation:
    if [(p.digest, p.size) for p in old] == [(p.digest, p.size) for p in new]:
        return "same"
    then, now = ({piece.digest for piece in pieces} for pieces in (old, new))
    if 2 * len(then & now) < min(len(then), len(now)):  # two rows may share a blank picture
        return "other"
    # A picture that was only half copied has grown, and still has its name.
    sizes = {key: piece.size for piece in new for key in (piece.digest, piece.name)}
    is_kept = (sizes.get(p.digest, sizes.get(p.name, -1)) >= p.size for p in old)
    return "fuller" if all(is_kept) else "lacking"


def _relation(stored: StoredPass, new: Fingerprint) -> Relation:
    has_its_key = stored.drive_key == new.drive_key
    if new.side and (stored.source, stored.side) != (new.pass_name, new.side):
        return "other"
    if not stored.pieces:
        is_a_chapter = stored.drive_key in new.chapter_keys
        return "same" if has_its_key else "fuller" if is_a_chapter else "other"
    compare = _relation_of_streams if new.is_one_stream else _relation_of_pictures
    relation = compare(stored.pieces, new.pieces)
    return "lacking" if relation == "other" and has_its_key else relation


def earlier_pass(writer: SurveyWriter, fingerprint: Fingerprint) -> StoredPass | None:
    """Gives the survey's pass of this very recording, if it has one.

    A pass of only a part of the recording is removed, to make way for the whole. If the survey has
    more of it than is here, that is an error.
    """
    found = defaultdict(list)
    alike = passes_like(writer, fingerprint.drive_key, fingerprint.pieces)
    for key in fingerprint.chapter_keys:
        alike += passes_like(writer, key, ())
    for stored in {stored.id: stored for stored in alike}.values():
        found[_relation(stored, fingerprint)].append(stored)
    if found["same"]:
        return found["same"][0]
    if found["lacking"]:
        raise SurveyError(
            f"it holds another copy of this recording ({found['lacking'][0].source}), with parts"
            " that this one lacks, and both would count the same fruit. If this one is still being"
            " copied, wait for it. Otherwise give a new --out.",
            writer.path,
        )
    for part in found["fuller"]:
        _log.info(
            "The survey has only a part of %s, which now gives way to the whole.", part.source
        )
        remove_pass(writer, part.id)
    return None
