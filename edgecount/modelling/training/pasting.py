"""Real fruit pasted into a crop: near the camera, or deep in the tree behind its leaves."""

from typing import NamedTuple

import cv2
import numpy as np

from edgecount.modelling.labels.dataset import LabelledPhoto
from edgecount.modelling.training.light import smooth_noise

_NEAR_TIMES = (1.6, 5.5)
_WHOLE_CANDIDATES = 12  # of a photo's largest fruit; smaller boxes are mostly of half-hidden ones
_LEAST_SHOWN = 0.3


class Donor(NamedTuple):
    """A photo to take fruit from. `bgr` may have been shrunk."""

    photo: LabelledPhoto
    bgr: np.ndarray
    point_size_px: float
    """The size in the photo of an object whose label is a point."""


class Pasted(NamedTuple):
    """What one paste did to the crop."""

    centre_xy: np.ndarray
    size_wh: np.ndarray
    name: str
    covered: np.ndarray
    """(H, W) bool: where the crop's own pixels no longer show."""


def paste_near(bgr: np.ndarray, donor: Donor, size_px: float, rng: np.random.Generator) -> Pasted:
    """Pastes a fruit several times as large as the crop's own, alone or among its leaves."""
    long_side_px = size_px * np.exp(rng.uniform(*np.log(_NEAR_TIMES)))
    with_leaves = rng.random() < 0.4
    reach = rng.uniform(1.2, 2.0) if with_leaves else rng.uniform(0.9, 1.1)
    centre_xy = rng.uniform(0, len(bgr), 2)
    fruit, size_wh, name = _fruit_at(centre_xy, long_side_px, len(bgr), donor, rng)
    radius = _radii(centre_xy, reach * size_wh, len(bgr))
    if with_leaves:
        radius += 0.15 * smooth_noise(len(bgr), long_side_px / 3, rng)
    alpha = ((1 - radius) * rng.uniform(8, 60)).clip(0, 1)
    bgr[:] = cv2.blendLinear(fruit, bgr, alpha, 1 - alpha)
    return Pasted(centre_xy, size_wh, name, alpha > 0.5)


def paste_in_shade(
    bgr: np.ndarray, donor: Donor, size_px: float, rng: np.random.Generator
) -> Pasted | None:
    """Pastes a dim fruit that shows only between the brighter leaves, if enough of it would."""
    long_side_px = size_px * rng.uniform(0.8, 1.15)
    side = 2 * round(0.6 * long_side_px)
    if side >= len(bgr):
        return None
    x, y = rng.integers(len(bgr) - side, size=2)
    place, middle = np.s_[y : y + side, x : x + side], np.full(2, side / 2)
    fruit, size_wh, name = _fruit_at(middle, long_side_px, side, donor, rng)
    leaves = cv2.blur(bgr[place][..., 1], (3, 3)).astype(np.float32)
    if leaves.mean() > 200:  # the sky
        return None
    outline = ((1 - _radii(middle, size_wh, side)) * 8).clip(0, 1)
    gaps = ((np.float32(np.quantile(leaves, rng.uniform(0.5, 1.0))) - leaves) / 6).clip(0, 1)
    alpha = outline * gaps
    if alpha.sum() <= _LEAST_SHOWN * outline.sum():
        return None
    dimming = min(1.0, rng.uniform(0.5, 1.3) * leaves.mean() / max(fruit.mean(), 1))
    dim = cv2.convertScaleAbs(fruit, alpha=dimming)
    bgr[place] = cv2.blendLinear(dim, bgr[place], alpha, 1 - alpha)
    covered = np.zeros(bgr.shape[:2], bool)
    covered[place] = alpha > 0.5
    return Pasted(middle + np.array([x, y]), size_wh, name, covered)


def _radii(centre_xy: np.ndarray, size_wh: np.ndarray, side: int) -> np.ndarray:
    """How far each pixel is from the centre, with 1 on the ellipse of that size."""
    across, down = (2 * (np.arange(side)[:, None] + 0.5 - centre_xy) / size_wh).T.astype(np.float32)
    return np.sqrt(across**2 + down[:, None] ** 2)


def _fruit_at(
    centre_xy: np.ndarray, long_side_px: float, side: int, donor: Donor, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, str]:
    """A square of the donor with one of its fruit at that place and size, its box and its class."""
    photo = donor.photo
    boxes_wh = photo.boxes_wh
    if boxes_wh is None:
        boxes_wh = np.full(photo.points_xy.shape, donor.point_size_px)
    index = rng.choice(np.argsort(-boxes_wh.min(1))[:_WHOLE_CANDIDATES])
    scale = long_side_px / boxes_wh[index].max()
    shrunk = donor.bgr.shape[1] / photo.size_wh[0]
    linear = np.diag([rng.choice([-1, 1]), 1]) * scale / shrunk
    offset = centre_xy - 0.5 - linear @ (photo.points_xy[index] * shrunk - 0.5)
    matrix = np.column_stack([linear, offset])
    fruit = cv2.warpAffine(donor.bgr, matrix, (side, side), borderMode=cv2.BORDER_REFLECT)
    return fruit, boxes_wh[index] * scale, "" if photo.classes is None else photo.classes[index]
