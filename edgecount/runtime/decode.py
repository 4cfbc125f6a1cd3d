"""From a graph's maps to objects in the picture's own pixels."""

from typing import NamedTuple

import numpy as np

from edgecount.common.choices import PeakFinder
from edgecount.runtime import peaks
from edgecount.runtime.backends.base import Outputs
from edgecount.runtime.result import Density, Found


class Grid(NamedTuple):
    """How a map's cells lie on the picture."""

    stride: int
    to_picture_xy: np.ndarray
    """Pixels of the picture in one of the input."""
    picture_wh: tuple[int, int]


def found_in(outputs: Outputs, grid: Grid, least_score: float, finder: PeakFinder) -> Found:
    """Gives the objects in a graph's outputs that score at least `least_score`."""
    decode = _points if "density" in outputs else _boxes
    return decode(outputs, grid, least_score, finder)


def _points(outputs: Outputs, grid: Grid, least_score: float, finder: PeakFinder) -> Found:
    density, cell_px = outputs["density"][0, 0].copy(), grid.stride * grid.to_picture_xy
    scored = outputs["peaks"][0, 0]
    if finder == "skimage":
        scored = peaks.skimage_peaks(density, by_mass=True)
    cells, scores = peaks.peak_cells(scored, least_score)
    points = (peaks.centres(density, cells) * cell_px).clip(0, np.subtract(grid.picture_wh, 0.5))
    total = outputs["density_sum"].item()
    return Found(points, scores.clip(max=1), Density(density, float(cell_px.mean()), total))


def _boxes(outputs: Outputs, grid: Grid, least_score: float, finder: PeakFinder) -> Found:
    heat, scored = outputs["heat"][0], outputs["peaks"][0, 0]
    if finder == "skimage":
        scored = peaks.skimage_peaks(heat.max(0), by_mass=False)
    cells, scores = peaks.peak_cells(scored, least_score)
    x, y = cells.T
    offset, size = np.hsplit(outputs["boxes"][0][:, y, x].T, 2)
    centres = (cells + 0.5 + offset) * grid.stride
    corners = np.stack([centres - size / 2, centres + size / 2], 1) * grid.to_picture_xy
    corners = corners.clip(0, grid.picture_wh)
    found = Found(corners.mean(1), scores, None, corners.reshape(-1, 4), heat[:, y, x].argmax(0))
    return found.where((corners[:, 1] > corners[:, 0]).all(1))  # some lie wholly in the padding
