"""Fruit that has left the picture, kept by its place along the row in case the camera backs up."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from edgecount.tracking.interface import Fruit
from edgecount.tracking.motion import WANDER_SD
from edgecount.tracking.snapshot import Arrays, SnapshotPart
from edgecount.tracking.tracks import TRACK, beyond

MOST_BATCHES = 200
"""One is added every quarter of a picture's width, so the memory reaches 50 widths back."""


@dataclass(frozen=True, eq=False)
class TrackBatch:
    """Tracks that left the picture together, with the verdicts on them then. It never changes."""

    fruit: np.ndarray
    counted: np.ndarray
    """Whether each is counted."""
    behind: int
    """How many are real, but in the row behind."""
    travelled: complex
    """The camera's, when this was put away."""
    key: int = field(default_factory=lambda: secrets.randbits(63))

    @classmethod
    def from_arrays(cls, key: int, arrays: Arrays) -> "TrackBatch":
        """Makes the batch again from its `snapshot_part`, field by field by name."""
        stored = arrays["tracks"]
        fruit = np.zeros(len(stored), TRACK)
        for name in TRACK.names or ():
            fruit[name] = stored[name]
        return cls(
            fruit, arrays["counted"], arrays["behind"].item(), arrays["travelled"].item(), key
        )

    @cached_property
    def snapshot_part(self) -> SnapshotPart:
        """The batch as it is stored."""
        arrays = {
            "tracks": self.fruit,
            "counted": self.counted,
            "behind": np.array(self.behind),
            "travelled": np.array(self.travelled),
        }
        return SnapshotPart(arrays, self.counted_fruit())

    def counted_fruit(self) -> list[Fruit]:
        """Gives what a scan says about each of its counted fruit."""
        fruit = self.fruit[self.counted]
        renamed = {
            "time_s": fruit["passed_s"],
            "x_px": fruit["best_place"].real,
            "y_px": fruit["best_place"].imag,
            "score": fruit["best_score"],
        }
        columns = (renamed[name] if name in renamed else fruit[name] for name in Fruit._fields)
        return list(map(Fruit._make, zip(*(column.tolist() for column in columns), strict=True)))


class Archive:
    """The batches that are out of reach of the picture, oldest first."""

    def __init__(self) -> None:
        self.batches: list[TrackBatch] = []
        self._nearest: list[tuple[complex, float, complex]] = []
        self.count = 0

    def put(self, batch: TrackBatch, half: complex) -> Iterator[TrackBatch]:
        """Keeps the batch, and gives those that no longer fit.

        `half` is half the picture's size.
        """
        nearest = batch.fruit[beyond(batch.fruit["place"], half).argmin()]
        self.batches.append(batch)
        self._nearest.append((nearest["place"], nearest["parallax"], batch.travelled))
        self.count += int(batch.counted.sum())
        while len(self.batches) > MOST_BATCHES:
            yield self._take(0)

    def _take(self, index: int) -> TrackBatch:
        del self._nearest[index]
        batch = self.batches.pop(index)
        self.count -= int(batch.counted.sum())
        return batch

    def recall(self, travelled: complex, half: complex, margin_px: float) -> Iterator[np.ndarray]:
        """Takes out what is about to come into the picture again, moved to where it now is."""
        place, parallax, then = np.array(self._nearest, complex).reshape(-1, 3).T
        near = beyond(place + parallax * (travelled - then), half) < margin_px
        for index in np.flatnonzero(near)[::-1]:
            batch = self._take(index)
            fruit, moved = batch.fruit.copy(), travelled - batch.travelled
            fruit["place"] += fruit["parallax"] * moved
            fruit["baseline"] += moved
            fruit["place_var"] += (WANDER_SD * margin_px * 2) ** 2
            yield fruit
