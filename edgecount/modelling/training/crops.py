"""Augmented crops with their labels. A batch depends only on the seed and the step."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from cachetools import LRUCache

from edgecount.common.pictures import PAD_GREY, halved
from edgecount.modelling.labels.dataset import Dataset, LabelledPhoto
from edgecount.modelling.labels.density import paint_discs
from edgecount.modelling.labels.scale import Scale, front_size, photo_scale
from edgecount.modelling.networks.front_row import VOTE_RADIUS_SHARE, VOTE_STRIDE
from edgecount.modelling.training.augment import change_look, empty_view
from edgecount.modelling.training.clutter import draw_clutter
from edgecount.modelling.training.crop import Crop
from edgecount.modelling.training.light import other_light
from edgecount.modelling.training.pasting import Donor, paste_in_shade, paste_near
from edgecount.modelling.training.recipes import variety
from edgecount.modelling.training.settings import TrainingSettings
from edgecount.sources.photos import read_photo

_OPEN_PHOTOS = 24  # crops come from a window that slides over the photos, so memory stays flat
_ZOOMS, _ZOOM_SHARES = ((0.75, 1.35), (0.45, 2.2), (2.2, 4.5)), (0.68, 0.29, 0.03)
_SHARP_UP_TO_ZOOM = 2.2
_EMPTY_SHARE = 0.03
_ON_AN_OBJECT_SHARE = 0.5  # the others are anywhere, and many have only leaves or sky
_SCENE_SIZE_NOISE = 0.07  # about the error of the network's own estimate


class Crops:
    """Cuts randomly changed crops from the training photos."""

    def __init__(
        self,
        samples: Dataset,
        settings: TrainingSettings,
        scale: Scale,
        shares: Sequence[float] | None = None,
    ) -> None:
        """`shares` say how often each photo is used, against the others."""
        self._samples, self._settings, self.usual_size_px = samples, settings, scale.size_px
        self._variety = variety(settings)
        self._scales = [photo_scale(sample, scale, settings.size) for sample in samples]
        self._shares = np.ones(len(samples)) if shares is None else np.array(shares)
        self._photos: LRUCache[int, np.ndarray] = LRUCache(_OPEN_PHOTOS + 1)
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
        """Gives the two maps that `losses.vote_loss` takes, and a rough size of the scene."""
        sizes = np.full((2, *(self._settings.crop // VOTE_STRIDE,) * 2), np.nan, np.float32)
        relative = np.log(crop.sizes_px / self.usual_size_px)
        paint_discs(
            sizes[0], crop.points_xy, VOTE_RADIUS_SHARE * crop.sizes_px, relative, VOTE_STRIDE
        )
        if crop.on_photo is not None:
            sizes[1, crop.on_photo[::VOTE_STRIDE, ::VOTE_STRIDE]] = crop.scene_size
        return sizes, np.full((1, 1, 1), crop.scene_size + crop.scene_size_error, np.float32)

    def _order(self, round_: int) -> np.ndarray:
        """As many photos as there are, each about as often as its share says, shuffled."""
        if round_ not in self._orders:
            rng = np.random.default_rng([self._settings.seed, round_, 1])
            ends = np.cumsum(self._shares) / self._shares.sum()
            evenly = (rng.random() + np.arange(len(ends))) / len(ends)
            self._orders[round_] = rng.permutation(np.searchsorted(ends[:-1], evenly))
        return self._orders[round_]

    def _open_photo(self, rng: np.random.Generator, step: int) -> int:
        turn = int(step / self._steps_a_photo) + int(rng.integers(_OPEN_PHOTOS))
        return int(self._order(turn // len(self._samples))[turn % len(self._samples)])

    def _pixels(self, index: int) -> np.ndarray:
        """The photo, no larger than the zooms need."""
        if index not in self._photos:
            bgr, shrunk = read_photo(self._samples[index].path), 1.0
            while self._scales[index] * _SHARP_UP_TO_ZOOM < shrunk / 2:
                bgr, shrunk = halved(bgr), shrunk / 2
            self._photos[index] = bgr
        return self._photos[index]

    def _crop(self, rng: np.random.Generator, step: int) -> Crop:
        zoom = math.exp(rng.uniform(*np.log(rng.choice(_ZOOMS, p=_ZOOM_SHARES))))
        if rng.random() < _EMPTY_SHARE:
            no_pairs, none = np.zeros((0, 2)), np.zeros(0)
            bgr = empty_view(self._settings.crop, rng)
            return Crop(bgr, no_pairs, no_pairs, none, none, np.log(zoom))
        index = self._open_photo(rng, step)
        crop = self._with_intruders(self._cut(index, zoom, rng), index, rng)
        assert crop.on_photo is not None
        padding = ~crop.on_photo
        bgr = other_light(crop.bgr, rng) if rng.random() < self._variety.other_light else crop.bgr
        bgr = change_look(bgr, rng)
        bgr[padding] = PAD_GREY
        return crop._replace(bgr=bgr).hidden_by(padding).cut_at_the_edges()

    def _cut(self, index: int, zoom: float, rng: np.random.Generator) -> Crop:
        """A view of the photo as it is, with all of the photo's labels."""
        sample, scale = self._samples[index], self._scales[index] * zoom
        to_crop = _random_view(sample, scale, self._settings.crop, rng)
        pixels = self._pixels(index)
        shrunk = 2.0 ** round(math.log2(pixels.shape[1] / sample.size_wh[0]))
        bgr, on_photo = _warp(pixels, shrunk, to_crop, self._settings.crop)
        points = sample.points_xy @ to_crop[:, :2].T + to_crop[:, 2]
        if sample.boxes_wh is None or not len(points):
            boxes = np.full((len(points), 2), self.usual_size_px * zoom)
            scene_px = self.usual_size_px * zoom
        else:
            boxes = sample.boxes_wh * scale
            scene_px = front_size(boxes.max(1))
        classes = np.full(len(points), "") if sample.classes is None else sample.classes
        scene_size = math.log(scene_px / self.usual_size_px)
        error = rng.normal(0, _SCENE_SIZE_NOISE)
        return Crop(bgr, points, boxes, boxes.max(1), classes, scene_size, error, on_photo)

    def _with_intruders(self, crop: Crop, index: int, rng: np.random.Generator) -> Crop:
        """The crop with the recipe's pasted fruit and drawn clutter."""
        size_px, sample = self.usual_size_px * math.exp(crop.scene_size), self._samples[index]
        if len(sample.points_xy):
            donor = Donor(sample, self._pixels(index), self.usual_size_px / self._scales[index])
            for _ in range(rng.integers(1, 5) * (rng.random() < self._variety.shaded_fruit)):
                if pasted := paste_in_shade(crop.bgr, donor, size_px, rng):
                    crop = crop.with_pasted(pasted)
            if rng.random() < self._variety.near_fruit and size_px < 2 * self.usual_size_px:
                for _ in range(rng.choice([1, 1, 1, 2, 3])):
                    crop = crop.with_pasted(paste_near(crop.bgr, donor, size_px, rng))
        if rng.random() < self._variety.clutter:
            crop = crop.hidden_by(draw_clutter(crop.bgr, size_px, rng))
        return crop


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
    if len(sample.points_xy) and rng.random() < _ON_AN_OBJECT_SHARE:
        beside = rng.choice(sample.points_xy) + rng.uniform(-0.45, 0.45, 2) * side / scale
        centre = beside.clip(margin, size - margin)
    return np.column_stack([linear, side / 2 - linear @ centre])


