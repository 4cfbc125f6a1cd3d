"""Augmented crops with their labels. A batch depends only on the seed and the step."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from cachetools import LRUCache

from edgecount.common.pictures import PAD_GREY, halved
from edgecount.modelling.labels.dataset import Dataset, LabelledPhoto
from edgecount.modelling.labels.density import paint_discs
from edgecount.modelling.labels.scale import Scale, front_size
from edgecount.modelling.training.augment import change_look, empty_view
from edgecount.modelling.training.settings import TrainingSettings
from edgecount.runtime.framing import natural_scale
from edgecount.sources.photos import read_photo

_VOTE_STRIDE = 8
_OPEN_PHOTOS = 24  # crops come from a window that slides over the photos, so memory stays flat
_USUAL_ZOOM, _WIDE_ZOOM, _WIDE_SHARE = (0.75, 1.35), (0.45, 2.2), 0.3
_EMPTY_SHARE = 0.03
_LEAST_SHOWN = 0.35
_SCENE_SIZE_NOISE = 0.07  # about the error of the network's own estimate


class Crop(NamedTuple):
    """A square of a training photo, with the objects in it."""

    bgr: np.ndarray
    points_xy: np.ndarray
    boxes_wh: np.ndarray
    """Of the part that shows."""
    sizes_px: np.ndarray
    classes: np.ndarray
    scene_size: float
    """A logarithm, as in `networks.base.Maps`."""


class Crops:
    """Cuts randomly changed crops from the training photos."""

    def __init__(self, samples: Dataset, settings: TrainingSettings, scale: Scale) -> None:
        self._samples, self._settings, self.usual_size_px = samples, settings, scale.size_px
        self._scales = [scale.zoom * natural_scale(s.size_wh, settings.size) for s in samples]
        self._photos: LRUCache[int, tuple[np.ndarray, float]] = LRUCache(_OPEN_PHOTOS + 1)
        self._steps_a_photo = max(1.0, self.steps_per_epoch / len(samples))
        # Not an lru_cache, which the workers of a DataLoader could not be sent.
        self._orders: LRUCache[int, np.ndarray] = LRUCache(_OPEN_PHOTOS + 1)

    @property
    def steps_per_epoch(self) -> float:
        """How many batches cover the photos once."""
        settings = self._settings
        areas = (
            math.prod(s.size_wh) * k**2 for s, k in zip(self._samples, self._scales, strict=True)
        )
        return sum(areas) / (settings.crop**2 * settings.batch)

    def batch(self, step: int) -> list[Crop]:
        """Gives the crops of that step."""
        rng = np.random.default_rng([self._settings.seed, step])
        return [self._crop(rng, step) for _ in range(self._settings.batch)]

    def vote_targets(self, crop: Crop) -> tuple[np.ndarray, np.ndarray]:
        """Gives the size of the object at each cell, or NaN where there is none, and the scene's
        size.
        """
        sizes = np.full((self._settings.crop // _VOTE_STRIDE,) * 2, np.nan, np.float32)
        relative = np.log(crop.sizes_px / self.usual_size_px)
        paint_discs(sizes, crop.points_xy, 0.3 * crop.sizes_px, relative, _VOTE_STRIDE)
        return sizes[None], np.full((1, 1, 1), crop.scene_size, np.float32)

    def _order(self, round_: int) -> np.ndarray:
        if round_ not in self._orders:
            rng = np.random.default_rng([self._settings.seed, round_, 1])
            self._orders[round_] = rng.permutation(len(self._samples))
        return self._orders[round_]

    def _photo(self, index: int) -> tuple[np.ndarray, float]:
        """The photo, no larger than any zoom needs, and how much it has shrunk."""
        if index not in self._photos:
            bgr, shrunk = read_photo(self._samples[index].path), 1.0
            while self._scales[index] * _WIDE_ZOOM[1] < shrunk / 2:
                bgr, shrunk = halved(bgr), shrunk / 2
            self._photos[index] = bgr, shrunk
        return self._photos[index]

    def _crop(self, rng: np.random.Generator, step: int) -> Crop:
        side = self._settings.crop
        zoom = math.exp(
            rng.uniform(*np.log(_WIDE_ZOOM if rng.random() < _WIDE_SHARE else _USUAL_ZOOM))
        )
        if rng.random() < _EMPTY_SHARE:
            no_pairs, none = np.zeros((0, 2)), np.zeros(0)
            return Crop(empty_view(side, rng), no_pairs, no_pairs, none, none, np.log(zoom))
        turn = int(step / self._steps_a_photo) + int(rng.integers(_OPEN_PHOTOS))
        index = int(self._order(turn // len(self._samples))[turn % len(self._samples)])
        sample, scale = self._samples[index], self._scales[index] * zoom
        to_crop = _random_view(sample, scale, side, rng)
        bgr = _warp(*self._photo(index), to_crop, side, rng)
        points = sample.points_xy @ to_crop[:, :2].T + to_crop[:, 2]
        if sample.boxes_wh is None or not len(points):
            boxes = np.full((len(points), 2), self.usual_size_px * zoom)
            scene_px = self.usual_size_px * zoom
        else:
            boxes = sample.boxes_wh * scale
            scene_px = front_size(boxes.max(1))
        scene = math.log(scene_px / self.usual_size_px) + rng.normal(0, _SCENE_SIZE_NOISE)
        # Objects are labelled as they would be in the crop: by the part that shows.
        low, high = (points - boxes / 2).clip(0, side), (points + boxes / 2).clip(0, side)
        shows = (high - low).prod(1) >= _LEAST_SHOWN * np.minimum(boxes, side).prod(1)
        classes = np.full(len(points), "") if sample.classes is None else sample.classes
        labels = (low + high) / 2, high - low, boxes.max(1), classes
        points, boxes, sizes, classes = (values[shows] for values in labels)
        return Crop(bgr, points, boxes, sizes, classes, scene)


def _random_view(
    sample: LabelledPhoto, scale: float, side: int, rng: np.random.Generator
) -> np.ndarray:
    """The (2, 3) affine map from the photo to a crop of it."""
    angle = np.radians(rng.uniform(-10, 10)) * (rng.random() < 0.6)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = scale * turn * [rng.choice([-1, 1]), 1]
    size = np.array(sample.size_wh)
    margin = np.minimum(0.4 * side / scale, size / 2)  # under half a crop, to show some padding
    centre = rng.uniform(margin, size - margin)
    return np.column_stack([linear, side / 2 - linear @ centre])


def _warp(
    bgr: np.ndarray, shrunk: float, to_crop: np.ndarray, side: int, rng: np.random.Generator
) -> np.ndarray:
    linear, offset = to_crop[:, :2] / shrunk, to_crop[:, 2]
    corners = np.linalg.solve(linear, ([[0, 0], [0, side], [side, 0], [side, side]] - offset).T).T
    low = np.minimum(corners.min(0) - 8, np.subtract(bgr.shape[1::-1], 16)).clip(0).astype(int)
    high = np.maximum(corners.max(0) + 8, low + 16).astype(int)
    bgr, offset = bgr[low[1] : high[1], low[0] : high[0]], offset + linear @ low
    while abs(np.linalg.det(linear)) < 0.25:  # as `pictures.resize` does
        bgr, linear = halved(bgr), linear * 2
    # OpenCV has pixel centres at whole numbers, and labels have them at halves.
    matrix = np.column_stack([linear, offset + linear @ [0.5, 0.5] - 0.5])
    crop = change_look(
        cv2.warpAffine(bgr, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE), rng
    )
    whole = np.ones(bgr.shape[:2], np.uint8)
    crop[cv2.warpAffine(whole, matrix, (side, side), flags=cv2.INTER_NEAREST) == 0] = PAD_GREY
    return crop
