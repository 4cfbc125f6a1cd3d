"""Metres for the tracker's world, from how far the camera is told that it has gone."""

from dataclasses import dataclass, field

import numpy as np

_LEG_WIDTHS = 0.75  # of travel, between two places that are compared; a fix is a little out
_LEGS_KEPT = 15
_FEWEST_LEGS = 3  # since a log may be a few seconds off the video


@dataclass
class GroundScale:
    """Compares legs of the camera's path on the ground and in the tracker's world."""

    metres_a_unit: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """From each of the last few legs."""
    start_m: complex | None = None
    start: np.ndarray = field(default_factory=lambda: np.zeros(3))
    """Where the leg that is under way began, on the ground and in the world."""

    def add(self, place_m: complex | None, position: np.ndarray, width: float, unit: float) -> None:
        """Takes the camera's place, or None if that or its position is not to be trusted."""
        if place_m is not None and self.start_m is not None:
            travel = float(np.linalg.norm(position - self.start))
            if travel < _LEG_WIDTHS * width:
                return
            ratio = abs(place_m - self.start_m) * unit / travel
            self.metres_a_unit = np.append(self.metres_a_unit[1 - _LEGS_KEPT :], ratio)
        self.start_m = place_m
        self.start = position

    def in_units(self, metres: float | None) -> float | None:
        """Gives that length in usual fruit's diameters, if it and the scale are known."""
        if metres is None or len(self.metres_a_unit) < _FEWEST_LEGS:
            return None
        scale = float(np.median(self.metres_a_unit))
        return metres / scale if scale > 0 else None
