"""What was found in one picture."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from edgecount.common.errors import EdgecountError


@dataclass(frozen=True, eq=False)
class Density:
    """A density model's map of one picture."""

    cells: np.ndarray
    """(H, W) objects a cell, from the picture's top left. It runs on over the padding."""
    cell_px: float
    """A cell's side, in pixels of the picture."""
    total: float
    """Its sum, which is the AgRegNet paper's count."""


@dataclass(frozen=True, eq=False)
class Found:
    """The objects in one picture, in pixels of it as displayed, x right and y down."""

    points_xy: np.ndarray
    """(N, 2)"""
    scores: np.ndarray
    """(N,), from 0 to 1."""
    density: Density | None = None
    boxes_xyxy: np.ndarray | None = None
    """(N, 4), from a detector."""
    class_ids: np.ndarray | None = None
    """(N,) indices into the card's classes, from a detector."""
    size_px: float | None = None
    """The size of the front row's objects, as the model judges it."""
    strangeness: float | None = None
    """How unlike the model's training pictures this one is. They are nearly all under 1."""

    def __post_init__(self) -> None:
        if self.points_xy.shape != (len(self.scores), 2):
            raise ValueError(f"{self.points_xy.shape} points for {len(self.scores)} scores")
        if self.boxes_xyxy is not None and self.boxes_xyxy.shape != (len(self.scores), 4):
            raise ValueError(f"{self.boxes_xyxy.shape} boxes for {len(self.scores)} scores")
        if not np.isfinite(self.points_xy.sum() + self.scores.sum()):
            raise ValueError("points and scores must be finite")

    @classmethod
    def from_boxes(cls, boxes_xyxy: ArrayLike, scores: ArrayLike | None = None) -> "Found":
        """Takes another detector's boxes, for a `RowCounter`.

        Args:
            boxes_xyxy: (N, 4): left, top, right and bottom, in pixels.
            scores: (N,), from 0 to 1. Without them, every box is certain.
        """
        boxes = np.asarray(boxes_xyxy, float).reshape(-1, 4)
        certainty = np.ones(len(boxes)) if scores is None else np.asarray(scores, float)
        if certainty.max(initial=0) > 1:
            raise EdgecountError(f"a score is {certainty.max():g}. Scores run from 0 to 1.")
        if (boxes[:, 2:] < boxes[:, :2]).any():
            raise EdgecountError("a box ends before it starts. Give left, top, right and bottom.")
        return cls((boxes[:, :2] + boxes[:, 2:]) / 2, certainty, boxes_xyxy=boxes)

    @property
    def count(self) -> int:
        """How many objects there are."""
        return len(self.scores)

    @property
    def unfamiliar(self) -> bool | None:
        """Whether the picture is unlike those that the model knows, or None if it cannot tell."""
        return None if self.strangeness is None else self.strangeness > 1

    def where(self, kept: np.ndarray) -> "Found":
        """Gives only the objects that `kept`, a bool for each or their indices, picks."""
        arrays = {
            name: value[kept] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, **arrays)  # type: ignore[arg-type]

    def boxes_or_squares(self) -> np.ndarray:
        """Gives (N, 4) boxes as left, top, right and bottom.

        Points get squares of the objects' size.
        """
        if self.boxes_xyxy is not None:
            return self.boxes_xyxy
        reach = (self.size_px or 1.0) / 2
        return np.hstack([self.points_xy - reach, self.points_xy + reach])
