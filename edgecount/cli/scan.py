"""`edgecount scan`"""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from edgecount.cli import options, scan_setup
from edgecount.cli.config import Config
from edgecount.errors import EdgecountError


def scan(
    sources: Annotated[
        list[Path] | None,
        typer.Argument(help="Videos, folders of pictures or MOT folders: one pass each."),
    ] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Scan the built-in synthetic row.")] = False,
    model: Annotated[
        str | None,
        typer.Option(
            "--model", "-m", help=f"{options.MODEL_HELP} Default: {scan_setup.SCAN_MODEL}."
        ),
    ] = None,
    detections: Annotated[
        Path | None, typer.Option(help="A MOT file, in place of a model.")
    ] = None,
    threshold: scan_setup.Threshold = None,
    method: scan_setup.MethodOption = "memory",
    matcher: scan_setup.MatcherOption = "matcher",
    colour: scan_setup.Colour = False,
    csv: Annotated[Path | None, typer.Option(help="Write a row for each fruit.")] = None,
    mot: Annotated[Path | None, typer.Option(help="Write the counted fruit's tracks.")] = None,
    video: Annotated[
        Path | None, typer.Option(help="Write a marked video: NAME.marked.mp4.")
    ] = None,
    zoom: options.Zoom = None,
    backend: options.Backend = "auto",
    precision: options.Precision = None,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Count each fruit once along a row."""
    from edgecount.capture.sequence import passes_in
    from edgecount.cli.scan_report import ScanReport, demo_sequence

    if bool(sources) == demo:
        raise typer.BadParameter("give videos or folders, or else --demo.")
    passes = passes_in(sources or []) or {Path("synthetic-row"): demo_sequence}
    if len(passes) > 1 and (mot or video):
        raise typer.BadParameter("--mot and --video take one source at a time.")
    scan_setup.check_one_file_each(list(passes), detections)
    report = ScanReport(as_json, csv, mot, video)
    report.check_spares(list(passes), detections)
    with ExitStack() as owned:
        detector_for = scan_setup.open_detectors(
            owned, model, detections, threshold, zoom, backend, precision
        )
        how = scan_setup.open_method(owned, method, matcher, colour, backend, precision)
        for source, open_it in passes.items():
            try:
                report.scan(open_it(), detector_for(source), how)
            except (EdgecountError, OSError) as error:
                report.add_failure(source, error)
    report.finish()
    if report.failures:
        raise typer.Exit(1)
