"""Which fruit is in the front row: the nearest layer that persists, up to a gap in depth.

A fruit's `distance` is from the line that the camera travels along, and so the same at any yaw,
pitch or roll. It is negative across the alley. Its `layer` is the median distance of the nearest
layer that was in view with it. Both are in usual fruit's diameters, through the usual lens, so that
they can be compared whatever has been learnt of the camera in between.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.ndimage import gaussian_filter1d

from edgecount.tracking.geometry import USUAL_FOCAL_WIDTHS, length
from edgecount.tracking.motion import CameraPath
from edgecount.tracking.settings import TrackerSettings

_FURTHEST_VIEW = 2.0  # times a fruit's nearest; from further off, the heading's error is too much
_SETTLED_DETECTIONS = 5  # until which its nearest view is itself a guess
_LEAST_DEPTH_SHARE = 1 / 3  # of a fruit's range, since a fisheye sees fruit at no depth at all
_UNIT_FRUIT = 100  # that the running mean of the diameter spans
_PARALLEL_WEIGHT = 0.4  # of each key view in the running mean of how parallel the row is
_NOT_PARALLEL = -0.15

_QUORUM, _QUORUM_SHARE = 5, 0.1  # fewer fruit than these are a branch that hangs into the alley
_LAYER_DEPTH = 1.6  # times its median distance, as far as a layer is taken to reach
_LAYER_ROUNDS = 6
_SURE_SIGHTINGS = 20  # in the far half of the front row; a few fruit may well be a clump in it
_MOST_DOUBT = 1.5  # times the limit, for that
_SAMPLES_KEPT = 200
_FURTHEST_FRONT = 2.4  # times the distance that was given; a lens that is not known may double it

_STEP = 0.04  # of the logarithm of a distance over its layer's
_RATIOS = np.exp(_STEP * np.arange(30))  # up to a little over the 3 of a camera in mid-alley
_NEAREST_GAP, _NEAREST_ROW_BEHIND = 1.3, 1.8  # times the front row's distance
_GAP_SHARE, _ROW_SHARE = 0.04, 0.1  # of the front row's density


@dataclass
class Distances:
    """Measures how far each fruit is from the camera's path."""

    unit: float = 1.0
    """The usual fruit's diameter of late, since the world's scale is only loosely held."""
    parallel: float = 0.0
    """How much better the fruit falls into layers along the heading than square to the view."""

    def note(self, fruit: np.ndarray, rows: np.ndarray, camera: CameraPath, is_key: bool) -> None:
        """Keeps the distance and the size of the fruit in `rows`, which has just been detected."""
        points = camera.pose.sees(fruit["point"][rows])
        ranges = length(points)
        longer = camera.lens.times_usual
        distance = np.maximum(points[:, 2], _LEAST_DEPTH_SHARE * ranges) / longer
        if camera.heading is not None and not camera.is_turning:
            heading = camera.heading @ camera.pose.axes
            aside = points - (points @ heading)[:, None] * heading
            from_path = length(aside) / math.sqrt(longer**2 + (1 - longer**2) * heading[2] ** 2)
            if is_key:  # a drone may fly towards the row
                better = _entropy(distance) - _entropy(from_path)
                self.parallel += _PARALLEL_WEIGHT * (better - self.parallel)
            if self.parallel > _NOT_PARALLEL:
                distance = np.copysign(from_path + 1e-9, aside[:, 2])
        if is_key and np.isfinite(fruit["size_var"][rows[0]]):
            usual = math.exp(np.log(fruit["diameter"][rows]).mean())
            self.unit += len(rows) / (len(rows) + _UNIT_FRUIT) * (usual - self.unit)
        nearest = np.minimum(fruit["nearest_range"][rows], ranges)
        fruit["nearest_range"][rows] = nearest
        is_near = ranges < _FURTHEST_VIEW * nearest
        is_near |= fruit["detections"][rows] < _SETTLED_DETECTIONS
        rows, distance = rows[is_near], distance[is_near]
        usual_focal_px = USUAL_FOCAL_WIDTHS * camera.lens.width_px
        fruit["size_px"][rows] = fruit["whole_diameter"][rows] * usual_focal_px / distance
        fruit["distance"][rows] = distance / self.unit


def _entropy(distances: np.ndarray) -> float:
    """How far the logarithms are from lying in layers, by Vasicek's spacings."""
    logs, apart = np.log(np.sort(distances) + 1e-9), 1 + len(distances) // 8
    spacings = logs[apart:] - logs[:-apart]
    return float(np.log(spacings + _STEP / 4).sum() / max(len(spacings), 1))


