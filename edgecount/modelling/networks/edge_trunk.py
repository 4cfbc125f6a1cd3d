"""The edge networks' encoder and decoder, from operators that TensorRT fuses.

Fruit of the row behind differs from the front row's mainly by size, but the camera's distance is
unknown. So fruit and foliage vote on the front row's size, and the decoder is told how each fruit
compares with that. The vote takes the place of CBAM's mean and maximum in the channel attention:
those change with the crop and the padding, and it does not.
"""

from typing import NamedTuple

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edgecount.common.pictures import PAD_GREY
from edgecount.modelling.networks.attention import SpatialAttention
from edgecount.modelling.networks.base import Votes, conv_block
from edgecount.modelling.networks.front_row import front_row_size

PRETRAINED_SOURCE = "mobilenetv4_conv_small.e2400_r224_in1k"
DEEP_BLOCKS = ("trunk.backbone.2.4.", "trunk.backbone.2.5.")
FEATURES = 16
RARE_LOGIT = -3.0  # most cells are empty, and training is steadier when it starts out so


class Features(NamedTuple):
    """`votes` and `scene_size` are as in `base.Maps`."""

    stride4: Tensor
    stride8: Tensor
    votes: Votes | None
    scene_size: Tensor | None


def _doubled(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2.0, mode="nearest")


def _backbone(pretrained: bool, deep: bool) -> nn.ModuleList:
    """MobileNetV4's stages at strides 4 and 8, and the starts of those at 16 and 32."""
    net = timm.create_model(PRETRAINED_SOURCE, pretrained=pretrained)
    stem, norm, blocks = (net.get_submodule(name) for name in ("conv_stem", "bn1", "blocks"))
    first, second, third, fourth, _ = blocks.children()
    # Reading BGR costs nothing this way, and the batch norm makes the pixels' scale irrelevant.
    weight = stem.get_parameter("weight")
    weight.data = weight.data.flip(1)
    third, fourth = (
        nn.Sequential(*list(s.children())[:n]) for s, n in ((third, 6 if deep else 4), (fourth, 2))
    )
    if not pretrained:  # so that they add nothing to a model that starts without them
        for block in list(third)[4:]:
            nn.init.zeros_(block.get_parameter("pw_proj.bn.weight"))
    return nn.ModuleList([nn.Sequential(stem, norm, first), second, third, fourth])


class EdgeTrunk(nn.Module):
    """The backbone and the light decoder that both edge networks share."""

    def __init__(self, attention: bool, deep: bool, usual_size_px: float) -> None:
        """`deep` keeps two more blocks, for a tenth more time. Only boxes gain by them."""
        super().__init__()
        self.attention, self._deep, self._usual_size_px = attention, deep, usual_size_px
        self.backbone = _backbone(False, deep)
        self.lateral32, self.lateral16 = conv_block(128, 48), conv_block(96, 48)
        self.lateral8, self.lateral4 = conv_block(64, 48), conv_block(32, FEATURES)
        self.fuse8, self.fuse4 = conv_block(48, 48, 3), conv_block(FEATURES, FEATURES, 3)
        self.mix8 = nn.Conv2d(48, 48, 1)
        self.reduce8 = conv_block(48, FEATURES)
        if attention:
            self.spatial = SpatialAttention()
            self.vote = nn.Conv2d(48, 2, 3, padding=1)
            self.vote.get_parameter("bias").data = torch.tensor([RARE_LOGIT, 0.0])
            self.compare = nn.Conv2d(1, 48, 1, bias=False)
            self.channel = nn.Sequential(nn.Conv2d(1, 16, 1), nn.ReLU(), nn.Conv2d(16, 48, 1))
            self.foliage = nn.Conv2d(128, 2, 3, padding=1)
            for parameter in self.foliage.parameters():
                nn.init.zeros_(parameter)

    def load_pretrained(self) -> None:
        """Downloads the backbone's ImageNet weights, and starts from them."""
        self.backbone.load_state_dict(_backbone(True, self._deep).state_dict())

    def freeze_first_layer(self) -> None:
        """Keeps the first layer as it is.

        Its gradients are a seventh of a step's time, which the other layers use better.
        """
        for layer in list(self.backbone[0].children())[:2]:
            layer.requires_grad_(False)

    def forward(self, bgr: Tensor, scene_size: Tensor | None) -> Features:
        """Gives a batch's features. With no `scene_size`, the fruit votes on it."""
        # Centred on the padding's grey, the convolutions' zero padding continues the letterbox.
        c4 = self.backbone[0](bgr - PAD_GREY)
        c8 = self.backbone[1](c4)
        c16 = self.backbone[2](c8)
        c32 = self.backbone[3](c16)
        p16 = _doubled(self.lateral32(c32)) + self.lateral16(c16)
        p8 = self.fuse8(_doubled(p16) + self.lateral8(c8))
        votes = None
        if self.attention:
            votes = Votes(self.vote(p8).float(), self.foliage(c32).float(), c8)
            if scene_size is None:
                scene_size = front_row_size(votes, self._usual_size_px)
            against_scene = self.compare(votes.fruit[:, 1:].detach() - scene_size)
            p8 = F.relu(self.mix8(p8) + against_scene) * torch.sigmoid(self.channel(scene_size))
            p8 = self.spatial(p8)
        else:
            p8, scene_size = F.relu(self.mix8(p8)), None
        p4 = self.fuse4(_doubled(self.reduce8(p8)) + self.lateral4(c4))
        return Features(p4, p8, votes, scene_size)
