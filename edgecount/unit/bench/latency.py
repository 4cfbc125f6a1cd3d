"""Timing a workload's frames, and each stage of them."""

import math
import time
import timeit
from array import array
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from edgecount.common.progress import Progress
from edgecount.unit.bench.result import Percentiles
from edgecount.unit.bench.workloads import Workload

_FEWEST_FRAMES = 3
_TRANSFERS_TIMED = 50


class Timings(NamedTuple):
    """The times of each timed frame, and of each of its stages."""

    ended_s: np.ndarray
    """When each frame did, by `time.perf_counter`."""
    whole_ms: np.ndarray
    stages_ms: dict[str, np.ndarray]


def percentiles(ms: np.ndarray) -> Percentiles:
    """Gives the p50, p90 and p99 of these times."""
    p50, p90, p99 = np.percentile(ms, (50, 90, 99)).round(3).tolist()
    return Percentiles(p50=p50, p90=p90, p99=p99)


class RunLength(NamedTuple):
    """A part of a run ends after this many frames or seconds, whichever comes first."""

    frames: float
    seconds: float


class _Stopwatch:
    """Takes the time from one frame's end to the next, once the warm-up is over."""

    def __init__(
        self, workload: Workload, warm_up: RunLength, timed: RunLength, progress: Progress
    ) -> None:
        self._workload = workload
        self._warm_up: RunLength | None = warm_up
        self._timed = timed
        self._progress = progress
        self._frames = 0
        self._part_began_s = self._frame_began_s = time.perf_counter()
        self.laps = array("d")
        """For each frame: its whole time, its end, and the time of each stage."""

    def after_frame(self, stages_s: Mapping[str, float]) -> bool:
        now_s, runner = time.perf_counter(), self._workload.runner
        spent_s = runner.take_stage_times() | dict(stages_s)
        self._frames += 1
        limit = self._warm_up or self._timed
        share = max(self._frames / limit.frames, (now_s - self._part_began_s) / limit.seconds)
        is_over = False
        if self._warm_up is None:
            self.laps.extend([now_s - self._frame_began_s, now_s])
            self.laps.extend(spent_s.get(stage, 0.0) for stage in self._workload.stages)
            self._progress(min(share, 1.0), "soaking" if math.isinf(limit.frames) else "")
            is_over = share >= 1 and self._frames >= min(_FEWEST_FRAMES, limit.frames)
        elif share >= 1:
            self._warm_up, self._frames, self._part_began_s = None, 0, now_s
        self._frame_began_s = time.perf_counter()
        return not is_over


def measure(
    workload: Workload, warm_up: RunLength, timed: RunLength, progress: Progress
) -> Timings:
    """Runs the workload, and times the frames that follow its warm-up."""
    stopwatch = _Stopwatch(workload, warm_up, timed, progress)
    workload.run(stopwatch.after_frame)
    whole, ended, *parts = np.frombuffer(stopwatch.laps).reshape(-1, 2 + len(workload.stages)).T
    stages = {name: 1000 * part for name, part in zip(workload.stages, parts, strict=True)}
    # One CUDA graph holds the transfers and the network, so the transfers are timed on their own.
    transfers_s = timeit.repeat(workload.runner.backend.transfer, number=1, repeat=_TRANSFERS_TIMED)
    transfer_ms = workload.runs * 1000 * np.median(transfers_s)
    stages["copy"] += transfer_ms
    stages["inference"] -= transfer_ms
    return Timings(ended, 1000 * whole, stages)
