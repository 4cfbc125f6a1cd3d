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
    boxes_wh: np.ndarray | None = None
    """(N, 2) float32, centred on the points. None when the labels are only points."""
    classes: np.ndarray | None = None
    """(N,) names. None when the labels name no class."""

    @property
    def sizes_px(self) -> np.ndarray | None:
        return None if self.boxes_wh is None else self.boxes_wh.max(1)


Dataset = list[Sample]


def class_names(samples: Dataset) -> list[str]:
    return sorted({str(name) for s in samples if s.classes is not None for name in s.classes})


def checked_sample(
    path: Path,
    points_xy: list[tuple[float, float]],
    boxes_wh: list[tuple[float, float]] | None = None,
    classes: list[str] | None = None,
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
    boxes = (
        None if boxes_wh is None else np.abs(boxes_wh, dtype=np.float32).reshape(-1, 2).clip(min=1)
    )
    names = None if classes is None else np.array(classes, str)
    return Sample(path, size_wh, points.clip(0, size_wh).astype(np.float32), boxes, names)
