"""`api.report`"""

import logging
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from edgecount.api.arguments import AnyPath, Many, as_path, as_paths
from edgecount.api.command import command
from edgecount.common import defaults
from edgecount.common.choices import ROW_SOURCES, BackendName, UnitSystemName
from edgecount.common.errors import UsageError, refuse_if
from edgecount.common.progress import Progress, ignore
from edgecount.common.results import Result
from edgecount.report.figures import BlockFigures, RowFigures, SuggestedStretch, YieldFigures
from edgecount.report.request import ReportRequest
from edgecount.report.units import LENGTHS_M, UNIT_SYSTEMS, WEIGHTS_KG, quantity

_log = logging.getLogger(__name__)

_DEMO_FRUIT_KG = 0.18
# The least and the most that any orchard has, in metres and kilograms.
_ROW_SPACINGS_M = (1, 20)
_TREE_SPACINGS_M = (0.3, 20)
_STRETCHES_M = (1, 2000)
_FRUIT_WEIGHTS_KG = (0.0005, 10)
_BIN_WEIGHTS_KG = (1, 5000)


@dataclass(frozen=True)
class ReportResult(Result):
    """A report's figures, which are always metric.

    Attributes:
        format_version: That of `report.json`.
        count: The visible fruit in the rows, each side of each taken from one visit.
        raw_count: All that the cameras counted.
        unfamiliar: Whether much of it was counted in pictures unlike those that the model learnt
            from, so that it may be far out. None if the model could not tell.
        left_out: The difference, by its reasons.
        row_behind: What the cameras saw in other rows, and so never counted.
        yield_: The crop, if there were hand counts.
        change: The count over the earlier date's, where both saw the rows.
        blocks: The totals of each block.
        rows: The totals of each row.
        suggested: The stretches to count by hand.
        warnings: What a reader should know before trusting the figures.
        report: The path of the page.
    """

    format_version: int
    count: int
    raw_count: int
    unfamiliar: bool | None
    left_out: dict[str, int]
    row_behind: int
    yield_: YieldFigures | None
    change: float | None
    blocks: list[BlockFigures]
    rows: list[RowFigures]
    suggested: list[SuggestedStretch]
    warnings: list[str]
    report: str


@command
def report(
    surveys: Many[AnyPath] = None,
    *,
    demo: bool = False,
    out: AnyPath | None = None,
    rows: AnyPath = defaults.ROWS,
    row_spacing: str | float | None = None,
    tree_spacing: str | float | None = None,
    stretch: str | float = defaults.STRETCH,
    hand_counts: AnyPath | None = None,
    fruit_weight: str | float | None = None,
    bin_weight: str | float | None = None,
    units: UnitSystemName = defaults.UNITS,
    before: Many[AnyPath] = None,
    class_: str | None = None,
    title: str | None = None,
    keyframes: bool = False,
    backend: BackendName = defaults.BACKEND,
    progress: Progress = ignore,
) -> ReportResult:
    """Makes rows, a map, a yield estimate and GIS files from surveys. It needs the `report` extra.

    A length or a weight is a number in `units`, or text with its own unit, such as `12ft` or
    `180g`.

    Args:
        surveys: From `scan` with `out`, or from a unit.
        demo: Scans and reports a synthetic block instead.
        out: The folder to write. The default is the first survey's name, with `-report`.
        rows: `track`, `marks`, or a GeoJSON file of rows or blocks.
        row_spacing: The default is found from the track.
        tree_spacing: Also gives totals for each tree.
        stretch: A stretch's length, or with no GPS its seconds.
        hand_counts: A CSV of row, stretch or tree, and count, which turns visible fruit into yield.
        fruit_weight: One fruit's at harvest, which gives tonnes.
        bin_weight: The default is 400 kg, or 900 lb.
        units: For the files, and for numbers with no unit.
        before: Surveys of an earlier date, to compare with.
        class_: Counts only this class.
        title: For the page, such as the farm's name.
        keyframes: Also writes every keyframe, marked, for an audit.
        backend: What runs the demo's model.
        progress: Gets the share that is done, and a note.
    """
    from edgecount.report.findings import Findings  # these need the extra
    from edgecount.report.folder import write_report

    paths, shown = as_paths(surveys), UNIT_SYSTEMS[units]
    refuse_if(bool(paths) == demo, "give surveys, or else --demo.")
    refuse_if(
        fruit_weight and not (hand_counts or demo),
        "--fruit-weight needs --hand-counts: visible fruit is not yield.",
    )
    length = partial(_measure, known=LENGTHS_M, usual=shown.length)
    weight = partial(_measure, known=WEIGHTS_KG)
    request = ReportRequest(
        surveys=paths,
        before=as_paths(before),
        rows=str(rows).lower() if str(rows).lower() in ROW_SOURCES else str(rows),
        row_spacing_m=length("row-spacing", row_spacing, _ROW_SPACINGS_M),
        stretch_m=length("stretch", stretch, _STRETCHES_M, known=LENGTHS_M | {"s": 1}) or 0,
        tree_m=length("tree-spacing", tree_spacing, _TREE_SPACINGS_M),
        hand_counts=as_path(hand_counts),
        fruit_kg=weight("fruit-weight", fruit_weight, _FRUIT_WEIGHTS_KG, usual=shown.fruit_weight),
        bin_kg=weight("bin-weight", bin_weight, _BIN_WEIGHTS_KG, usual=shown.bin_weight)
        or shown.bin_kg,
        only_class=class_,
        units=shown,
        title=title,
    )
    folder = Path(out or f"{paths[0].stem if paths else 'demo'}-report")
    if demo:
        request = _demo(request, folder, backend, progress)
    record = write_report(Findings(request), folder, keyframes)
    for warning in record["warnings"]:
        _log.warning("%s", warning)
    return ReportResult(yield_=record.pop("yield"), **record)


def _measure(
    flag: str,
    given: str | float | None,
    bounds: tuple[float, float],
    known: dict[str, float],
    usual: str,
) -> float | None:
    """Reads a quantity in one of the `known` units, or with none in the `usual` one."""
    try:
        value = None if given is None else quantity(str(given), known, usual)
    except ValueError as error:
        raise UsageError(f"--{flag}: {error}.") from error
    if value is not None and not bounds[0] <= value <= bounds[1]:
        low, high = (f"{bound / known[usual]:.4g}" for bound in bounds)
        raise UsageError(f"--{flag} is {given}, outside {low} to {high} {usual}.")
    return value


def _demo(
    request: ReportRequest, out: Path, backend: BackendName, progress: Progress
) -> ReportRequest:
    """Scans the synthetic block into `out`, and gives the request for its report."""
    from edgecount.runtime.counter import Counter
    from edgecount.scanning.demo import survey_demo_block
    from edgecount.synthetic.demo_block import STRETCH_M

    _log.info("The block is synthetic. Its motion, GPS and hand counts are simulated.")
    survey, hand_counts = out / "synthetic-block.sqlite", out / "simulated-hand-counts.csv"
    with Counter.load(defaults.SCAN_MODEL, backend) as counter:
        # Drawn trees are unlike any orchard, and the page already says that they are drawn.
        counter.card = counter.card.model_copy(update={"familiar": None})
        survey_demo_block(counter, survey, hand_counts, progress)
    return replace(
        request,
        surveys=[survey],
        hand_counts=hand_counts,
        stretch_m=STRETCH_M,
        fruit_kg=request.fruit_kg or _DEMO_FRUIT_KG,
        title=request.title or "Synthetic block, all simulated",
    )
