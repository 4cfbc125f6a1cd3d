"""Pinned buffers, a stream and a replayed graph: the part of the GPU path that is not TensorRT."""

import ctypes
import importlib
import logging
import math
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Literal, NamedTuple

import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.runtime.device.jetson import cuda_bindings

_log = logging.getLogger(__name__)


class CudaError(EdgecountError):
    """A CUDA call has failed, or the bindings are missing."""


class Cuda:
    """cuda-bindings' runtime API. A call through here returns its value or raises."""

    def __init__(self) -> None:
        try:
            self.api: Any = importlib.import_module("cuda.bindings.runtime")
        except ImportError as error:
            raise CudaError(
                f"cuda-bindings cannot be imported ({error}). Install the one for this machine's"
                f" CUDA: `pip install '{cuda_bindings()}'`."
            ) from error

    def __call__(self, name: str, *arguments: Any) -> Any:
        """Calls the runtime's function of that name, and gives its value without the status."""
        try:
            status, *values = getattr(self.api, name)(*arguments)
        except RuntimeError as error:  # how the bindings report a library that will not load
            raise CudaError(f"{name} failed: {error}") from error
        if status != self.api.cudaError_t.cudaSuccess:
            advice = ""
            if status.name == "cudaErrorInsufficientDriver":
                advice = " There is no NVIDIA driver, or cuda-bindings is newer than its CUDA."
            raise CudaError(f"{name} failed with {status.name}.{advice}")
        return values[0] if values else None

    def version(self, part: Literal["Driver", "Runtime"]) -> tuple[int, int]:
        """Gives the driver's CUDA version, or that of the runtime inside the bindings."""
        number = self("cudaDriverGetVersion") if part == "Driver" else self("cudaRuntimeGetVersion")
        return number // 1000, number % 1000 // 10

    def gpu(self) -> str:
        """Describes the first GPU, such as 'Orin (compute 8.7, 8 SMs)'.

        Orins differ only in the SMs.
        """
        found = self("cudaGetDeviceProperties", 0)
        name = found.name.partition(b"\0")[0].decode()
        return f"{name} (compute {found.major}.{found.minor}, {found.multiProcessorCount} SMs)"


class TensorSpec(NamedTuple):
    """One input or output of an engine."""

    shape: tuple[int, ...]
    dtype: np.dtype
    is_input: bool


class CudaPipeline:
    """Copy in, compute, copy out, on one stream, with every buffer allocated once."""

    def __init__(self, cuda: Cuda, tensors: dict[str, TensorSpec]) -> None:
        self._cuda, self._tensors = cuda, tensors
        self.host: dict[str, np.ndarray] = {}
        self.device: dict[str, int] = {}
        self._graph: Any = None
        with ExitStack() as self._owned:
            # Non-blocking, so that other libraries' work on the default stream cannot stall it.
            self._stream = cuda("cudaStreamCreateWithFlags", cuda.api.cudaStreamNonBlocking)
            self._owned.callback(cuda, "cudaStreamDestroy", self._stream)
            for name, spec in tensors.items():
                self._allocate(name, spec)
            self._owned = self._owned.pop_all()

    def _allocate(self, name: str, spec: TensorSpec) -> None:
        size = math.prod(spec.shape) * spec.dtype.itemsize
        pinned = self._cuda("cudaHostAlloc", size, self._cuda.api.cudaHostAllocDefault)
        self._owned.callback(self._cuda, "cudaFreeHost", pinned)
        self.device[name] = int(self._cuda("cudaMalloc", size))
        self._owned.callback(self._cuda, "cudaFree", self.device[name])
        memory = (ctypes.c_ubyte * size).from_address(int(pinned))
        self.host[name] = np.ctypeslib.as_array(memory).view(spec.dtype).reshape(spec.shape)
        self.host[name].fill(0)

    @property
    def replays_graph(self) -> bool:
        """Whether the work is replayed as one CUDA graph."""
        return self._graph is not None

    def prepare(self, compute: Callable[[int], None]) -> None:
        """Takes the function that enqueues the work on a stream, and records it as a CUDA graph."""
        self._compute = compute
        self.run()  # TensorRT sets things up on its first run, in ways that cannot be captured
        cuda = self._cuda
        # Thread-local, so that a camera thread's CUDA calls do not spoil the capture.
        mode = cuda.api.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
        cuda("cudaStreamBeginCapture", self._stream, mode)
        try:
            with ExitStack() as recording:
                try:
                    self._enqueue()
                finally:
                    graph = cuda("cudaStreamEndCapture", self._stream)
                    recording.callback(cuda, "cudaGraphDestroy", graph)
                self._graph = cuda("cudaGraphInstantiate", graph, 0)
                self._owned.callback(cuda, "cudaGraphExecDestroy", self._graph)
        except EdgecountError as error:
            cuda.api.cudaGetLastError()  # clears it
            _log.warning("No CUDA graph, so the same work is launched more slowly: %s", error)

    def _copy(self, inputs: bool) -> None:
        kinds = self._cuda.api.cudaMemcpyKind
        kind = kinds.cudaMemcpyHostToDevice if inputs else kinds.cudaMemcpyDeviceToHost
        for name, host in self.host.items():
            if self._tensors[name].is_input == inputs:
                ends = (self.device[name], host.ctypes.data)
                target, source = ends if inputs else ends[::-1]
                self._cuda("cudaMemcpyAsync", target, source, host.nbytes, kind, self._stream)

    def _enqueue(self) -> None:
        self._copy(inputs=True)
        self._compute(int(self._stream))
        self._copy(inputs=False)

    def run(self) -> None:
        """Copies the inputs in, computes, and waits until the outputs are back."""
        if self._graph is None:
            self._enqueue()
        else:
            self._cuda("cudaGraphLaunch", self._graph, self._stream)
        self._cuda("cudaStreamSynchronize", self._stream)

    def transfer(self) -> None:
        """Makes only the copies, so that they can be timed."""
        self._copy(inputs=True)
        self._copy(inputs=False)
        self._cuda("cudaStreamSynchronize", self._stream)

    def close(self) -> None:
        """Waits for the stream, and frees it and the buffers."""
        with self._owned:
            if self.host:
                self.host = {}
                self._cuda("cudaStreamSynchronize", self._stream)  # a failed run may be unfinished
