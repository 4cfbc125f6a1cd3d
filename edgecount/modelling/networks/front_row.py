"""The size of the front row's fruit, from votes that no few objects can decide.

The row behind often has the most fruit in view, so the larger fruit must win the vote. But a few
that hang near the camera must not. So there is a ceiling, and what is above it has no vote. The
ceiling is just over the largest size that a fair share of the objects reach, or over the size that
the foliage suggests: that keeps a tree with only three apples in front of a loaded row behind.
"""

import math

import torch
from torch import Tensor

from edgecount.modelling.networks.base import Votes

VOTE_STRIDE = 8
VOTE_RADIUS_SHARE = 0.3
"""The cells within this share of an object's size from its centre vote for it."""

# Sizes and their differences are logarithms, as in `base.Maps`.
_SIZE_LIMIT = 2.0
_LOWEST_LEVEL, _LEVEL_STEP, _LEVELS = -1.0, 0.15, 20
_QUORUM_OBJECTS, _QUORUM_SHARE = 4.5, 0.15  # that many and this share more, but at most half
_ABOVE_QUORUM, _ABOVE_FOLIAGE = 0.22, 0.44
_SIZE_POWER = 3  # a cell weighs this power of its object's size, and so an object the fifth
_SOFTNESS = 0.045  # of each comparison of sizes, so that no rounding can flip the result
_QUORUM_SHARPNESS = 4.0
_LEAST_RADIUS_CELLS = 0.71
_FEW_FRUIT_CELLS, _FEW_FOLIAGE_CELLS = 0.05, 0.01  # weights under these leave the estimate unmoved


def _total(values: Tensor) -> Tensor:
    return values.sum((2, 3), keepdim=True)


def _size_by_foliage(foliage: Tensor) -> Tensor:
    """Good to a fifth or so where leaves fill the picture, whatever hangs in them."""
    trust = torch.sigmoid(foliage[:, :1]).square().square()
    sizes = foliage[:, 1:].clamp(-_SIZE_LIMIT, _SIZE_LIMIT)
    return _total(trust * sizes) / (_total(trust) + _FEW_FOLIAGE_CELLS)


def _size_that_a_quorum_reaches(sizes: Tensor, objects: Tensor) -> Tensor:
    """`objects` is the share of an object that each cell stands for."""
    levels = _LOWEST_LEVEL + _LEVEL_STEP * torch.arange(_LEVELS, device=sizes.device)
    above = _total(objects * torch.sigmoid((sizes - levels.view(1, -1, 1, 1)) / _SOFTNESS))
    every = _total(objects)
    quorum = torch.minimum(_QUORUM_OBJECTS + _QUORUM_SHARE * every, every / 2) + 1e-6
    reached = torch.sigmoid((above / quorum - 1) * _QUORUM_SHARPNESS).sum(1, keepdim=True)
    return _LOWEST_LEVEL + _LEVEL_STEP * (reached - 0.5)


def front_row_size(votes: Votes, usual_size_px: float) -> Tensor:
    """Gives (N, 1, 1, 1): the logarithm of the front row's size over the usual one."""
    by_foliage = _size_by_foliage(votes.foliage)
    sizes = votes.fruit[:, 1:].clamp(-_SIZE_LIMIT, _SIZE_LIMIT)
    belief, times_usual = torch.sigmoid(votes.fruit[:, :1]).square(), sizes.exp()
    radii = times_usual * (VOTE_RADIUS_SHARE * usual_size_px / VOTE_STRIDE)
    objects = belief / (math.pi * radii.clamp(min=_LEAST_RADIUS_CELLS).square())
    ceiling = torch.maximum(
        _size_that_a_quorum_reaches(sizes, objects) + _ABOVE_QUORUM, by_foliage + _ABOVE_FOLIAGE
    )
    weights = belief * (_SIZE_POWER * sizes).exp() * torch.sigmoid((ceiling - sizes) / _SOFTNESS)
    weighted = _total(weights * sizes) + _FEW_FRUIT_CELLS * by_foliage
    return weighted / (_total(weights) + _FEW_FRUIT_CELLS)
