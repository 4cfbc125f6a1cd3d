"""A simulated camera on a vehicle or in a hand. It shares no geometry with the tracker.

The world is in metres: x along the rows, y across them and z up. A place on the ground is x + yj.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

_LOOKING_LEFT = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])  # right, down, ahead: in the world
_BOUNCE_S = 0.05  # Gaussian sigmas in time, of what the ground does and what a hand does
_SWING_PERIODS_S = np.array([2.3, 1.7, 3.1])
_SWING_SHARES = np.array([1.0, 0.4, 0.3])  # of the swing, in yaw, pitch and roll
_BOUNCE_M_A_DEGREE = 0.02  # the camera is about a metre from where the vehicle rocks


class Drive(NamedTuple):
    """Where the vehicle is in each frame."""

    places: np.ndarray
    facings: np.ndarray
    """In radians from the x axis. Backing up does not change it."""
    fps: float

    @classmethod
    def through(cls, waypoints_m: list[float], speed_m_s: float = 1.4, fps: float = 15) -> "Drive":
        """Drives along the x axis from each waypoint to the next. A repeat is a 4 s stop."""
        legs_s = np.where(np.diff(waypoints_m), np.abs(np.diff(waypoints_m)) / speed_m_s, 4.0)
        times_s = np.arange(0, legs_s.sum(), 1 / fps)
        along = np.interp(times_s, np.r_[0, legs_s.cumsum()], waypoints_m)
        eased = gaussian_filter1d(along, 0.25 * fps, mode="nearest")
        return cls(eased + 0j, np.zeros(len(along)), fps)

    @classmethod
    def along(cls, times_s: np.ndarray, places: np.ndarray, fps: float) -> "Drive":
        """Follows a track, facing the way that it goes over a metre or so."""
        moments_s = np.arange(times_s[0], times_s[-1], 1 / fps)
        smooth = gaussian_filter1d(np.interp(moments_s, times_s, places), 0.5 * fps, mode="nearest")
        way_m = np.r_[0, np.abs(np.diff(smooth)).cumsum()]
        chords = np.interp(way_m + 0.7, way_m, smooth) - np.interp(way_m - 0.7, way_m, smooth)
        return cls(smooth, np.angle(chords), fps)


class Viewpoint(NamedTuple):
    """Where the camera is in one frame, and which way it looks."""

    position: np.ndarray
    axes: np.ndarray
    """Its columns are the picture's right, its down, and the line of sight."""


@dataclass(frozen=True)
class SimulatedCamera:
    """A lens and its mount. Angles are in degrees. With none, it looks square to the left."""

    size_wh: tuple[int, int] = (1920, 1080)
    field_of_view: float = 80.0
    """Across the picture's width."""
    lens: Literal["pinhole", "fisheye"] = "pinhole"
    yaw: float = 0.0
    """Towards the front of the vehicle."""
    pitch: float = 0.0
    """Upwards."""
    roll: float = 0.0
    height_m: float = 1.6
    bounce: float = 0.3
    """The standard deviation of the shaking about each axis."""
    swing: float = 0.0
    """How far a hand turns it either way."""

    @property
    def focal_px(self) -> float:
        """The pixels in a radian at the picture's centre."""
        half = np.radians(self.field_of_view / 2)
        return float(self.size_wh[0] / 2 / (np.tan(half) if self.lens == "pinhole" else half))

    def viewpoints(self, drive: Drive, rng: np.random.Generator) -> Iterator[Viewpoint]:
        """Gives the camera's viewpoint in each frame of the drive."""
        frames = len(drive.places)
        shake = gaussian_filter1d(rng.normal(size=(frames + 50, 6)), _BOUNCE_S * drive.fps, axis=0)
        shake = self.bounce * (shake / shake.std(0))[:frames]
        cycles = np.arange(frames)[:, None] / drive.fps / _SWING_PERIODS_S + rng.random(3)
        swing = self.swing * _SWING_SHARES * np.sin(2 * np.pi * cycles)
        angles = np.array([self.yaw, self.pitch, self.roll]) + swing + shake[:, :3]
        mounts = Rotation.from_euler("YXZ", angles, degrees=True).as_matrix()
        vehicles = Rotation.from_rotvec(np.outer(drive.facings, (0, 0, 1))).as_matrix()
        heights = np.full(frames, self.height_m)
        positions = np.column_stack([drive.places.real, drive.places.imag, heights])
        positions += _BOUNCE_M_A_DEGREE * shake[:, 3:]
        return map(Viewpoint, positions, vehicles @ _LOOKING_LEFT @ mounts)

    def pixels(self, points: np.ndarray) -> np.ndarray:
        """Gives x + yj in the picture of (..., 3) points in the camera's own axes."""
        sideways = points[..., 0] + 1j * points[..., 1]
        off_axis = np.arctan2(np.abs(sideways), points[..., 2])
        radii = np.tan(off_axis.clip(max=1.5)) if self.lens == "pinhole" else off_axis
        centred = self.focal_px * radii * np.exp(1j * np.angle(sideways))
        return np.asarray(centred + complex(*self.size_wh) / 2)

    def rays(self) -> np.ndarray:
        """Gives (H, W, 3): the line of sight of each pixel, in the camera's own axes."""
        width, height = self.size_wh
        down, right = np.mgrid[:height, :width] + 0.5
        centred = (right - width / 2 + 1j * (down - height / 2)) / self.focal_px
        radii = np.abs(centred)
        off_axis = np.arctan(radii) if self.lens == "pinhole" else radii
        sideways = np.sin(off_axis) * np.exp(1j * np.angle(centred))
        return np.dstack([sideways.real, sideways.imag, np.cos(off_axis)]).astype(np.float32)
