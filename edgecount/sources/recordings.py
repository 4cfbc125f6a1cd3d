"""Passes that were recorded to disk: a video, a folder of pictures, or a MOT folder."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from natsort import natsorted

from edgecount.common.errors import EdgecountError
from edgecount.sources.folders import files_in, folders_in, listed
from edgecount.sources.frames import Frame, FrameSource, frame_of
from edgecount.sources.mot import SequenceInfo, read_sequence_info
from edgecount.sources.photos import PHOTO_LIKE_SUFFIXES, SUFFIXES, read_photo
from edgecount.sources.video import VIDEO_SUFFIXES, Video

_log = logging.getLogger(__name__)

_INFO_NAME = "seqinfo.ini"


class VideoSource(FrameSource):
    """A video file."""

    has_pictures = True

    def __init__(self, name: str, path: Path) -> None:
        self._video = Video(path)
        super().__init__(name, SequenceInfo(None, self._video.length, self._video.fps))
        self.files = [path]

    def frames(self) -> Iterator[Frame]:
        """Gives each frame at its own time, and then notes whether the file was cut off."""
        for number, (bgr, time_s) in enumerate(self._video.frames(), 1):
            yield frame_of(number, bgr, time_s)
        if self._video.cut_off:
            self.cut_off = True
            self.problems.append(f"it is cut off: {self._video.cut_off}")


class PhotoSource(FrameSource):
    """Pictures in order. One that cannot be read is named, and keeps its number."""

    has_pictures = True

    def __init__(self, name: str, photos: list[Path], info: SequenceInfo) -> None:
        super().__init__(name, info._replace(length=len(photos)))
        self.files = photos
        if info.length and info.length > len(photos):
            self.cut_off = True
            self.problems.append(f"it is cut off: it has {len(photos)} of {info.length} pictures")

    def frames(self) -> Iterator[Frame]:
        """Gives each picture that can be read."""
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


class Recording(NamedTuple):
    """Where one pass lies on disk."""

    path: Path
    loose_photos: tuple[Path, ...] = ()
    """If only these of the folder's pictures were named."""


def open_recording(path: Path, name: str | None = None) -> FrameSource:
    """Opens a video or a folder as one pass, which is called `name`, or else by its path."""
    name = name or str(path)
    if not path.exists():
        raise EdgecountError("no such file or folder.", path)
    if not path.is_dir():
        return VideoSource(name, path)
    videos, photos = files_in(path, VIDEO_SUFFIXES), files_in(path, PHOTO_LIKE_SUFFIXES)
    is_mot = (path / _INFO_NAME).is_file()
    info = read_sequence_info(path / _INFO_NAME) if is_mot else SequenceInfo()
    if mot_photos := files_in(path / info.pictures, PHOTO_LIKE_SUFFIXES):
        return PhotoSource(name, mot_photos, info)
    if is_mot and len(videos) == 1:
        return VideoSource(name, videos[0])
    if photos and videos:
        raise EdgecountError(
            f"it holds both video ({listed(videos)}) and pictures ({listed(photos)}), which are not"
            " one pass. Name each video, or the pictures with a wildcard.",
            path,
        )
    if photos:
        _name_folders_below(path)
        return PhotoSource(name, photos, info)
    if is_mot and not videos:
        return FrameSource(name, info)
    raise EdgecountError(
        f"it holds no pictures and no {_INFO_NAME} with one video. Name each video or folder"
        " in it.",
        path,
    )


def _name_folders_below(path: Path) -> None:
    footage = SUFFIXES | VIDEO_SUFFIXES
    if below := [folder for folder in folders_in(path) if files_in(folder, footage)]:
        _log.warning(
            "%s: the folders in it (%s) are not part of this pass. Name each to scan it.",
            path,
            listed(below),
        )


def recordings_in(paths: list[Path]) -> list[Recording]:
    """Gives one pass for each path. Loose photos, as a wildcard gives, are one for each folder."""
    named: dict[Path, Path] = {}
    for path in paths:
        named.setdefault(path.resolve(), path)
    recordings, loose = [], defaultdict(list)
    for path in named.values():
        if path.suffix.lower() not in PHOTO_LIKE_SUFFIXES or path.is_dir():
            recordings.append(Recording(path))
        elif path.parent.resolve() not in named:  # else it is counted with its folder
            loose[path.parent.resolve()].append(path)
    for _, photos in natsorted(loose.items()):
        in_order = natsorted(photos, lambda photo: photo.name)
        recordings.append(Recording(photos[0].parent, tuple(in_order)))
    return recordings
