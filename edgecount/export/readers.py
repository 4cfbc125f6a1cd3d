"""Running a graph on the CPU for the gate: in ONNX Runtime, or slowly and exactly in NumPy."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import numpy as np
import onnx

from edgecount.export.probes import Reading, reading
from edgecount.runtime.backends.base import INPUT_NAME, Backend
from edgecount.runtime.backends.ort_health import onnxruntime_fault
from edgecount.runtime.card import Card, Precision

Reader = Callable[[np.ndarray], Reading]


class Graph(NamedTuple):
    data: bytes
    precision: Precision


def backend_reader(backend: Backend, card: Card) -> Reader:
    def read(frame: np.ndarray) -> Reading:
        backend.input[:] = frame
        return reading(backend.run(), card)

    return read


def numpy_reader(graph: onnx.ModelProto, card: Card) -> Reader:
    """onnx.reference computes in the graph's own types, and takes seconds for each GFLOP."""
    from onnx.reference import ReferenceEvaluator

    evaluator = ReferenceEvaluator(graph)

    def read(frame: np.ndarray) -> Reading:
        with np.errstate(all="ignore"):
            values: Any = evaluator.run(None, {INPUT_NAME: frame})
            return reading(dict(zip(evaluator.output_names, values, strict=True)), card)

    return read


@contextmanager
def cpu_reader(graph: Graph, card: Card) -> Iterator[Reader]:
    """ONNX Runtime, or NumPy where that cannot run."""
    if onnxruntime_fault():
        yield numpy_reader(onnx.load_from_string(graph.data), card)
        return
    from edgecount.runtime.backends.ort import OnnxRuntimeBackend

    with closing(OnnxRuntimeBackend(*graph)) as backend:
        yield backend_reader(backend, card)


def read_on_cpu(graph: Graph, card: Card, frames: list[np.ndarray]) -> list[Reading]:
    with cpu_reader(graph, card) as read:
        return list(map(read, frames))
