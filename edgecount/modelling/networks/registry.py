"""The networks by the names that `--arch` takes."""

from collections.abc import Callable

from edgecount.modelling.labels.scale import BEST_PX
from edgecount.modelling.networks.agregnet import AgRegNet
from edgecount.modelling.networks.agregnet_edge import AgRegNetEdge
from edgecount.modelling.networks.base import Network
from edgecount.modelling.networks.centernet import CenterNet, CenterNetEdge
from edgecount.modelling.networks.matcher import PatchMatcher


def create_network(
    architecture: str,
    attention: bool = True,
    gate: bool = True,
    classes: int = 1,
    usual_size_px: float = BEST_PX,
) -> Network:
    """Makes that network with random weights. Nothing is downloaded until `load_pretrained`."""
    makers: dict[str, Callable[[], Network]] = {
        "agregnet": lambda: AgRegNet(attention, gate),
        "agregnet-edge": lambda: AgRegNetEdge(usual_size_px, attention, gate),
        "centernet": lambda: CenterNet(classes),
        "centernet-edge": lambda: CenterNetEdge(usual_size_px, classes, attention),
        "matcher": PatchMatcher,
    }
    return makers[architecture]()
