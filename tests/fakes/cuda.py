"""A strict stand-in for cuda.bindings.runtime.

Work on a stream happens only when the stream is synchronised, so a missing sync gives stale
outputs. A wrong size, unpinned memory, a use after free or a free with work pending fails at once.
"""

import itertools
from enum import IntEnum
from types import SimpleNamespace

import numpy as np

Error = IntEnum("Error", {"cudaSuccess": 0, "cudaErrorMemoryAllocation": 2})
Kind = IntEnum("Kind", "cudaMemcpyHostToDevice cudaMemcpyDeviceToHost cudaMemcpyDeviceToDevice")
Mode = IntEnum("Mode", "cudaStreamCaptureModeThreadLocal")


def status_first(function):
    def call(self, *arguments):
        self.calls.append(function.__name__)
        failing = self.fails(function.__name__)
        if failing and function.__name__ == "cudaStreamEndCapture":
            self.capture = None  # CUDA ends a capture whether or not it was valid
        if failing:
            return Error.cudaErrorMemoryAllocation, None
        value = function(self, *arguments)
        return (Error.cudaSuccess,) if value is None else (Error.cudaSuccess, value)

    call.__wrapped__ = function
    return call


class FakeCuda:
    cudaError_t, cudaMemcpyKind, cudaStreamCaptureMode = Error, Kind, Mode
    cudaStreamNonBlocking, cudaHostAllocDefault = 1, 0

    def __init__(self):
        self.calls, self.fails = [], lambda name: False
        self.gpu_name, self.sms, self.runtime_version = b"Orin", 8, 12060
        self.pinned, self.device, self.streams, self.graphs = {}, {}, {}, {}
        self.capture = None
        self._handles = itertools.count(0x1000, 0x1000)

    def leaks(self):
        return [*self.pinned, *self.device, *self.streams, *self.graphs]

    def enqueue(self, stream, work):
        assert type(stream) is int
        assert stream in self.streams, "not a live, non-default stream"
        (self.streams[stream] if self.capture is None else self.capture).append(work)

    def _new(self, table, value):
        assert self.capture is None, "allocated during a capture"
        table[handle := next(self._handles)] = value
        return handle

    def _free(self, table, handle):
        assert not any(self.streams.values()), "freed with work pending"
        del table[handle]

    @status_first
    def cudaGetDeviceProperties(self, device):
        return SimpleNamespace(name=self.gpu_name, major=8, minor=7, multiProcessorCount=self.sms)

    @status_first
    def cudaDriverGetVersion(self):
        return 12060

    @status_first
    def cudaRuntimeGetVersion(self):
        return self.runtime_version

    @status_first
    def cudaGetLastError(self):
        pass

    @status_first
    def cudaStreamCreateWithFlags(self, flags):
        return self._new(self.streams, [])

    @status_first
    def cudaStreamDestroy(self, stream):
        self._free(self.streams, stream)

    @status_first
    def cudaStreamSynchronize(self, stream):
        assert self.capture is None, "synchronised during a capture"
        while self.streams[stream]:
            self.streams[stream].pop(0)()

    @status_first
    def cudaHostAlloc(self, size, flags):
        memory = np.full(size, 0xFF, np.uint8)
        self.pinned[memory.ctypes.data] = memory
        return memory.ctypes.data

    @status_first
    def cudaFreeHost(self, ptr):
        self._free(self.pinned, ptr)

    @status_first
    def cudaMalloc(self, size):
        return self._new(self.device, np.full(size, 0xFF, np.uint8))

    @status_first
    def cudaFree(self, devPtr):
        self._free(self.device, devPtr)

    @status_first
    def cudaMemcpyAsync(self, dst, src, count, kind, stream):
        target = (self.pinned if kind == Kind.cudaMemcpyDeviceToHost else self.device)[dst]
        source = (self.pinned if kind == Kind.cudaMemcpyHostToDevice else self.device)[src]
        assert count == target.size == source.size, "wrong size"
        self.enqueue(stream, lambda: np.copyto(target, source))

    @status_first
    def cudaStreamBeginCapture(self, stream, mode):
        assert self.capture is None
        self.capture = []

    @status_first
    def cudaStreamEndCapture(self, stream):
        recorded, self.capture = self.capture, None
        return self._new(self.graphs, recorded)

    @status_first
    def cudaGraphInstantiate(self, graph, flags):
        return self._new(self.graphs, tuple(self.graphs[graph]))

    @status_first
    def cudaGraphLaunch(self, graphExec, stream):
        assert isinstance(self.graphs[graphExec], tuple), "not instantiated"
        for work in self.graphs[graphExec]:
            self.enqueue(stream, work)

    @status_first
    def cudaGraphDestroy(self, graph):
        assert isinstance(self.graphs.pop(graph), list)

    @status_first
    def cudaGraphExecDestroy(self, graphExec):
        self._free(self.graphs, graphExec)
