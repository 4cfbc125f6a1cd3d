"""A torch network as ONNX, from camera bytes to a stride-4 density map."""

import copy
import logging
import warnings

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edgecount.runtime.backends.base import INPUT_NAME

MAP_STRIDE = 4

_OPSET, _IR_VERSION = 20, 10


class Deployed(nn.Module):
    """What the graph computes, in torch."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).cpu()
        self.eval()

    def forward(self, bgr: Tensor) -> dict[str, Tensor]:
        # TensorRT takes uint8 only into a cast, so that comes before the transpose.
        maps = self.network(bgr.float().permute(0, 3, 1, 2))
        density, cell = maps.density, MAP_STRIDE * maps.density.shape[2] // bgr.shape[1]
        if cell > 1:
            density = F.avg_pool2d(density, cell) * cell**2
        outputs = {"raw_density": density}
        if maps.scene_size is not None:
            outputs["relative_size"] = maps.scene_size.exp()
        return outputs


def to_onnx(deployed: Deployed, input_wh: tuple[int, int]) -> onnx.ModelProto:
    with torch.no_grad():
        names = list(deployed(torch.zeros(1, 32, 32, 3, dtype=torch.uint8)))
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch's deprecations of its own internals
        program = torch.onnx.export(
            deployed,
            (torch.zeros(1, input_wh[1], input_wh[0], 3, dtype=torch.uint8),),
            input_names=[INPUT_NAME],
            output_names=names,
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    model.ir_version = min(model.ir_version, _IR_VERSION)
    graph = model.graph
    for part in (graph, *graph.node, *graph.initializer, *graph.input, *graph.output):
        part.ClearField("metadata_props")  # stack traces, with the paths of the training machine
    del graph.value_info[:]
    return model
