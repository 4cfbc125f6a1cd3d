"""Rewrites that give the same outputs a tenth sooner in ONNX Runtime, but not in TensorRT."""

import itertools
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, helper
from onnx.helper import make_node

from edgecount.runtime.graph_edit import GraphEdit, shapes_in


class _Rewriter:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.edit = GraphEdit(model)
        self._shapes = shapes_in(model)
        self._numbers = itertools.count()

    def _value(self, name: str) -> np.ndarray:
        return self.edit.constant(name) if self.edit.has_constant(name) else np.zeros(0)

    def _constant(self, values: Any, dtype: type = np.int64) -> str:
        return self.edit.set_constant(f"cpu/{next(self._numbers)}", values, dtype)

    def entry(self, nodes: list[NodeProto]) -> list[NodeProto]:
        """The first convolution can read interleaved pixels as one wide channel, untransposed."""
        if [node.op_type for node in nodes[:4]] != ["Cast", "Transpose", "Sub", "Conv"]:
            return nodes
        (cast, transpose, sub, conv), rest = nodes[:4], nodes[4:]
        grey, kernel, given = self._value(sub.input[1]), self._value(conv.input[1]), _settings(conv)
        passed = [node.output[0] for node in (cast, transpose, sub)]
        _, height, width, colours = self._shapes[cast.input[0]]
        if not (
            passed == [node.input[0] for node in (transpose, sub, conv)]
            and set(passed).isdisjoint(name for node in rest for name in node.input)
            and _settings(transpose) == {"perm": [0, 3, 1, 2]}
            and grey.size == 1
            and grey.item() in range(256)
            and kernel.shape[1:2] == (colours,)
            and given.keys() >= {"strides", "pads"}
            and given.get("dilations", [1, 1]) == [1, 1]
        ):
            return nodes
        rows = self._constant([-1, 1, height, width * colours])
        zero = self._constant(1, np.float32), self._constant(grey.item(), np.uint8)
        wide = kernel.transpose(0, 2, 3, 1).reshape(len(kernel), 1, kernel.shape[2], -1)
        return [
            make_node("Reshape", [cast.input[0], rows], ["cpu/rows"]),
            make_node("DequantizeLinear", ["cpu/rows", *zero], ["cpu/centred"]),
            make_node(
                "Conv",
                ["cpu/centred", self._constant(wide, np.float32), *conv.input[2:]],
                conv.output,
                strides=np.multiply(given["strides"], [1, colours]).tolist(),
                pads=np.multiply(given["pads"], [1, colours] * 2).tolist(),
            ),
            *rest,
        ]

    def one(self, node: NodeProto) -> list[NodeProto]:
        shape = self._shapes.get(node.input[0], []) if node.input else []
        if len(shape) != 4:
            return [node]
        source, made = node.input[0], node.output[0]
        box = {"count_include_pad": 1, "kernel_shape": [3, 3], "pads": [1] * 4}
        if node.op_type == "AveragePool" and shape[1] == 1 and _settings(node) == box:
            ninths = self._constant(np.full((1, 1, 3, 3), 1 / 9), np.float32)
            return [make_node("Conv", [source, ninths], [made], pads=box["pads"])]
        reduces = node.op_type in ("ReduceMean", "ReduceMax") and len(node.input) == 2
        if reduces and shape[0] == 1 and self._value(node.input[1]).tolist() == [1]:
            # Over the rows of a matrix it uses all threads.
            return [
                make_node("Reshape", [source, self._constant([shape[1], -1])], [f"{made}/rows"]),
                make_node(node.op_type, [f"{made}/rows", self._constant([0])], [f"{made}/row"]),
                make_node("Reshape", [f"{made}/row", self._constant(self._shapes[made])], [made]),
            ]
        return [node]


def _settings(node: NodeProto) -> dict[str, list[int]]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def for_cpu(fp32_graph: bytes) -> bytes:
    """Gives the graph with the rewrites that fit it."""
    rewriter = _Rewriter(onnx.load_from_string(fp32_graph))
    nodes = [new for node in rewriter.entry(rewriter.edit.nodes) for new in rewriter.one(node)]
    return rewriter.edit.finish(nodes).SerializeToString()
