"""AgRegNet's ideas (density, gate, attention) at a hundredth of its arithmetic."""

import torch
from torch import Tensor, nn

from edgecount.modelling.networks.base import Maps, Network
from edgecount.modelling.networks.edge_trunk import (
    FEATURES,
    PRETRAINED_SOURCE,
    RARE_LOGIT,
    EdgeTrunk,
)


class AgRegNetEdge(Network):
    """AgRegNet's density and gate, on the light trunk."""

    pretrained_source = PRETRAINED_SOURCE

    def __init__(self, usual_size_px: float, attention: bool = True, gate: bool = True) -> None:
        super().__init__()
        self.gate = gate
        self.trunk = EdgeTrunk(attention, deep=False, usual_size_px=usual_size_px)
        self.head = nn.Conv2d(FEATURES, 1 + gate, 3, padding=1)
        nn.init.constant_(self.head.get_parameter("bias"), RARE_LOGIT)

    def load_pretrained(self) -> None:
        """Downloads the trunk's ImageNet weights, and starts from them."""
        self.trunk.load_pretrained()

    def forward(self, bgr: Tensor, scene_size: Tensor | None = None) -> Maps:
        """Gives the density, the gate and the size votes for a batch of pictures."""
        features, _, votes, scene_size = self.trunk(bgr, scene_size)
        out = self.head(features).float()
        density = torch.sigmoid(out[:, :1])
        if not self.gate:
            return Maps(density, None, votes, scene_size)
        return Maps(density * torch.sigmoid(out[:, 1:]), out[:, 1:], votes, scene_size)
