"""The memory of one unbroken stretch of row."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from edgecount.capture.mask import Mask
from edgecount.tracking import evidence, layers
from edgecount.tracking.alignment import Aligner, Alignment
from edgecount.tracking.archive import Archive, Block
from edgecount.tracking.association import Pairs
from edgecount.tracking.fruit import FRUIT, Detections, beyond, correct, new_fruit
from edgecount.tracking.motion import Camera, Motion

# In widths of the picture.
_TIDY_EVERY, _RECALL_WITHIN, _PUT_AWAY_BEYOND = 0.25, 0.8, 0.9
_LONG_AWAY = 0.3

_DRIFT_DAMPING = 3  # as if this many more fruit had come back in place
_MOST_NEIGHBOURS = 48


class Matched(NamedTuple):
    rows: np.ndarray
    """For each detection, its fruit's index in `Stretch.fruit`."""
    new: np.ndarray
    """The detections that are first sightings."""


class Stretch:
    """`fruit` is what is in or near the picture. The rest is in the archive and costs no time."""

    def __init__(self, size_wh: tuple[int, int], mask: Mask | None = None) -> None:
        self.camera = Camera(size_wh, mask)
        self.fruit = np.zeros(0, FRUIT)
        self._views, self._archive = evidence.Views(self.camera), Archive()
        self._tidied_at = self._drift = 0j

    def align(
        self, seen: Detections, guess: complex | None, measured: bool = False
    ) -> Alignment | None:
        if not len(self.fruit) or not len(seen.place):
            return None
        aligner = Aligner(self.camera, self.fruit, seen, guess)
        alignment = aligner.best(measured)
        if layer := self._other_layer(seen, alignment):
            rows, parallax = layer
            self.fruit["parallax"][rows] = parallax
            self.fruit["parallax_var"][rows] = (0.1 * parallax) ** 2
            return aligner.align(alignment.motion, 0.0)
        return alignment

    def _other_layer(
        self, seen: Detections, alignment: Alignment
    ) -> tuple[np.ndarray, float] | None:
        travel = self.camera.travel_in(alignment.motion.shift)
        if abs(travel) < seen.size[0] or alignment.support < 0:
            return None
        matched = alignment.pairs.where(alignment.chosen)
        rows = (self.fruit["detections"] == 1) & (self.fruit["away_px"] == 0)
        columns = np.ones(len(seen.place), bool)
        rows[matched.rows] = columns[matched.columns] = False
        left_over = np.flatnonzero(rows), seen, np.flatnonzero(columns)
        return layers.other_layer(self.fruit, *left_over, alignment.expected.place, travel)

    def advance(self, seen: Detections, alignment: Alignment | None, shift: complex) -> Matched:
        """Move on to this frame: by the alignment if there is one, and else by `shift`."""
        camera, fruit = self.camera, self.fruit
        if alignment:
            motion, expected = alignment.motion, alignment.expected
            pairs = alignment.pairs.where(alignment.chosen)
        else:
            motion = Motion(shift)
            expected = camera.expect(fruit, fruit["place"], motion)
            pairs = Pairs(np.zeros(0, int), np.zeros(0, int))
        for name, values in zip(expected._fields, expected, strict=True):
            fruit[name] = values
        fruit["away_px"] += abs(camera.travel_in(motion.shift))
        camera.advance(motion)
        self._views.begin_frame(fruit)
        self._take_out_drift(seen, pairs)
        correct(fruit, pairs.rows, seen, pairs.columns)
        rows = np.full(len(seen.place), -1)
        rows[pairs.columns] = pairs.rows
        new = np.flatnonzero(rows < 0)
        if len(new):
            added = new_fruit(
                seen,
                new,
                fruit.take(pairs.rows[:: 1 + len(pairs.rows) // _MOST_NEIGHBOURS]),
                camera.width_px,
            )
            self._views.add_earlier_misses(added)
            rows[new] = len(fruit) + np.arange(len(new))
            self.fruit = joined(fruit, added)
        self._views.record(self.fruit, rows, seen.strength)
        if not self._views.standing:
            layers.note_pace(self.fruit, rows)
        return Matched(rows, new)

    def _take_out_drift(self, seen: Detections, pairs: Pairs) -> None:
        """Fruit that comes back off its place shows how far off the rest of what left is."""
        fruit = self.fruit
        away = (fruit["away_px"] > _LONG_AWAY * self.camera.width_px) & (fruit["seen_lately"] > 0.3)
        back = pairs.where(away[pairs.rows])
        if len(back.rows):
            errors = seen.place[back.columns] - fruit["place"][back.rows]
            drift = errors.sum() / (len(errors) + _DRIFT_DAMPING)
            away[pairs.rows] = False
            fruit["place"][away] += drift
            self._drift += drift

    def verdicts(self) -> tuple[np.ndarray, np.ndarray]:
        """Which of `fruit` is counted, and which is real but in the row behind."""
        real = evidence.confirmed(self.fruit)
        behind = real & layers.in_row_behind(self.fruit, real)
        return real & ~behind, behind

    @property
    def count(self) -> int:
        return self._archive.count + int(self.verdicts()[0].sum())

    def tidy(self) -> list[Block]:
        """Forget false detections and trade fruit with the archive. Returns what leaves it."""
        camera = self.camera
        stale = evidence.forgettable(self.fruit)
        if stale.any():
            self.fruit = self.fruit.compress(~stale)
        if abs(camera.travelled - self._tidied_at) < _TIDY_EVERY * camera.width_px:
            return []
        layers.hold_scale(self.fruit)
        self._tidied_at, here = camera.travelled, camera.travelled + self._drift
        recalled = list(self._archive.recall(here, camera.half, _RECALL_WITHIN * camera.width_px))
        far = beyond(self.fruit["place"], camera.half) > _PUT_AWAY_BEYOND * camera.width_px
        retired = []
        if far.any():
            counted, behind = self.verdicts()
            block = Block(self.fruit.compress(far), counted[far], int(behind[far].sum()), here)
            retired = list(self._archive.put(block, camera.half))
        self.fruit = joined(self.fruit.compress(~far), *recalled)
        return retired

    def blocks(self) -> Iterator[Block]:
        yield from self._archive.blocks
        counted, behind = self.verdicts()
        yield Block(self.fruit.copy(), counted, int(behind.sum()), self.camera.travelled)

    def state(self, blocks: list[Block]) -> dict[str, np.ndarray]:
        """With its `blocks`, all that `restore` needs."""
        return {
            "blocks": np.array([block.key for block in blocks]),
            "camera": self.camera.state,
            "views": self._views.state,
            "places": np.array([self._tidied_at, self._drift]),
        }

    def restore(self, state: Mapping[str, np.ndarray], blocks: Mapping[int, Block]) -> None:
        *archived, near = (blocks[key] for key in state["blocks"].tolist())
        for block in archived:
            list(self._archive.put(block, self.camera.half))
        self.fruit = near.fruit.copy()
        self.camera.state, self._views.state = state["camera"], state["views"]
        self._tidied_at, self._drift = state["places"].tolist()


def joined(*parts: np.ndarray) -> np.ndarray:
    """As bytes, since NumPy otherwise compares and copies the fields one by one."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(FRUIT)
