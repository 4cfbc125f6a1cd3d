"""The report as one HTML file that needs nothing else."""

import math
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from edgecount.common.drawing import inline_jpeg
from edgecount.common.version import __version__
from edgecount.report import drawing
from edgecount.report.findings import Findings
from edgecount.report.notes import dates_of
from edgecount.report.rows.tally import RowTally
from edgecount.survey.keyframes import marked_keyframes

SIGNATURE = '<meta name="generator" content="edgecount'

_SAMPLES, _SAMPLE_PX = 6, 720
_REASONS = {
    "outside_rows": "seen while turning, or outside the rows",
    "driven_again": "on a side of a row that was driven twice",
    "no_position": "seen while the GPS had no position",
    "not_seen": "where the picture was too poor to count the row",
    "seen_by_two_cameras": "seen by both an upper and a lower camera",
}


def about(value: float) -> str:
    """Writes a number to three figures, which is all that an estimate has."""
    digits = 2 - math.floor(math.log10(value)) if value > 0 else 0
    return f"{round(value, digits):,.{max(digits, 0)}f}"


def _sample(row: RowTally, along: float, found: Findings) -> str | None:
    for visit in row.row.visits:
        nearest = np.abs(visit.along - along).argmin()
        if visit.drive in found.drives and abs(visit.along[nearest] - along) < 2:
            wanted_s, (first_s, last_s) = float(visit.times_s[nearest]), visit.times_s[[0, -1]]
            for _, time_s, bgr in marked_keyframes(visit.drive.survey, visit.camera.id, wanted_s):
                there = np.interp(time_s, visit.times_s, visit.along)
                if first_s <= time_s <= last_s and abs(there - along) < found.request.stretch_m / 2:
                    return inline_jpeg(bgr, _SAMPLE_PX, 75)
    return None


def _samples(found: Findings) -> list[dict[str, Any]]:
    """From the lightest stretch to the heaviest."""
    ranked = sorted(
        (
            (load, row, i)
            for row, parts in found.stretches.items()
            for i, load in enumerate(parts.load)
            if load >= 0
        ),
        key=lambda one: one[0],
    )
    samples = []
    for pick in np.unique(np.linspace(0, len(ranked) - 1, _SAMPLES if ranked else 0).astype(int)):
        _, row, index = ranked[pick]
        parts = found.stretches[row]
        if jpeg := _sample(row, float(parts.edges[index : index + 2].mean()), found):
            zone = found.zones(row, parts)[index]
            samples.append({"jpeg": jpeg, "row": row, "stretch": index + 1, "zone": zone})
    return samples


def _span(dates: list[Any]) -> str:
    ends = dict.fromkeys(f"{date.day} {date:%B %Y}" for date in dates[:1] + dates[-1:])
    return " to ".join(ends) or "an unknown date"


def render(found: Findings, record: dict[str, Any]) -> str:
    """Gives the page's HTML. `record` is what `report.json` holds."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["about"] = about
    draw = {True: drawing.block_map, False: drawing.block_strips}
    models = {m["sha256"]: m for drive in found.drives + found.earlier_drives for m in drive.models}
    return templates.get_template("report.html").render(
        found=found,
        report=record,
        rows=list(zip(found.rows, record["rows"], strict=True)),
        crop=record["yield"],
        units=found.request.units,
        title=found.request.title or found.request.surveys[0].stem,
        dates=_span(dates_of(found.drives)),
        earlier_dates=_span(dates_of(found.earlier_drives)),
        maps=[draw[block.mapped](found, block) for block in found.blocks],
        fit=drawing.fit_chart(found),
        samples=_samples(found),
        models=list(models.values()),
        surveys=sorted({drive.survey.name for drive in found.drives}),
        area_m2=found.area_m2(found.rows),
        overall=found.totals([row for row in found.rows if row.block.mapped] or found.rows),
        reasons=_REASONS,
        version=__version__,
    )
