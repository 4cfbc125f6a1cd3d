"""Fruit that has left the picture, kept by its place along the row in case the camera backs up."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from edgecount.tracking.fruit import beyond
from edgecount.tracking.motion import WANDER_SD
from edgecount.tracking.results import Fruit

MOST_BLOCKS = 200
"""One is added every quarter of a picture's width, so the memory reaches 50 widths back."""


@dataclass(frozen=True, eq=False)
class Block:
    """It never changes, so a survey needs to store it only once, under its `key`."""

    fruit: np.ndarray
    counted: np.ndarray
    behind: int
    travelled: complex
    """The camera's, when this was put away."""
    key: int = field(default_factory=lambda: secrets.randbits(63))

    def counted_fruit(self) -> list[Fruit]:
        fruit = self.fruit[self.counted]
        numbers, place = (fruit[name] for name in Fruit._fields[:6]), fruit["best_place"]
        columns = *numbers, fruit["abeam_s"], place.real, place.imag, fruit["best_score"]
        return list(map(Fruit._make, zip(*(column.tolist() for column in columns), strict=True)))


class Archive:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._nearest: list[tuple[complex, float, complex]] = []
        self.count = 0

    def put(self, block: Block, half: complex) -> Iterator[Block]:
        """Yields the blocks that no longer fit."""
        nearest = block.fruit[beyond(block.fruit["place"], half).argmin()]
        self.blocks.append(block)
        self._nearest.append((nearest["place"], nearest["parallax"], block.travelled))
        self.count += int(block.counted.sum())
        while len(self.blocks) > MOST_BLOCKS:
            yield self._take(0)

    def _take(self, index: int) -> Block:
        del self._nearest[index]
        block = self.blocks.pop(index)
        self.count -= int(block.counted.sum())
        return block

    def recall(self, travelled: complex, half: complex, margin_px: float) -> Iterator[np.ndarray]:
        """Takes out what is about to come into the picture again, moved to where it now is."""
        place, parallax, then = np.array(self._nearest, complex).reshape(-1, 3).T
        near = beyond(place + parallax * (travelled - then), half) < margin_px
        for index in np.flatnonzero(near)[::-1]:
            block = self._take(index)
            fruit, moved = block.fruit.copy(), travelled - block.travelled
            fruit["place"] += fruit["parallax"] * moved
            fruit["lever"] += moved
            fruit["place_var"] += (WANDER_SD * margin_px * 2) ** 2
            yield fruit
