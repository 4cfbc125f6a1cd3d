"""The user's photos and videos, and a varied choice of their frames."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.common.pictures import has_detail, thumbnail
from edgecount.sources.folders import files_below
from edgecount.sources.photos import SUFFIXES, read_photo
from edgecount.sources.video import VIDEO_SUFFIXES, Video

_MOST_PHOTOS, _MOST_A_VIDEO = 2000, 500  # looked at, evenly spread
_SAME_GREY_LEVELS = 1.5  # between two thumbnails; less is one view with other noise
MOST_HELD_OUT = 64


@dataclass(frozen=True)
class Footage:
    """A choice of frames from the user's photos and videos."""

    frames: tuple[tuple[Path, int], ...]
    """Each one's file and its index there, the most unlike first. No pixels are kept."""

    def __len__(self) -> int:
        return len(self.frames)

    def first(self, count: int) -> "Footage":
        """Gives the `count` frames that are most unlike."""
        return Footage(self.frames[:count])

    def split(self) -> tuple["Footage", "Footage"]:
        """Gives the frames for calibration, and others for the gate."""
        held = self.frames[1::2][:MOST_HELD_OUT]
        return Footage(tuple(f for f in self.frames if f not in held)), Footage(held)

    def pictures(self) -> Iterator[np.ndarray]:
        """Reads each frame's pixels, in the order of the files."""
        for path, frames in itertools.groupby(sorted(self.frames), lambda frame: frame[0]):
            wanted = {index for _, index in frames}
            pictures = itertools.islice(_pictures_in(path), max(wanted) + 1)
            yield from (bgr for index, bgr in enumerate(pictures) if index in wanted)


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def _pictures_in(path: Path) -> Iterator[np.ndarray]:
    return (bgr for bgr, _ in Video(path).frames()) if _is_video(path) else iter([read_photo(path)])


def _spread(count: int, most: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def _files(sources: list[Path]) -> list[Path]:
    files = []
    for source in sources:
        source.stat()
        found = files_below(source, SUFFIXES | VIDEO_SUFFIXES) if source.is_dir() else [source]
        if not found:
            raise EdgecountError("holds no JPEG, PNG, TIFF or WebP photo, and no video.", source)
        files += found
    photos = [path for path in files if not _is_video(path)]
    return [photos[i] for i in _spread(len(photos), _MOST_PHOTOS)] + list(filter(_is_video, files))


def _look(bgr: np.ndarray) -> np.ndarray | None:
    """A few colours that stand for the picture, or None if it is blank."""
    small = cv2.resize(cv2.resize(bgr, (256, 192)), (16, 12), interpolation=cv2.INTER_AREA)
    return small.ravel() if has_detail(thumbnail(bgr)) else None


def varied_frames(sources: list[Path], wanted: int, fewest: int) -> Footage:
    """Chooses up to `wanted` frames of the sources, and raises if there are under `fewest`.

    Each next frame is the one least like all before it. Blank and repeated ones are left out.
    """
    looks, blank = {}, 0
    for path in _files(sources):
        every = [_look(bgr) for bgr in _pictures_in(path)]
        for index in _spread(len(every), max(_MOST_A_VIDEO, wanted)):
            if every[index] is None:
                blank += 1
            else:
                looks[path, index] = every[index]
    frames, table = list(looks), np.array(list(looks.values()), np.float32)
    chosen: list[tuple[Path, int]] = []
    apart = np.full(len(frames), np.inf)
    while len(chosen) < min(wanted, len(frames)) and apart.max() > _SAME_GREY_LEVELS:
        chosen.append(frames[index := int(apart.argmax())])
        apart = np.minimum(apart, np.sqrt(np.square(table - table[index]).mean(1)))
    if len(chosen) < fewest:
        raise EdgecountError(
            f"--images has {len(chosen)} usable frame(s), besides {blank} blank and"
            f" {len(frames) - len(chosen)} repeated, and {fewest} are needed. Give photos or a"
            " video of different trees, in the light that you will count in."
        )
    return Footage(tuple(chosen))
