"""`api.report`"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from edgecount.api.arguments import (
    AnyPath,
    DistanceM,
    Many,
    OffsetM,
    Positive,
    as_path,
    as_paths,
    many,
)
from edgecount.api.command import command
from edgecount.common import defaults
from edgecount.common.choices import ROW_SOURCES, BackendName, UnitSystemName
from edgecount.common.errors import UsageError, refuse_if
from edgecount.common.progress import Progress, ignore
from edgecount.common.results import Result
from edgecount.report.figures import (
    BlockFigures,
    PassFigures,
    RowFigures,
    SuggestedStretch,
    YieldFigures,
)
from edgecount.report.request import Corrections, ReportRequest
from edgecount.report.units import LENGTHS_M, UNIT_SYSTEMS, WEIGHTS_KG, quantity

_log = logging.getLogger(__name__)

_NO_HAND_COUNTS = "--fruit-weight needs --hand-counts: visible fruit is not yield."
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
        passes: Each camera's side and GPS offset, as they were checked and corrected.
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
    passes: list[PassFigures]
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
    row_field: str | None = None,
    row_names: str | None = None,
    passes: AnyPath | None = None,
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
    side: Many[str] = None,
    ahead: Many[OffsetM] = None,
    aside: Many[OffsetM] = None,
    distance: Many[DistanceM] = None,
    gps: Many[AnyPath] = None,
    gps_offset: Many[float] = None,
    gps_rate: Positive | None = None,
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
        rows: `track`, `marks`, or a map of rows, trees or blocks: GeoJSON, a shapefile, KML or a
            GeoPackage.
        row_field: The map's field that names the rows, where that is not plain.
        row_names: New names, in the report's order: `A,B,C`, `24-11`, or `3=3A` for some.
        passes: For videos with no GPS, the sheet of each one's row, side, direction and length.
        row_spacing: The default is found from the track.
        tree_spacing: Also gives totals for each tree.
        stretch: A stretch's length, or with no GPS its seconds.
        hand_counts: A workbook or CSV of row, stretch or tree, and count, which turns visible
            fruit into yield.
        fruit_weight: One fruit's at harvest, which gives tonnes.
        bin_weight: The default is 400 kg, or 900 lb.
        units: For the files, and for numbers with no unit.
        before: Surveys of an earlier date, to compare with.
        class_: Counts only this class.
        title: For the page, such as the farm's name.
        side: Corrects the way that each camera looked. Like the next five, it takes one value for
            all, or one for each of the result's `passes`.
        ahead: Corrects the metres from the antenna forwards to each camera.
        aside: Corrects the metres from the antenna to each camera, towards the side that it looks.
        distance: Corrects the metres from each camera to the row.
        gps: A log, in place of the one that a video was scanned with, or of none.
        gps_offset: The seconds from the log's first fix to each video's first frame. It is taken as
            it is, and not refined.
        gps_rate: For a time-lapse, the seconds of that log for each second of video.
        keyframes: Also writes every keyframe, marked, for an audit.
        backend: What runs the demo's model.
        progress: Gets the share that is done, and a note.
    """
    paths, shown = as_paths(surveys), UNIT_SYSTEMS[units]
    refuse_if(bool(paths) == demo, "give surveys, or else --demo.")
    refuse_if(fruit_weight and not (hand_counts or demo), _NO_HAND_COUNTS)
    refuse_if(passes and (gps or rows != defaults.ROWS), "--passes is in place of GPS and --rows.")
    mounts = many(side), many(ahead), many(aside), many(distance)
    corrections = Corrections(*mounts, as_paths(gps), many(gps_offset), gps_rate)
    length = partial(_measure, known=LENGTHS_M, usual=shown.length)
    weight = partial(_measure, known=WEIGHTS_KG)
    request = ReportRequest(
        surveys=paths,
        before=as_paths(before),
        corrections=corrections,
        passes=as_path(passes),
        row_field=row_field,
        row_names=row_names,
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
    return _write(request, folder, keyframes, partial(_demo, backend=backend, progress=progress))


def _write(
    request: ReportRequest,
    folder: Path,
    keyframes: bool,
    scan_demo: Callable[[ReportRequest, Path], ReportRequest],
) -> ReportResult:
    from edgecount.report.findings import Findings  # these need the extra
    from edgecount.report.folder import write_report

    found = Findings(request if request.surveys else scan_demo(request, folder))
    record = write_report(found, folder, keyframes)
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
