"""Does the exported graph, or its engine, count what the source model counts?"""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
import onnx

from edgecount.device.jetson import is_jetson
from edgecount.errors import EdgecountError
from edgecount.export.graph import resized
from edgecount.export.probes import Reading, reading
from edgecount.runtime.backends.base import INPUT_NAME, Backend
from edgecount.runtime.card import Card, Precision

COUNT_LIMIT_PERCENT = 0.5
MAP_LIMIT_PERCENT = 3.0

_SPARE_OBJECTS = 2  # peaks that sit on the threshold fall either way, however good the graph

T = TypeVar("T")


class Graph(NamedTuple):
    data: bytes
    precision: Precision


@dataclass(frozen=True)
class Check:
    name: str
    frames: int
    source_count: int
    count: int
    count_drift_percent: float
    sum_drift_percent: float
    map_drift_percent: float
    """Cell by cell, which also shows errors that cancel in a sum."""
    passed: bool

    def __str__(self) -> str:
        return (
            f"{self.name}: {self.count} against {self.source_count} objects"
            f" ({self.count_drift_percent:+.2f}%), sum {self.sum_drift_percent:+.2f}%,"
            f" cell by cell {self.map_drift_percent:.2f}%"
        )


def read(backend: Backend, card: Card, frames: list[np.ndarray]) -> list[Reading]:
    """Closes the backend."""
    readings = []
    with closing(backend):
        for frame in frames:
            backend.input[:] = frame
            readings.append(reading(backend.run(), card))
    return readings


def compare(name: str, source: list[Reading], exported: list[Reading]) -> Check:
    before, after = (sum(one.count for one in each) for each in (source, exported))
    maps = np.array([one.main_map for one in source], np.float64)
    errors = np.array([one.main_map for one in exported]) - maps
    # Against at least one object a frame, or the rounding of an empty map would look large.
    total = max(float(maps.sum()), len(source))
    sum_drift, map_drift = 100 * errors.sum() / total, 100 * np.abs(errors).sum() / total
    count_drift = 100 * (after - before) / max(before, 1)
    same_count = abs(count_drift) <= COUNT_LIMIT_PERCENT or abs(after - before) <= _SPARE_OBJECTS
    passed = same_count and abs(sum_drift) <= COUNT_LIMIT_PERCENT and map_drift <= MAP_LIMIT_PERCENT
    in_count, in_sum, in_map = np.round([count_drift, sum_drift, map_drift], 3).tolist()
    return Check(name, len(source), before, after, in_count, in_sum, in_map, bool(passed))


def read_on_cpu(graph: Graph, card: Card, frames: list[np.ndarray]) -> list[Reading]:
    from edgecount.runtime.backends.ort import OnnxRuntimeBackend

    return read(OnnxRuntimeBackend(*graph), card, frames)


def true_half_check(source: Graph, half: Graph, card: Card, probes: list[np.ndarray]) -> Check:
    """ONNX Runtime's CPU computes FP16 graphs in FP32, which hides overflow. This does not."""
    from onnx.reference import ReferenceEvaluator

    shape = probes[0].shape
    small = resized(onnx.load_from_string(source.data), shape).SerializeToString()
    reference = read_on_cpu(Graph(small, source.precision), card, probes)
    evaluator, in_half = ReferenceEvaluator(resized(onnx.load_from_string(half.data), shape)), []
    with np.errstate(all="ignore"):
        for probe, expected in zip(probes, reference, strict=True):
            try:
                values: Any = evaluator.run(None, {INPUT_NAME: probe})
            except ValueError:  # how its MaxPool meets a window of NaN, before onnx 1.24
                in_half.append(Reading(0, expected.main_map * np.nan))
                continue
            in_half.append(reading(dict(zip(evaluator.output_names, values, strict=True)), card))
    return compare("half arithmetic", reference, in_half)


def isolated(job: Callable[..., T], *arguments: Any) -> T:
    """On a Jetson in a child process, since ONNX Runtime can abort one that has cores offline."""
    if not is_jetson():
        return job(*arguments)
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
            return child.submit(job, *arguments).result()
    except BrokenProcessPool as error:
        raise EdgecountError(
            "ONNX Runtime crashed while checking the counts. Choose a power mode with all cores on"
            " (`sudo nvpmodel -m`), and export again."
        ) from error
