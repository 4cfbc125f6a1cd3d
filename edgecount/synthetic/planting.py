"""Simulated rows of fruit in three dimensions, and the boxes that a detector would give of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from edgecount.runtime.result import Found
from edgecount.synthetic.camera import Drive, SimulatedCamera, Viewpoint

_TREE_SPACING_M = 1.0
_CROP_SD = 0.4  # of the logarithm of a tree's load
_SIZE_SD = 0.08  # and of a fruit's diameter
_LEAF_RADIANS = (0.25, 0.9)  # a fruit is hidden and shown again as the view of it turns by this
_LEAF_EDGE = 0.25  # of the swing between hidden and shown, in which a leaf cuts the box
_FARTHEST_M = 15.0
_CORNERS = np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])


@dataclass(frozen=True)
class Planting:
    """Rows along the x axis. The first is the front row, to the left of a camera at y = 0."""

    length_m: float = 30.0
    rows_y_m: Sequence[float] = (1.5, 4.5, -1.5, -4.5)
    half_depth_m: float = 0.35
    heights_m: tuple[float, float] = (0.7, 2.7)
    fruit_a_metre: float = 20.0
    diameter_m: float = 0.07
    missing_m: tuple[float, float] = (0.0, 0.0)
    """From where to where the front row has no trees."""
    hidden: float = 0.2
    """About the share of views in which leaves hide a fruit. Each row in front adds twice that."""


@dataclass(frozen=True)
class DetectorFaults:
    """What the simulated detector gets wrong."""

    missed: float = 0.1
    false: float = 0.0
    """False boxes for each true one."""
    jitter_px: float = 1.0
    least_px: float = 14.0
    """Smaller fruit is not found."""


class Filmed(NamedTuple):
    """One frame's boxes, and what they are of."""

    found: Found
    fruit: np.ndarray
    """Each box's index in the orchard's fruit, or -1 for a false one."""


