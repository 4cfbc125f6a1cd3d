"""The paper's loss (equation 5), and the terms that the edge recipe adds to it."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from edgecount.modelling.networks.base import Maps, Votes
from edgecount.modelling.training.recipes import DensityLoss

_BLOCK_PX = 64
_VOTE_WEIGHT = 0.01
_FOLIAGE_WEIGHT = 0.7
_GOOD_GUESS = 0.25  # in the logarithm of the size


def dice_loss(gate: Tensor, discs: Tensor) -> Tensor:
    """Gives one less the overlap of the gate with its target."""
    overlap = 2 * (gate * discs).sum() + 1
    return 1 - overlap / (gate.square().sum() + discs.square().sum() + 1)


def vote_loss(votes: Votes, sizes: Tensor) -> Tensor:
    """Gives the loss of the votes on the front row's size.

    `sizes` is (N, 2, H / 8, W / 8): the size of the object at each cell, and the scene's size at
    each cell of the photo. Both are NaN elsewhere.
    """
    present = ~sizes[:, :1].isnan()
    size_error = (votes.fruit[:, 1:] - sizes[:, :1].nan_to_num()).abs() * present
    here = F.binary_cross_entropy_with_logits(votes.fruit[:, :1], present.float())
    fruit = 4 * here + size_error.sum() / present.sum().clamp(min=1)
    return fruit + _FOLIAGE_WEIGHT * _foliage_loss(votes.foliage, sizes[:, 1:, 2::4, 2::4])


def _foliage_loss(foliage: Tensor, scene_sizes: Tensor) -> Tensor:
    """Each cell guesses the scene's size, and learns to say whether its guess is a good one."""
    on_photo = ~scene_sizes.isnan()
    error = (foliage[:, 1:] - scene_sizes.nan_to_num()).abs() * on_photo
    is_good = (error < _GOOD_GUESS) & on_photo
    trust = F.binary_cross_entropy_with_logits(foliage[:, :1], is_good.float())
    return error.mean() + 0.5 * trust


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
