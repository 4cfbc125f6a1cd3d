"""How the camera moves, and so where it is likely to be in the next frame."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edgecount.tracking.geometry import USUAL_FOCAL_WIDTHS, Lens, Pose

FEWEST_TO_STEER = 4
"""Fruit in view, that can tell which way the camera goes."""

# Each SD is a standard deviation. Steps are in radians, as they move the scene in view.
_LEAST_SURPRISE_SD = np.array([0.002, 0.002, 0.003, 0.003, 0.003, 0.004])
_FIRST_SURPRISE_SD = np.array([0.005, 0.005, 0.01, 0.015, 0.015, 0.012])
_SPEED_SD = 0.25  # share of a step, for a change of speed
_VEER_SD = 0.05  # share of a step, to either side and in turning: long steps turn more
_FIRST_STEP_SD = np.array([0.25, 0.25, 0.075])  # when there is no last one
_MOST_SURPRISE = 4.0  # times the usual variance, so that one wild match does not loosen the next
_SURPRISE_WEIGHT = 0.1  # of each frame in the running means, which so span about ten
_VELOCITY_WEIGHT = 0.6
_SPIN_CARRIES_ON = (-0.5, 0.95)  # from shaking about one attitude, to a steady swing
_NEARER_SHARE = 0.7  # of the fruit in view is further off than that which travel is told by
_SCENE_WEIGHT = 0.3  # of each frame in the running mean of that
_VEER_LOST = 0.7  # share of a step's part that is off the heading
_MOST_STEPS_DROPPED = 8  # over a longer wait, the speed may have changed


class MotionPrior(NamedTuple):
    """What is expected of the camera's pose before the fruit is looked at."""

    pose: Pose
    variance: np.ndarray
    """(6, 6), of the motion from that pose."""
    shift_sd: float
    """How far that may move the scene, in pixels."""


