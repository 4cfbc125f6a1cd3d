"""The fruit that is remembered between two breaks in the pictures."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from edgecount.common.mask import Mask
from edgecount.tracking import evidence, layers
from edgecount.tracking.alignment import Aligner, Alignment
from edgecount.tracking.archive import Archive, TrackBatch
from edgecount.tracking.association import Pairs
from edgecount.tracking.motion import CameraPath, Motion
from edgecount.tracking.snapshot import Arrays, prefixed, within
from edgecount.tracking.tracks import TRACK, Detections, beyond, correct, new_tracks

# In widths of the picture.
_TIDY_EVERY = 0.25  # of travel, between trades with the archive
_RECALL_WITHIN = 0.8  # of the picture's edge, so that fruit is back before a long step shows it
_PUT_AWAY_BEYOND = 0.9  # a little further, so that no batch goes to and fro
_LONG_AWAY = 0.3  # of travel unseen, after which a fruit's error is mostly the shared drift

_LEAST_RATE_FOR_DRIFT = 0.3  # a detection rate; what was seldom seen may match by chance
_DRIFT_DAMPING = 3  # as if this many more fruit had come back in place
_MOST_NEIGHBOURS = 48  # that a new fruit's depth is guessed from, which bounds the time
_NEW_LAYER_SD = 0.1  # share of a newly found layer's parallax


class Matched(NamedTuple):
    """Which fruit each of a frame's detections is."""

    rows: np.ndarray
    """For each detection, its fruit's index in `RowMemory.fruit`."""
    new: np.ndarray
    """The detections that are first sightings."""


class RowMemory:
    """`fruit` is what is in or near the picture. The rest is in the archive and costs no time."""

    def __init__(
        self,
        size_wh: tuple[int, int],
        mask: Mask | None = None,
        state: Arrays | None = None,
        batches: Mapping[int, TrackBatch] | None = None,
    ) -> None:
        """With a `state` and the `batches` that it names, it carries on from there."""
        self.camera = CameraPath(size_wh, mask, within("camera", state or {}))
        self.fruit = np.zeros(0, TRACK)
        self._views = evidence.Views(self.camera, within("views", state or {}))
        self._archive = Archive()
        self._tidied_at = 0j
        self._drift = 0j
        if state and batches:
            *archived, near = (batches[key] for key in state["parts"].tolist())
            for batch in archived:
                list(self._archive.put(batch, self.camera.half))
            self.fruit = near.fruit.copy()
            self._tidied_at = state["tidied_at"].item()
            self._drift = state["drift"].item()

    def align(
        self, seen: Detections, guess: complex | None, measured: bool = False
    ) -> Alignment | None:
        """Lays the memory over the detections, by `Aligner.best`.

        If either is empty, it gives None.
        """
        if not len(self.fruit) or not len(seen.place):
            return None
        aligner = Aligner(self.camera, self.fruit, seen, guess)
        alignment = aligner.best(measured)
        if layer := self._other_layer(seen, alignment):
            rows, parallax = layer
            self.fruit["parallax"][rows] = parallax
            self.fruit["parallax_var"][rows] = (_NEW_LAYER_SD * parallax) ** 2
            return aligner.align(alignment.motion, 0.0)
        return alignment

    def _other_layer(
        self, seen: Detections, alignment: Alignment
    ) -> tuple[np.ndarray, float] | None:
        travel = self.camera.travel_in(alignment.motion.shift)
        if abs(travel) < seen.size[0] or alignment.log_odds < 0:
            return None
        matched = alignment.pairs.where(alignment.chosen)
        rows = (self.fruit["detections"] == 1) & (self.fruit["away_px"] == 0)
        columns = np.ones(len(seen.place), bool)
        rows[matched.rows] = columns[matched.columns] = False
        left_over = np.flatnonzero(rows), seen, np.flatnonzero(columns)
        return layers.other_layer(self.fruit, *left_over, alignment.expected.place, travel)

    def advance(self, seen: Detections, alignment: Alignment | None, shift: complex) -> Matched:
        """Moves on to this frame: by the alignment if there is one, and else by `shift`."""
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
            added = new_tracks(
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
            layers.note_parallax(self.fruit, rows)
        return Matched(rows, new)

    def _take_out_drift(self, seen: Detections, pairs: Pairs) -> None:
        """Fruit that comes back off its place shows how far off the rest of what left is."""
        fruit = self.fruit
        away = (fruit["away_px"] > _LONG_AWAY * self.camera.width_px) & (
            fruit["detection_rate"] > _LEAST_RATE_FOR_DRIFT
        )
        back = pairs.where(away[pairs.rows])
        if len(back.rows):
            errors = seen.place[back.columns] - fruit["place"][back.rows]
            drift = errors.sum() / (len(errors) + _DRIFT_DAMPING)
            away[pairs.rows] = False
            fruit["place"][away] += drift
            self._drift += drift

    def verdicts(self) -> tuple[np.ndarray, np.ndarray]:
        """Says which of `fruit` is counted, and which is real but in the row behind."""
        real = evidence.confirmed(self.fruit)
        behind = real & layers.in_row_behind(self.fruit, real)
        return real & ~behind, behind

    @property
    def count(self) -> int:
        """The counted fruit that it holds, near the picture and in the archive."""
        return self._archive.count + int(self.verdicts()[0].sum())

    def tidy(self) -> list[TrackBatch]:
        """Forgets false detections, trades fruit with the archive, and gives what leaves that."""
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
            batch = TrackBatch(self.fruit.compress(far), counted[far], int(behind[far].sum()), here)
            retired = list(self._archive.put(batch, camera.half))
        self.fruit = joined(self.fruit.compress(~far), *recalled)
        return retired

    def batches(self) -> Iterator[TrackBatch]:
        """Gives all of its fruit: the archive's batches, and last what is near the picture."""
        yield from self._archive.batches
        counted, behind = self.verdicts()
        yield TrackBatch(self.fruit.copy(), counted, int(behind.sum()), self.camera.travelled)

    def state(self, batches: list[TrackBatch]) -> Arrays:
        """Gives all that it knows but for its `batches`, which it names by their keys."""
        return {
            "parts": np.array([batch.key for batch in batches]),
            "tidied_at": np.array(self._tidied_at),
            "drift": np.array(self._drift),
            **prefixed("camera", self.camera.state()),
            **prefixed("views", self._views.state()),
        }


def joined(*parts: np.ndarray) -> np.ndarray:
    """Joins arrays of tracks as bytes, since NumPy otherwise copies the fields one by one."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(TRACK)
