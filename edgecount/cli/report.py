"""`edgecount report`"""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from edgecount import api
from edgecount.cli import options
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
        str, typer.Option(help="track, marks, or a GeoJSON file of rows or blocks.")
    ] = defaults.ROWS,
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
        Path | None, typer.Option(help="A CSV of row, stretch or tree, and count.")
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
