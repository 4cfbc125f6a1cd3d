"""The counting paper's two-channel network: are two grey patches the same fruit?"""

from itertools import pairwise

from torch import Tensor, nn

from edgecount.modelling.networks.base import Network, conv_block

_WIDTHS = (2, 16, 32, 64, 96, 96)


class PatchMatcher(Network):
    """Takes (N, 2, 94, 94) from 0 to 255, and gives the (N, 2) logits of "other" and "same"."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            *(conv_block(*ends, 3, stride=2) for ends in pairwise(_WIDTHS))
        )
        # Fully connected layers, as convolutions that cover the 3x3 cells that are left.
        self.decide = nn.Sequential(nn.Conv2d(_WIDTHS[-1], 64, 3), nn.ReLU(), nn.Conv2d(64, 2, 1))

    def forward(self, pairs: Tensor) -> Tensor:
        """Gives each pair's logits for two fruit and for one."""
        return self.decide(self.features((pairs - 128) / 64)).float().squeeze((2, 3))
