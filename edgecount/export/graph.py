"""Edits and measures of an ONNX graph, none of which needs torch."""

import math
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from edgecount.runtime.card import Card
from edgecount.runtime.model import CARD_PROPERTY


def shape_of(value: onnx.ValueInfoProto) -> list[int]:
    return [dimension.dim_value for dimension in value.type.tensor_type.shape.dim]


def with_readout(network: onnx.ModelProto, floor: float, gain: float) -> onnx.ModelProto:
    """Turn the network's `raw_density` into `density`, `density_sum` and `peaks`.

    A peak's score is the density in the 3x3 cells around it. Its height alone would depend on
    where in a cell the object lies.
    """
    model = onnx.ModelProto()
    model.CopyFrom(network)
    graph = model.graph
    constants = {"floor": floor, "gain": gain, "zero": 0.0, "nine": 9.0}
    graph.initializer.extend(
        numpy_helper.from_array(np.array(value, np.float32), f"readout_{name}")
        for name, value in constants.items()
    )
    graph.initializer.append(numpy_helper.from_array(np.array([2, 3], np.int64), "readout_axes"))
    node = helper.make_node
    window: dict[str, Any] = {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1]}
    graph.node.extend(
        [
            node("Sub", ["raw_density", "readout_floor"], ["lowered"]),
            node("Relu", ["lowered"], ["floored"]),
            node("Mul", ["floored", "readout_gain"], ["density"]),
            node("ReduceSum", ["density", "readout_axes"], ["density_sum"], keepdims=0),
            node("AveragePool", ["density"], ["mean_around"], count_include_pad=1, **window),
            node("Mul", ["mean_around", "readout_nine"], ["sum_around"]),
            node("MaxPool", ["density"], ["highest_around"], **window),
            node("Less", ["density", "highest_around"], ["on_slope"]),
            node("Where", ["on_slope", "readout_zero", "sum_around"], ["peaks"]),
        ]
    )
    shape = next(shape_of(output) for output in graph.output if output.name == "raw_density")
    outputs = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, dimensions)
        for name, dimensions in {"density_sum": [1, 1], "density": shape, "peaks": shape}.items()
    ] + [output for output in graph.output if output.name != "raw_density"]
    graph.CopyFrom(
        helper.make_graph(graph.node, "edgecount", graph.input, outputs, graph.initializer)
    )
    return model


def with_card(model: onnx.ModelProto, card: Card) -> bytes:
    """The file's bytes. What describes other files stays out, so that one model has one hash."""
    # What is left is the same in format 1, and saying so keeps each graph's hash what it was.
    text = card.model_copy(update={"format_version": 1}).model_dump_json(
        exclude={"files", "engines", "engine_graph", "gate", "calibration"}
    )
    helper.set_model_props(model, {CARD_PROPERTY: text})
    return model.SerializeToString()


def resized(source: onnx.ModelProto, input_shape: tuple[int, ...]) -> onnx.ModelProto:
    """The same network for another batch, or for other sides that are multiples of 32."""
    model = onnx.ModelProto()
    model.CopyFrom(source)
    dimensions = model.graph.input[0].type.tensor_type.shape.dim
    for dimension, length in zip(dimensions, input_shape, strict=True):
        dimension.dim_value = length
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    return onnx.shape_inference.infer_shapes(model, strict_mode=True)


def shapes_in(model: onnx.ModelProto) -> dict[str, list[int]]:
    graph = onnx.shape_inference.infer_shapes(model).graph
    shapes = {v.name: shape_of(v) for v in (*graph.input, *graph.value_info, *graph.output)}
    return shapes | {tensor.name: list(tensor.dims) for tensor in graph.initializer}


def conv_flops(model: onnx.ModelProto) -> dict[str, int]:
    """By each convolution's output, at two operations to a multiply-add."""
    shapes = shapes_in(model)
    return {
        node.output[0]: 2 * math.prod(shapes[node.output[0]]) * math.prod(shapes[node.input[1]][1:])
        for node in model.graph.node
        if node.op_type == "Conv"
    }


def gflops(model: onnx.ModelProto) -> float:
    return 1e-9 * sum(conv_flops(model).values())
