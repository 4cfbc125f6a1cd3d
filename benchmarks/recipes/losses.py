"""Count-aware losses that could take the place of the block sums. Each is in objects a crop."""

import torch
from torch import Tensor

_BAYES_SIGMA_CELLS, _BACKGROUND_CELLS = 1.0, 4.0
_SINKHORN_STEPS, _SINKHORN_CELLS2, _TRANSPORT_WEIGHT = 40, 2.5, 0.1


def _squared_distances(density: Tensor, points_xy: Tensor) -> Tensor:
    """(points, cells), for one (H, W) map and points in cells."""
    y, x = torch.meshgrid(*(torch.arange(n) + 0.5 for n in density.shape), indexing="ij")
    return torch.cdist(points_xy, torch.stack([x, y], -1).flatten(0, 1)).square()


def bayesian(density: Tensor, points_xy: Tensor) -> Tensor:
    """Ma et al., 2019: each label should own one object's density, and the background none."""
    squared = _squared_distances(density, points_xy)
    background = (_BACKGROUND_CELLS - squared.amin(0, keepdim=True).sqrt()).clamp(min=0).square()
    owners = (torch.cat([squared, background]) / (-2 * _BAYES_SIGMA_CELLS**2)).softmax(0)
    owned = owners @ density.flatten()
    return (owned[:-1] - 1).abs().sum() + owned[-1]


def dm_count(density: Tensor, points_xy: Tensor) -> Tensor:
    """Wang et al., 2020: the count's error, and the cost of carrying the density to the labels."""
    total, count = density.sum(), len(points_xy)
    shares = density.flatten() / (total + 1e-6)
    with torch.no_grad():
        kernel = (_squared_distances(density, points_xy).double() / -_SINKHORN_CELLS2).exp() + 1e-20
        of_cells = torch.ones_like(kernel[0])
        for _ in range(_SINKHORN_STEPS):
            of_points = 1 / (count * kernel @ of_cells)
            of_cells = (shares + 1e-12) / (of_points @ kernel)
        price = (
            _SINKHORN_CELLS2 * of_cells.log() - _SINKHORN_CELLS2 * shares.add(1e-12).log()
        ).float()
    return (total - count).abs() + _TRANSPORT_WEIGHT * count * (price * shares).sum()
