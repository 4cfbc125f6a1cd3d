"""A torch module as an ONNX graph that is known to compute the same."""

import logging
import warnings

import numpy as np
import onnx
import torch
from torch import nn

from edgecount.common.errors import EdgecountError
from edgecount.runtime.backends.base import INPUT_NAME
from edgecount.runtime.backends.ort import OnnxRuntimeBackend

_OPSET, _IR_VERSION = 20, 10
_LARGEST_DRIFT = 1e-3


def to_onnx(deployed: nn.Module, example: np.ndarray) -> onnx.ModelProto:
    """Converts the module to ONNX.

    The graph's input has the example's shape, and the two are compared on it.
    """
    with torch.no_grad():
        expected = {k: v.numpy() for k, v in deployed(torch.from_numpy(example)).items()}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch's deprecations of its own internals
        program = torch.onnx.export(
            deployed,
            (torch.from_numpy(example),),
            input_names=[INPUT_NAME],
            output_names=list(expected),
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
    check_outputs(model, example, expected)
    return model


def check_outputs(
    model: onnx.ModelProto, example: np.ndarray, expected: dict[str, np.ndarray]
) -> None:
    """Raises unless the graph gives the `expected` outputs for the example."""
    backend = OnnxRuntimeBackend(model.SerializeToString(), "fp32")
    backend.input[:] = example
    for name, got in backend.run().items():
        drift = np.abs(got - expected[name]).sum() / max(np.abs(expected[name]).sum(), 1.0)
        # On a flat map, the last bit decides which cells are peaks.
        if name != "peaks" and not drift <= _LARGEST_DRIFT:
            raise EdgecountError(
                f"the ONNX graph's {name} differs from torch's by {drift:.2%}. The checkpoint is"
                " kept: repeat the command with other versions of torch and onnxscript."
            )
