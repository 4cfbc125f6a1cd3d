"""An FP32 graph retyped to FP16, but for what would overflow or lose count."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from edgecount.errors import EdgecountError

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


def _halved(tensor: TensorProto, name: str) -> TensorProto:
    values = numpy_helper.to_array(tensor)
    if not (np.abs(values) <= np.finfo(np.float16).max).all():
        raise EdgecountError(
            f"'{tensor.name}' holds {np.abs(values).max():g}, too large for FP16. Export --fp32."
        )
    return numpy_helper.from_array(values.astype(np.float16), name)


def to_half(source: onnx.ModelProto) -> onnx.ModelProto:
    """Inputs and outputs keep their types."""
    floats, kept = _float_tensors(source), _kept_in_fp32(source.graph)
    constants = {tensor.name: tensor for tensor in source.graph.initializer}
    types: dict[str, int] = dict.fromkeys(floats, _FLOAT)
    nodes: list[onnx.NodeProto] = []

    def as_type(name: str, wanted: int) -> str:
        if types.get(name, wanted) == wanted:
            return name
        twin = f"{name}_{'fp16' if wanted == _HALF else 'fp32'}"
        if twin not in types:
            types[twin] = wanted
            if name in constants:
                constants[twin] = _halved(constants[name], twin)
            else:
                nodes.append(helper.make_node("Cast", [name], [twin], name=twin, to=wanted))
        return twin

    model = onnx.ModelProto()
    model.CopyFrom(source)
    for index, node in enumerate(model.graph.node):
        wanted = _FLOAT if index in kept or node.op_type == "Constant" else _HALF
        data = _SETTINGS_FROM.get(node.op_type, len(node.input))
        node.input[:data] = [as_type(name, wanted) for name in node.input[:data]]
        types.update({name: wanted for name in node.output if name in floats})
        if node.op_type == "Cast" and node.output[0] in floats:
            next(a for a in node.attribute if a.name == "to").i = wanted
        nodes.append(node)
    used = {name for node in nodes for name in node.input}
    graph = model.graph
    outputs = [as_type(output.name, _FLOAT) for output in graph.output]
    if outputs != [output.name for output in graph.output]:
        raise EdgecountError("an output comes straight from a convolution, and would be FP16.")
    tensors = [tensor for name, tensor in constants.items() if name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors))
    return model
