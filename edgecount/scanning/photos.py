"""Counting photos, each on its own."""

import logging
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgecount.common.errors import EdgecountError, failure_of
from edgecount.runtime.counter import Counter
from edgecount.runtime.photo_count import PhotoCount, count_photo
from edgecount.sources.photos import photos_of, read_photo
from edgecount.synthetic.orchard import draw_scene

_log = logging.getLogger(__name__)


class Photo(NamedTuple):
    """A photo to count."""

    path: Path
    short_name: Path
    """Its name below the folder that was given."""


DEMO_PHOTO = Photo(Path("synthetic-orchard"), Path("synthetic-orchard"))


class CountedPhoto(NamedTuple):
    """A photo with its count, and its pixels if this process has read them."""

    photo: Photo
    seen: PhotoCount
    bgr: np.ndarray | None


def list_photos(paths: Sequence[Path]) -> list[Photo | EdgecountError]:
    """Gives the photos at and below these paths, each once, and in its place any folder's error."""
    found: dict[Path, Photo | EdgecountError] = {}
    for given in paths:
        try:
            for path in photos_of(given):
                short_name = Path(path.name) if path == given else path.relative_to(given)
                found.setdefault(path.resolve(), Photo(path, short_name))
        except (EdgecountError, OSError) as error:
            found[given.resolve()] = failure_of(given, error)
    return list(found.values())


def _pixels(photo: Photo) -> np.ndarray:
    if photo is not DEMO_PHOTO:
        return read_photo(photo.path)
    scene = draw_scene()
    _log.info("The scene is synthetic, drawn with %d apples.", len(scene.points_xy))
    return scene.bgr


def count_each(
    counter: Counter, photos: Iterable[Photo | EdgecountError], zoom: float | None
) -> Generator[CountedPhoto | EdgecountError, None, None]:
    """Gives each photo's count in turn, or its error."""
    for photo in photos:
        if isinstance(photo, EdgecountError):
            yield photo
            continue
        try:
            bgr = _pixels(photo)
            yield CountedPhoto(photo, count_photo(counter, bgr, zoom), bgr)
        except EdgecountError as error:
            yield failure_of(photo.path, error)
