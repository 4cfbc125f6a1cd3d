"""The whole of `bench`: time a workload, and put down what the figures must be quoted with."""

import logging
import math
import platform
from bisect import bisect_left
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from edgecount.common import defaults, machine
from edgecount.common.choices import Precision
from edgecount.common.progress import Progress
from edgecount.common.version import __version__
from edgecount.runtime.model import open_model
from edgecount.runtime.runner import Runner
from edgecount.runtime.store import exports_of, stored_folder
from edgecount.unit.bench import telemetry
from edgecount.unit.bench.driving import Optics, driving_limits
from edgecount.unit.bench.latency import RunLength, Timings, measure, percentiles
from edgecount.unit.bench.projection import project_ms
from edgecount.unit.bench.result import BenchResult, SoakWindow, worst_p99_ms
from edgecount.unit.bench.workloads import BenchSubject, Workload, open_workload

_log = logging.getLogger(__name__)

_WINDOW_S, _WINDOWS = 10, (4, 240)
_HOST_STAGES = ("resize", "copy", "decode", "matching")


@dataclass(frozen=True)
class BenchPlan:
    """How long to time for, and what to hold the result against."""

    frames: int = defaults.BENCH_FRAMES
    seconds: float = defaults.BENCH_SECONDS
    warmup: int = defaults.BENCH_WARMUP_FRAMES
    soak_s: float | None = None
    budget_ms: float = defaults.BUDGET_MS
    optics: Optics = field(default_factory=Optics)


def _versions(runner: Runner) -> dict[str, str]:
    versions = {
        "edgecount": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "opencv": cv2.__version__,
    }
    if release := machine.l4t_release():
        versions["l4t"] = release
    return versions | runner.backend.details


def soak_windows(timings: Timings, samples: list[telemetry.SensorSample]) -> list[SoakWindow]:
    """Cuts a soak into equal windows, each with its own timing, power and heat."""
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
                SoakWindow(
                    minutes=round((end - start) / 60, 3),
                    fps=round(1000 / ms.mean(), 3),
                    latency_ms=percentiles(ms),
                    **telemetry.summarise(during),
                )
            )
        first = last
    return windows


def bench(subject: BenchSubject, plan: BenchPlan, progress: Progress) -> BenchResult:
    """Times the subject as the plan says."""
    warm_up = RunLength(plan.warmup, plan.seconds / 4)
    timed = (
        RunLength(math.inf, plan.soak_s) if plan.soak_s else RunLength(plan.frames, plan.seconds)
    )
    with open_workload(subject) as workload, telemetry.sampling() as samples:
        timings = measure(workload, warm_up, timed, progress)
    began_s = timings.ended_s[0] - timings.whole_ms[0] / 1000
    return _result(workload, plan, timings, [one for one in samples if one.time_s >= began_s])


def _result(
    workload: Workload, plan: BenchPlan, timings: Timings, samples: list[telemetry.SensorSample]
) -> BenchResult:
    card, backend = workload.runner.card, workload.runner.backend
    by_stage = {name: percentiles(ms) for name, ms in timings.stages_ms.items()}
    stages_ms = {name: ranks["p50"] for name, ranks in by_stage.items()}
    host_ms = sum(stages_ms.get(stage, 0) for stage in _HOST_STAGES)
    latency_ms = percentiles(timings.whole_ms)
    fps = round(1000 / timings.whole_ms.mean(), 3)
    windows = soak_windows(timings, samples) if plan.soak_s else []
    sustained_fps = min([fps, *(window.fps for window in windows)])
    return BenchResult(
        model=card.name,
        model_sha256=card.identity,
        backend=backend.name,
        precision=backend.precision,
        rung=backend.rung,
        input=card.input_wh,
        gflops=card.gflops,
        device=machine.machine_name(),
        versions=_versions(workload.runner),
        workload=workload.described,
        frame=workload.frame_wh,
        frames=len(timings.whole_ms),
        latency_ms=latency_ms,
        stages_ms=stages_ms,
        stage_percentiles_ms=by_stage,
        fps=fps,
        sustained_fps=sustained_fps,
        budget_ms=plan.budget_ms,
        within_budget=worst_p99_ms(latency_ms, windows) <= plan.budget_ms,
        soak=windows,
        jetson=telemetry.jetson_record(samples, fps) if samples else None,
        projection_ms=None if samples else project_ms(card.gflops, host_ms, workload.runs),
        driving=None if card.task == "matcher" else driving_limits(sustained_fps, plan.optics),
    )


def bench_precision(
    subject: BenchSubject,
    precision: Precision,
    images: list[Path],
    plan: BenchPlan,
    progress: Progress,
) -> BenchResult:
    """Exports it first, to check its counts. What the other commands run stays as it was."""
    from edgecount.export.gate import LIMITS
    from edgecount.export.job import export_model
    from edgecount.export.request import ExportRequest

    model = open_model(subject.model)
    source = next(iter(exports_of(model, precision)), model)
    _log.info("Exporting %s, to check its counts and time it.", precision)
    request = ExportRequest(
        precision, LIMITS[precision], images, calibrates=not source.card.calibration
    )
    export = export_model(source, request, stored_folder(model, f"bench-{precision}"))
    result = bench(replace(subject, model=str(export.folder), precision=precision), plan, progress)
    assert export.card.gate is not None
    checks = {check.name: asdict(check) for check in export.card.gate.checks if not check.stored}
    ran = "engine" if result.backend == "tensorrt" else "graph"
    return result.model_copy(update={"count_drift": checks.get(ran) or checks.get("held out")})
