"""ONNX Runtime on the CPU, for machines without TensorRT."""

import os

import numpy as np
import onnxruntime

from edgecount.errors import EdgecountError
from edgecount.runtime.backends.base import INPUT_NAME, Backend, Outputs
from edgecount.runtime.card import Precision

_MOST_THREADS = 8


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class OnnxRuntimeBackend(Backend):
    name = "onnxruntime"

    def __init__(self, graph: bytes, precision: Precision, threads: int | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # Left to itself it pins threads to cores, which a Jetson's power mode may have turned off.
        options.intra_op_num_threads = threads or min(_usable_cores(), _MOST_THREADS)
        # Its idle threads would otherwise spin on the cores that resize the next frame.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # its exceptions share no narrower base
            raise EdgecountError(f"ONNX Runtime cannot load the model: {error}") from error
        self._names = [output.name for output in self._session.get_outputs()]
        self.input = np.zeros(self._session.get_inputs()[0].shape, np.uint8)
        self.precision = precision
        self.details = {
            "onnxruntime": onnxruntime.__version__,
            "threads": str(options.intra_op_num_threads),
        }

    def run(self) -> Outputs:
        values = self._session.run(self._names, {INPUT_NAME: self.input})
        return dict(zip(self._names, values, strict=True))

    def close(self) -> None:
        self._session = None
