"""Does the exported graph, or its engine, count what the source model counts?"""

import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import onnx

from edgecount.capture.photos import read_photo
from edgecount.demo.orchard import draw_scene
from edgecount.device.jetson import is_jetson
from edgecount.errors import EdgecountError
from edgecount.export.graph import resized
from edgecount.runtime import framing
from edgecount.runtime.backends.base import INPUT_NAME, Backend, Outputs
from edgecount.runtime.card import Card, Precision
from edgecount.runtime.peaks import peak_cells

COUNT_LIMIT_PERCENT = 0.5
MAP_LIMIT_PERCENT = 3.0

_SPARE_OBJECTS = 2  # peaks that sit on the threshold fall either way, however good the graph
_MOST_PHOTOS, _SCENES, _HEAVY_FRAMES = 32, 8, 2
_HEAVY_GFLOPS = 50
_CROP_GFLOPS = 0.3  # onnx.reference takes seconds for this much

T = TypeVar("T")


class Graph(NamedTuple):
    data: bytes
    precision: Precision


@dataclass(frozen=True, eq=False)
class Reading:
    count: int
    main_map: np.ndarray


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


def gate_frames(card: Card, photos: list[Path]) -> list[np.ndarray]:
    """Inputs for the graph: photos spread over the list, or else synthetic scenes."""
    most = _HEAVY_FRAMES if card.gflops > _HEAVY_GFLOPS else _MOST_PHOTOS if photos else _SCENES
    if not photos:
        radius = card.usual_size_px / 2
        return [draw_scene(seed, card.input_wh, 100, radius).bgr for seed in range(most)]
    picked = np.linspace(0, len(photos) - 1, min(most, len(photos))).astype(int)
    return [as_input(read_photo(photos[index]), card) for index in picked]


def as_input(bgr: np.ndarray, card: Card) -> np.ndarray:
    """The photo's first window."""
    size_wh = bgr.shape[1], bgr.shape[0]
    plan = framing.plan(size_wh, card.input_wh, framing.natural_scale(size_wh, card.input_wh))
    frame = np.empty((card.input_wh[1], card.input_wh[0], 3), np.uint8)
    framing.fill(frame, framing.resize(bgr, plan.scaled_wh))
    return frame


def _reading(outputs: Outputs, card: Card) -> Reading:
    count = len(peak_cells(outputs["peaks"][0, 0], card.readout.threshold)[1])
    finite = all(np.isfinite(values).all() for values in outputs.values())
    return Reading(count, outputs["density"] * (1 if finite else np.nan))


def _run(backend: Backend, frames: list[np.ndarray]) -> Iterator[Outputs]:
    try:
        for frame in frames:
            backend.frame[:] = frame
            yield backend.run()
    finally:
        backend.close()


def read(backend: Backend, card: Card, frames: list[np.ndarray]) -> list[Reading]:
    """Closes the backend."""
    return [_reading(outputs, card) for outputs in _run(backend, frames)]


def compare(name: str, source: list[Reading], exported: list[Reading]) -> Check:
    before, after = (sum(reading.count for reading in each) for each in (source, exported))
    maps = np.array([reading.main_map for reading in source], np.float64)
    errors = np.array([reading.main_map for reading in exported]) - maps
    # Against at least one object a frame, or the rounding of an empty map would look large.
    total = max(float(maps.sum()), len(source))
    sum_drift, map_drift = 100 * errors.sum() / total, 100 * np.abs(errors).sum() / total
    count_drift = 100 * (after - before) / max(before, 1)
    same_count = abs(count_drift) <= COUNT_LIMIT_PERCENT or abs(after - before) <= _SPARE_OBJECTS
    passed = same_count and abs(sum_drift) <= COUNT_LIMIT_PERCENT and map_drift <= MAP_LIMIT_PERCENT
    drifts = (round(float(drift), 3) for drift in (count_drift, sum_drift, map_drift))
    return Check(name, len(source), before, after, *drifts, bool(passed))  # type: ignore[call-arg, arg-type]


def read_on_cpu(graph: Graph, card: Card, frames: list[np.ndarray]) -> list[Reading]:
    from edgecount.runtime.backends.ort import OnnxRuntimeBackend

    return read(OnnxRuntimeBackend(*graph), card, frames)


def true_half_check(source: Graph, half: Graph, card: Card, crops: list[np.ndarray]) -> Check:
    """ONNX Runtime's CPU computes FP16 graphs in FP32, which hides overflow. This does not."""
    from onnx.reference import ReferenceEvaluator

    size_wh = crops[0].shape[1], crops[0].shape[0]
    small = resized(onnx.load_from_string(source.data), size_wh).SerializeToString()
    evaluator = ReferenceEvaluator(resized(onnx.load_from_string(half.data), size_wh))
    with np.errstate(all="ignore"):
        runs: list[Any] = [evaluator.run(None, {INPUT_NAME: crop[None]}) for crop in crops]
        readings = [_reading(dict(zip(evaluator.output_names, r, strict=True)), card) for r in runs]
    reference = read_on_cpu(Graph(small, source.precision), card, crops)
    return compare("half arithmetic", reference, readings)


def busiest_crop(card: Card, frames: list[np.ndarray], readings: list[Reading]) -> np.ndarray:
    """Around the highest peak, and as large as `true_half_check` can do in seconds."""
    index = max(range(len(frames)), key=lambda i: readings[i].main_map.max())
    heights = readings[index].main_map[0].max(0)
    peak_yx = np.multiply(np.unravel_index(heights.argmax(), heights.shape), card.stride)
    side = np.sqrt(np.prod(card.input_wh) * _CROP_GFLOPS / card.gflops) // 32 * 32
    side = int(np.clip(side, 32, min(card.input_wh)))
    y, x = (peak_yx - side // 2).clip(0, np.subtract(card.input_wh[::-1], side))
    return frames[index][y : y + side, x : x + side]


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
