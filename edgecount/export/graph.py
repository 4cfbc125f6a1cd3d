"""Edits and measures of an ONNX graph, none of which needs torch."""

import math
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

from edgecount.runtime.card import Card
from edgecount.runtime.graph_edit import GraphEdit, shape_of, shapes_in
from edgecount.runtime.model import CARD_PROPERTY


def with_readout(network: onnx.ModelProto, floor: float, gain: float) -> onnx.ModelProto:
    """Turns the network's `raw_density` into `density`, `density_sum` and `peaks`.

    `floor` is taken off it, and the rest is multiplied by `gain`. A peak's score is the density in
    the 3x3 cells around it, since its height alone would depend on where in a cell the object lies.
    """
    edit = GraphEdit(network)
    for name, value in {"floor": floor, "gain": gain, "zero": 0.0, "nine": 9.0}.items():
        edit.set_constant(f"readout_{name}", value)
    edit.set_constant("readout_axes", [2, 3], np.int64)
    node = helper.make_node
    window: dict[str, Any] = {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1]}
    edit.nodes.extend(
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
    shape = next(shape_of(output) for output in edit.outputs if output.name == "raw_density")
    outputs = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, dimensions)
        for name, dimensions in {"density_sum": [1, 1], "density": shape, "peaks": shape}.items()
    ] + [output for output in edit.outputs if output.name != "raw_density"]
    model = edit.finish(outputs=outputs)
    model.graph.name = "edgecount"
    return model


def with_card(model: onnx.ModelProto, card: Card) -> bytes:
    """Gives the graph's file, with the card inside.

    What describes other files stays out, so that one model has one hash.
    """
    apart = {"files", "engines", "engine_graph", "gate", "calibration"}
    # Without `familiar`, what is left is format 1, and saying so keeps each graph's hash as it was.
    text = card.model_dump_json(exclude=apart)
    if card.familiar is None:
        as_first = card.model_copy(update={"format_version": 1})
        text = as_first.model_dump_json(exclude=apart | {"familiar"})
    helper.set_model_props(model, {CARD_PROPERTY: text})
    return model.SerializeToString()


def resized(source: onnx.ModelProto, input_shape: tuple[int, ...]) -> onnx.ModelProto:
    """Gives the same network for another batch, or for other sides that are multiples of 32."""
    edit = GraphEdit(source)
    dimensions = edit.inputs[0].type.tensor_type.shape.dim
    for dimension, length in zip(dimensions, input_shape, strict=True):
        dimension.dim_value = length
    for output in edit.outputs:
        output.type.tensor_type.ClearField("shape")
    return onnx.shape_inference.infer_shapes(edit.finish(), strict_mode=True)


def conv_flops(model: onnx.ModelProto) -> dict[str, int]:
    """Gives each convolution's work by its output's name, at two operations to a multiply-add."""
    shapes = shapes_in(model)
    return {
        node.output[0]: 2 * math.prod(shapes[node.output[0]]) * math.prod(shapes[node.input[1]][1:])
        for node in model.graph.node
        if node.op_type == "Conv"
    }


def gflops(model: onnx.ModelProto) -> float:
    """Gives the work of all the graph's convolutions, in billions of operations."""
    return 1e-9 * sum(conv_flops(model).values())
