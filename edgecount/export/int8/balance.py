"""Evening out a tensor's channels, which share one INT8 scale, without changing any output.

A channel can be divided by any positive number in the convolution that makes it and multiplied
again in those that read it, if only ReLU, adds and upsampling lie between. Without this, a few
loud channels take most of the 127 levels and the shipped models fail the gate.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import onnx
from onnx import numpy_helper

from edgecount.export.int8.layers import Layers, readers_of
from edgecount.runtime.graph_edit import GraphEdit

_DATA_INPUTS = {"Relu": 1, "Resize": 1, "MaxPool": 1, "Add": 2}
_QUIETEST = 1 / 64  # of the loudest channel; one that calibration hardly woke may wake in the field
_LOUDEST = 32.0  # the same everywhere, which keeps the weights' scales well inside FP16


class ChannelGroup(NamedTuple):
    """Tensors whose channels can only be scaled together."""

    tensors: frozenset[str]
    makers: list[onnx.NodeProto]
    readers: list[onnx.NodeProto]


def _groups(model: onnx.ModelProto, shapes: Mapping[str, list[int]]) -> Iterator[ChannelGroup]:
    graph = model.graph
    joined = {name: frozenset([name]) for node in graph.node for name in node.output}
    passing = set()
    for node in graph.node:
        names = [node.output[0], *node.input[: _DATA_INPUTS.get(node.op_type, 0)]]
        alike = len({tuple(shapes.get(name, ())[:2]) for name in names}) == 1
        if len(names) > 1 and alike and all(name in joined for name in names):
            passing.add(node.output[0])
            merged = frozenset().union(*(joined[name] for name in names))
            joined.update(dict.fromkeys(merged, merged))
    makers, readers = {n: node for node in graph.node for n in node.output}, readers_of(graph)
    own = {tensor.name for tensor in graph.initializer if len(readers[tensor.name]) == 1}

    def can_absorb(node: onnx.NodeProto) -> bool:
        if node.op_type != "Conv" or not own.issuperset(node.input[1:]):
            return False
        (outputs, each, *_), inputs = shapes[node.input[1]], shapes[node.input[0]][1]
        return each == inputs or (each == 1 and outputs == inputs)

    for tensors in dict.fromkeys(joined.values()):
        made = [makers[name] for name in sorted(tensors - passing)]
        read = [n for name in sorted(tensors) for n in readers[name] if n.output[0] not in passing]
        hidden = tensors.isdisjoint(output.name for output in graph.output)
        if hidden and all(map(can_absorb, made + read)):
            yield ChannelGroup(tensors, made, read)


def _floored(levels: np.ndarray) -> np.ndarray:
    return np.maximum(levels, max(levels.max() * _QUIETEST, 1e-12))


def channel_divisors(
    model: onnx.ModelProto, layers: Layers, peaks: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Gives the channels' divisors for each tensor that can be scaled.

    `peaks` are each channel's largest magnitude.
    """
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    divisors: dict[str, np.ndarray] = {}
    for group in _groups(model, layers.shapes):
        if measured := [peaks[name] for name in group.tensors if name in peaks]:
            peak = _floored(np.max(measured, 0))
            kernels = [np.abs(numpy_helper.to_array(weights[n.input[1]])) for n in group.readers]
            # Half of the unevenness moves into the weights. A depthwise reader has a scale for
            # each channel, and takes all of it for nothing.
            pulls = [
                (kernel / _floored(kernel.max((1, 2, 3), keepdims=True))).max((0, 2, 3))
                for kernel in kernels
                if kernel.shape[1] > 1
            ]
            divisor = np.sqrt(peak / _floored(np.max(pulls, 0))) if pulls else peak
            divisors |= dict.fromkeys(group.tensors, divisor * (peak / divisor).max() / _LOUDEST)
    return divisors


def balanced(source: onnx.ModelProto, divisors: Mapping[str, np.ndarray]) -> onnx.ModelProto:
    """Gives a graph that computes the same, with each of these tensors' channels divided."""
    edit = GraphEdit(source)

    def scale(name: str, factors: np.ndarray, axis: int) -> None:
        values = edit.constant(name)
        shape = [-1 if i == axis else 1 for i in range(values.ndim)]
        edit.set_constant(name, values * factors.reshape(shape))

    for node in edit.nodes:
        if node.op_type == "Conv":
            if node.input[0] in divisors:
                depthwise = edit.constant(node.input[1]).shape[1] == 1
                scale(node.input[1], divisors[node.input[0]], 0 if depthwise else 1)
            if node.output[0] in divisors:
                for name in node.input[1:]:
                    scale(name, 1 / divisors[node.output[0]], 0)
    return edit.finish()