def nearest_layer(distances: np.ndarray) -> float | None:
    """Gives the median distance of the nearest layer, or None if there are too few to say."""
    if len(distances) < _QUORUM:
        return None
    distances = np.sort(distances)
    along_a_metre = (1 / distances).cumsum()  # more of a far row is in view
    quorum = max(_QUORUM - 1, int(along_a_metre.searchsorted(_QUORUM_SHARE * along_a_metre[-1])))
    layer = distances[quorum]
    for _ in range(_LAYER_ROUNDS):
        within = along_a_metre[distances.searchsorted(_LAYER_DEPTH * layer) - 1]
        layer = distances[along_a_metre.searchsorted(within / 2)]
    return float(layer)


@dataclass
class FrontRow:
    """Samples of the nearest layer along the way, and the front row that follows from them."""

    samples: np.ndarray = field(default_factory=lambda: np.zeros(0))
    profiles: np.ndarray = field(default_factory=lambda: np.zeros((0, len(_RATIOS)), np.float32))
    """For each sample, the fruit at each of `_RATIOS` times its distance."""
    front: float = np.inf
    """The front row's usual distance."""
    limit: float = 2.0
    """The middle of the gap behind a front row, as a multiple of its distance."""
    is_too_far: bool = False
    """Whether no layer has been near enough to be the row whose distance was given."""

    def sample(self, fruit: np.ndarray, recent: np.ndarray, real: np.ndarray) -> None:
        """Finds the nearest layer among the fruit that is `recent` and `real`."""
        distances = fruit["distance"][recent & real & (fruit["distance"] > 0)]
        if (layer := nearest_layer(distances)) is None:
            return
        fruit["layer"][recent] = layer
        steps = np.rint(np.log(distances / layer) / _STEP).astype(int)
        profile = np.bincount(steps[steps >= 0], minlength=len(_RATIOS))[: len(_RATIOS)]
        self.samples = np.append(self.samples[1 - _SAMPLES_KEPT :], layer)
        self.profiles = np.vstack([self.profiles[1 - _SAMPLES_KEPT :], profile], dtype=np.float32)

    def find_front(self, settings: TrackerSettings, given: float | None) -> None:
        """Sets `front` and `limit` by the samples. `given` is where the row is said to be."""
        near = np.sort(self.samples[self.samples < _FURTHEST_FRONT * (given or np.inf)])
        self.is_too_far = len(self.samples) > 0 and not len(near)
        if not len(near):
            self.front = given or np.inf
            return
        persists = near[max(math.ceil(settings.persists_share * (len(near) - 2)), 0)]
        self.front = float(near[(near.searchsorted(_LAYER_DEPTH * persists) - 1) // 2])
        of_front = (self.samples >= self.front) & (self.samples < self.limit * self.front)
        profile = self.profiles[of_front].sum(0)
        doubt = 1 + (_SURE_SIGHTINGS / float(profile.sum())) ** 2
        self.limit = max(_middle_of_gap(profile), settings.least_gap) * min(doubt, _MOST_DOUBT)

    def front_beside(self, fruit: np.ndarray) -> np.ndarray:
        """Gives the front row's distance where each fruit hangs, even where it has no trees."""
        layer = fruit["layer"]
        return np.where((layer > self.front) & (layer < self.limit * self.front), layer, self.front)

    def in_other_row(self, fruit: np.ndarray) -> np.ndarray:
        """Says which fruit is beyond the gap, or across the alley."""
        at_least = fruit["distance"] / (1 + np.sqrt(fruit["parallax_var"]) / 3)
        is_beyond = at_least > self.limit * self.front_beside(fruit)
        # Where the nearest layer is another row, what is more like it than the front is of it.
        is_like_far_layer = fruit["distance"] ** 2 / self.front > fruit["layer"]
        is_like_far_layer &= fruit["layer"] >= self.limit * self.front
        return np.asarray(is_beyond | is_like_far_layer | (at_least < 0))


def _middle_of_gap(profile: np.ndarray) -> float:
    density = gaussian_filter1d(profile, 1.0, mode="nearest")
    density /= density[_RATIOS < _NEAREST_GAP].max()
    is_gap = (density <= _GAP_SHARE) & (_RATIOS >= _NEAREST_GAP)
    if not is_gap.any():
        return float(_RATIOS[np.where(_RATIOS > _NEAREST_ROW_BEHIND, density, np.inf).argmin()])
    start = _RATIOS[is_gap.argmax()]
    behind = _RATIOS[(density > _ROW_SHARE) & (max(start, _NEAREST_ROW_BEHIND) < _RATIOS)]
    return float(np.sqrt(start * behind.min(initial=_RATIOS[-1])))