class SimulatedOrchard:
    """The fruit of a planting.

    Attributes:
        points: (N, 3), where each fruit hangs.
        diameters_m: Each one's.
        rows: Each one's index in the planting's rows.
        shown: Whether any frame so far has shown each, whether or not the detector then found it.
    """

    def __init__(self, planting: Planting = Planting(), seed: int = 0) -> None:
        self._planting = planting
        self._rng = rng = np.random.default_rng(seed)
        trunks = np.arange(_TREE_SPACING_M / 2, planting.length_m, _TREE_SPACING_M)
        crops = rng.lognormal(-(_CROP_SD**2) / 2, _CROP_SD, (len(planting.rows_y_m), len(trunks)))
        crops[0, (trunks > planting.missing_m[0]) & (trunks < planting.missing_m[1])] = 0
        loads = rng.poisson(crops * planting.fruit_a_metre * _TREE_SPACING_M)
        rows, trees = np.divmod(np.arange(loads.size).repeat(loads.ravel()), len(trunks))
        along = trunks[trees] + _TREE_SPACING_M * rng.triangular(-0.7, 0, 0.7, len(rows))
        across = np.take(planting.rows_y_m, rows)
        across = across + planting.half_depth_m * rng.uniform(-1, 1, len(rows))
        points = np.column_stack([along, across, rng.uniform(*planting.heights_m, len(rows))])
        touching = KDTree(points).query_pairs(planting.diameter_m, output_type="ndarray")[:, 1]
        self.points = np.delete(points, touching, 0)
        self.rows = np.delete(rows, touching)
        count = len(self.rows)
        self.diameters_m = planting.diameter_m * rng.lognormal(0, _SIZE_SD, count)
        self.shown = np.zeros(count, bool)
        self._leaf_radians = rng.uniform(*_LEAF_RADIANS, count)
        self._leaf_phases = rng.random(count)
        self._leaf_sides = np.exp(2j * np.pi * rng.random(count))
        self._nearby = KDTree(self.points)

    @property
    def true_count(self) -> int:
        """The front row's fruit that any frame so far has shown."""
        return int((self.shown & (self.rows == 0)).sum())

    def film(
        self,
        camera: SimulatedCamera,
        drive: Drive,
        faults: DetectorFaults = DetectorFaults(),
    ) -> Iterator[Filmed]:
        """Gives the boxes of each frame of the drive."""
        for viewpoint in camera.viewpoints(drive, self._rng):
            fruit, boxes = self._boxes(camera, viewpoint, faults.least_px)
            self.shown[fruit] = True
            yield self._with_faults(fruit, boxes, camera.size_wh, faults)

    def _boxes(
        self, camera: SimulatedCamera, viewpoint: Viewpoint, least_px: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The fruit that shows from here, and the boxes of as much as shows of it."""
        fruit = np.array(self._nearby.query_ball_point(viewpoint.position, _FARTHEST_M), int)
        points = (self.points[fruit] - viewpoint.position) @ viewpoint.axes
        centres = camera.pixels(points)
        width, height = camera.size_wh
        inside = (centres.real > 0) & (centres.real < width)
        inside &= (centres.imag > 0) & (centres.imag < height)
        fruit, points, centres = fruit[inside], points[inside], centres[inside]
        sight = points / np.linalg.norm(points, axis=1, keepdims=True)
        rims = np.cross(sight[:, None], _CORNERS)
        rims *= self.diameters_m[fruit, None, None] / 2 / np.linalg.norm(rims, axis=2)[..., None]
        outline = camera.pixels(points[:, None] + rims)
        sides = np.ptp(outline.real, axis=1) + 1j * np.ptp(outline.imag, axis=1)
        showing = self._share_that_shows(fruit, viewpoint.position)
        towards = self._leaf_sides[fruit] * (1 - showing)
        centres = centres + (towards.real * sides.real + 1j * towards.imag * sides.imag) / 2
        kept = (showing > 0.5) & (np.minimum(sides.real, sides.imag) > least_px)
        sides -= np.abs(towards.real) * sides.real + 1j * np.abs(towards.imag) * sides.imag
        corners = np.column_stack([centres - sides / 2, centres + sides / 2])
        return fruit[kept], corners[kept].view(float)

    def _share_that_shows(self, fruit: np.ndarray, position: np.ndarray) -> np.ndarray:
        """From 0.5 to 1, or under that if hidden. It depends on the line of sight, as leaves do."""
        sight = self.points[fruit] - position
        rows_y_m = np.asarray(self._planting.rows_y_m)
        across = (rows_y_m - position[1]) / (rows_y_m[self.rows[fruit], None] - position[1] + 1e-9)
        rows_in_front = ((across > 0) & (across < 0.99)).sum(1)
        hidden = 1 - (1 - self._planting.hidden) * (1 - 2 * self._planting.hidden) ** rows_in_front
        turns = np.arctan2(sight[:, 0], np.abs(sight[:, 1])) / self._leaf_radians[fruit]
        openness = 2 * np.abs((turns + self._leaf_phases[fruit]) % 1 - 0.5)
        if not self._planting.hidden:
            return np.ones(len(fruit))
        return np.asarray(np.clip(0.5 + (openness - hidden) / (2 * _LEAF_EDGE), 0, 1))

    def _with_faults(
        self, fruit: np.ndarray, boxes: np.ndarray, size_wh: tuple[int, int], faults: DetectorFaults
    ) -> Filmed:
        rng = self._rng
        sides = rng.choice(boxes[:, 2:] - boxes[:, :2], rng.binomial(len(boxes), faults.false))
        corners = rng.random(sides.shape) * (size_wh - sides)
        kept = rng.random(len(fruit)) >= faults.missed
        boxes = np.vstack([boxes[kept], np.hstack([corners, corners + sides])])
        boxes = (boxes + rng.normal(0, faults.jitter_px, boxes.shape)).clip(0, size_wh * 2)
        boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2])
        found = Found.from_boxes(boxes, rng.uniform(0.5, 0.95, len(boxes)))
        return Filmed(found, np.r_[fruit[kept], np.full(len(sides), -1)])
