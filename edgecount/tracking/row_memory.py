"""All the fruit that is remembered, and the camera that moves among it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from edgecount.common.mask import Mask
from edgecount.tracking import depth_guess, evidence, tracks, twins
from edgecount.tracking.alignment import Aligner, Alignment
from edgecount.tracking.archive import Archive, TrackBatch
from edgecount.tracking.association import Pairs
from edgecount.tracking.evidence import Views
from edgecount.tracking.geometry import length
from edgecount.tracking.ground_scale import GroundScale
from edgecount.tracking.key_views import KeyViews
from edgecount.tracking.layers import Distances, FrontRow
from edgecount.tracking.motion import FEWEST_TO_STEER, CameraPath
from edgecount.tracking.settings import TrackerSettings
from edgecount.tracking.tracks import TRACK, Detections, Expected

# In widths of the picture.
_TIDY_EVERY = 0.25  # of travel or turn, between trades with the archive
_RECALL_WITHIN = 0.7  # of travel, so that fruit is back before a long step shows it
_PUT_AWAY_BEYOND = 0.9  # a little further, so that no batch goes to and fro

_NEARER_BY_SIZES = 0.25  # shaking moves a fruit by less, and does not bring it nearer the centre
_MOST_NEIGHBOURS = 48  # that a new fruit's depth is guessed from, which bounds the time
_NO_PAIRS = Pairs(np.zeros(0, int), np.zeros(0, int))


@dataclass
class RowMemory:
    """`fruit` is what is in or near the picture. The rest is in the archive and costs no time."""

    settings: TrackerSettings
    mask: Mask | None
    camera: CameraPath
    fruit: np.ndarray = field(default_factory=lambda: np.zeros(0, TRACK))
    archive: Archive = field(default_factory=Archive)
    views: Views = field(default_factory=Views)
    key_views: KeyViews = field(default_factory=KeyViews)
    distances: Distances = field(default_factory=Distances)
    layers: FrontRow = field(default_factory=FrontRow)
    scale: GroundScale = field(default_factory=GroundScale)
    frame: int = 0
    segment: int = 0
    """The frame of the last break in the pictures. Points are compared only within a segment."""
    identities: int = 0
    """The highest that has been given out."""
    tidied_frame: int = 0
    tidied_moved: complex = 0j
    judged_edge: float = np.inf

    def align(self, seen: Detections, measured: bool = False) -> Alignment | None:
        """Lays the memory over the detections, by `Aligner.best`, unless either is empty."""
        if not len(self.fruit) or not len(seen.place):
            return None
        return Aligner(self.camera, self.mask, self.fruit, seen).best(measured)

    def advance(self, seen: Detections, alignment: Alignment | None, time_s: float) -> np.ndarray:
        """Moves on to this frame, and gives each detection's index in `fruit`.

        With no alignment, the camera is taken to go on as it was going.
        """
        camera = self.camera
        if alignment and len(alignment.chosen):
            widths = camera.advance(alignment.pose, alignment.off_guess)
            expected, pairs = alignment.expected, alignment.matched
        else:
            widths = camera.advance(camera.prior().pose, None)
            expected, pairs = tracks.expect(self.fruit, camera.pose, camera.lens), _NO_PAIRS
        if len(pairs.rows) < FEWEST_TO_STEER:
            camera.keep_to_heading()
        self.views.begin_frame(camera, self.fruit)
        is_moving = not self.views.standing
        if is_moving:  # at a stop the fruit is held still, or it and the camera would drift as one
            tracks.correct(self.fruit, pairs.rows, seen, pairs.columns, expected, camera)
        rows = np.full(len(seen.place), -1)
        rows[pairs.columns] = pairs.rows
        due = evidence.is_due(self.fruit, expected.place, expected.size, camera, self.mask)
        place, size = expected.place, expected.size
        if len(new := np.flatnonzero(rows < 0)):
            rows[new] = len(self.fruit) + np.arange(len(new))
            self._add(seen, new, pairs.rows, expected)
            due = np.concatenate([due, np.ones(len(new), bool)])
            place = np.concatenate([place, seen.place[new]])
            size = np.concatenate([size, seen.size[new]])
        fruit = self.fruit
        due[rows] = True
        fruit["left_from"][due] = camera.pose.position
        fruit["last_frame"][rows] = self.frame
        self._note_passing(due, place, size, time_s)
        self.views.record(fruit, due, size, rows, seen.strength)
        if len(rows) and (is_moving or self.key_views.is_empty):
            camera.note_scene(seen.size / fruit["diameter"][rows], self.key_views.is_empty)
            is_key = self.key_views.offer(camera, fruit, rows, seen)
            self.distances.note(fruit, rows, camera, is_key)
        if is_moving:
            tracks.grow_doubt(fruit, self.frame, widths, camera.width)
        return rows

    def _note_passing(
        self, due: np.ndarray, place: np.ndarray, size: np.ndarray, time_s: float
    ) -> None:
        """Keeps when each fruit was nearest to the middle of the picture, even behind a leaf."""
        fruit, moved = self.fruit, self.camera.moved
        off_centre = np.abs(place.real if abs(moved.real) >= abs(moved.imag) else place.imag)
        is_nearer = due & (off_centre < fruit["off_centre_px"] - _NEARER_BY_SIZES * size)
        is_nearer &= (fruit["off_centre_px"] == np.inf) | (not self.views.standing)
        fruit["off_centre_px"][is_nearer] = off_centre[is_nearer]
        fruit["passed_s"][is_nearer] = time_s

    def _add(
        self, seen: Detections, new: np.ndarray, matched: np.ndarray, expected: Expected
    ) -> None:
        rows = matched[:: 1 + len(matched) // _MOST_NEIGHBOURS]
        known = depth_guess.Neighbours(
            place=expected.place[rows],
            size=expected.size[rows],
            magnification=expected.size[rows] / self.fruit["diameter"][rows],
            parallax_var=self.fruit["parallax_var"][rows],
        )
        depths = depth_guess.guess(seen, new, known, self.camera.lens.width_px)
        added = tracks.new_tracks(seen, new, self.camera, depths)
        added["track"] = self.identities + 1 + np.arange(len(new))
        added["first_frame"] = self.frame
        self.identities += len(new)
        self.views.add_earlier_misses(self.camera, self.mask, added)
        self.fruit = tracks.joined(self.fruit, added)

    def counted(self) -> np.ndarray:
        """Says which of `fruit` is counted."""
        real = evidence.confirmed(self.fruit, self.settings)
        return np.asarray(real & ~self.layers.in_other_row(self.fruit))

    @property
    def count(self) -> int:
        """The counted fruit that it holds, near the picture and in the archive."""
        return self.archive.count + int(self.counted().sum())

    def tidy(self) -> Iterator[TrackBatch]:
        """Forgets false detections, trades fruit with the archive, and gives what leaves that."""
        stale = evidence.forgettable(self.fruit, self.settings)
        if stale.any():
            self.fruit = self.fruit.compress(~stale)
        if abs(self.camera.moved - self.tidied_moved) >= _TIDY_EVERY:
            self._sample_layers()
            self.recall()
            away = length(self.fruit["left_from"] - self.camera.pose.position)
            self._put_away(away > _PUT_AWAY_BEYOND * self.camera.width)
        while len(self.archive.batches) > self.settings.memory_widths / _TIDY_EVERY:
            yield self.archive.take(0)

    def _sample_layers(self) -> None:
        """Weighs in the depths of what has been detected since the last time."""
        self.fruit = twins.merged(self.fruit)
        recent = self.fruit["last_frame"] > self.tidied_frame
        self.layers.sample(self.fruit, recent, evidence.confirmed(self.fruit, self.settings))
        given = self.scale.in_units(self.settings.row_distance_m)
        self.layers.find_front(self.settings, given and given / self.camera.lens.times_usual)
        self.judged_edge = self.archive.judge_again(self.layers, self.judged_edge)
        self.tidied_frame = self.frame
        self.tidied_moved = self.camera.moved

    def recall(self) -> None:
        """Brings back from the archive what may soon be in the picture."""
        recalled = self.archive.recall(
            self.camera, self.segment, _RECALL_WITHIN * self.camera.width
        )
        self.fruit = tracks.joined(self.fruit, *recalled)

    def _put_away(self, far: np.ndarray) -> None:
        if far.any():
            fruit = self.fruit.compress(far)
            tracks.warp_tracks(fruit, np.linalg.inv(self.camera.warp))
            self.archive.put(self.batch_of(fruit))
            self.fruit = self.fruit.compress(~far)

    def begin_segment(self, segment: int) -> None:
        """Puts all fruit away, and forgets where the camera has lately been."""
        self._sample_layers()
        self._put_away(np.ones(len(self.fruit), bool))
        self.segment = segment
        self.views = Views()
        self.key_views = self.key_views.emptied()

    def batch_of(self, fruit: np.ndarray) -> TrackBatch:
        """Judges these tracks, and makes a batch of them."""
        real = evidence.confirmed(fruit, self.settings)
        counted, front = real & ~self.layers.in_other_row(fruit), self.layers.front_beside(fruit)
        return TrackBatch(fruit, real, counted, front, self.camera.pose.axes[:, 2], self.segment)