@dataclass
class CameraPath:
    """What has been learnt of the camera. Nothing about it is given but the picture's size."""

    lens: Lens
    pose: Pose = field(default_factory=lambda: Pose(np.zeros(3), np.eye(3)))
    velocity: np.ndarray | None = None
    """A frame's step, in the world."""
    heading: np.ndarray | None = None
    """The line that it travels along, in the world. Backing up does not change the line."""
    is_turning: bool = False
    """Whether it has lately turned further than a hand swings it, as at a headland."""
    magnification: float = 1.0
    """That of the nearer fruit in view."""
    spin: np.ndarray = field(default_factory=lambda: np.zeros(3))
    """The last frame's turn."""
    spin_products: np.ndarray = field(default_factory=lambda: np.zeros((2, 3)))
    """The running means of each turn times the one before, and times itself."""
    surprise_var: np.ndarray = field(default_factory=lambda: _FIRST_SURPRISE_SD**2)
    """The running mean square of each motion's difference from what was expected."""
    warp: np.ndarray = field(default_factory=lambda: np.eye(4))
    """All the stretching of the world that changes in the lens's focal length have called for."""
    moved: complex = 0j
    """How far the scene has gone by, in widths of the picture."""

    @classmethod
    def first(cls, size_wh: tuple[int, int]) -> "CameraPath":
        """Gives a camera of which nothing is known yet."""
        return cls(Lens(complex(*size_wh) / 2, USUAL_FOCAL_WIDTHS * max(size_wh)))

    @property
    def width(self) -> float:
        """The travel that moves the nearer fruit by the picture's width."""
        return self.lens.width_px / self.magnification

    @property
    def scene_range(self) -> float:
        """How far off the nearer fruit is."""
        return self.lens.focal_px / self.magnification

    def shift_of(self, motion: np.ndarray) -> complex:
        """Gives how far a motion moves the scene in pixels, as if the camera were square to it."""
        right, down, _, pitch, yaw, _ = motion.tolist()
        travel = complex(right, down)
        if self.heading is not None:
            heading = self.heading @ self.pose.axes
            sideways = complex(*heading[:2])
            travel += sideways * (1 / max(abs(sideways), 1e-9) - 1) * float(heading @ motion[:3])
        return -travel * self.magnification - self.lens.focal_px * complex(yaw, -pitch)

    def widths_from(self, pose: Pose) -> tuple[float, float]:
        """Says how far it has travelled from a pose, and how far turned, in picture widths."""
        motion = pose.motion_to(self.pose).tolist()
        step, turn = math.hypot(*motion[:3]), math.hypot(*motion[3:])
        return step / self.width, turn * self.lens.focal_px / self.lens.width_px

    def wait_longer(self, times: float) -> None:
        """Makes the next step that many times the last, as when frames were dropped."""
        if self.velocity is not None:
            self.velocity = self.velocity * min(times, _MOST_STEPS_DROPPED)

    def follow_picture(self, shift_px: complex) -> None:
        """Takes the next step from a shift that was measured in the pixels."""
        step = self.pose.axes @ [-shift_px.real, -shift_px.imag, 0] / self.magnification
        if self.heading is not None:
            sight = self.pose.axes[:, 2]
            along = self.heading @ sight
            step = step + sight * along * (self.heading @ step) / max(1 - along**2, 0.25)
        self.velocity, self.spin = step, np.zeros(3)

    def prior(self) -> MotionPrior:
        """Gives what is expected of the next frame."""
        lagged, squared = self.spin_products
        carries_on = np.clip(lagged / (squared + _LEAST_SURPRISE_SD[3:] ** 2), *_SPIN_CARRIES_ON)
        step = np.zeros(3) if self.velocity is None else self.velocity @ self.pose.axes
        pose = self.pose.moved(np.concatenate([step, carries_on * self.spin]))
        variances = self.surprise_var + _LEAST_SURPRISE_SD**2
        if self.velocity is None:
            variances[:3] += _FIRST_STEP_SD**2
        shift_var = variances[[0, 1, 3, 4]].sum() / 2
        variances[:3] *= self.scene_range**2
        shift_var += _SPEED_SD**2 * (step @ step) / self.scene_range**2
        variance = np.diag(variances) + self.step_variance(step)
        return MotionPrior(pose, variance, self.lens.focal_px * math.sqrt(shift_var))

    def step_variance(self, step: np.ndarray) -> np.ndarray:
        """Gives the (6, 6) doubt that comes with a step of this length, in the camera's axes."""
        veer_var = _VEER_SD**2 * (step @ step)
        variance = np.diag([veer_var] * 3 + [veer_var / self.scene_range**2] * 3)
        variance[:3, :3] += _SPEED_SD**2 * step[:, None] * step
        return variance

    def advance(self, pose: Pose, off_guess: np.ndarray | None) -> float:
        """Moves on to the next frame's pose, and says by how many widths that moves the scene.

        If the pose was measured, `off_guess` is the motion to it from the one that was expected.
        """
        motion = self.pose.motion_to(pose)
        widths = self.shift_of(motion) / self.lens.width_px
        self.moved += widths
        step, spin = pose.position - self.pose.position, motion[3:]
        if off_guess is None:
            spin = np.zeros(3)
        elif self.velocity is None:
            self.velocity = step
        else:
            surprise = off_guess.copy()
            surprise[:3] /= self.scene_range
            most = _MOST_SURPRISE * (self.surprise_var + _LEAST_SURPRISE_SD**2)
            self.surprise_var += _SURPRISE_WEIGHT * (
                np.minimum(surprise**2, most) - self.surprise_var
            )
            self.spin_products += _SURPRISE_WEIGHT * (spin * [self.spin, spin] - self.spin_products)
            self.velocity = self.velocity + _VELOCITY_WEIGHT * (step - self.velocity)
        self.pose = pose
        self.spin = spin
        return abs(widths)

    def keep_to_heading(self) -> None:
        """For a frame with too few fruit to tell a veer, which would otherwise go on for ever."""
        if self.velocity is not None and self.heading is not None:
            aside = self.velocity - (self.velocity @ self.heading) * self.heading
            self.velocity = self.velocity - _VEER_LOST * aside

    def note_scene(self, magnifications: np.ndarray, is_first: bool) -> None:
        """Takes in the magnification at each fruit that has just been detected."""
        nearer = float(np.sort(magnifications)[int(_NEARER_SHARE * len(magnifications))])
        self.magnification += (1 if is_first else _SCENE_WEIGHT) * (nearer - self.magnification)
