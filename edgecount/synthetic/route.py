"""A simulated drive through a block, for the demo and the benchmarks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pyproj import Proj

HEADLAND_M = 1.0

_STEP_M = 0.05


class Route(NamedTuple):
    """Rows run along the real axis. Alley n is at n spacings, with row n on its left."""

    way_m: np.ndarray
    places: np.ndarray
    alleys: np.ndarray
    """-1 while turning."""
    facings: np.ndarray


def serpentine(alleys: Sequence[int], length_m: float, spacing_m: float) -> Route:
    """Drives up one alley and down the next.

    A turn is two quarter circles, and a straight if it skips.
    """
    parts = []
    for number, alley in enumerate(alleys):
        facing, across = 1 - 2 * (number % 2), 1j * alley * spacing_m
        along = np.arange(-HEADLAND_M, length_m + HEADLAND_M, _STEP_M)[::facing]
        parts.append((along + across, alley, facing))
        if number + 1 < len(alleys):
            jump, radius = (alleys[number + 1] - alley) * spacing_m, spacing_m / 2
            angles = np.linspace(0, np.pi, round(np.pi * radius / _STEP_M))[1:-1]
            aside = np.sign(jump) * radius * (1 - np.cos(angles))
            aside += (jump - np.sign(jump) * spacing_m) * (angles > np.pi / 2)
            if not jump:  # a loop, to come back down the same alley
                aside = radius * np.sin(2 * angles)
            out = facing * radius * np.sin(angles) * (1 if jump else 3)
            parts.append((along[-1] + across + out + 1j * aside, -1, 0))
    places = np.concatenate([part[0] for part in parts])
    labels = (np.concatenate([np.full(len(p[0]), p[column]) for p in parts]) for column in (1, 2))
    return Route(np.r_[0, np.abs(np.diff(places)).cumsum()], places, *labels)


def on_earth(
    places: np.ndarray, bearing_degrees: float, latitude: float = 46.62, longitude: float = 11.18
) -> tuple[np.ndarray, np.ndarray]:
    """Gives the places' latitudes and longitudes, with the rows on that bearing."""
    turned = places * np.exp(1j * np.radians(90 - bearing_degrees))
    plane = Proj(proj="tmerc", lat_0=latitude, lon_0=longitude, ellps="WGS84")
    return plane(turned.real, turned.imag, inverse=True)[::-1]
