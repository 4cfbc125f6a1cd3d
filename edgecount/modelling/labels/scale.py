"""How large the labelled objects are in a model's input, and the zoom that suits them."""

import math
from typing import NamedTuple

import numpy as np

from edgecount.modelling.labels.dataset import Dataset, LabelledPhoto
from edgecount.modelling.labels.density import neighbour_distances
from edgecount.runtime.framing import natural_scale
from edgecount.runtime.zoom import is_usual

BEST_PX, SMALLEST_PX = 24.0, 10.0

_GOOD_PX = (14.0, 48.0)
_POINT_SIZES_PX = (20.0, 36.0)
_SIZE_OVER_GAP = 1.5  # apples' boxes, over the tenth percentile of the gaps between their centres
_ZOOMS = (0.25, 8.0)


class Scale(NamedTuple):
    """How much to enlarge a data set's photos, and the size that its objects then have."""

    zoom: float
    """Over fitting a photo to the input. Above 1, a photo takes several windows."""
    size_px: float
    """The objects' usual size at that zoom."""
    from_boxes: bool


def front_size(sizes_px: np.ndarray) -> float:
    """Gives the size that `networks.front_row` estimates.

    Larger objects weigh more.
    """
    return math.exp(np.average(np.log(sizes_px), weights=sizes_px**2))


def photo_scale(photo: LabelledPhoto, scale: Scale, input_wh: tuple[int, int]) -> float:
    """Gives what a photo is enlarged by: as all others, unless its objects are of another size."""
    fitted = scale.zoom * natural_scale(photo.size_wh, input_wh)
    if photo.sizes_px is None or not len(photo.sizes_px):
        return fitted
    size = fitted * front_size(photo.sizes_px) / scale.size_px
    return fitted if is_usual(size) else fitted / size


def scale_of(samples: Dataset, input_wh: tuple[int, int], zoom: float | None = None) -> Scale:
    """Chooses the scale for these photos, or describes a given `zoom`.

    Points give only an upper bound on the size, by how close they come, so they never shrink.
    """
    fits = [natural_scale(sample.size_wh, input_wh) for sample in samples]
    pairs = [
        (sample, fit) for sample, fit in zip(samples, fits, strict=True) if len(sample.points_xy)
    ]
    boxes = [s.sizes_px * fit for s, fit in pairs if s.sizes_px is not None]
    if boxes:
        of_photos = np.array([front_size(sizes) for sizes in boxes])
        middle = np.quantile(np.repeat(of_photos, list(map(len, boxes))), 0.5, method="lower")
        alike = [sizes for sizes in boxes if is_usual(front_size(sizes) / middle)]
        size_px = front_size(np.concatenate(alike))  # a few close-ups have no say
    else:
        gaps = np.concatenate([[], *(neighbour_distances(s.points_xy) * fit for s, fit in pairs)])
        gaps = gaps[np.isfinite(gaps) & (gaps > 0)]
        size_px = _SIZE_OVER_GAP * float(np.percentile(gaps, 10)) if len(gaps) >= 10 else BEST_PX
    if zoom is None:
        zoom, all_pixels = 1.0, 1 / float(np.median(fits))
        if size_px < _GOOD_PX[0]:
            # Enlarging adds no detail, but an object must still be larger than a cell.
            zoom = min(BEST_PX / size_px, max(all_pixels, _GOOD_PX[0] / size_px))
        elif size_px > _GOOD_PX[1] and boxes:
            zoom = 1.5 * BEST_PX / size_px
        zoom = round(float(np.clip(zoom, *_ZOOMS)), 2)
    size_px = zoom * size_px if boxes else float(np.clip(zoom * size_px, *_POINT_SIZES_PX))
    return Scale(zoom, round(size_px, 2), bool(boxes))
