"""What every density network takes and gives."""

from typing import ClassVar, NamedTuple

from torch import Tensor, nn


class Maps(NamedTuple):
    """A network's outputs. Sizes are natural logarithms of size over the model's usual size."""

    density: Tensor
    """(N, 1, H / stride, W / stride), in objects a cell."""
    gate_logit: Tensor | None = None
    """The same shape; the paper's segmentation map before its sigmoid."""
    votes: Tensor | None = None
    """(N, 2, H / 8, W / 8): the logit that a counted object is here, and its size."""
    scene_size: Tensor | None = None
    """(N, 1, 1, 1): the size of the front row's objects."""


class DensityNetwork(nn.Module):
    """Takes float BGR pictures (N, 3, H, W) from 0 to 255, with sides that are multiples of 32."""

    stride: ClassVar[int]
    pretrained_source: ClassVar[str]
    """The timm weights that `load_pretrained` downloads."""

    def load_pretrained(self) -> None:
        raise NotImplementedError

    def forward(self, bgr: Tensor, scene_size: Tensor | None = None) -> Maps:
        """Training passes `scene_size`, because a crop shows too little of the scene to judge."""
        raise NotImplementedError
