"""Explicit quantisation as TensorRT takes it: symmetric Q/DQ pairs, per channel for weights."""

from collections.abc import Collection

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from edgecount.calibration.balance import balanced
from edgecount.calibration.layers import Layers
from edgecount.calibration.ranges import Ranges

_HALF = np.finfo(np.float16)


def _scales(limits: ArrayLike) -> np.ndarray:
    """Normal FP16 numbers, so that both graphs have the same and a GPU flushes none to zero."""
    scales = np.clip(np.divide(limits, 127), _HALF.tiny, _HALF.max / 128)
    return np.asarray(scales.astype(np.float16), np.float32)


class Quantiser:
    def __init__(self, source: onnx.ModelProto, ranges: Ranges) -> None:
        self.layers, self._ranges = Layers(source), ranges.tensors
        self._divisors = ranges.divisors(source, self.layers)
        self.balanced = balanced(source, self._divisors)
        """It computes what the source does."""

    def graph(self, layers: Collection[str]) -> onnx.ModelProto:
        """FP32-typed, with these layers in INT8. `half.to_half` makes the FP16-typed one."""
        model = onnx.ModelProto()
        model.CopyFrom(self.balanced)
        graph, nodes = model.graph, []
        constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}

        def add_pair(node: onnx.NodeProto, index: int, scale: np.ndarray) -> None:
            name = f"{node.output[0]}/{index}"
            terms, axis = [f"{name}/scale", f"{name}/zero"], 0 if scale.ndim else None
            constants.update(zip(terms, (scale, np.zeros(scale.shape, np.int8)), strict=True))
            for operator, given, made in (
                ("QuantizeLinear", node.input[index], f"{name}/int8"),
                ("DequantizeLinear", f"{name}/int8", f"{name}/rounded"),
            ):
                nodes.append(helper.make_node(operator, [given, *terms], [made], made, axis=axis))
            node.input[index] = f"{name}/rounded"

        places = set(self.layers.quantised_inputs(layers))
        for node in graph.node:
            if node.output[0] in layers:
                add_pair(node, 1, self._round_weights(node, constants))
            for index, tensor in enumerate(list(node.input)):
                if (node.output[0], index) in places:
                    add_pair(node, index, _scales(self._ranges[tensor].limit))
            nodes.append(node)
        used = {name for node in nodes for name in node.input}
        tensors = [numpy_helper.from_array(v, k) for k, v in constants.items() if k in used]
        graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors))
        return model

    def _round_weights(self, node: onnx.NodeProto, constants: dict[str, np.ndarray]) -> np.ndarray:
        """Returns the scales. Rounding shifts each output's mean, and the bias takes that back."""
        tensor, weights = node.input[0], constants[node.input[1]]
        scales = _scales(np.abs(weights).max((1, 2, 3), keepdims=True))
        rounded = np.round(weights / scales).clip(-127, 127) * scales
        means = np.divide(self._ranges[tensor].means, self._divisors.get(tensor, 1.0))
        by_group = means.reshape(-1, weights.shape[1])
        shift = (rounded - weights).sum((2, 3)) * by_group.repeat(len(weights) // len(by_group), 0)
        bias = (constants[node.input[2]] if len(node.input) > 2 else 0) - shift.sum(1)
        node.input[1:] = f"{node.output[0]}/weights", f"{node.output[0]}/bias"
        constants.update(zip(node.input[1:], (rounded, bias.astype(np.float32)), strict=True))
        return scales.ravel()
