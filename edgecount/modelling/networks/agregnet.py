"""AgRegNet as published. docs/papers.md lists what we had to choose."""

import math
from typing import ClassVar

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edgecount.modelling.networks.attention import cbam
from edgecount.modelling.networks.base import IMAGENET_MEAN_BGR, IMAGENET_STD_BGR, Maps, Network

_WIDTHS = (32, 64, 128, 256, 512)
_DEPTHS = (1, 1, 3, 1, 1)
_PEAK_DENSITY = 1 / (2 * math.pi * 5**2)  # of a Gaussian with sigma 5 px: the head's unit


class _ChannelNorm(nn.LayerNorm):
    """Exports as one LayerNormalization, where the usual hand-written form overflows in FP16."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class _Block(nn.Module):
    """A ConvNeXt block with CBAM on its skip connection (figure 3b)."""

    def __init__(self, width: int, dilation: int, attention: bool) -> None:
        super().__init__()
        self.conv_dw = nn.Conv2d(
            width, width, 7, padding=3 * dilation, dilation=dilation, groups=width
        )
        self.norm = _ChannelNorm(width, eps=1e-6)
        self.fc1, self.fc2 = nn.Conv2d(width, 4 * width, 1), nn.Conv2d(4 * width, width, 1)
        self.gamma = nn.Parameter(torch.ones(width, 1, 1))
        self.skip = cbam(width) if attention else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.skip(x) + self.gamma * self.fc2(F.gelu(self.fc1(self.norm(self.conv_dw(x)))))


def _dilated(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=2, dilation=2)


def _entry(stage: int) -> nn.Sequential:
    width = _WIDTHS[stage]
    if stage == 0:
        return nn.Sequential(nn.Conv2d(3, width, 3, padding=1), _ChannelNorm(width, eps=1e-6))
    before = _WIDTHS[stage - 1]
    conv = nn.Conv2d(before, width, 2, stride=2) if stage < 4 else _dilated(before, width)
    return nn.Sequential(_ChannelNorm(before, eps=1e-6), conv)


def _decoder_block(width: int) -> nn.Sequential:
    joined = 2 * width
    return nn.Sequential(
        _dilated(joined, joined), _dilated(joined, width), _ChannelNorm(width, eps=1e-6), nn.GELU()
    )


def _head(width: int) -> nn.Sequential:
    return nn.Sequential(_dilated(width, width), _dilated(width, 1))


class AgRegNet(Network):
    """`attention` and `gate` are the two switches of the paper's four ablations (table V)."""

    stride = 1
    pretrained_source: ClassVar[str] = "convnext_tiny.fb_in1k"
    mean: Tensor
    std: Tensor

    def __init__(self, attention: bool = True, gate: bool = True) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN_BGR).view(1, 3, 1, 1))
        self.register_buffer("std", torch.tensor(IMAGENET_STD_BGR).view(1, 3, 1, 1))
        self.entries = nn.ModuleList(map(_entry, range(5)))
        self.stages = nn.ModuleList(
            nn.Sequential(*(_Block(width, 2 if i == 4 else 1, attention) for _ in range(depth)))
            for i, (width, depth) in enumerate(zip(_WIDTHS, _DEPTHS, strict=True))
        )
        self.skips = nn.ModuleList(cbam(w) if attention else nn.Identity() for w in _WIDTHS[:4])
        self.reductions = nn.ModuleList(nn.Conv2d(2 * w, w, 1) for w in _WIDTHS[:4])
        self.decoders = nn.ModuleList(map(_decoder_block, _WIDTHS[:4]))
        self.gate_head = _head(_WIDTHS[0]) if gate else None
        self.density_head = _head(_WIDTHS[0])
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.normal_(layer.weight, std=0.01)
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)

    def load_pretrained(self) -> None:
        """Downloads ConvNeXt-T's ImageNet weights, and starts from them."""
        self.load_convnext(timm.create_model(self.pretrained_source, pretrained=True).state_dict())

    def load_convnext(self, source: dict[str, Tensor]) -> None:
        """Starts the first four stages from the leading channels of timm's wider ConvNeXt-T."""
        source = source | {"stem.0.weight": source["stem.0.weight"].flip(1)}  # it reads RGB
        for name, ours in self.named_parameters():
            part, stage, *rest = name.split(".")
            if part not in ("entries", "stages") or stage == "4" or "skip" in rest:
                continue
            if part == "entries":
                prefix = "stem" if stage == "0" else f"stages.{stage}.downsample"
            else:
                prefix = f"stages.{stage}.blocks"
            theirs = source[".".join([prefix, *rest]).replace(".fc", ".mlp.fc")]
            theirs = theirs.reshape(theirs.shape + (1,) * (ours.ndim - theirs.ndim))
            ours.data.copy_(theirs[tuple(map(slice, ours.shape))])

    def forward(self, bgr: Tensor, scene_size: Tensor | None = None) -> Maps:
        """Gives the density and the gate for a batch of pictures."""
        x, features = (bgr - self.mean) / self.std, []
        for entry, stage in zip(self.entries, self.stages, strict=True):
            x = stage(entry(x))
            features.append(x)
        for level in (3, 2, 1, 0):
            x = self.reductions[level](x)
            if level < 3:
                x = F.interpolate(x, scale_factor=2.0, mode="bilinear")
            x = self.decoders[level](torch.cat([self.skips[level](features[level]), x], 1))
        gate_logit = None
        if self.gate_head is not None:
            gate_logit = self.gate_head(x).float()
            x = x * torch.sigmoid(gate_logit)
        return Maps(self.density_head(x).float() * _PEAK_DENSITY, gate_logit)
