"""Running a graph on the CPU for the gate: in ONNX Runtime, or slowly and exactly in NumPy."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import numpy as np
import onnx

from edgecount.common.choices import Precision
from edgecount.export.probes import Reading, reading_of
from edgecount.runtime.backends.base import INPUT_NAME, Backend
from edgecount.runtime.backends.ort_health import onnxruntime_fault
from edgecount.runtime.card import Card

Reader = Callable[[np.ndarray], Reading]


class Graph(NamedTuple):
    """An ONNX file's bytes, and the precision that it is typed in."""

    data: bytes
    precision: Precision


def backend_reader(backend: Backend, card: Card) -> Reader:
    """Gives a function that runs an input on the backend, and reads its outputs."""

    def read(frame: np.ndarray) -> Reading:
        backend.input[:] = frame
        return reading_of(backend.run(), card)

    return read


def numpy_reader(graph: onnx.ModelProto, card: Card) -> Reader:
    """Gives a function that runs an input in NumPy, and reads its outputs.

    onnx.reference computes in the graph's own types, and takes seconds for each GFLOP.
    """
    from onnx.reference import ReferenceEvaluator

    evaluator = ReferenceEvaluator(graph)

    def read(frame: np.ndarray) -> Reading:
        with np.errstate(all="ignore"):
            values: Any = evaluator.run(None, {INPUT_NAME: frame})
            return reading_of(dict(zip(evaluator.output_names, values, strict=True)), card)

    return read


@contextmanager
def cpu_reader(graph: Graph, card: Card) -> Iterator[Reader]:
    """Gives a reader that runs the graph in ONNX Runtime, or in NumPy where that cannot run."""
    if onnxruntime_fault():
        yield numpy_reader(onnx.load_from_string(graph.data), card)
        return
    from edgecount.runtime.backends.ort import OnnxRuntimeBackend

    with closing(OnnxRuntimeBackend(*graph)) as backend:
        yield backend_reader(backend, card)


def read_on_cpu(graph: Graph, card: Card, frames: list[np.ndarray]) -> list[Reading]:
    """Gives the graph's reading of each frame."""
    with cpu_reader(graph, card) as read:
        return list(map(read, frames))
