"""A TensorRT engine on the GPU: the tuned path."""

from typing import Any

import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.runtime.backends.base import INPUT_NAME, Backend, Outputs
from edgecount.runtime.backends.cuda import Cuda, CudaPipeline, TensorSpec
from edgecount.runtime.backends.trt_library import load_tensorrt, logger, this_build
from edgecount.runtime.card import RungName
from edgecount.runtime.rungs import RUNGS


class NoEngineError(EdgecountError):
    """TensorRT and the GPU work, and building an engine for them is all that it takes."""


class TensorRTBackend(Backend):
    """The `Backend` that runs an engine on the GPU."""

    name = "tensorrt"

    def __init__(self, engine: bytes, rung: RungName) -> None:
        trt, cuda = load_tensorrt(), Cuda()
        build = this_build(trt, cuda.gpu())
        self.rung, self.precision = rung, RUNGS[rung].precision
        driver = cuda.version("Driver")
        self._runtime: Any = trt.Runtime(logger(trt))
        self._engine: Any = self._runtime.deserialize_cuda_engine(engine)
        if self._engine is None:
            raise NoEngineError(f"TensorRT {build.tensorrt} cannot load the engine on {build.gpu}.")
        self._context: Any = self._engine.create_execution_context()
        if self._context is None:
            raise EdgecountError("TensorRT cannot start the engine. Free some memory and retry.")
        tensors = self._tensors(trt)
        self._pipeline = CudaPipeline(cuda, tensors)
        try:
            for name, address in self._pipeline.device.items():
                if not self._context.set_tensor_address(name, address):
                    raise EdgecountError(f"TensorRT refused the buffer for '{name}'.")
            self._pipeline.prepare(self._compute)
        except BaseException:
            self.close()
            raise
        host = self._pipeline.host
        self.input = host[INPUT_NAME]
        self._outputs = {name: host[name] for name, spec in tensors.items() if not spec.is_input}
        self.details = {
            "tensorrt": build.tensorrt,
            "gpu": build.gpu,
            "cuda": "{}.{}".format(*driver),
            "cuda_graph": "yes" if self._pipeline.replays_graph else "no",
        }

    def _tensors(self, trt: Any) -> dict[str, TensorSpec]:
        engine = self._engine
        return {
            name: TensorSpec(
                tuple(engine.get_tensor_shape(name)),
                np.dtype(trt.nptype(engine.get_tensor_dtype(name))),
                engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT,
            )
            for name in map(engine.get_tensor_name, range(engine.num_io_tensors))
        }

    def _compute(self, stream: int) -> None:
        if not self._context.execute_async_v3(stream):
            raise EdgecountError("TensorRT could not run the engine; its own message is above.")

    def run(self) -> Outputs:
        """Runs `input`, and gives the outputs by name, in buffers that the next run reuses."""
        self._pipeline.run()
        return self._outputs

    def transfer(self) -> None:
        """Makes only the copies to and from the GPU."""
        self._pipeline.transfer()

    def close(self) -> None:
        """Frees the buffers and the engine."""
        self.input, self._outputs = np.zeros(0, np.uint8), {}  # views of what is freed next
        try:
            self._pipeline.close()
        finally:
            self._context = self._engine = self._runtime = None  # in the order TensorRT requires
