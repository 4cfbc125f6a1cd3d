"""How the scene moves in the picture from one frame to the next, and how that moves each fruit."""

from typing import NamedTuple

import cv2
import numpy as np

from edgecount.capture.mask import Mask
from edgecount.tracking.association import Errors, Expected
from edgecount.tracking.fruit import beyond

# Lengths are in widths of the picture.
WANDER_SD = 0.012
"""How far a remembered place goes astray in one width of travel."""
_SLACK = 0.015
_PARALLAX_WANDER_SD = 0.05
_STEP_SD, _SWAY_SD = 0.02, 0.04  # shares of the shift, and of the fruit's size
_LEAST_TWIST_SD, _TWIST_SD_A_WIDTH = 0.008, 0.08


class Motion(NamedTuple):
    shift: complex = 0j
    twist: complex = 0j
    """Zoom, and roll in radians as its imaginary part."""


class Prior(NamedTuple):
    shift: complex
    shift_sd: float
    twist_sd: float


class Camera:
    """Where the camera has been. Shaking turns it and gives no parallax; travel moves it and does.

    The two are told apart by slack: travel is only what drags a tether along.
    """

    def __init__(self, size_wh: tuple[int, int], mask: Mask | None = None) -> None:
        self._mask = mask
        self.half = complex(*size_wh) / 2
        self.width_px = float(max(size_wh))
        self.travelled = 0j
        self._tether = 0j
        self._twist_var = (2 * _LEAST_TWIST_SD) ** 2

    def shows(self, place: np.ndarray, margin_px: np.ndarray | float = 0.0) -> np.ndarray:
        inside = beyond(place, self.half) < -margin_px
        if self._mask is None:
            return inside
        across, down = place.real / self.half.real, place.imag / self.half.imag
        return inside & self._mask.shows((across + 1) / 2, (down + 1) / 2)

    @property
    def state(self) -> np.ndarray:
        return np.array([self.travelled, self._tether, self._twist_var])

    @state.setter
    def state(self, values: np.ndarray) -> None:
        self.travelled, self._tether, twist_var = values.tolist()
        self._twist_var = twist_var.real

    def travel_in(self, shift: complex) -> complex:
        tether = self._tether + shift
        excess = abs(tether) - _SLACK * self.width_px
        return tether / abs(tether) * excess if excess > 0 else 0j

    def advance(self, motion: Motion) -> None:
        travel = self.travel_in(motion.shift)
        self._tether += motion.shift - travel
        self.travelled += travel
        self._twist_var += 0.1 * (abs(motion.twist) ** 2 - self._twist_var)

    def arm(self, place: np.ndarray) -> np.ndarray:
        """Roll and zoom are measured inside the picture, and would be noise far outside it."""
        across = np.minimum(np.maximum(place.real, -self.half.real), self.half.real)
        return across + 1j * np.minimum(np.maximum(place.imag, -self.half.imag), self.half.imag)

    def twist_sd(self, shift: complex) -> float:
        lately = max(_LEAST_TWIST_SD, 1.2 * self._twist_var**0.5)
        return lately + _TWIST_SD_A_WIDTH * abs(shift) / self.width_px

    def expect(self, fruit: np.ndarray, arm: np.ndarray, motion: Motion) -> Expected:
        travel = self.travel_in(motion.shift)
        # Errors of the model add up along the way, and not from one frame to the next.
        widths = abs(travel) / self.width_px
        wander = (_STEP_SD * abs(motion.shift)) ** 2 + (WANDER_SD * self.width_px) ** 2 * widths
        return Expected(
            fruit["place"]
            + (motion.shift - travel)
            + fruit["parallax"] * travel
            + motion.twist * arm,
            fruit["lever"] + travel,
            fruit["place_var"] + (_SWAY_SD * fruit["size"]) ** 2 * fruit["seen_lately"] + wander,
            fruit["parallax_var"] + _PARALLAX_WANDER_SD**2 * widths,
        )


def refine(
    motion: Motion,
    errors: Errors,
    weights: np.ndarray,
    slopes: tuple[np.ndarray, np.ndarray],
    prior: Prior,
) -> Motion:
    """One step of least squares. `slopes` are how each pair moves with the shift and the twist."""
    by_shift, by_twist = slopes[0] * errors.turn, slopes[1] * errors.turn
    terms = np.array([by_shift, 1j * by_shift, by_twist, 1j * by_twist, errors.turned])
    along, across = terms.real.copy(), terms.imag.copy()
    sums = (along * (weights / errors.along_var)) @ along.T
    sums += (across * (weights / errors.across_var)) @ across.T
    pull = np.array([prior.shift - motion.shift, -motion.twist]).view(float)
    firmness = np.array([prior.shift_sd**-2] * 2 + [prior.twist_sd**-2] * 2)
    sums.flat[:24:6] += firmness  # the diagonal
    # For a system this small, NumPy's solver spends most of its time on checks.
    _, step = cv2.solve(sums[:4, :4], sums[:4, 4:] + (firmness * pull)[:, None])
    shift, twist = step.ravel().view(complex).tolist()
    return Motion(motion.shift + shift, motion.twist + twist)
