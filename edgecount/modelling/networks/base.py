"""What the networks have in common."""

from typing import ClassVar, NamedTuple

from torch import Tensor, nn

IMAGENET_MEAN_BGR, IMAGENET_STD_BGR = (103.53, 116.28, 123.675), (57.375, 57.12, 58.395)


def conv_block(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Sequential:
    """Makes a convolution with its batch normalisation and activation."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Votes(NamedTuple):
    """What each part of a picture says of the front row's size. Sizes are as in `Maps`."""

    fruit: Tensor
    """(N, 2, H / 8, W / 8): the logit that a counted object is here, and its size."""
    foliage: Tensor
    """(N, 2, H / 32, W / 32): the logit that this cell can tell, and the size that it suggests."""
    features: Tensor
    """(N, C, H / 8, W / 8): the encoder's, which still show colour and texture."""


class Maps(NamedTuple):
    """A density network's outputs. Sizes are logarithms of size over the model's usual size."""

    density: Tensor
    """(N, 1, H / stride, W / stride), in objects a cell."""
    gate_logit: Tensor | None = None
    """The same shape; the paper's segmentation map before its sigmoid."""
    votes: Votes | None = None
    scene_size: Tensor | None = None
    """(N, 1, 1, 1): the size of the front row's objects."""


class Network(nn.Module):
    """Counting networks take float BGR (N, 3, H, W) from 0 to 255, with sides in multiples of 32.

    Training also passes them `scene_size`, because a crop shows too little of the scene to judge.
    """

    stride: ClassVar[int] = 4
    pretrained_source: ClassVar[str | None] = None
    """The timm weights that `load_pretrained` downloads."""

    def load_pretrained(self) -> None:
        """Downloads the weights that `pretrained_source` names, and starts from them."""
        raise NotImplementedError
