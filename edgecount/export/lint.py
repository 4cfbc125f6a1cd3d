"""What would stop a graph from building on a Jetson, found before anyone drives to the orchard."""

import onnx
from onnx import TensorProto

from edgecount.common.errors import EdgecountError
from edgecount.runtime.device.jetson import JetPack

_LOWEST_OPSET = 19  # for FP16 scales in quantised graphs, and one set of operator definitions

# In onnx-tensorrt's table for TensorRT 10, and with no shape that depends on the data, which a
# CUDA graph cannot replay.
_OPERATORS = {
    "Abs", "Add", "AveragePool", "BatchNormalization", "Cast", "Clip", "Concat", "Constant", "Conv",
    "ConvTranspose", "Div", "Equal", "Erf", "Exp", "Flatten", "Gelu", "Gemm", "GlobalAveragePool",
    "GlobalMaxPool", "Greater", "GreaterOrEqual", "HardSigmoid", "HardSwish", "Identity",
    "LayerNormalization", "LeakyRelu", "Less", "Log", "MatMul", "Max", "MaxPool", "Min", "Mul",
    "Neg", "Pad", "Pow", "ReduceMax", "ReduceMean", "ReduceSum", "Relu", "Reshape", "Resize",
    "Sigmoid", "Slice", "Softmax", "Softplus", "Split", "Sqrt", "Squeeze", "Sub", "Tanh",
    "Transpose", "Unsqueeze", "Where", "QuantizeLinear", "DequantizeLinear",
}  # fmt: skip


def problems(model: onnx.ModelProto, target: JetPack) -> list[str]:
    """Lists what in the graph does not suit that JetPack."""
    found = []
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        found.append(f"it is not valid ONNX ({str(error).strip().splitlines()[0]})")
    if model.ir_version > target.highest_ir:
        found.append(f"its IR version is {model.ir_version}, above {target.highest_ir}")
    opset = max((o.version for o in model.opset_import if o.domain in ("", "ai.onnx")), default=0)
    if not _LOWEST_OPSET <= opset <= target.highest_opset:
        found.append(f"its opset is {opset}, outside {_LOWEST_OPSET} to {target.highest_opset}")
    graph = model.graph
    operators = {f"{node.domain}.{node.op_type}".lstrip(".") for node in graph.node}
    if unknown := sorted(operators - _OPERATORS):
        found.append(f"it uses {', '.join(unknown)}, not known to build and replay there")
    for value in (*graph.input, *graph.output):
        tensor = value.type.tensor_type
        if not all(dimension.dim_value > 0 for dimension in tensor.shape.dim):
            found.append(f"'{value.name}' has no fixed shape")
        readers = {node.op_type for node in graph.node if value.name in node.input}
        if tensor.elem_type == TensorProto.UINT8 and readers - {"Cast"}:
            found.append(f"uint8 '{value.name}' goes into something other than a Cast")
    return found


def lint(model: onnx.ModelProto, target: JetPack) -> None:
    """Raises an error that lists the graph's `problems`, if it has any."""
    if found := problems(model, target):
        raise EdgecountError(
            f"the graph does not suit JetPack {target.name} (TensorRT {target.tensorrt}):"
            f" {'; '.join(found)}."
        )
