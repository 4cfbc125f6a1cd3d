"""The two halves of CBAM (Woo et al., 2018), as equations 3 and 4 of the AgRegNet paper."""

import torch
from torch import Tensor, nn


class ChannelAttention(nn.Module):
    """Weights each channel by its mean and maximum over the whole picture."""

    def __init__(self, channels: int, reduction: int = 16) -> None:
        super().__init__()
        hidden = max(channels // reduction, 1)
        self.mlp = nn.Sequential(
            nn.Conv2d(channels, hidden, 1, bias=False),
            nn.ReLU(),
            nn.Conv2d(hidden, channels, 1, bias=False),
        )

    def forward(self, x: Tensor) -> Tensor:
        """Weighs each channel by its mean and its maximum over the picture."""
        mean, most = x.mean((2, 3), keepdim=True), x.amax((2, 3), keepdim=True)
        return x * torch.sigmoid(self.mlp(mean) + self.mlp(most))


class SpatialAttention(nn.Module):
    """Weights each position by the mean and maximum over channels around it."""

    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(2, 1, 7, padding=3, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        """Weighs each place by what its channels hold."""
        pooled = torch.cat([x.mean(1, keepdim=True), x.amax(1, keepdim=True)], 1)
        return x * torch.sigmoid(self.conv(pooled))


def cbam(channels: int) -> nn.Module:
    """Makes a convolutional block attention module: by channel, and then by place."""
    return nn.Sequential(ChannelAttention(channels), SpatialAttention())
