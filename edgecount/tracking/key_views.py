"""The window of the last few views that differ enough to say something about depth."""

from dataclasses import dataclass, field

import numpy as np

from edgecount.tracking import bundle, restart
from edgecount.tracking.bundle import Observations
from edgecount.tracking.geometry import Lens, Pose, length, warped
from edgecount.tracking.motion import FEWEST_TO_STEER, CameraPath
from edgecount.tracking.tracks import Detections, warp_tracks

_VIEWS = 8
_EVERY_WIDTHS = 0.08  # of the picture, that the scene moves from one to the next
_FIRST_WIDTHS = 0.04  # the same while the window is nearly empty
_FIRST_VIEWS = 4
_FIRST_ROUNDS = 3  # of adjustment until it is full, while the lens and the heading are far out
_DOUBT_TURN_EVERY = 2  # views
_LEAST_HEADING_WIDTHS = 0.03  # of travel; less may be shaking
_STRAIGHT_COSINE = 0.87  # of the turn over the window: 30 degrees
_CARRIED_FRAMES = 4  # since its last detection, that a fruit is taken to be in view for
_LENS_KEPT = 0.99  # share of what is known of the lens that each view hands on
_LENS_LEARNT = 0.03  # share of what a window says that is new: its views are used again and again
_RAY_WEIGHT = 0.4  # of a ray from a view that has left, whose pose was not quite right
_RAYS_KEPT = 0.9  # share of a fruit's older rays that each new one leaves
_SURE_CROWD = 12  # fruit in a view, for its rays to have half their weight

SIGHTING = np.dtype([("view", "i8"), ("track", "i8"), ("place", "c16"), ("weight", "f8")])


