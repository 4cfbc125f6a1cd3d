"""Point labels as the maps of the AgRegNet paper, for training and for scoring.

Coordinates are continuous: pixel i covers [i, i + 1), and so cell j covers `stride` such pixels.
"""

import math

import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtr

SIGMA_SHARES = {"fruit": 0.25, "flower": 0.15}
"""Sigma, as a share of the distance to the nearest neighbour."""

_REACH_SIGMAS = 4


def neighbour_distances(points_xy: np.ndarray) -> np.ndarray:
    """Gives each point's distance to the nearest other, which is infinite for one on its own."""
    if len(points_xy) < 2:
        return np.full(len(points_xy), np.inf)
    return np.asarray(KDTree(points_xy).query(points_xy, k=2)[0])[:, 1]


def adaptive_sigmas(
    points_xy: np.ndarray, share: float, bounds_px: tuple[float, float]
) -> np.ndarray:
    """Gives each point's sigma: that share of the way to its neighbour, within the bounds."""
    return np.clip(share * neighbour_distances(points_xy), *bounds_px)


def _cells(centre: float, reach: float, cells: int) -> slice:
    start = min(max(math.floor(centre - reach), 0), cells - 1)
    return slice(start, min(max(math.ceil(centre + reach), start + 1), cells))


def _profile(centre: float, sigma: float, cells: int) -> tuple[slice, np.ndarray]:
    span = _cells(centre, _REACH_SIGMAS * sigma, cells)
    mass = np.diff(ndtr((np.arange(span.start, span.stop + 1) - centre) / sigma))
    return span, mass / mass.sum()


def density_map(
    points_xy: np.ndarray, sigmas_px: np.ndarray, shape_hw: tuple[int, int], stride: int
) -> np.ndarray:
    """Draws one Gaussian a point, each summing to 1 inside the map, also at its border."""
    density = np.zeros(shape_hw, np.float32)
    for (x, y), sigma in zip(points_xy / stride, sigmas_px / stride, strict=True):
        columns, across = _profile(x, sigma, shape_hw[1])
        rows, down = _profile(y, sigma, shape_hw[0])
        density[rows, columns] += np.outer(down, across)
    return density


def paint_discs(
    canvas: np.ndarray, points_xy: np.ndarray, radii_px: np.ndarray, values: np.ndarray, stride: int
) -> None:
    """Sets the cells within each radius to that point's value. A point always has its own cell."""
    for (x, y), radius, value in zip(points_xy / stride, radii_px / stride, values, strict=True):
        radius = max(radius, 0.71)
        area = _cells(y, radius, canvas.shape[0]), _cells(x, radius, canvas.shape[1])
        down, across = np.ogrid[area]
        canvas[area][np.hypot(across + 0.5 - x, down + 0.5 - y) <= radius] = value


def segmentation_map(
    points_xy: np.ndarray, sigmas_px: np.ndarray, shape_hw: tuple[int, int], stride: int
) -> np.ndarray:
    """Draws the gate's target: discs of two sigma."""
    discs = np.zeros(shape_hw, np.float32)
    paint_discs(discs, points_xy, 2 * sigmas_px, np.ones(len(points_xy)), stride)
    return discs
