"""The networks by the names that `--arch` takes."""

from edgecount.networks.agregnet import AgRegNet
from edgecount.networks.agregnet_edge import AgRegNetEdge
from edgecount.networks.base import DensityNetwork

NETWORKS: dict[str, type[AgRegNet] | type[AgRegNetEdge]] = {
    "agregnet": AgRegNet,
    "agregnet-edge": AgRegNetEdge,
}


def create_network(architecture: str, attention: bool = True, gate: bool = True) -> DensityNetwork:
    """With random weights: nothing is downloaded until `load_pretrained`."""
    return NETWORKS[architecture](attention, gate)
