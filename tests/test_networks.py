from typing import get_args

import numpy as np
import pytest
import timm
import torch

from edgecount.common.choices import Architecture
from edgecount.common.errors import EdgecountError
from edgecount.export.builder import build_engine
from edgecount.export.graph import gflops, resized, with_readout
from edgecount.export.half import to_half
from edgecount.export.lint import problems
from edgecount.modelling.networks.registry import create_network
from edgecount.modelling.training.deployed import DeployedDensity, DeployedDetector, DeployedMatcher
from edgecount.modelling.training.settings import usual_settings
from edgecount.modelling.training.to_onnx import check_outputs, to_onnx
from edgecount.runtime.device.jetson import jetpack
from tests.toys import dots, toy_network


@pytest.fixture(scope="module", params=get_args(Architecture))
def exported(request):
    """Traced small, which is quick and checks it against torch, and then given its real size."""
    name = request.param
    torch.manual_seed(0)
    network, (width, height) = create_network(name, classes=2), usual_settings(name).size
    small, shape = (1, 64, 96, 3), (1, height, width, 3)
    if name == "matcher":
        deployed, small, shape = DeployedMatcher(network), (4, 94, 94, 2), (128, 94, 94, 2)
    elif name.startswith("centernet"):
        deployed = DeployedDetector(network, 24.0)
    else:
        deployed = DeployedDensity(network)
    graph = resized(
        to_onnx(deployed, np.random.default_rng(0).integers(0, 256, small, "u1")), shape
    )
    return name, with_readout(graph, 0.002, 1.1) if name.startswith("agregnet") else graph


def test_agregnet_has_the_papers_size():
    parameters = sum(weight.numel() for weight in create_network("agregnet").parameters())
    assert parameters == pytest.approx(9.45e6, rel=0.02)


def test_cost_and_privacy(exported):
    name, graph = exported
    least, most = {"agregnet": (558, 560), "centernet": (20, 35)}.get(name, (1, 10))
    assert least < gflops(graph) <= most
    assert b".py" not in b"".join(node.SerializeToString() for node in graph.graph.node)


def test_a_graph_that_differs_from_torch_is_refused():
    example, wrong = dots([(50, 50)])[None], {"raw_density": np.zeros((1, 1, 48, 64))}
    with pytest.raises(EdgecountError, match="raw_density differs"):
        check_outputs(toy_network(), example, wrong)


@pytest.mark.rtx
@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_real_tensorrt_builds_it(exported, precision, tmp_path):
    graph = to_half(exported[1]) if precision == "fp16" else exported[1]
    assert not problems(graph, jetpack("6.1"))
    assert len(build_engine(graph.SerializeToString(), tmp_path, precision).plan) > 100_000


@pytest.mark.parametrize("name", ["agregnet", "agregnet-edge"])
@pytest.mark.parametrize("attention", [True, False])
@pytest.mark.parametrize("gate", [True, False])
def test_each_ablation_uses_all_its_weights(name, attention, gate):
    network = create_network(name, attention, gate)
    maps = network(torch.rand(2, 3, 32, 64) * 255)
    maps.density.sum().backward()
    assert maps.density.shape == (2, 1, 32 // network.stride, 64 // network.stride)
    assert (maps.gate_logit is not None) == gate
    assert any("SpatialAttention" in str(type(part)) for part in network.modules()) == attention
    assert all(weight.grad is not None for weight in network.parameters())


def test_convnext_initialisation_takes_the_leading_channels():
    source, network = timm.create_model("convnext_tiny").state_dict(), create_network("agregnet")
    network.load_convnext(source)
    ours = network.state_dict()
    assert ours["stages.2.2.fc1.weight"][..., 0, 0].equal(
        source["stages.2.blocks.2.mlp.fc1.weight"][:512, :128]
    )
    assert ours["entries.3.1.weight"].equal(source["stages.3.downsample.1.weight"][:256, :128])
    assert ours["stages.4.0.fc1.weight"].std().item() == pytest.approx(0.01, rel=0.02)
