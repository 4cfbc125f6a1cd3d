"""How long a frame takes on this machine, from decoded pixels to points."""

import platform
import time
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from edgecount import __version__
from edgecount.device.jetson import l4t_release, machine_name
from edgecount.runtime.counter import Counter

BUDGET_MS = 14.2
STAGES = ("resize", "copy", "inference", "decode")

_FEWEST_FRAMES = 3


@dataclass(frozen=True)
class Latency:
    frames: int
    latency_ms: dict[str, float]
    stages_ms: dict[str, float]
    """Medians."""
    stage_percentiles_ms: dict[str, dict[str, float]]
    fps: float
    budget_ms: float
    within_budget: bool
    """By p99."""


def _percentiles(ms: np.ndarray) -> dict[str, float]:
    return {f"p{rank}": round(float(np.percentile(ms, rank)), 3) for rank in (50, 90, 99)}


def _repeat(job: Callable[[], list[float]], most: int, seconds: float, fewest: int) -> np.ndarray:
    deadline = time.perf_counter() + seconds
    rows: list[list[float]] = []
    while len(rows) < most and (len(rows) < fewest or time.perf_counter() < deadline):
        rows.append(job())
    return 1000 * np.array(rows)


def _timed(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def measure(counter: Counter, bgr: np.ndarray, warmup: int, frames: int, seconds: float) -> Latency:
    """Time `frames` frames, or as many as fit in `seconds`."""

    def one_frame() -> list[float]:
        counter.stage_s.clear()
        return [_timed(lambda: counter.look(bgr)), *(counter.stage_s[stage] for stage in STAGES)]

    _repeat(one_frame, warmup, seconds / 4, 1)
    whole, *parts = _repeat(one_frame, frames, seconds, _FEWEST_FRAMES).T
    stages = dict(zip(STAGES, parts, strict=True))
    # One CUDA graph holds the transfers and the network, so the transfers are timed on their own.
    transfers = np.median(_repeat(lambda: [_timed(counter.backend.transfer)], 50, 1.0, 1))
    stages["copy"], stages["inference"] = (
        stages["copy"] + transfers,
        stages["inference"] - transfers,
    )
    by_stage = {name: _percentiles(ms) for name, ms in stages.items()}
    return Latency(
        frames=len(whole),
        latency_ms=_percentiles(whole),
        stages_ms={name: ranks["p50"] for name, ranks in by_stage.items()},
        stage_percentiles_ms=by_stage,
        fps=round(1000 / float(whole.mean()), 2),
        budget_ms=BUDGET_MS,
        within_budget=_percentiles(whole)["p99"] <= BUDGET_MS,
    )


def conditions(counter: Counter) -> dict[str, object]:
    """What a latency must be quoted with."""
    versions = {
        "edgecount": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "opencv": cv2.__version__,
    }
    if release := l4t_release():
        versions["l4t"] = release
    return {
        "model": counter.card.name,
        "backend": counter.backend.name,
        "precision": counter.backend.precision,
        "input": list(counter.card.input_wh),
        "gflops": counter.card.gflops,
        "device": machine_name(),
        "versions": versions | counter.backend.details,
    }