def _warp(
    bgr: np.ndarray, shrunk: float, to_crop: np.ndarray, side: int
) -> tuple[np.ndarray, np.ndarray]:
    """The crop's pixels, and which of them are on the photo."""
    linear, offset = to_crop[:, :2] / shrunk, to_crop[:, 2]
    corners = np.linalg.solve(linear, ([[0, 0], [0, side], [side, 0], [side, side]] - offset).T).T
    low = np.minimum(corners.min(0) - 8, np.subtract(bgr.shape[1::-1], 16)).clip(0).astype(int)
    high = np.maximum(corners.max(0) + 8, low + 16).astype(int)
    bgr, offset = bgr[low[1] : high[1], low[0] : high[0]], offset + linear @ low
    while abs(np.linalg.det(linear)) < 0.25:  # as `pictures.resize` does
        bgr, linear = halved(bgr), linear * 2
    # OpenCV has pixel centres at whole numbers, and labels have them at halves.
    matrix = np.column_stack([linear, offset + linear @ [0.5, 0.5] - 0.5])
    crop = cv2.warpAffine(bgr, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)
    whole = np.ones(bgr.shape[:2], np.uint8)
    return crop, cv2.warpAffine(whole, matrix, (side, side), flags=cv2.INTER_NEAREST) > 0
