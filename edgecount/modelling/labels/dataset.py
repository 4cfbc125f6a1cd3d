"""The one type that every label format is read into."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from edgecount.common.errors import EdgecountError
from edgecount.sources.photos import photo_size

Split = Literal["train", "val", "test"]

UNNAMED = "unnamed"
"""The class of a label that names none, where others do."""

_BORDER_SLACK = 0.02  # of a side: labelling tools let a point stray just past the edge


class Label(NamedTuple):
    """One labelled object. A point has no size."""

    x: float
    y: float
    size_wh: tuple[float, float] | None = None
    name: str | None = None
    by_model: bool = False
    may_be_several: bool = False
    """Whether its mask or its parts look like more than one object."""


def around(corners_xy: ArrayLike, name: str | None = None, by_model: bool = False) -> Label:
    """Makes the box around an outline, or two corners in any order.

    With no extent it is a point.
    """
    corners = np.asarray(corners_xy, float).reshape(-1, 2)
    (x, y), (width, height) = (corners.min(0) + corners.max(0)) / 2, np.ptp(corners, axis=0)
    return Label(x, y, (width, height) if width or height else None, name, by_model)


def class_of(label: Label) -> str:
    """Gives a label's class as data sets spell it."""
    return (label.name or UNNAMED).strip().casefold()


@dataclass(frozen=True, eq=False)
class LabelledPhoto:
    """One labelled photo, in pixels of the photo as displayed."""

    path: Path
    size_wh: tuple[int, int]
    points_xy: np.ndarray
    """(N, 2) float32, inside the photo."""
    boxes_wh: np.ndarray | None = None
    """(N, 2) float32, centred on the points. None when the labels are only points."""
    classes: np.ndarray | None = None
    """(N,) names. None when the labels name no class."""
    split: Split | None = None
    strays: Sequence[Label] = field(default_factory=tuple)
    """Labels outside the photo. Only `inspect` is given a sample that has any."""
    model_labelled: int = 0
    regions: Sequence[Label] = field(default_factory=tuple)
    """Those of its labels that look like several objects, until its classes are chosen."""
    is_tagged: bool = False
    """Whether the picture as a whole has a label."""

    @property
    def sizes_px(self) -> np.ndarray | None:
        """Each box's longer side, if it has boxes."""
        return None if self.boxes_wh is None else self.boxes_wh.max(1)


Dataset = list[LabelledPhoto]


def class_names(samples: Dataset) -> list[str]:
    """Lists the classes that these photos have, in order."""
    return sorted({str(name) for s in samples if s.classes is not None for name in set(s.classes)})


def with_class(photos: Dataset, name: str) -> Dataset:
    """Gives the photos with that class for the labels of those that name none."""
    return [
        replace(photo, classes=np.full(len(photo.points_xy), name))
        if photo.classes is None
        else photo
        for photo in photos
    ]


def checked_sample(
    path: Path,
    marks: Iterable[Label],
    labelled_wh: Sequence[float | None] = (),
    split: Split | None = None,
    is_tagged: bool = False,
) -> LabelledPhoto:
    """Makes a labelled photo, checked against any size that its labels were drawn on."""
    width, height = size_wh = photo_size(path)
    if labelled_wh and all(labelled_wh) and tuple(labelled_wh) != size_wh:
        turned = tuple(labelled_wh) == size_wh[::-1]
        raise EdgecountError(
            f"it displays as {width}x{height}, but was labelled as"
            f" {labelled_wh[0]:g}x{labelled_wh[1]:g}. "
            + (
                "The tool passed over its EXIF rotation. Remove that: exiftool -Orientation= PHOTO"
                if turned
                else "Use the photos that were labelled."
            ),
            path,
        )
    inside: list[Label] = []
    strays: list[Label] = []
    reach = 0.5 + _BORDER_SLACK
    for mark in marks:
        fits = abs(mark.x / width - 0.5) <= reach and abs(mark.y / height - 0.5) <= reach
        (inside if fits and np.isfinite(mark.size_wh or 0).all() else strays).append(mark)
    points = np.array([mark[:2] for mark in inside]).reshape(-1, 2).clip(0, size_wh)
    boxes = names = None
    if all(mark.size_wh for mark in inside):
        boxes = np.abs(np.array([m.size_wh for m in inside], np.float32)).reshape(-1, 2).clip(min=1)
    if any(mark.name for mark in inside) or not inside:
        names = np.array([class_of(mark) for mark in inside], np.str_)
    return LabelledPhoto(
        path,
        size_wh,
        points.astype(np.float32),
        boxes,
        names,
        split,
        strays,
        model_labelled=sum(mark.by_model for mark in inside),
        regions=[mark for mark in inside if mark.may_be_several],
        is_tagged=is_tagged,
    )
