"""`api.bench`"""

import importlib.util
import logging
from pathlib import Path
from typing import Annotated, get_args

from pydantic import Field

from edgecount.api.arguments import AnyPath, Many, Positive, as_path, as_paths, many, soak_seconds
from edgecount.api.command import command
from edgecount.api.outcomes import OnError, Outcomes
from edgecount.common import defaults
from edgecount.common.choices import BackendName, Precision
from edgecount.common.errors import EdgecountError, refuse_if
from edgecount.common.output_paths import check_output_path, unused_name
from edgecount.common.progress import Progress, ignore
from edgecount.unit.bench import job
from edgecount.unit.bench.driving import Optics
from edgecount.unit.bench.job import BenchPlan
from edgecount.unit.bench.result import BenchResult, load_results, save_results
from edgecount.unit.bench.workloads import BenchSubject

_log = logging.getLogger(__name__)


@command
def bench(
    model: AnyPath | None = None,
    *,
    scan: bool = False,
    image: AnyPath | None = None,
    video: AnyPath | None = None,
    compare: bool = False,
    images: Many[AnyPath] = None,
    soak: str | None = None,
    plot: AnyPath | None = None,
    budget_ms: Positive | None = None,
    fov: Annotated[float, Field(ge=5, le=170)] = defaults.FOV_DEGREES,
    distance: Annotated[float, Field(gt=0, le=50)] = defaults.DISTANCE_M,
    camera_fps: Positive = defaults.CAMERA_FPS,
    save: AnyPath | None = None,
    against: Many[AnyPath] = None,
    frames: Annotated[int, Field(ge=1, le=10**6)] = defaults.BENCH_FRAMES,
    seconds: Positive = defaults.BENCH_SECONDS,
    warmup: Annotated[int, Field(ge=1)] = defaults.BENCH_WARMUP_FRAMES,
    threads: Annotated[int, Field(ge=1, le=256)] | None = None,
    backend: BackendName = defaults.BACKEND,
    precision: Precision | None = None,
    progress: Progress = ignore,
    on_error: OnError | None = None,
) -> list[BenchResult]:
    """Times whole frames on this machine, and each stage of them.

    Args:
        model: The default is `apple`, or for a scan `apple-boxes`.
        scan: Times the whole pipeline: video, model and matching.
        image: A photo to time, in place of a synthetic 1920x1080 frame.
        video: A video to time a scan on.
        compare: Times every precision, each with its count drift.
        images: Photos or videos to measure that drift on.
        soak: Runs for this long, such as `20m`, and plots it.
        plot: The file for that plot. The default is a new soak.png.
        budget_ms: What `within_budget` holds a frame's p99 to. The default is 14.2.
        fov: The lens's angle along the row in degrees, for the driving speed.
        distance: The metres to the nearest fruit, likewise.
        camera_fps: The camera's own rate, likewise.
        save: A .json file to write the results to.
        against: Saved results to compare with. With two files, nothing is run.
        frames: How many to time.
        seconds: Stops sooner, after this long.
        warmup: How many frames to run before timing.
        threads: For ONNX Runtime.
        backend: What runs the model. On a Jetson, `auto` is always TensorRT.
        precision: The default is the one that was last exported, and FP32 on a CPU.
        progress: Gets the share that is done, and a note.
        on_error: With `compare`, gets the error of each precision that fails. Without it,
            `IncompleteError` is raised once the others are done.

    Returns:
        This run's result, or with `compare` one for each precision, and then those of `against`.
    """
    scan = scan or bool(video)
    refuse_if(image and scan, "--image is for one model; give a scan --video.")
    refuse_if(images and not compare, "--images is for --compare; to time one photo, give --image.")
    refuse_if(precision and compare, "--compare runs every precision; leave out --precision.")
    refuse_if(plot and not (soak or against), "--plot needs --soak.")
    soak_s, optics = soak_seconds(soak) if soak else None, Optics(fov, distance, camera_fps)
    plan = BenchPlan(frames, seconds, warmup, soak_s, budget_ms or defaults.BUDGET_MS, optics)
    model = model or (defaults.SCAN_MODEL if scan else defaults.COUNT_MODEL)
    subject = BenchSubject(model, backend, precision, threads, scan, as_path(image or video))
    saved = [result for path in as_paths(against) for result in load_results(path)]
    check_output_path(as_path(save), ".json", ".jsonl")
    check_output_path(as_path(plot), ".png", ".svg", ".pdf")
    if plot:
        importlib.import_module("matplotlib")  # now, and not after the soak
    measured: list[BenchResult] = []
    outcomes = Outcomes(measured.append, on_error)
    for each in get_args(Precision) if compare else ():
        try:
            outcomes.add(job.bench_precision(subject, each, as_paths(images), plan, progress))
        except EdgecountError as error:
            outcomes.fail(EdgecountError(f"{each}: {error}"))
    if not compare and len(many(against)) < 2:
        outcomes.add(job.bench(subject, plan, progress))
    if save and measured:
        save_results(Path(save), measured)
    _plot(measured + (saved if plot else []), as_path(plot))
    return outcomes.results() + saved


def _plot(results: list[BenchResult], path: Path | None) -> None:
    if not any(result.soak for result in results):
        if path:
            raise EdgecountError("none of these results is of a soak, so there is nothing to plot.")
        return
    if not importlib.util.find_spec("matplotlib"):
        _log.info("For a plot, install the report extra.")
        return
    from edgecount.unit.bench.plot import plot_soak

    path = path or unused_name("soak", ".png")
    plot_soak(results, path)
    _log.info("The plot is %s.", path)
