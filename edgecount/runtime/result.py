"""What was found in one picture."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Density:
    cells: np.ndarray
    """(H, W) objects a cell, from the picture's top left. It runs on over the padding."""
    cell_px: float
    """A cell's side, in pixels of the picture."""
    total: float
    """Its sum, which is the AgRegNet paper's count."""


@dataclass(frozen=True, eq=False)
class Found:
    """Coordinates are pixels of the picture as displayed, x right and y down."""

    points_xy: np.ndarray
    """(N, 2)"""
    scores: np.ndarray
    """(N,), from 0 to 1."""
    density: Density | None = None

    def __post_init__(self) -> None:
        if self.points_xy.shape != (len(self.scores), 2):
            raise ValueError(f"{self.points_xy.shape} points for {len(self.scores)} scores")

    @property
    def count(self) -> int:
        return len(self.scores)
