"""The paper's loss (equation 5), and the terms that the edge recipe adds to it."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from edgecount.modelling.networks.base import Maps
from edgecount.modelling.training.recipes import DensityLoss

_BLOCK_PX = 64
_VOTE_WEIGHT = 0.01


def dice_loss(gate: Tensor, discs: Tensor) -> Tensor:
    """Gives one less the overlap of the gate with its target."""
    overlap = 2 * (gate * discs).sum() + 1
    return 1 - overlap / (gate.square().sum() + discs.square().sum() + 1)


def vote_loss(votes: Tensor, sizes: Tensor) -> Tensor:
    """Gives the loss of each cell's vote: on whether an object is there, and on its size."""
    present = ~sizes.isnan()
    size_error = (votes[:, 1:] - sizes.nan_to_num()).abs() * present
    here = F.binary_cross_entropy_with_logits(votes[:, :1], present.float())
    return 4 * here + size_error.sum() / present.sum().clamp(min=1)


def density_loss(
    maps: Maps, density: Tensor, discs: Tensor, sizes: Tensor, recipe: DensityLoss, stride: int
) -> Tensor:
    """Gives the recipe's loss of a density model's maps against their targets."""
    # The MSE is of maps whose widest Gaussian peaks at 1, as in equation 1, whatever the stride.
    to_peak_one = 2 * math.pi * (recipe.sigma_bounds_px[1] / stride) ** 2
    loss = F.mse_loss(maps.density * to_peak_one, density * to_peak_one)
    if recipe.block_weight:
        block_errors = F.avg_pool2d(maps.density - density, _BLOCK_PX // stride, divisor_override=1)
        loss = loss + recipe.block_weight * block_errors.abs().mean()
    if maps.gate_logit is not None:
        loss = loss + recipe.dice_weight * dice_loss(torch.sigmoid(maps.gate_logit), discs)
    if maps.votes is not None:
        loss = loss + _VOTE_WEIGHT * vote_loss(maps.votes, sizes)
    return loss
