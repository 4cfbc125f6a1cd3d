"""Optimiser, loss and target settings that belong together. docs/training.md describes them."""

from dataclasses import dataclass, replace

from edgecount.modelling.labels.scale import BEST_PX
from edgecount.modelling.training.settings import TrainingSettings


@dataclass(frozen=True)
class Optimisation:
    """An optimiser's settings and schedule."""

    learning_rate: float
    weight_decay: float
    decay_per_epoch: float | None
    """None for a short warm-up and then a straight line to zero."""
    epochs: int
    """An epoch is as many crops as cover the training photos once, or a pair for each object."""
    muon: bool = False
    """Muon for the wide convolutions and AdamW for the rest, in place of plain Adam for all."""


@dataclass(frozen=True)
class DensityLoss:
    """The weights of a density model's losses, and the width of its targets."""

    dice_weight: float
    block_weight: float
    """Of the L1 loss on the counts of 64 px blocks."""
    sigma_bounds_px: tuple[float, float]


@dataclass(frozen=True)
class Variety:
    """The share of crops that get each change, besides those that every recipe makes."""

    near_fruit: float = 0.0
    shaded_fruit: float = 0.0
    clutter: float = 0.0
    other_light: float = 0.0


_VARIETIES = {
    "paper": Variety(),
    "edge": Variety(near_fruit=0.12, clutter=0.1),
    "world": Variety(near_fruit=0.12, shaded_fruit=0.25, clutter=0.3, other_light=0.6),
}

_PAPER_LOSS = DensityLoss(0.01, 0.0, (2.5, 5.0))
_EDGE_LOSS = DensityLoss(0.005, 0.002, (2.5, 3.5))

_EDGE = Optimisation(3e-3, 0.05, None, 200, muon=True)
_PAPERS = {
    "agregnet": Optimisation(4e-4, 0.0, 0.995, 200),
    "centernet": Optimisation(1e-4, 1e-4, 1.0, 1000),
    "matcher": Optimisation(5e-4, 0.0, 1.0, 300),
}


def density_recipe(settings: TrainingSettings, size_px: float) -> DensityLoss:
    """Gives the recipe's loss for objects of that size.

    The bounds on sigma grow with the objects. They cannot shrink, since a cell is 4 px.
    """
    recipe = _PAPER_LOSS if settings.recipe == "paper" else _EDGE_LOSS
    growth = min(max(size_px / BEST_PX, 1), 1.6)
    low, high = (round(growth * bound, 1) for bound in recipe.sigma_bounds_px)
    return replace(recipe, sigma_bounds_px=(low, high))


def optimisation(settings: TrainingSettings) -> Optimisation:
    """Gives the optimiser's settings for that network and recipe."""
    usual = _PAPERS[settings.arch.removesuffix("-edge")] if settings.recipe == "paper" else _EDGE
    return replace(usual, learning_rate=settings.learning_rate or usual.learning_rate)


def variety(settings: TrainingSettings) -> Variety:
    """Gives how the recipe changes its crops."""
    return _VARIETIES[settings.recipe]
