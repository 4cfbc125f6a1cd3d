"""The one helper for making a changed copy of an ONNX graph."""

from collections.abc import Sequence

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper


def shape_of(value: onnx.ValueInfoProto) -> list[int]:
    """Gives a tensor's dimensions, with 0 for one that is not fixed."""
    return [dimension.dim_value for dimension in value.type.tensor_type.shape.dim]


def shapes_in(model: onnx.ModelProto) -> dict[str, list[int]]:
    """Gives the shape of each of the graph's tensors, by name."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    shapes = {v.name: shape_of(v) for v in (*graph.input, *graph.value_info, *graph.output)}
    return shapes | {tensor.name: list(tensor.dims) for tensor in graph.initializer}


class GraphEdit:
    """A copy of a model to change. `finish` gives the result, and the source stays as it was.

    `nodes`, `inputs` and `outputs` are plain lists, which may be changed, as may their members.
    """

    def __init__(self, source: onnx.ModelProto) -> None:
        self._model = onnx.ModelProto()
        self._model.CopyFrom(source)
        graph = self._model.graph
        self.nodes = list(graph.node)
        self.inputs = list(graph.input)
        self.outputs = list(graph.output)
        self._constants = {tensor.name: tensor for tensor in graph.initializer}

    def has_constant(self, name: str) -> bool:
        """Says whether that tensor is a constant, and not the output of a node."""
        return name in self._constants

    def constant(self, name: str) -> np.ndarray:
        """Gives that constant's values."""
        return numpy_helper.to_array(self._constants[name])

    def set_constant(self, name: str, values: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        """Adds or replaces a constant, and gives its name back for use as a node's input."""
        self._constants[name] = numpy_helper.from_array(np.asarray(values, dtype), name)
        return name

    def finish(
        self,
        nodes: Sequence[onnx.NodeProto] | None = None,
        outputs: Sequence[onnx.ValueInfoProto] | None = None,
    ) -> onnx.ModelProto:
        """Gives the model with these nodes and outputs, and no constant that is no longer read."""
        graph = self._model.graph
        nodes = self.nodes if nodes is None else nodes
        used = {tensor for node in nodes for tensor in node.input}
        constants = [values for tensor, values in self._constants.items() if tensor in used]
        graph.CopyFrom(
            helper.make_graph(nodes, graph.name, self.inputs, outputs or self.outputs, constants)
        )
        return self._model
