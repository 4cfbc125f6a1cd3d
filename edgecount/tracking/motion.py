"""How the scene moves in the picture from one frame to the next, and how that moves each fruit."""

from typing import NamedTuple

import cv2
import numpy as np

from edgecount.common.mask import Mask
from edgecount.tracking.association import Errors, Expected
from edgecount.tracking.snapshot import Arrays
from edgecount.tracking.tracks import beyond

# Lengths are in widths of the picture. Each SD is a standard deviation.
WANDER_SD = 0.012
"""How far a remembered place goes astray in one width of travel."""
_DEAD_BAND = 0.015  # a shift to and fro within this is the mount shaking, and no travel
_PARALLAX_WANDER_SD = 0.05  # in one width of travel, since a lens is not a pinhole
_STEP_SD = 0.02  # share of a frame's shift, for the error of measuring it
_SWAY_SD = 0.04  # share of a fruit's size, for wind and for leaves that move its box
_LEAST_ZOOM_ROLL_SD = 0.008  # radians a frame, on a rigid mount
_ZOOM_ROLL_SD_A_WIDTH = 0.08  # radians more for each width of shift: long steps turn more
_ZOOM_ROLL_WEIGHT = 0.1  # of each frame in the running mean, which so spans about ten
_ZOOM_ROLL_MARGIN = 1.2  # over that mean, so that a rough patch of ground does not break the row


class Motion(NamedTuple):
    """How the scene has moved since the last frame. The shift is in pixels."""

    shift: complex = 0j
    zoom_roll: complex = 0j
    """Zoom, and roll in radians as its imaginary part."""


class Prior(NamedTuple):
    """What is expected of the motion before the fruit is looked at."""

    shift: complex
    shift_sd: float
    zoom_roll_sd: float


class CameraPath:
    """Where the camera has been. Shaking turns it and gives no parallax; travel moves it and does.

    The two are told apart by a dead band: a shift is sway until it leaves the band, and only the
    rest is travel.
    """

    def __init__(
        self, size_wh: tuple[int, int], mask: Mask | None = None, state: Arrays | None = None
    ) -> None:
        """With a `state`, it carries on from where that was taken."""
        self._mask = mask
        self.half = complex(*size_wh) / 2
        self.width_px = float(max(size_wh))
        self.travelled: complex = state["travelled"].item() if state else 0j
        self._sway: complex = state["sway"].item() if state else 0j
        self._zoom_roll_var: float = (
            state["zoom_roll_var"].item() if state else (2 * _LEAST_ZOOM_ROLL_SD) ** 2
        )

    def shows(self, place: np.ndarray, margin_px: np.ndarray | float = 0.0) -> np.ndarray:
        """Says whether each place is in the picture by that margin, and not behind the mask."""
        inside = beyond(place, self.half) < -margin_px
        if self._mask is None:
            return inside
        across, down = place.real / self.half.real, place.imag / self.half.imag
        return inside & self._mask.shows((across + 1) / 2, (down + 1) / 2)

    def state(self) -> Arrays:
        """Gives all that it knows, by name."""
        return {
            "travelled": np.array(self.travelled),
            "sway": np.array(self._sway),
            "zoom_roll_var": np.array(self._zoom_roll_var),
        }

    def travel_in(self, shift: complex) -> complex:
        """Gives the part of this shift that is travel, and not sway."""
        sway = self._sway + shift
        excess = abs(sway) - _DEAD_BAND * self.width_px
        return sway / abs(sway) * excess if excess > 0 else 0j

    def advance(self, motion: Motion) -> None:
        """Moves on by one frame's motion."""
        travel = self.travel_in(motion.shift)
        self._sway += motion.shift - travel
        self.travelled += travel
        self._zoom_roll_var += _ZOOM_ROLL_WEIGHT * (
            abs(motion.zoom_roll) ** 2 - self._zoom_roll_var
        )

    def clamped(self, place: np.ndarray) -> np.ndarray:
        """Gives the nearest place inside the picture to each.

        Roll and zoom are measured inside the picture, and would be noise far outside it.
        """
        across = np.minimum(np.maximum(place.real, -self.half.real), self.half.real)
        return across + 1j * np.minimum(np.maximum(place.imag, -self.half.imag), self.half.imag)

    def zoom_roll_sd(self, shift: complex) -> float:
        """Gives the spread of zoom and roll that is to be expected with this shift."""
        lately = max(_LEAST_ZOOM_ROLL_SD, _ZOOM_ROLL_MARGIN * self._zoom_roll_var**0.5)
        return lately + _ZOOM_ROLL_SD_A_WIDTH * abs(shift) / self.width_px

    def expect(self, fruit: np.ndarray, clamped: np.ndarray, motion: Motion) -> Expected:
        """Says where each fruit would be after the motion.

        Zoom and roll act at its `clamped` place.
        """
        travel = self.travel_in(motion.shift)
        # Errors of the model add up along the way, and not from one frame to the next.
        widths = abs(travel) / self.width_px
        wander = (_STEP_SD * abs(motion.shift)) ** 2 + (WANDER_SD * self.width_px) ** 2 * widths
        return Expected(
            fruit["place"]
            + (motion.shift - travel)
            + fruit["parallax"] * travel
            + motion.zoom_roll * clamped,
            fruit["baseline"] + travel,
            fruit["place_var"] + (_SWAY_SD * fruit["size"]) ** 2 * fruit["detection_rate"] + wander,
            fruit["parallax_var"] + _PARALLAX_WANDER_SD**2 * widths,
        )


def refine(
    motion: Motion,
    errors: Errors,
    weights: np.ndarray,
    slopes: tuple[np.ndarray, np.ndarray],
    prior: Prior,
) -> Motion:
    """Takes one step of least squares.

    `slopes` are how each pair moves with the shift, and with zoom and roll.
    """
    by_shift, by_zoom_roll = slopes[0] * errors.turn, slopes[1] * errors.turn
    terms = np.array([by_shift, 1j * by_shift, by_zoom_roll, 1j * by_zoom_roll, errors.turned])
    along, across = terms.real.copy(), terms.imag.copy()
    sums = (along * (weights / errors.along_var)) @ along.T
    sums += (across * (weights / errors.across_var)) @ across.T
    pull = np.array([prior.shift - motion.shift, -motion.zoom_roll]).view(float)
    firmness = np.array([prior.shift_sd**-2] * 2 + [prior.zoom_roll_sd**-2] * 2)
    sums.flat[:24:6] += firmness  # the diagonal
    # For a system this small, NumPy's solver spends most of its time on checks.
    _, step = cv2.solve(sums[:4, :4], sums[:4, 4:] + (firmness * pull)[:, None])
    shift, zoom_roll = step.ravel().view(complex).tolist()
    return Motion(motion.shift + shift, motion.zoom_roll + zoom_roll)
