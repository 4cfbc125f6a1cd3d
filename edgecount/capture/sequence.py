"""One pass along a row, from a video, a folder of pictures or a MOT folder."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from natsort import natsorted

from edgecount.capture.mot import SequenceInfo, read_sequence_info
from edgecount.capture.photos import SUFFIXES, photos_of, read_photo
from edgecount.capture.video import VIDEO_SUFFIXES, Video, is_marked
from edgecount.errors import EdgecountError

INFO_NAME = "seqinfo.ini"


class Frame(NamedTuple):
    number: int
    """From 1."""
    size_wh: tuple[int, int]
    bgr: np.ndarray | None = None
    time_s: float | None = None
    after_gap: bool = False
    """The camera may have moved any distance since the frame before."""


class Gap(NamedTuple):
    start_s: float
    end_s: float
    cause: str


def frame_of(number: int, bgr: np.ndarray, time_s: float | None = None) -> Frame:
    return Frame(number, (bgr.shape[1], bgr.shape[0]), bgr, time_s)


class Sequence:
    """This base has no pictures: only the size and length that given detections need."""

    has_pictures = live = False

    def __init__(self, name: str, info: SequenceInfo) -> None:
        self.name, self.info = name, info
        self.length, self.fps = info.length, info.fps
        self.cut_off, self.dropped = False, 0
        self.gaps: list[Gap] = []
        self.files: list[Path] = []
        self.problems: list[str] = []
        """After `frames`: why the count may be of less than the whole row."""

    def frames(self) -> Iterator[Frame]:
        if not (self.info.size_wh and self.length):
            raise EdgecountError(f"its {INFO_NAME} needs imWidth, imHeight and seqLength.")
        return (Frame(number, self.info.size_wh) for number in range(1, self.length + 1))


class VideoSequence(Sequence):
    has_pictures = True

    def __init__(self, name: str, path: Path) -> None:
        self._video = Video(path)
        super().__init__(name, SequenceInfo(None, self._video.length, self._video.fps))
        self.files = [path]

    def frames(self) -> Iterator[Frame]:
        for number, (bgr, time_s) in enumerate(self._video.frames(), 1):
            yield frame_of(number, bgr, time_s)
        if self._video.cut_off:
            self.cut_off = True
            self.problems.append(f"it is cut off: {self._video.cut_off}")


class PhotoSequence(Sequence):
    has_pictures = True

    def __init__(self, name: str, photos: list[Path], info: SequenceInfo) -> None:
        super().__init__(name, info._replace(length=len(photos)))
        self.files = photos
        if info.length and info.length > len(photos):
            self.cut_off = True
            self.problems.append(f"it is cut off: it has {len(photos)} of {info.length} pictures")

    def frames(self) -> Iterator[Frame]:
        readable = False
        for number, path in enumerate(self.files, 1):
            try:
                bgr = read_photo(path)
            except EdgecountError as error:
                self.problems.append(f"skipped {error}".rstrip("."))
            else:
                readable = True
                yield frame_of(number, bgr)
        if not readable:
            raise EdgecountError(f"none of its pictures can be read ({self.problems[-1]}).")


def _files_in(folder: Path, suffixes: frozenset[str]) -> list[Path]:
    files = folder.iterdir() if folder.is_dir() else []
    return sorted(f for f in files if f.suffix.lower() in suffixes and not f.name.startswith("."))


def open_sequence(path: Path) -> Sequence:
    if not path.exists():
        raise EdgecountError("no such file or folder.")
    if not path.is_dir():
        return VideoSequence(str(path), path)
    is_mot = (path / INFO_NAME).is_file()
    info = read_sequence_info(path / INFO_NAME) if is_mot else SequenceInfo()
    videos = [v for v in _files_in(path, VIDEO_SUFFIXES) if not is_marked(v)]
    for folder in (path / info.pictures, path):
        if folder == path and is_mot and len(videos) == 1:
            return VideoSequence(str(path), videos[0])
        if _files_in(folder, SUFFIXES):
            # A folder below is another row, and so is not part of this pass.
            photos = [photo for photo in photos_of(folder) if photo.parent == folder]
            return PhotoSequence(str(path), photos, info)
    if is_mot and not videos:
        return Sequence(str(path), info)
    raise EdgecountError(
        f"it holds no pictures and no {INFO_NAME} with one video. Name each video or folder in it."
    )


def passes_in(sources: list[Path]) -> dict[Path, Callable[[], Sequence]]:
    """How to open each source. Loose photos, as a shell's wildcard gives them, are one pass."""
    paths = list({path.resolve(): path for path in sources}.values())
    photos = natsorted(p for p in paths if p.suffix.lower() in SUFFIXES and not p.is_dir())
    loose = set(photos)
    passes: dict[Path, Callable[[], Sequence]] = {
        path: partial(open_sequence, path) for path in paths if path not in loose
    }
    for folder, group in itertools.groupby(photos, lambda photo: photo.parent):
        if folder not in passes:
            passes[folder] = partial(PhotoSequence, str(folder), list(group), SequenceInfo())
    return passes
