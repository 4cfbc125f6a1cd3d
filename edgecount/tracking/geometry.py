"""The camera's lens and pose. docs/tracker.md has the equations.

A place in the picture is a complex number, in pixels from its centre. A camera's axes are x to the
right, y down and z along its line of sight. The world's unit of length is a usual fruit's diameter.
"""

from typing import NamedTuple

import cv2
import numpy as np

from edgecount.common.mask import Mask

USUAL_FOCAL_WIDTHS = 0.65
"""A lens of 75 degrees, which is taken until the camera has turned enough to show its own."""

_NEXT_AXIS, _AXIS_AFTER = np.array([1, 2, 0]), np.array([2, 0, 1])
_LEAST_DEPTH = 1e-3  # what is behind the camera lands far outside the picture


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Gives cross products along the last axis, several times as fast as NumPy's own."""
    forwards = first.take(_NEXT_AXIS, -1) * second.take(_AXIS_AFTER, -1)
    return np.asarray(forwards - first.take(_AXIS_AFTER, -1) * second.take(_NEXT_AXIS, -1))


def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Gives dot products along the last axis, with no conjugate taken."""
    return np.asarray(np.einsum("...i,...i->...", first, second))


def length(vectors: np.ndarray) -> np.ndarray:
    """Gives lengths along the last axis."""
    return np.asarray(np.sqrt(dot(vectors, vectors)))


class Pose(NamedTuple):
    """Where the camera is, and which way it looks."""

    position: np.ndarray
    axes: np.ndarray
    """Its columns are the camera's axes, in the world."""

    def sees(self, points: np.ndarray) -> np.ndarray:
        """Gives (N, 3) points of the world in the camera's axes."""
        return np.asarray((points - self.position) @ self.axes)

    def moved(self, motion: np.ndarray) -> "Pose":
        """Gives the pose after a step and a turn: six numbers, in the camera's own axes."""
        turn = cv2.Rodrigues(motion[3:])[0]
        return Pose(self.position + self.axes @ motion[:3], self.axes @ turn)

    def motion_to(self, other: "Pose") -> np.ndarray:
        """Gives the motion that `moved` would take to the other pose."""
        turn = cv2.Rodrigues(self.axes.T @ other.axes)[0]
        return np.concatenate([self.sees(other.position), turn[:, 0]])

    def stretch(self, times: float) -> np.ndarray:
        """Gives the (4, 4) warp of the world that would hide a lens `times` as long from here."""
        deeper = (times - 1) * np.outer(self.axes[:, 2], self.axes[:, 2])
        warp = np.eye(4)
        warp[:3, :3] += deeper
        warp[:3, 3] = -deeper @ self.position
        return warp


def warped(points: np.ndarray, warp: np.ndarray) -> np.ndarray:
    """Gives (..., 3) points after a (4, 4) affine warp."""
    return np.asarray(points @ warp[:3, :3].T + warp[:3, 3])


class Projection(NamedTuple):
    """Points as a lens shows them."""

    points: np.ndarray
    """In the camera's axes."""
    place: np.ndarray
    magnification: np.ndarray
    """Pixels for each unit of the world, at each point."""
    root: np.ndarray
    """The square root in the lens's equation, which the slopes need too."""


class Lens(NamedTuple):
    """A pinhole with the division model of distortion, which also fits a fisheye."""

    half: complex
    """Half the picture's size."""
    focal_px: float
    distortion: float = 0.0
    """At the picture's corner: 0 for a pinhole, and about -0.5 for a fisheye of 120 degrees."""

    @property
    def width_px(self) -> float:
        """The picture's longer side."""
        return 2 * max(self.half.real, self.half.imag)

    @property
    def times_usual(self) -> float:
        """Its focal length over the usual one."""
        return self.focal_px / self.width_px / USUAL_FOCAL_WIDTHS

    @property
    def _bend(self) -> float:
        return self.distortion / abs(self.half) ** 2

    def beyond(self, place: np.ndarray) -> np.ndarray:
        """Says how far outside the picture each place is, which is negative inside it."""
        return np.maximum(np.abs(place.real) - self.half.real, np.abs(place.imag) - self.half.imag)

    def shows(
        self, place: np.ndarray, mask: Mask | None, margin_px: np.ndarray | float = 0.0
    ) -> np.ndarray:
        """Says whether each place is in the picture by that margin, and not behind the mask."""
        inside = self.beyond(place) < -margin_px
        if mask is None:
            return inside
        place = np.where(inside, place, 0)
        across, down = place.real / self.half.real, place.imag / self.half.imag
        return inside & mask.shows((across + 1) / 2, (down + 1) / 2)

    def project(self, points: np.ndarray) -> Projection:
        """Shows (..., 3) points that are given in the camera's axes."""
        right, down, depth = points[..., 0], points[..., 1], points[..., 2]
        bent = 4 * self._bend * self.focal_px**2 * (right * right + down * down)
        root = np.sqrt(np.maximum(depth * depth - bent, _LEAST_DEPTH))
        magnification = 2 * self.focal_px / np.maximum(depth + root, _LEAST_DEPTH)
        return Projection(points, (right + 1j * down) * magnification, magnification, root)

    def points_at(self, place: np.ndarray, magnification: np.ndarray) -> np.ndarray:
        """Gives the (N, 3) points, in the camera's axes, that `project` would show so."""
        depth = self.focal_px * (1 + self._bend * np.abs(place) ** 2)
        return np.asarray((np.array([place.real, place.imag, depth]) / magnification).T)

    def slopes(self, shown: Projection) -> np.ndarray:
        """Gives (..., 3): how each place moves as its point does along the camera's axes."""
        inwards = shown.place / shown.root
        bent = 2 * self._bend * self.focal_px * inwards
        slopes = np.empty((*inwards.shape, 3), complex)
        slopes[..., 0] = shown.magnification + bent * shown.place.real
        slopes[..., 1] = 1j * shown.magnification + bent * shown.place.imag
        slopes[..., 2] = -inwards
        return slopes

    def distortion_slopes(self, shown: Projection) -> np.ndarray:
        """Says how each place moves with the distortion."""
        outwards = shown.place * np.abs(shown.place / self.half) ** 2
        return np.asarray(outwards * self.focal_px / (shown.magnification * shown.root))


def motion_slopes(slopes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Gives (..., 6): how places move with the camera's step and turn.

    `slopes` are how they move with their `points`, which are measured from the camera.
    """
    return np.concatenate([-slopes, cross(slopes, points)], -1)
