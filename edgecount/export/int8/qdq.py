"""Explicit quantisation as TensorRT takes it: symmetric Q/DQ pairs, per channel for weights."""

from collections.abc import Collection

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper

from edgecount.export.int8.balance import balanced
from edgecount.export.int8.layers import Layers
from edgecount.export.int8.ranges import Ranges
from edgecount.runtime.graph_edit import GraphEdit

_HALF = np.finfo(np.float16)


def _scales(limits: ArrayLike) -> np.ndarray:
    """Normal FP16 numbers, so that both graphs have the same and a GPU flushes none to zero."""
    scales = np.clip(np.divide(limits, 127), _HALF.tiny, _HALF.max / 128)
    return np.asarray(scales.astype(np.float16), np.float32)


class Quantiser:
    """Makes INT8 graphs of one source from its measured ranges."""

    def __init__(self, source: onnx.ModelProto, ranges: Ranges) -> None:
        self.layers, self._ranges = Layers(source), ranges.tensors
        self._divisors = ranges.divisors(source, self.layers)
        self.balanced = balanced(source, self._divisors)
        """It computes what the source does."""

    def graph(self, layers: Collection[str]) -> onnx.ModelProto:
        """Gives the FP32-typed graph with these layers in INT8.

        `half.to_half` makes the FP16-typed one.
        """
        edit, nodes = GraphEdit(self.balanced), []

        def add_pair(node: onnx.NodeProto, index: int, scale: np.ndarray) -> None:
            name = f"{node.output[0]}/{index}"
            axis = 0 if scale.ndim else None
            terms = (
                edit.set_constant(f"{name}/scale", scale),
                edit.set_constant(f"{name}/zero", np.zeros(scale.shape), np.int8),
            )
            for operator, given, made in (
                ("QuantizeLinear", node.input[index], f"{name}/int8"),
                ("DequantizeLinear", f"{name}/int8", f"{name}/rounded"),
            ):
                nodes.append(helper.make_node(operator, [given, *terms], [made], made, axis=axis))
            node.input[index] = f"{name}/rounded"

        places = set(self.layers.quantised_inputs(layers))
        for node in edit.nodes:
            if node.output[0] in layers:
                add_pair(node, 1, self._round_weights(node, edit))
            for index, tensor in enumerate(list(node.input)):
                if (node.output[0], index) in places:
                    add_pair(node, index, _scales(self._ranges[tensor].limit))
            nodes.append(node)
        return edit.finish(nodes)

    def _round_weights(self, node: onnx.NodeProto, edit: GraphEdit) -> np.ndarray:
        """Returns the scales. Rounding shifts each output's mean, and the bias takes that back."""
        tensor, weights = node.input[0], edit.constant(node.input[1])
        scales = _scales(np.abs(weights).max((1, 2, 3), keepdims=True))
        rounded = np.round(weights / scales).clip(-127, 127) * scales
        means = np.divide(self._ranges[tensor].means, self._divisors.get(tensor, 1.0))
        by_group = means.reshape(-1, weights.shape[1])
        shift = (rounded - weights).sum((2, 3)) * by_group.repeat(len(weights) // len(by_group), 0)
        bias = (edit.constant(node.input[2]) if len(node.input) > 2 else 0) - shift.sum(1)
        node.input[1:] = (
            edit.set_constant(f"{node.output[0]}/weights", rounded),
            edit.set_constant(f"{node.output[0]}/bias", bias),
        )
        return scales.ravel()
