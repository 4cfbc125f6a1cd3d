"""`edgecount report`"""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from edgecount import api
from edgecount.cli import options, unit_options
from edgecount.cli.config import Config
from edgecount.cli.options import flags_of
from edgecount.cli.output import print_json, print_table, printable, progress_bar
from edgecount.common import defaults
from edgecount.common.choices import UnitSystemName
from edgecount.common.progress import ignore
from edgecount.common.signals import unwinding_on_termination

_MOST_ROWS_PRINTED = 40


def report(
    context: typer.Context,
    surveys: Annotated[
        list[Path] | None, typer.Argument(help="From scan --out, or a unit.")
    ] = None,
    demo: Annotated[
        bool, typer.Option("--demo", help="Scan and report a synthetic block.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="A folder. Default: SURVEY-report.")] = None,
    rows: Annotated[
        str, typer.Option(help="track, marks, or a map: GeoJSON, shapefile, KML or GeoPackage.")
    ] = defaults.ROWS,
    row_field: Annotated[str | None, typer.Option(help="The map's field that names rows.")] = None,
    row_names: Annotated[
        str | None, typer.Option(help="New names, in order: A,B,C or 24-11, or 3=3A for some.")
    ] = None,
    passes: Annotated[
        Path | None, typer.Option(help="With no GPS, the sheet of each video's row and side.")
    ] = None,
    row_spacing: Annotated[
        str | None, typer.Option(help="As 3.5m or 12ft. Default: from the track.")
    ] = None,
    tree_spacing: Annotated[
        str | None, typer.Option(help="Also gives totals for each tree.")
    ] = None,
    stretch: Annotated[
        str, typer.Option(help="A stretch's length; with no GPS, seconds.")
    ] = defaults.STRETCH,
    hand_counts: Annotated[
        Path | None, typer.Option(help="A sheet of row, stretch or tree, and count.")
    ] = None,
    fruit_weight: Annotated[str | None, typer.Option(help="At harvest, as 180g or 6.5oz.")] = None,
    bin_weight: Annotated[str | None, typer.Option(help="Default: 400kg, or 900lb.")] = None,
    units: Annotated[
        UnitSystemName,
        typer.Option(case_sensitive=False, help="For the outputs, and for numbers with no unit."),
    ] = defaults.UNITS,
    before: Annotated[
        list[Path] | None,
        typer.Option(metavar="SURVEY", help="A survey of an earlier date, to compare. Repeatable."),
    ] = None,
    class_: Annotated[str | None, typer.Option("--class", help="Count only this class.")] = None,
    title: Annotated[
        str | None, typer.Option(help="For the page, such as the farm's name.")
    ] = None,
    side: unit_options.Sides = None,
    ahead: unit_options.Ahead = None,
    aside: unit_options.Aside = None,
    distance: unit_options.Distance = None,
    gps: Annotated[
        list[Path] | None, typer.Option(help="A log, in place of the one that was scanned with.")
    ] = None,
    gps_offset: unit_options.GpsOffset = None,
    gps_rate: Annotated[
        float | None, typer.Option(help="For a time-lapse, the log's seconds for each of video.")
    ] = None,
    keyframes: Annotated[
        bool, typer.Option("--keyframes", help="Also write every keyframe, marked, for an audit.")
    ] = False,
    backend: options.Backend = defaults.BACKEND,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Make rows, a map, a yield estimate and GIS files."""
    bar = progress_bar("Scanning") if demo else nullcontext(ignore)
    with unwinding_on_termination(), bar as progress:
        result = api.report(**flags_of(context), progress=progress)
    if as_json:
        print_json(result.as_json())
    else:
        _print(result)


def _print(result: "api.ReportResult") -> None:
    from edgecount.report.page import about

    if result.unfamiliar:
        print("Do not rely on this count yet: the pictures are unfamiliar to the model.")
    print(f"{result.count:,} visible fruit in {len(result.rows)} row(s).")
    for name, ends in (result.yield_ or {}).items():
        if isinstance(ends, dict):
            total, low, high = map(about, ends.values())
            print(f"Estimated {name.replace('_', ' ')}: {total} (95% interval {low} to {high}).")
    if result.change is not None:
        print(f"That is {result.change:.0%} of the earlier date's, where both saw the rows.")
    few = len(result.rows) <= _MOST_ROWS_PRINTED
    print_table(
        ("block", "row", "visible", "seen"),
        [
            (
                one["block"],
                one.get("row", "all"),
                "not seen" if one["count"] is None else one["count"],
                f"{one['seen_share']:.0%}",
            )
            for one in (result.rows if few else result.blocks)
        ],
    )
    print(f"\nOpen {printable(result.report)}")
