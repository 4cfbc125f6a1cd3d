"""The one type that every label format is read into."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgecount.capture.photos import photo_size
from edgecount.errors import EdgecountError

_BORDER_SLACK = 0.02  # of a side: labelling tools let a point stray just past the edge


@dataclass(frozen=True, eq=False)
class Sample:
    """One labelled photo, in pixels of the photo as displayed."""

    path: Path
    size_wh: tuple[int, int]
    points_xy: np.ndarray
    """(N, 2) float32, inside the photo."""
    sizes_px: np.ndarray | None = None
    """(N,) float32: each box's longer side. None when the labels are points."""


Dataset = list[Sample]


def checked_sample(
    path: Path,
    points_xy: list[tuple[float, float]],
    sizes_px: list[float] | None = None,
    labelled_wh: tuple[int, int] | None = None,
) -> Sample:
    """A sample whose labels are known to fit its photo."""
    width, height = size_wh = photo_size(path)
    if labelled_wh not in (None, size_wh):
        raise EdgecountError(
            f"{path} displays as {width}x{height}, but was labelled as"
            f" {labelled_wh[0]}x{labelled_wh[1]}. Use the photos that were labelled."
        )
    points = np.array(points_xy, np.float32).reshape(-1, 2)
    inside = (np.abs(points / size_wh - 0.5) <= 0.5 + _BORDER_SLACK).all(1)
    if not inside.all():
        x, y = points[~inside][0]
        raise EdgecountError(
            f"{path} is {width}x{height}, but has a label at ({x:g}, {y:g})."
            " Give labels in pixels of the photo as displayed."
        )
    sizes = None if sizes_px is None else np.array(sizes_px, np.float32)
    return Sample(path, size_wh, points.clip(0, size_wh).astype(np.float32), sizes)
