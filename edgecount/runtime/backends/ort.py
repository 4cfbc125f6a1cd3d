"""ONNX Runtime on the CPU, for machines without TensorRT."""

import os

import numpy as np
import onnxruntime

from edgecount.common.choices import Precision
from edgecount.common.errors import EdgecountError
from edgecount.runtime.backends.base import INPUT_NAME, Backend, Outputs

_MOST_THREADS = 8


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_session(
    graph: bytes, threads: int | None = None, frugal: bool = False
) -> onnxruntime.InferenceSession:
    """Loads the graph into ONNX Runtime.

    A `frugal` one runs the nodes in the file's order, and keeps no memory between them.
    """
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Left to itself it pins threads to cores, which a Jetson's power mode may have turned off.
    options.intra_op_num_threads = threads or min(_usable_cores(), _MOST_THREADS)
    # Its idle threads would otherwise spin on the cores that resize the next frame.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # Its own INT8 kernels saturate on some CPUs. Rounding, then floats, is what TensorRT computes.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    if frugal:
        options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    try:
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    except Exception as error:  # its exceptions share no narrower base
        raise EdgecountError(f"ONNX Runtime cannot load the model: {error}") from error


def quantising_in_fp32(graph: bytes) -> bytes:
    """Gives the graph with FP32 going into each QuantizeLinear.

    In 1.23, the last for JetPack 6, QuantizeLinear truncates FP16 where it should round.
    """
    import onnx  # slow to import, and counting in FP32 needs none of it

    from edgecount.runtime.graph_edit import GraphEdit

    edit, nodes = GraphEdit(onnx.load_from_string(graph)), []
    for node in edit.nodes:
        if node.op_type == "QuantizeLinear":
            for index, given in enumerate(node.input[:2]):
                node.input[index] = wide = f"{node.output[0]}/fp32/{index}"
                nodes.append(
                    onnx.helper.make_node("Cast", [given], [wide], to=onnx.TensorProto.FLOAT)
                )
        nodes.append(node)
    return bytes(edit.finish(nodes).SerializeToString())


class OnnxRuntimeBackend(Backend):
    """The `Backend` that runs on the CPU."""

    name = "onnxruntime"

    def __init__(self, graph: bytes, precision: Precision, threads: int | None = None) -> None:
        if precision == "int8":
            graph = quantising_in_fp32(graph)
        self._session = open_session(graph, threads)
        self._names = [output.name for output in self._session.get_outputs()]
        self.input = np.zeros(self._session.get_inputs()[0].shape, np.uint8)
        self.precision = precision
        self.details = {
            "onnxruntime": onnxruntime.__version__,
            "threads": str(self._session.get_session_options().intra_op_num_threads),
        }

    def run(self) -> Outputs:
        """Runs `input`, and gives the outputs by name."""
        values = self._session.run(self._names, {INPUT_NAME: self.input})
        return dict(zip(self._names, values, strict=True))

    def close(self) -> None:
        """Frees the session."""
        self._session = None
