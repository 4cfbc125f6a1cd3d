"""The networks by the names that `--arch` takes."""

from collections.abc import Callable

from edgecount.networks.agregnet import AgRegNet
from edgecount.networks.agregnet_edge import AgRegNetEdge
from edgecount.networks.base import Network
from edgecount.networks.centernet import CenterNet, CenterNetEdge
from edgecount.networks.matcher import PatchMatcher


def create_network(
    architecture: str, attention: bool = True, gate: bool = True, classes: int = 1
) -> Network:
    """With random weights: nothing is downloaded until `load_pretrained`."""
    makers: dict[str, Callable[[], Network]] = {
        "agregnet": lambda: AgRegNet(attention, gate),
        "agregnet-edge": lambda: AgRegNetEdge(attention, gate),
        "centernet": lambda: CenterNet(classes),
        "centernet-edge": lambda: CenterNetEdge(classes, attention),
        "matcher": PatchMatcher,
    }
    return makers[architecture]()
