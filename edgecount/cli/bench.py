"""`edgecount bench`"""

from pathlib import Path
from typing import Annotated

import typer

from edgecount import api
from edgecount.cli import options
from edgecount.cli.config import Config
from edgecount.cli.options import flags_of
from edgecount.cli.output import complain, print_json, progress_bar
from edgecount.common import defaults
from edgecount.common.errors import EdgecountError


def bench(
    context: typer.Context,
    model: Annotated[
        str | None,
        typer.Argument(help=f"{options.MODEL_HELP} Default: count's, or with --scan scan's."),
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
    budget_ms: Annotated[float | None, typer.Option(help="Exit 1 if p99 is above this.")] = None,
    fov: Annotated[
        float,
        typer.Option(help="Degrees, along the row."),
    ] = defaults.FOV_DEGREES,
    distance: Annotated[
        float, typer.Option(help="Metres to the nearest fruit.")
    ] = defaults.DISTANCE_M,
    camera_fps: Annotated[float, typer.Option(help="The camera's own rate.")] = defaults.CAMERA_FPS,
    save: Annotated[Path | None, typer.Option(help="Write the result: NAME.json.")] = None,
    against: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="A saved result to compare with. Given twice, nothing is run."
        ),
    ] = None,
    frames: Annotated[int, typer.Option(help="Frames to time.")] = defaults.BENCH_FRAMES,
    seconds: Annotated[
        float, typer.Option(help="Stop sooner, after this long.")
    ] = defaults.BENCH_SECONDS,
    warmup: Annotated[
        int, typer.Option(help="Frames to run before timing.")
    ] = defaults.BENCH_WARMUP_FRAMES,
    threads: Annotated[int | None, typer.Option(help="For ONNX Runtime.")] = None,
    backend: options.Backend = defaults.BACKEND,
    precision: options.PrecisionOption = None,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Time whole frames on this machine, and each stage of them."""
    failures: list[EdgecountError] = []
    with progress_bar("Timing") as progress:
        results = api.bench(**flags_of(context), progress=progress, on_error=failures.append)
    for error in failures:
        complain(error)
    _print(results, as_json)
    judged = [result for result in results if not result.saved_in] or results
    if failures or (budget_ms and any(result.worst_p99_ms > budget_ms for result in judged)):
        raise typer.Exit(1)


def _print(results: list["api.BenchResult"], as_json: bool) -> None:
    from edgecount.cli import bench_report

    if as_json:
        for result in results:
            print_json(result.as_json())
        return
    measured = (result for result in results if not result.saved_in)
    fastest = max(measured, key=lambda result: result.sustained_fps, default=None)
    if fastest:
        bench_report.print_result(fastest)
    if len(results) > 1:
        names = [result.saved_in.stem if result.saved_in else "this run" for result in results]
        bench_report.print_side_by_side(results, names)
    if fastest:
        bench_report.print_verdict(fastest)
