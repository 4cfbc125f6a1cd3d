"""Inputs for the gate to compare two graphs on, and what it reads from their outputs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from edgecount.common import pictures
from edgecount.runtime import framing
from edgecount.runtime.backends.base import Outputs
from edgecount.runtime.card import Card
from edgecount.runtime.matcher import cut_patches
from edgecount.runtime.peaks import peak_cells
from edgecount.synthetic.orchard import draw_scene

_SMALL_GFLOPS = 0.3  # onnx.reference takes seconds for this much
_PAIRS_APART = 100


@dataclass(frozen=True, eq=False)
class Reading:
    """What a graph finds in one input."""

    points: np.ndarray
    """(N, 2) cells of the objects. A matcher's matched pairs lie far apart, by their index."""
    main_map: np.ndarray

    @property
    def count(self) -> int:
        """How many objects, or matched pairs, there are."""
        return len(self.points)


def synthetic_pictures(card: Card, count: int) -> Iterator[np.ndarray]:
    """Draws that many scenes, with fruit of the size that the model knows."""
    if card.task == "matcher":
        size_wh, radius = (640, 480), 14.0
    else:
        size_wh, radius = card.input_wh, card.usual_size_px / 2 / min(card.zoom, 2)
    return (draw_scene(seed, size_wh, 100, radius).bgr for seed in range(count))


def inputs_from(
    pictures: Iterable[np.ndarray], card: Card, shape: tuple[int, ...]
) -> Iterator[np.ndarray]:
    """Gives an input of that shape for the model from each picture."""
    for seed, bgr in enumerate(pictures):
        yield _patch_pairs(bgr, shape[0], seed) if card.task == "matcher" else as_input(bgr, card)


def as_input(bgr: np.ndarray, card: Card) -> np.ndarray:
    """Gives the photo's middle window, as a batch of one."""
    size_wh = bgr.shape[1], bgr.shape[0]
    plan = framing.plan(
        size_wh, card.input_wh, card.zoom * framing.natural_scale(size_wh, card.input_wh)
    )
    x, y = plan.windows[len(plan.windows) // 2 if len(plan.windows) > 2 else 0]
    frame = np.empty((card.input_wh[1], card.input_wh[0], 3), np.uint8)
    framing.fill(frame, pictures.resize(bgr, plan.scaled_wh), x.start, y.start)
    return frame[None]


def _patch_pairs(bgr: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Patches beside themselves moved by random amounts, so that the scores run from 1 to 0."""
    rng, grey = np.random.default_rng(seed), cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    sides = np.full(count, max(grey.shape) / 16)
    first = rng.uniform(0.2, 0.8, (count, 2)) * grey.shape[::-1]
    second = first + rng.normal(0, 0.12, (count, 2)) * sides[:, None]
    return np.stack([cut_patches(grey, places, sides) for places in (first, second)], -1)


def reading_of(outputs: Outputs, card: Card) -> Reading:
    """Reads a graph's outputs. Its map is all NaN if any output is not finite."""
    threshold = card.readout.threshold
    if card.task == "matcher":
        points, main_map = _PAIRS_APART * np.argwhere(outputs["same"] > threshold), outputs["same"]
    else:
        points = peak_cells(outputs["peaks"][0, 0], threshold)[0]
        main_map = outputs["density" if card.task == "density" else "heat"]
    if card.task == "boxes":  # and the boxes' sizes, where there is heat to use them
        sizes = outputs["boxes"][:, 2:] / card.usual_size_px * main_map.max(1, keepdims=True)
        main_map = np.concatenate([main_map, sizes], 1)
    finite = all(np.isfinite(values).all() for values in outputs.values())
    return Reading(points, main_map * (1 if finite else np.nan))


def small_probe(
    card: Card, inputs: list[np.ndarray], readings: list[Reading], gflops: float = _SMALL_GFLOPS
) -> np.ndarray:
    """Gives a part of one input, around its highest peak, that takes about `gflops`."""
    index = max(range(len(inputs)), key=lambda i: readings[i].main_map.max())
    share = min(gflops / max(card.gflops, 0.01), 1)
    if card.task == "matcher":
        return inputs[index][: max(1, int(share * len(inputs[index])))]
    heights = readings[index].main_map[0].max(0)
    peak_yx = np.multiply(np.unravel_index(heights.argmax(), heights.shape), card.stride)
    side = int(np.clip(np.sqrt(np.prod(card.input_wh) * share) // 32 * 32, 32, min(card.input_wh)))
    y, x = (peak_yx - side // 2).clip(0, np.subtract(card.input_wh[::-1], side))
    return inputs[index][:, y : y + side, x : x + side]
