import numpy as np
import pytest
import timm
import torch

from edgecount.device.jetson import jetpack
from edgecount.export.builder import build_engine
from edgecount.export.graph import gflops, resized, with_readout
from edgecount.export.half import to_half
from edgecount.export.lint import problems
from edgecount.networks.registry import NETWORKS, create_network
from edgecount.training.finish import check_against_torch
from edgecount.training.to_onnx import Deployed, to_onnx


@pytest.fixture(scope="module", params=NETWORKS)
def exported(request):
    torch.manual_seed(0)
    deployed = Deployed(create_network(request.param))
    return request.param, deployed, to_onnx(deployed, (1024, 768))


def test_agregnet_has_the_papers_size():
    parameters = sum(weight.numel() for weight in create_network("agregnet").parameters())
    assert parameters == pytest.approx(9.45e6, rel=0.02)


def test_cost(exported):
    name, _, graph = exported
    assert (
        gflops(graph) <= 10
        if name.endswith("-edge")
        else gflops(graph) == pytest.approx(559, abs=1)
    )


def test_the_graph_computes_what_torch_does_and_holds_no_paths(exported):
    _, deployed, graph = exported
    frame = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
    check_against_torch(resized(graph, (96, 64)), deployed, frame)
    assert b".py" not in b"".join(node.SerializeToString() for node in graph.graph.node)


@pytest.mark.rtx
@pytest.mark.parametrize("convert", [lambda graph: graph, to_half], ids=["fp32", "fp16"])
def test_real_tensorrt_builds_it(exported, convert, tmp_path):
    graph = convert(with_readout(exported[2], 0.002, 1.1))
    assert not problems(graph, jetpack("6.1"))
    assert len(build_engine(graph.SerializeToString(), tmp_path).plan) > 100_000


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