@dataclass
class KeyViews:
    """Their poses, oldest first, and the fruit that was detected in each."""

    positions: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))
    axes: np.ndarray = field(default_factory=lambda: np.zeros((0, 3, 3)))
    sightings: np.ndarray = field(default_factory=lambda: np.zeros(0, SIGHTING))
    lens_information: np.ndarray = field(default_factory=lambda: np.zeros((2, 2)))
    added: int = 0
    frames_since: int = 0
    heading_until: int = 0
    """Until so many have been added, the heading is better than what a few fruit would give."""

    @property
    def is_empty(self) -> bool:
        """Whether it has no view yet."""
        return not len(self.axes)

    def emptied(self) -> "KeyViews":
        """Gives a window with no views, that knows as much of the lens."""
        return KeyViews(lens_information=self.lens_information)

    def offer(
        self, camera: CameraPath, fruit: np.ndarray, rows: np.ndarray, seen: Detections
    ) -> bool:
        """Takes the view now if it adds something, adjusts all to fit, and says whether it did.

        In it, `seen` is the fruit in `rows`.
        """
        self.frames_since += 1
        if not self._is_due(camera):
            return False
        self._add(camera.pose, fruit["track"][rows], seen)
        is_carried = fruit["last_frame"] > fruit["last_frame"][rows[0]] - _CARRIED_FRAMES
        rows, observed = self._observations(fruit)
        if len(self.axes) > 1 and len(rows):
            is_carried[rows] = False
            shown = camera.lens.project(camera.pose.sees(fruit["point"][is_carried]))
            for _ in range(_FIRST_ROUNDS if len(self.axes) < _VIEWS else 1):
                self._adjust(camera, fruit, rows, observed)
            if len(self.axes) > 2 and self.added % _DOUBT_TURN_EVERY:
                self._doubt_turn(camera, fruit, rows, observed)
            self._find_heading(camera)
            # Fruit that is in no key view stays where it is in the picture.
            offsets = camera.lens.points_at(shown.place, shown.magnification) @ camera.pose.axes.T
            fruit["point"][is_carried] = camera.pose.position + offsets
        if len(self.axes) == _VIEWS:
            self._drop_oldest(camera.lens, fruit, rows, observed)
        self.frames_since = 0
        return True

    def _pose(self, view: int) -> Pose:
        return Pose(self.positions[view], self.axes[view])

    def _is_due(self, camera: CameraPath) -> bool:
        if self.is_empty:
            return True
        travel, turn = camera.widths_from(self._pose(-1))
        apart = _FIRST_WIDTHS if len(self.axes) < _FIRST_VIEWS else _EVERY_WIDTHS
        return travel + turn / 2 > apart

    def _add(self, pose: Pose, tracks: np.ndarray, seen: Detections) -> None:
        added = np.zeros(len(tracks), SIGHTING)
        added["view"] = len(self.axes)
        added["track"] = tracks
        added["place"] = seen.place
        added["weight"] = 1 / seen.place_var
        # Cut boxes lag at both edges of the picture, which a steady turn would explain.
        self.sightings = np.concatenate([self.sightings, added[~seen.is_cut]])
        self.positions = np.concatenate([self.positions, pose.position[None]])
        self.axes = np.concatenate([self.axes, pose.axes[None]])
        self.added += 1

    def _observations(self, fruit: np.ndarray) -> tuple[np.ndarray, Observations]:
        """The indices of the fruit that was detected in any key view, and where it was."""
        order = fruit["track"].argsort()
        found = fruit["track"].searchsorted(self.sightings["track"], sorter=order)
        owners = order[found.clip(max=len(order) - 1)]
        is_remembered = fruit["track"][owners] == self.sightings["track"]
        sightings = self.sightings[is_remembered]
        rows, columns = np.unique(owners[is_remembered], return_inverse=True)
        shape = len(self.axes), len(rows)
        observed = Observations(np.zeros(shape, complex), np.zeros(shape))
        observed.place[sightings["view"], columns] = sightings["place"]
        observed.weight[sightings["view"], columns] = sightings["weight"]
        return rows, observed

    def _adjust(
        self, camera: CameraPath, fruit: np.ndarray, rows: np.ndarray, observed: Observations
    ) -> None:
        before = self._pose(-2).motion_to(self._pose(-1))
        poses = Pose(self.positions, self.axes)
        adjusted = bundle.adjust(fruit, rows, observed, poses, camera.lens, self.lens_information)
        self.lens_information = (
            _LENS_KEPT * self.lens_information + _LENS_LEARNT * adjusted.lens_information
        )
        self.positions, self.axes = adjusted.poses
        pose = self._pose(-1)
        warp = pose.stretch(adjusted.lens.focal_px / camera.lens.focal_px)
        if camera.velocity is not None:  # a turn may have proved to be a step
            change = (self._pose(-2).motion_to(pose) - before) / self.frames_since
            step = camera.velocity @ camera.pose.axes + change[:3]
            camera.velocity = warp[:3, :3] @ pose.axes @ step
            camera.spin = camera.spin + change[3:]
        self.positions = warped(self.positions, warp)
        warp_tracks(fruit, warp)
        camera.warp = warp @ camera.warp
        camera.pose = pose
        camera.lens = adjusted.lens

    def _doubt_turn(
        self, camera: CameraPath, fruit: np.ndarray, rows: np.ndarray, observed: Observations
    ) -> None:
        poses = Pose(self.positions, self.axes)
        if not restart.is_suspect(observed, poses, camera.lens):
            return
        if fresh := restart.without_turn(fruit[rows], observed, poses, camera.lens):
            fruit[rows], (self.positions, self.axes) = fresh
            camera.pose = self._pose(-1)
            camera.spin = np.zeros(3)
            camera.velocity = (self.positions[-1] - self.positions[-2]) / self.frames_since

    def _find_heading(self, camera: CameraPath) -> None:
        _, spreads, directions = np.linalg.svd(self.positions - self.positions.mean(0), False)
        crowd = np.bincount(self.sightings["view"], minlength=len(self.axes)).min()
        if can_steer := crowd >= FEWEST_TO_STEER:
            self.heading_until = self.added + len(self.axes) * (len(self.axes) == _VIEWS)
        has_travelled = spreads[0] > _LEAST_HEADING_WIDTHS * camera.width
        if has_travelled and (can_steer or self.added > self.heading_until):
            camera.heading = directions[0]
        camera.is_turning = bool(self.axes[0, :, 2] @ self.axes[-1, :, 2] < _STRAIGHT_COSINE)

    def _drop_oldest(
        self, lens: Lens, fruit: np.ndarray, rows: np.ndarray, observed: Observations
    ) -> None:
        """Its rays stay with their fruit, and tie later views to where that was."""
        pose, sighted = self._pose(0), np.flatnonzero(observed.weight[0])
        rows, place, weight = rows[sighted], observed.place[0, sighted], observed.weight[0, sighted]
        shown = lens.project(pose.sees(fruit["point"][rows]))
        weight /= 1 + weight * np.abs(place - shown.place) ** 2
        weight *= shown.magnification**2 * (lens.beyond(shown.place) < lens.width_px / 4)
        weight *= _RAY_WEIGHT * len(rows) ** 2 / (len(rows) ** 2 + _SURE_CROWD**2)
        rays = lens.points_at(place, np.ones(len(rows))) @ pose.axes.T
        rays /= length(rays)[:, None]
        across = weight[:, None, None] * (np.eye(3) - rays[:, None] * rays[..., None])
        fruit["rays"][rows] = _RAYS_KEPT * fruit["rays"][rows] + across
        fruit["rays_pull"][rows] = _RAYS_KEPT * fruit["rays_pull"][rows] + across @ pose.position
        self.positions = self.positions[1:]
        self.axes = self.axes[1:]
        self.sightings = self.sightings[self.sightings["view"] > 0]
        self.sightings["view"] -= 1
