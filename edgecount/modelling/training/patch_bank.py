"""Labelled objects as grey squares, and new views of them for the matcher."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.modelling.labels.dataset import LabelledPhoto
from edgecount.modelling.labels.identities import Identities
from edgecount.runtime.matcher import PATCH_PX, PATCH_SIZES, cut_patches
from edgecount.sources.photos import read_photo
from edgecount.sources.recordings import open_recording

MOST_SQUARES = 30_000

_SQUARE_PX, _SQUARE_SIZES = 96, 2.4
_POINT_SIZE_SHARE = 1 / 40  # of the photo's longer side, for objects labelled with points
_VIEWS_OF_A_FRUIT = 6
_SCENE_FRUIT = 40

Scene = list[np.ndarray]
"""Objects that could be confused with each other, each as (views, side, side) squares."""


class TwoFrames(NamedTuple):
    """The patches of two neighbouring frames, and which are of one fruit."""

    before: np.ndarray
    after: np.ndarray
    links: np.ndarray
    """For each patch after, the index of the same object before, or -1."""


def _squares(bgr: np.ndarray, points_xy: np.ndarray, sizes_px: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    return cut_patches(grey, points_xy, _SQUARE_SIZES * sizes_px, _SQUARE_PX)


def scene_of_photo(sample: LabelledPhoto, most: int) -> Scene:
    """Cuts one view each of up to `most` of a photo's objects."""
    sizes = sample.sizes_px
    if sizes is None:
        sizes = np.full(len(sample.points_xy), _POINT_SIZE_SHARE * max(sample.size_wh))
    return list(_squares(read_photo(sample.path), sample.points_xy[:most], sizes[:most])[:, None])


def scenes_of_sequence(folder: Path, most: int) -> Iterator[Scene]:
    """Cuts a sequence's fruit in the order that it appears, with views spread over its frames."""
    sequence, truth = open_recording(folder), Identities(folder)
    if not sequence.has_pictures:
        raise EdgecountError("it has identities but no pictures to learn from.", folder)
    views: dict[float, list[np.ndarray]] = {}
    sightings: dict[float, int] = {}
    for frame in sequence.frames():
        assert frame.bgr is not None
        boxes, identities = truth.in_frame(frame.number)
        squares = _squares(
            frame.bgr, (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]).max(1)
        )
        for identity, square in zip(identities.tolist(), squares, strict=True):
            seen = sightings[identity] = sightings.get(identity, 0) + 1
            room = identity in views or len(views) * _VIEWS_OF_A_FRUIT < most
            if room and seen.bit_count() == 1 and seen < 2**_VIEWS_OF_A_FRUIT:
                views.setdefault(identity, []).append(square.copy())
    fruit = [np.stack(squares) for squares in views.values()]
    return (fruit[i : i + _SCENE_FRUIT] for i in range(0, len(fruit), _SCENE_FRUIT))


def new_view(views: np.ndarray, scene: Scene, rng: np.random.Generator) -> np.ndarray:
    """Makes a patch of the object from another angle, in other light, and perhaps partly hidden."""
    square = views[rng.integers(len(views))]
    if rng.random() < 0.5:  # what is around the fruit lies at other depths, and so slides past it
        slid = np.roll(square, (int(rng.normal(0, 1.5)), int(rng.normal(0, 5))), (0, 1))
        inside = np.zeros_like(square)
        cv2.circle(inside, (_SQUARE_PX // 2,) * 2, int(0.55 * _SQUARE_PX / _SQUARE_SIZES), 1, -1)
        square = np.where(inside, square, slid)
    scale = PATCH_PX / _SQUARE_PX * _SQUARE_SIZES / PATCH_SIZES * np.exp(rng.normal(0, 0.07))
    turn = rng.normal(0, 0.05)
    linear = scale * (np.array([[1, -turn], [turn, 1]]) + rng.normal(0, 0.03, (2, 2)))
    shift = PATCH_PX / 2 - linear @ [_SQUARE_PX / 2, _SQUARE_PX / 2] + rng.normal(0, 3, 2)
    patch = cv2.warpAffine(
        square, np.column_stack([linear, shift]), (PATCH_PX,) * 2, borderMode=cv2.BORDER_REFLECT
    )
    if rng.random() < 0.3:
        leaf = np.zeros_like(patch)
        cv2.ellipse(
            leaf,
            rng.integers(0, PATCH_PX, 2).tolist(),
            rng.integers(10, 34, 2).tolist(),
            rng.uniform(0, 180),
            0,
            360,
            1,
            -1,
        )
        patch = np.where(leaf, scene[rng.integers(len(scene))][0, :PATCH_PX, :PATCH_PX], patch)
    if rng.random() < 0.5:
        patch = cv2.blur(patch, (int(rng.integers(1, 9)), int(rng.integers(1, 5))))
    levels = np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.12))
    levels = levels * 255 * np.exp(rng.normal(0, 0.12)) + rng.normal(0, 5)
    return cv2.LUT(patch, levels.clip(0, 255).astype(np.uint8))


def two_frames(scene: Scene, seed: int) -> TwoFrames:
    """Makes up two frames of a scene, a third of a frame apart."""
    rng, scene = np.random.default_rng(seed), scene[:_SCENE_FRUIT]
    step = len(scene) // 4
    before, after = range(len(scene) - step), np.arange(step, len(scene))
    patches = (np.stack([new_view(scene[i], scene, rng) for i in part]) for part in (before, after))
    return TwoFrames(next(patches), next(patches), np.where(after < len(before), after, -1))
