"""What each kind of graph computes, in torch: from uint8 NHWC input to outputs by name."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edgecount.modelling.networks.base import Votes

_MAP_STRIDE = 4
_LEAST_WEIGHT = 1e-4


class _Deployed(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).cpu()
        self.eval()

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        # TensorRT takes uint8 only into a cast, so that comes before the transpose.
        return self.outputs(pixels.float().permute(0, 3, 1, 2))

    def outputs(self, planes: Tensor) -> dict[str, Tensor]:
        raise NotImplementedError


def _weighted_mean(features: Tensor, logits: Tensor) -> Tensor:
    weights = torch.sigmoid(logits).square()
    return (features * weights).sum((2, 3)) / (weights.sum((2, 3)) + _LEAST_WEIGHT)


def _scene_outputs(votes: Votes | None, scene_size: Tensor | None) -> dict[str, Tensor]:
    """The front row's size, and how its fruit and the foliage look, from a network that votes."""
    if votes is None or scene_size is None:
        return {}
    fruit = _weighted_mean(votes.features, votes.fruit[:, :1])
    foliage = _weighted_mean(F.avg_pool2d(votes.features, 4), votes.foliage[:, :1])
    return {"relative_size": scene_size.exp(), "appearance": torch.concat([fruit, foliage])}


class DeployedDensity(_Deployed):
    """`export.graph.with_readout` adds the rest, once its constants have been fitted."""

    def outputs(self, planes: Tensor) -> dict[str, Tensor]:
        """Gives the density on the map's cells, and the objects' size if the network judges it."""
        maps = self.network(planes)
        density, cell = maps.density, _MAP_STRIDE * maps.density.shape[2] // planes.shape[2]
        if cell > 1:
            density = F.avg_pool2d(density, cell) * cell**2
        return {"raw_density": density} | _scene_outputs(maps.votes, maps.scene_size)


class DeployedDetector(_Deployed):
    """A detector, with its peaks found and its sizes in pixels."""

    def __init__(self, network: nn.Module, usual_size_px: float) -> None:
        super().__init__(network)
        self._usual_size_px = usual_size_px

    def outputs(self, planes: Tensor) -> dict[str, Tensor]:
        """Gives the heat, its peaks and the boxes, and the objects' size if that is judged."""
        maps = self.network(planes)
        heat = torch.sigmoid(maps.heat_logit)
        hottest = heat.amax(1, keepdim=True)  # one object is one peak, whatever its class
        peaks = torch.where(hottest < F.max_pool2d(hottest, 3, 1, 1), 0.0, hottest)
        size = maps.size.clamp(-4.0, 4.0).exp() * self._usual_size_px
        outputs = {"heat": heat, "peaks": peaks, "boxes": torch.cat([maps.offset, size], 1)}
        return outputs | _scene_outputs(maps.votes, maps.scene_size)


class DeployedMatcher(_Deployed):
    """A patch matcher, with its softmax."""

    def outputs(self, planes: Tensor) -> dict[str, Tensor]:
        """Gives the chance that each pair is one fruit."""
        return {"same": self.network(planes).softmax(1)[:, 1:]}
