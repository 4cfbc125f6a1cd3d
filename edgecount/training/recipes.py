"""Optimiser, loss and target settings that belong together. docs/training.md compares them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Optimisation:
    learning_rate: float
    weight_decay: float
    decay_per_epoch: float | None
    """None for a short warm-up and then a straight line to zero."""
    epochs: int
    """An epoch is as many crops as cover the training photos once."""
    muon: bool = False
    """Muon for the wide convolutions and AdamW for the rest, in place of AdamW for all."""


@dataclass(frozen=True)
class Recipe:
    optimisation: Optimisation
    dice_weight: float
    block_weight: float
    """Of the L1 loss on the counts of 64 px blocks."""
    sigma_bounds_px: tuple[float, float]


RECIPES = {
    "paper": Recipe(Optimisation(4e-4, 0.0, 0.995, 200), 0.01, 0.0, (2.5, 5.0)),
    "edge": Recipe(Optimisation(3e-3, 0.05, None, 200, muon=True), 0.005, 0.002, (2.5, 3.5)),
}
