"""An FP32 graph retyped to FP16, but for what would overflow or lose count."""

import numpy as np
import onnx
from onnx import TensorProto, helper

from edgecount.common.errors import EdgecountError
from edgecount.runtime.graph_edit import GraphEdit

_FLOAT, _HALF = TensorProto.FLOAT, TensorProto.FLOAT16
_HEAVY = {"Conv", "ConvTranspose", "MatMul", "Gemm", "QuantizeLinear"}
_GROWING = {
    "Exp", "Pow", "LayerNormalization", "GlobalAveragePool",
    "ReduceMean", "ReduceSum", "ReduceL2", "ReduceSumSquare",
}  # fmt: skip
_SETTINGS_FROM = {"Resize": 1}  # from this input on they are not data, and keep their type


def _float_tensors(model: onnx.ModelProto) -> set[str]:
    graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
    values = (*graph.input, *graph.value_info, *graph.output)
    return {v.name for v in values if v.type.tensor_type.elem_type == _FLOAT} | {
        tensor.name for tensor in graph.initializer if tensor.data_type == _FLOAT
    }


def _kept_in_fp32(graph: onnx.GraphProto) -> set[int]:
    """Indices of the read-out after the last convolution, and of squares and sums.

    What a square or a sum gives stays FP32 until a convolution takes it or a sigmoid bounds it.
    """
    feeds_heavy: set[str] = set()
    kept = set()
    for index, node in reversed(list(enumerate(graph.node))):
        if node.op_type in _HEAVY or feeds_heavy.intersection(node.output):
            feeds_heavy.update(node.input)
        else:
            kept.add(index)
    large: set[str] = set()
    for index, node in enumerate(graph.node):
        squares = node.op_type == "Mul" and node.input[0] == node.input[1]
        follows = node.op_type not in _HEAVY and large.intersection(node.input)
        if node.op_type in _GROWING or squares or follows:
            kept.add(index)
            if node.op_type not in ("Sigmoid", "LayerNormalization"):
                large.update(node.output)
    return kept


def _check_fits_fp16(name: str, values: np.ndarray) -> None:
    if not (np.abs(values) <= np.finfo(np.float16).max).all():
        raise EdgecountError(
            f"'{name}' holds {np.abs(values).max():g}, too large for FP16. Export --fp32."
        )


def to_half(source: onnx.ModelProto) -> onnx.ModelProto:
    """Inputs and outputs keep their types."""
    floats, kept = _float_tensors(source), _kept_in_fp32(source.graph)
    edit = GraphEdit(source)
    types: dict[str, int] = dict.fromkeys(floats, _FLOAT)
    nodes: list[onnx.NodeProto] = []

    def as_type(name: str, wanted: int) -> str:
        if types.get(name, wanted) == wanted:
            return name
        twin = f"{name}_{'fp16' if wanted == _HALF else 'fp32'}"
        if twin not in types:
            types[twin] = wanted
            if edit.has_constant(name):
                _check_fits_fp16(name, edit.constant(name))
                edit.set_constant(twin, edit.constant(name), np.float16)
            else:
                nodes.append(helper.make_node("Cast", [name], [twin], name=twin, to=wanted))
        return twin

    for index, node in enumerate(edit.nodes):
        wanted = _FLOAT if index in kept or node.op_type == "Constant" else _HALF
        data = _SETTINGS_FROM.get(node.op_type, len(node.input))
        node.input[:data] = [as_type(name, wanted) for name in node.input[:data]]
        types.update({name: wanted for name in node.output if name in floats})
        if node.op_type == "Cast" and node.output[0] in floats:
            next(a for a in node.attribute if a.name == "to").i = wanted
        nodes.append(node)
    if any(as_type(output.name, _FLOAT) != output.name for output in edit.outputs):
        raise EdgecountError("an output comes straight from a convolution, and would be FP16.")
    return edit.finish(nodes)
