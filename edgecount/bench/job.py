"""The whole of `bench`: time a workload, and put down what the figures must be quoted with."""

import logging
import math
import platform
import time
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from edgecount import __version__
from edgecount.bench import telemetry
from edgecount.bench.driving import BUDGET_MS, Mounting, driving_limits
from edgecount.bench.latency import Timings, measure, percentiles, warm_up
from edgecount.bench.projection import project_ms
from edgecount.bench.result import Result, Window
from edgecount.bench.workloads import Subject, open_workload
from edgecount.device import jetson
from edgecount.runtime.card import Precision
from edgecount.runtime.model import open_model
from edgecount.runtime.runner import Runner
from edgecount.runtime.store import exports_of, stored_folder

_log = logging.getLogger(__name__)

Progress = Callable[[float, str], None]

_WINDOW_S, _WINDOWS = 10, (4, 240)
_HOST_STAGES = ("resize", "copy", "decode", "matching")


@dataclass(frozen=True)
class Plan:
    frames: int = 200
    seconds: float = 20.0
    warmup: int = 20
    soak_s: float | None = None
    budget_ms: float = BUDGET_MS
    mounting: Mounting = field(default_factory=Mounting)


def _versions(runner: Runner) -> dict[str, str]:
    versions = {
        "edgecount": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "opencv": cv2.__version__,
    }
    if release := jetson.l4t_release():
        versions["l4t"] = release
    return versions | runner.backend.details


def soak_windows(timings: Timings, samples: list[telemetry.Sample]) -> list[Window]:
    start = timings.ended_s[0] - timings.whole_ms[0] / 1000
    count = int(np.clip((timings.ended_s[-1] - start) // _WINDOW_S, *_WINDOWS))
    ends = np.linspace(start, timings.ended_s[-1], count + 1)[1:]
    times, windows, first = [sample.time_s for sample in samples], [], 0
    for end in ends:
        last = int(timings.ended_s.searchsorted(end, "right"))
        if last > first:
            ms, since = timings.whole_ms[first:last], timings.ended_s[first]
            during = samples[bisect_left(times, since) : bisect_left(times, end)]
            windows.append(
                Window(
                    minutes=round((end - start) / 60, 3),
                    fps=round(1000 / ms.mean(), 3),
                    latency_ms=percentiles(ms),
                    **telemetry.summarise(during),
                )
            )
        first = last
    return windows


def bench(subject: Subject, plan: Plan, show: Progress) -> Result:
    with open_workload(subject) as workload:
        runner = workload.runner
        warm_up(workload, plan.warmup, plan.seconds / 4)
        with telemetry.sampling() as samples:
            if soak_s := plan.soak_s:
                started = time.perf_counter()
                timings = measure(
                    workload,
                    math.inf,
                    soak_s,
                    lambda: show((time.perf_counter() - started) / soak_s, "soaking"),
                )
            else:
                timings = measure(workload, plan.frames, plan.seconds)
    by_stage = {name: percentiles(ms) for name, ms in timings.stages_ms.items()}
    fps = round(1000 / timings.whole_ms.mean(), 3)
    windows = soak_windows(timings, samples) if plan.soak_s else []
    result = Result(
        model=runner.card.name,
        model_sha256=runner.card.identity,
        backend=runner.backend.name,
        precision=runner.backend.precision,
        rung=runner.backend.rung,
        input=runner.card.input_wh,
        gflops=runner.card.gflops,
        device=jetson.machine_name(),
        versions=_versions(runner),
        workload=workload.described,
        frame=workload.frame_wh,
        frames=len(timings.whole_ms),
        latency_ms=percentiles(timings.whole_ms),
        stages_ms={name: ranks["p50"] for name, ranks in by_stage.items()},
        stage_percentiles_ms=by_stage,
        fps=fps,
        sustained_fps=min([fps, *(window.fps for window in windows)]),
        budget_ms=plan.budget_ms,
        within_budget=False,
        soak=windows,
    )
    result.within_budget = result.worst_p99_ms <= plan.budget_ms
    if samples:
        result.jetson = telemetry.jetson_record(samples, fps)
    else:
        host_ms = sum(result.stages_ms.get(stage, 0) for stage in _HOST_STAGES)
        result.projection_ms = project_ms(result.gflops, host_ms, workload.runs)
    if runner.card.task != "matcher":
        result.driving = driving_limits(result.sustained_fps, plan.mounting)
    return result


def bench_precision(
    subject: Subject, precision: Precision, images: list[Path], plan: Plan, show: Progress
) -> Result:
    """Exports it first, to check its counts. What the other commands run stays as it was."""
    from edgecount.export.gate import LIMITS
    from edgecount.export.job import export_model
    from edgecount.export.request import Request

    model = open_model(subject.model)
    source = next(iter(exports_of(model, precision)), model)
    _log.info("Exporting %s, to check its counts and time it.", precision)
    request = Request(precision, LIMITS[precision], images, calibrates=not source.card.calibration)
    export = export_model(source, request, stored_folder(model, f"bench-{precision}"))
    result = bench(replace(subject, model=str(export.folder), precision=precision), plan, show)
    measured = (check for check in (export.card.gate or {})["checks"] if not check["stored"])
    checks = {check["name"]: check for check in measured}
    ran = "engine" if result.backend == "tensorrt" else "graph"
    result.count_drift = checks.get(ran) or checks.get("held out")
    return result
