"""How long a frame takes on this machine, from decoded pixels to points."""

import platform
import time
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from edgecount import __version__
from edgecount.device.jetson import l4t_release, machine_name
from edgecount.runtime.runner import Runner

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


def measure(
    runner: Runner, job: Callable[[], object], warmup: int, frames: int, seconds: float
) -> Latency:
    """Time `frames` calls of `job`, which does one frame, or as many as fit in `seconds`."""

    def one_frame() -> list[float]:
        runner.stage_s.clear()
        return [_timed(job), *(runner.stage_s[stage] for stage in STAGES)]

    _repeat(one_frame, warmup, seconds / 4, 1)
    whole, *parts = _repeat(one_frame, frames, seconds, _FEWEST_FRAMES).T
    stages = dict(zip(STAGES, parts, strict=True))
    # One CUDA graph holds the transfers and the network, so the transfers are timed on their own.
    transfers = np.median(_repeat(lambda: [_timed(runner.backend.transfer)], 50, 1.0, 1))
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


def conditions(runner: Runner) -> dict[str, object]:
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
        "model": runner.card.name,
        "backend": runner.backend.name,
        "precision": runner.backend.precision,
        "input": list(runner.card.input_wh),
        "gflops": runner.card.gflops,
        "device": machine_name(),
        "versions": versions | runner.backend.details,
    }
