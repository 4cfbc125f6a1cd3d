"""Enough about a survey to pick it from a list."""

from pathlib import Path
from typing import NamedTuple

from edgecount.survey.marks import row_names
from edgecount.survey.store import reading


class Summary(NamedTuple):
    started_utc_s: float | None
    """None if neither the GPS nor the unit knew the date."""
    rows: list[str]
    fruit: int
    """All that the cameras counted, before a report leaves any out."""
    is_empty: bool


def summarise(path: Path) -> Summary:
    with reading(path) as survey:
        started, runs = survey.execute(
            "SELECT min(utc_at_zero + start_s), count(*) FROM runs"
        ).fetchone()
        (count,) = survey.execute("SELECT count(*) FROM fruit").fetchone()
        return Summary(started, row_names(survey), count, not runs)
