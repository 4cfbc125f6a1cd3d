"""Timing a workload's frames, and each stage of them."""

import time
from array import array
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from edgecount.bench.result import Ranks
from edgecount.bench.workloads import Workload

_FEWEST_FRAMES = 3


class Timings(NamedTuple):
    ended_s: np.ndarray
    """When each frame did, by `time.perf_counter`."""
    whole_ms: np.ndarray
    stages_ms: dict[str, np.ndarray]


def percentiles(ms: np.ndarray) -> Ranks:
    p50, p90, p99 = np.percentile(ms, (50, 90, 99)).round(3).tolist()
    return Ranks(p50=p50, p90=p90, p99=p99)


def _repeat(job: Callable[[], list[float]], most: float, seconds: float, fewest: int) -> np.ndarray:
    deadline, done, values = time.perf_counter() + seconds, 0, array("d")
    while done < most and (done < fewest or time.perf_counter() < deadline):
        values.extend(job())
        done += 1
    return np.frombuffer(values).reshape(done, -1)


def _timed(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def warm_up(workload: Workload, frames: int, seconds: float) -> None:
    _repeat(lambda: [_timed(workload.job)], frames, seconds, 1)


def measure(
    workload: Workload, frames: float, seconds: float, each_frame: Callable[[], None] = lambda: None
) -> Timings:
    """Time `frames` frames, or as many as fit in `seconds`."""
    spent = workload.runner.stage_s

    def one_frame() -> list[float]:
        spent.clear()
        row = [_timed(workload.job), time.perf_counter(), *(spent[s] for s in workload.stages)]
        each_frame()
        return row

    whole, ended, *parts = _repeat(one_frame, frames, seconds, _FEWEST_FRAMES).T
    stages = {name: 1000 * part for name, part in zip(workload.stages, parts, strict=True)}
    # One CUDA graph holds the transfers and the network, so the transfers are timed on their own.
    transfer = workload.runner.backend.transfer
    transfer_ms = 1000 * np.median(_repeat(lambda: [_timed(transfer)], 50, 1.0, 1))
    stages["copy"] += workload.runs * transfer_ms
    stages["inference"] -= workload.runs * transfer_ms
    return Timings(ended, 1000 * whole, stages)
