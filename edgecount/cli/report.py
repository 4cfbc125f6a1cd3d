"""`edgecount report`"""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from edgecount.cli import options
from edgecount.cli.config import Config
from edgecount.cli.output import print_json, print_table, printable, progress_bar
from edgecount.cli.scan_setup import SCAN_MODEL
from edgecount.survey.units import LENGTHS_M, UNITS, WEIGHTS_KG, quantity

if TYPE_CHECKING:
    from edgecount.survey.report.findings import Request

_log = logging.getLogger(__name__)

_MOST_ROWS_PRINTED = 40


def _measure(
    flag: str, text: str | None, known: dict[str, float], usual: str, bounds: tuple[float, float]
) -> float | None:
    try:
        value = None if text is None else quantity(text, known, usual)
    except ValueError as error:
        raise typer.BadParameter(f"--{flag}: {error}.") from error
    if value is not None and not bounds[0] <= value <= bounds[1]:
        low, high = (f"{bound / known[usual]:.4g}" for bound in bounds)
        raise typer.BadParameter(f"--{flag} is {text}, outside {low} to {high} {usual}.")
    return value


def report(
    surveys: Annotated[
        list[Path] | None, typer.Argument(help="From scan --out, or a unit.")
    ] = None,
    demo: Annotated[
        bool, typer.Option("--demo", help="Scan and report a synthetic block.")
    ] = False,
    out: Annotated[Path | None, typer.Option(help="A folder. Default: SURVEY-report.")] = None,
    rows: Annotated[
        str, typer.Option(help="track, marks, or a GeoJSON file of rows or blocks.")
    ] = "track",
    row_spacing: Annotated[
        str | None, typer.Option(help="As 3.5m or 12ft. Default: from the track.")
    ] = None,
    tree_spacing: Annotated[
        str | None, typer.Option(help="Also gives totals for each tree.")
    ] = None,
    stretch: Annotated[str, typer.Option(help="A stretch's length; with no GPS, seconds.")] = "10m",
    hand_counts: Annotated[
        Path | None, typer.Option(help="A CSV of row, stretch or tree, and count.")
    ] = None,
    fruit_weight: Annotated[str | None, typer.Option(help="At harvest, as 180g or 6.5oz.")] = None,
    bin_weight: Annotated[str | None, typer.Option(help="Default: 400kg, or 900lb.")] = None,
    units: Annotated[
        Literal["metric", "us"],
        typer.Option(case_sensitive=False, help="For the outputs, and for numbers with no unit."),
    ] = "metric",
    before: Annotated[
        list[Path] | None,
        typer.Option(metavar="SURVEY", help="A survey of an earlier date, to compare. Repeatable."),
    ] = None,
    only_class: Annotated[
        str | None, typer.Option("--class", help="Count only this class.")
    ] = None,
    title: Annotated[
        str | None, typer.Option(help="For the page, such as the farm's name.")
    ] = None,
    keyframes: Annotated[
        bool, typer.Option("--keyframes", help="Also write every keyframe, marked, for an audit.")
    ] = False,
    backend: options.Backend = "auto",
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Make rows, a map, a yield estimate and GIS files."""
    from edgecount.survey.report.findings import Findings, Request
    from edgecount.survey.report.folder import write_report

    if bool(surveys) == demo:
        raise typer.BadParameter("give surveys, or else --demo.")
    if fruit_weight and not (hand_counts or demo):
        raise typer.BadParameter("--fruit-weight needs --hand-counts: visible fruit is not yield.")
    shown = UNITS[units]
    request = Request(
        surveys or [],
        before or [],
        rows.lower() if rows.lower() in ("track", "marks") else rows,
        _measure("row-spacing", row_spacing, LENGTHS_M, shown.length, (1, 20)),
        _measure("stretch", stretch, LENGTHS_M | {"s": 1}, shown.length, (1, 2000)) or 0,
        _measure("tree-spacing", tree_spacing, LENGTHS_M, shown.length, (0.3, 20)),
        hand_counts,
        _measure("fruit-weight", fruit_weight, WEIGHTS_KG, shown.fruit_weight, (0.0005, 10)),
        _measure("bin-weight", bin_weight or shown.bin, WEIGHTS_KG, shown.bin[-2:], (1, 5000)) or 0,
        only_class,
        shown,
        title,
    )
    out = out or Path(f"{surveys[0].stem if surveys else 'demo'}-report")
    record = write_report(
        Findings(_demo(request, out, backend) if demo else request), out, keyframes
    )
    if as_json:
        print_json(record)
    else:
        _print(record)


def _demo(request: "Request", out: Path, backend: options.Backend) -> "Request":
    from edgecount.demo.block import STRETCH_M
    from edgecount.runtime.counter import Counter
    from edgecount.unit.demo import survey_demo_block

    _log.info("The block is synthetic. Its motion, GPS and hand counts are simulated.")
    survey, counts = out / "synthetic-block.sqlite", out / "simulated-hand-counts.csv"
    with Counter.load(SCAN_MODEL, backend) as counter, progress_bar("Scanning") as show:
        survey_demo_block(counter, survey, counts, show)
    return replace(
        request,
        surveys=[survey],
        hand_counts=counts,
        stretch_m=STRETCH_M,
        fruit_kg=request.fruit_kg or 0.18,
        title=request.title or "Synthetic block, all simulated",
    )


def _print(record: dict[str, Any]) -> None:
    from edgecount.survey.report.page import about

    print(f"{record['count']:,} visible fruit in {len(record['rows'])} row(s).")
    for name, ends in (record["yield"] or {}).items():
        if isinstance(ends, dict):
            total, low, high = map(about, ends.values())
            print(f"Estimated {name.replace('_', ' ')}: {total} (95% interval {low} to {high}).")
    if record["change"] is not None:
        print(f"That is {record['change']:.0%} of the earlier date's, where both saw the rows.")
    few = len(record["rows"]) <= _MOST_ROWS_PRINTED
    print_table(
        ("block", "row", "visible", "seen"),
        [
            (
                one["block"],
                one.get("row", "all"),
                "not seen" if one["count"] is None else one["count"],
                f"{one['seen_share']:.0%}",
            )
            for one in record["rows" if few else "blocks"]
        ],
    )
    for note in record["warnings"]:
        _log.warning("%s", note)
    print(f"\nOpen {printable(record['report'])}")
