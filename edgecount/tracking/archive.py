"""Fruit that has left the picture, kept by where the camera was, in case it backs up."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from edgecount.tracking.geometry import length, warped
from edgecount.tracking.interface import Fruit
from edgecount.tracking.layers import FrontRow
from edgecount.tracking.motion import CameraPath
from edgecount.tracking.snapshot import SnapshotPart, flattened
from edgecount.tracking.tracks import warp_tracks

_FACING_COSINE = -0.2  # turned further than this, the camera sees other fruit or its other side
_REJUDGE_TIMES = 1.1  # a change in the far edge of the front row, that old verdicts are reopened by
_MOST_WARP = 2.0  # times a length, by which the world may have been stretched


def _new_key() -> int:
    return secrets.randbits(63)


@dataclass(frozen=True, eq=False)
class TrackBatch:
    """Tracks that left the picture together, with the verdicts on them. It never changes."""

    fruit: np.ndarray
    real: np.ndarray
    counted: np.ndarray
    front: np.ndarray
    """The front row's distance beside each."""
    sight: np.ndarray
    """The camera's line of sight when this was put away."""
    segment: int
    key: int = field(default_factory=_new_key)

    @property
    def behind(self) -> int:
        """How many are real, but in another row."""
        return int((self.real & ~self.counted).sum())

    def where(self, kept: np.ndarray) -> "TrackBatch":
        """Gives a batch of only the tracks that are `kept`."""
        arrays = self.fruit, self.real, self.counted, self.front
        fruit, real, counted, front = (values[kept] for values in arrays)
        return TrackBatch(fruit, real, counted, front, self.sight, self.segment)

    def judged_again(self, layers: FrontRow) -> "TrackBatch":
        """Gives the batch with the verdicts of what is known of the rows now."""
        counted = self.real & ~layers.in_other_row(self.fruit)
        if (counted == self.counted).all() and np.isfinite(self.front).all():
            return self
        return replace(self, counted=counted, front=layers.front_beside(self.fruit), key=_new_key())

    @cached_property
    def snapshot_part(self) -> SnapshotPart:
        """The batch as it is stored."""
        return SnapshotPart(flattened(self), self.counted_fruit())

    def counted_fruit(self) -> list[Fruit]:
        """Gives what a scan says about each of its counted fruit."""
        fruit, front = self.fruit[self.counted], self.front[self.counted]
        unknown = np.full(len(fruit), None)
        relative_depth = (fruit["distance"] / front).round(4)
        renamed = {
            "time_s": fruit["passed_s"],
            "x_px": fruit["best_place"].real,
            "y_px": fruit["best_place"].imag,
            "score": fruit["best_score"],
            "size_px": np.where(fruit["size_px"] > 0, fruit["size_px"].round(2), unknown),
            "relative_depth": np.where(relative_depth > 0, relative_depth, unknown),
        }
        columns = (renamed[name] if name in renamed else fruit[name] for name in Fruit._fields)
        return list(map(Fruit._make, zip(*(column.tolist() for column in columns), strict=True)))


class Archive:
    """The batches that are out of reach of the picture, oldest first.

    Their points are as they would be had the world never been stretched.
    """

    def __init__(self) -> None:
        self.batches: list[TrackBatch] = []
        self.count = 0
        self._spheres: list[np.ndarray] = []

    def put(self, batch: TrackBatch) -> None:
        """Keeps the batch."""
        spots = batch.fruit["left_from"]
        centre = spots.mean(0)
        self._spheres.append(np.append(centre, length(spots - centre).max()))
        self.batches.append(batch)
        self.count += int(batch.counted.sum())

    def take(self, index: int) -> TrackBatch:
        """Takes a batch out."""
        del self._spheres[index]
        batch = self.batches.pop(index)
        self.count -= int(batch.counted.sum())
        return batch

    def drop_segments_after(self, frame: int) -> None:
        """Forgets the fruit of the segments that began after that frame."""
        while self.batches and self.batches[-1].segment > frame:
            self.take(-1)

    def drop_tracks(self, tracks: np.ndarray) -> None:
        """Forgets the fruit of these identities."""
        for batch in [self.take(0) for _ in range(len(self.batches))]:
            kept = ~np.isin(batch.fruit["track"], tracks)
            if kept.any():
                self.put(batch if kept.all() else batch.where(kept))

    def judge_again(self, layers: FrontRow, judged_edge: float) -> float:
        """Reopens the verdicts if the front row has proved to be another, as after a headland.

        It takes how far the front row reached when they were made, and gives that anew.
        """
        edge = layers.front * layers.limit
        if edge / _REJUDGE_TIMES <= judged_edge <= edge * _REJUDGE_TIMES:
            return judged_edge
        self.batches = [batch.judged_again(layers) for batch in self.batches]
        self.count = sum(int(batch.counted.sum()) for batch in self.batches)
        return edge

    def recall(self, camera: CameraPath, segment: int, within: float) -> Iterator[np.ndarray]:
        """Takes out the fruit that was in the picture from `within` that travel of here."""
        spheres, pose = np.reshape(self._spheres, (-1, 4)), camera.pose
        here = warped(pose.position, np.linalg.inv(camera.warp))
        may_be_near = length(spheres[:, :3] - here) - spheres[:, 3] < _MOST_WARP * within
        for index in np.flatnonzero(may_be_near)[::-1]:
            batch = self.batches[index]
            nearest = length(warped(batch.fruit["left_from"], camera.warp) - pose.position).min()
            is_facing = batch.sight @ pose.axes[:, 2] > _FACING_COSINE
            if batch.segment == segment and is_facing and nearest < within:
                fruit = self.take(index).fruit.copy()
                warp_tracks(fruit, camera.warp)
                yield fruit
