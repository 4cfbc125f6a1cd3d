"""CenterNet (Zhou et al., 2019): each object is a peak of heat, with an offset and a size."""

from typing import ClassVar, NamedTuple

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edgecount.modelling.networks.base import (
    IMAGENET_MEAN_BGR,
    IMAGENET_STD_BGR,
    Network,
    Votes,
    conv_block,
)
from edgecount.modelling.networks.edge_trunk import (
    FEATURES,
    PRETRAINED_SOURCE,
    RARE_LOGIT,
    EdgeTrunk,
)


class BoxMaps(NamedTuple):
    """At stride 4. `votes` and `scene_size` are as in `base.Maps`."""

    heat_logit: Tensor
    """(N, classes, H, W)"""
    offset: Tensor
    """(N, 2, H, W): from the cell's centre to the object's, in cells."""
    size: Tensor
    """(N, 2, H, W): the logarithms of width and height over the model's usual size."""
    votes: Votes | None = None
    scene_size: Tensor | None = None


def _head(outputs: int, bias: float = 0.0) -> nn.Sequential:
    last = nn.Conv2d(64, outputs, 1)
    nn.init.constant_(last.get_parameter("bias"), bias)
    return nn.Sequential(nn.Conv2d(64, 64, 3, padding=1), nn.ReLU(inplace=True), last)


class _Up(nn.Module):
    """Doubles the map and adds the encoder's own, without which small fruit is hardly learnt."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.reduce = nn.Conv2d(inputs, outputs, 1)
        self.fuse = conv_block(outputs, outputs, 3)

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        return self.fuse(F.interpolate(self.reduce(x), scale_factor=2.0) + skip)


class CenterNet(Network):
    """The counting paper names no backbone, so this has the smallest of CenterNet's own."""

    pretrained_source: ClassVar[str] = "resnet18.a1_in1k"
    mean: Tensor
    std: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN_BGR).view(1, 3, 1, 1))
        self.register_buffer("std", torch.tensor(IMAGENET_STD_BGR).view(1, 3, 1, 1))
        self.encoder = self._resnet(pretrained=False)
        self.decoder = nn.ModuleList([_Up(512, 256), _Up(256, 128), _Up(128, 64)])
        self.heat, self.offset, self.size = _head(classes, RARE_LOGIT), _head(2), _head(2)

    def _resnet(self, pretrained: bool) -> nn.Module:
        net = timm.create_model(
            self.pretrained_source, pretrained, features_only=True, out_indices=(1, 2, 3, 4)
        )
        stem = net.get_parameter("conv1.weight")
        stem.data = stem.data.flip(1)  # it was trained on RGB
        return net

    def load_pretrained(self) -> None:
        """Downloads ResNet-18's ImageNet weights, and starts from them."""
        self.encoder.load_state_dict(self._resnet(pretrained=True).state_dict())

    def forward(self, bgr: Tensor, scene_size: Tensor | None = None) -> BoxMaps:
        """Gives the heat, offsets and sizes for a batch of pictures."""
        *skips, x = self.encoder((bgr - self.mean) / self.std)
        for up in self.decoder:
            x = up(x, skips.pop())
        return BoxMaps(self.heat(x).float(), self.offset(x).float(), self.size(x).float())


class CenterNetEdge(Network):
    """CenterNet's heads, on the light trunk."""

    pretrained_source = PRETRAINED_SOURCE

    def __init__(self, usual_size_px: float, classes: int, attention: bool = True) -> None:
        super().__init__()
        self.trunk = EdgeTrunk(attention, deep=True, usual_size_px=usual_size_px)
        self.heat = nn.Conv2d(FEATURES, classes, 3, padding=1)
        nn.init.constant_(self.heat.get_parameter("bias"), RARE_LOGIT)
        self.box = nn.Conv2d(FEATURES, 4, 3, padding=1)
        # A box's edges are further away than the finest features see.
        self.coarse_box = nn.Conv2d(48, 4, 3, padding=1)

    def load_pretrained(self) -> None:
        """Downloads the trunk's ImageNet weights, and starts from them."""
        self.trunk.load_pretrained()

    def forward(self, bgr: Tensor, scene_size: Tensor | None = None) -> BoxMaps:
        """Gives the heat, offsets, sizes and size votes for a batch of pictures."""
        fine, coarse, votes, scene_size = self.trunk(bgr, scene_size)
        box = (self.box(fine) + F.interpolate(self.coarse_box(coarse), scale_factor=2.0)).float()
        return BoxMaps(self.heat(fine).float(), box[:, :2], box[:, 2:], votes, scene_size)
