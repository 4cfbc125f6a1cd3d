"""Optimiser, loss and target settings that belong together. docs/training.md compares them."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Recipe:
    learning_rate: float
    weight_decay: float
    decay_per_epoch: float | None
    """None for a short warm-up and then a straight line to zero."""
    epochs: int
    """An epoch is as many crops as cover the training photos once."""
    pixel_loss: Literal["mse", "poisson"]
    dice_weight: float
    block_weight: float
    """Of the L1 loss on the counts of 64 px blocks."""
    sigma_bounds_px: tuple[float, float] = (3.0, 5.0)


RECIPES = {
    "paper": Recipe(4e-4, 0.0, 0.995, 200, "mse", dice_weight=0.01, block_weight=0.0),
    "edge": Recipe(3e-3, 0.05, None, 200, "poisson", dice_weight=0.2, block_weight=0.1),
}
