"""`edgecount bench`"""

import importlib.util
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from edgecount.bench.driving import BUDGET_MS
from edgecount.cli import options
from edgecount.cli.config import Config
from edgecount.cli.output import check_output_path, complain, print_json, progress_bar, unused_name
from edgecount.cli.scan_setup import SCAN_MODEL
from edgecount.errors import EdgecountError

if TYPE_CHECKING:
    from edgecount.bench.result import Result

_log = logging.getLogger(__name__)


def bench(
    model: Annotated[
        str | None,
        typer.Argument(help=f"{options.MODEL_HELP} Default: apple, or with --scan {SCAN_MODEL}."),
    ] = None,
    scan: Annotated[
        bool, typer.Option("--scan", help="The whole pipeline: video, model and matching.")
    ] = False,
    image: Annotated[
        Path | None, typer.Option(help="A photo to time, in place of a synthetic 1920x1080 frame.")
    ] = None,
    video: Annotated[Path | None, typer.Option(help="A video to time a scan on.")] = None,
    compare: Annotated[
        bool, typer.Option("--compare", help="Every precision, with its count drift.")
    ] = False,
    images: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Photos or videos to measure that drift on."),
    ] = None,
    soak: Annotated[
        str | None, typer.Option(metavar="TIME", help="Run this long, such as 20m, and plot it.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="For a soak. Default: a new soak.png.")] = None,
    budget_ms: Annotated[
        float | None, typer.Option(callback=options.positive, help="Exit 1 if p99 is above this.")
    ] = None,
    fov: Annotated[
        float,
        typer.Option(min=5, max=170, callback=options.positive, help="Degrees, along the row."),
    ] = 70.0,
    distance: Annotated[
        float, typer.Option(max=50, callback=options.positive, help="Metres to the nearest fruit.")
    ] = 1.5,
    camera_fps: Annotated[
        float, typer.Option(callback=options.positive, help="The camera's own rate.")
    ] = 30.0,
    save: Annotated[Path | None, typer.Option(help="Write the result: NAME.json.")] = None,
    against: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="A saved result to compare with. Given twice, nothing is run."
        ),
    ] = None,
    frames: Annotated[int, typer.Option(min=1, max=10**6, help="Frames to time.")] = 200,
    seconds: Annotated[
        float, typer.Option(callback=options.positive, help="Stop sooner, after this long.")
    ] = 20.0,
    warmup: Annotated[int, typer.Option(min=1, help="Frames to run before timing.")] = 20,
    threads: Annotated[int | None, typer.Option(min=1, max=256, help="For ONNX Runtime.")] = None,
    backend: options.Backend = "auto",
    precision: options.Precision = None,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Time whole frames on this machine, and each stage of them."""
    from edgecount.bench import job
    from edgecount.bench.driving import Mounting
    from edgecount.bench.result import load_results, save_results
    from edgecount.bench.workloads import Subject

    scan, soak_s = scan or bool(video), options.seconds_in(soak) if soak else None
    for given, needs, problem in (
        (image, not scan, "--image is for one model; give a scan --video."),
        (images, compare, "--images is for --compare; to time one photo, give --image."),
        (precision, not compare, "--compare runs every precision; leave out --precision."),
        (plot, soak or against, "--plot needs --soak."),
    ):
        if given and not needs:
            raise typer.BadParameter(problem)
    saved = [(path.stem, result) for path in against or [] for result in load_results(path)]
    check_output_path(save, ".json", ".jsonl")
    check_output_path(plot, ".png", ".svg", ".pdf")
    if plot:
        importlib.import_module("matplotlib")  # now, and not after the soak
    subject = Subject(
        model or (SCAN_MODEL if scan else "apple"),
        backend,
        precision,
        threads,
        scan,
        image or video,
    )
    mounting = Mounting(fov, distance, camera_fps)
    plan = job.Plan(frames, seconds, warmup, soak_s, budget_ms or BUDGET_MS, mounting)
    results, failed = [], False
    with progress_bar("Timing") as show:
        for each in get_args(options.PrecisionName) if compare else ():
            try:
                results.append(job.bench_precision(subject, each, images or [], plan, show))
            except EdgecountError as error:
                complain(f"{each}: {error}")
                failed = True
        if not compare and len(against or []) < 2:
            results.append(job.bench(subject, plan, show))
    _print(results, saved, as_json)
    if save and results:
        save_results(save, results)
    _plot([*results, *(result for _, result in saved if plot)], plot)
    judged = results or [result for _, result in saved]
    if failed or (budget_ms and any(result.worst_p99_ms > budget_ms for result in judged)):
        raise typer.Exit(1)


def _print(results: list["Result"], saved: list[tuple[str, "Result"]], as_json: bool) -> None:
    from edgecount.cli import bench_report

    named = [("this run", result) for result in results] + saved
    if as_json:
        for _, result in named:
            print_json(result.model_dump())
        return
    fastest = max(results, key=lambda result: result.sustained_fps, default=None)
    if fastest:
        bench_report.print_result(fastest)
    if len(named) > 1:
        bench_report.print_side_by_side([one for _, one in named], [name for name, _ in named])
    if fastest:
        bench_report.print_verdict(fastest)


def _plot(results: list["Result"], path: Path | None) -> None:
    if not any(result.soak for result in results):
        if path:
            raise EdgecountError("none of these results is of a soak, so there is nothing to plot.")
        return
    if not importlib.util.find_spec("matplotlib"):
        _log.info("For a plot, install the report extra.")
        return
    from edgecount.bench.plot import plot_soak

    path = path or unused_name("soak", ".png")
    plot_soak(results, path)
    _log.info("The plot is %s.", path)
