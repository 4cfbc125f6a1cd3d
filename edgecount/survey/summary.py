"""Enough about a survey to pick it from a list."""

from pathlib import Path
from typing import NamedTuple

from edgecount.survey.marks import row_names
from edgecount.survey.sql import COUNTED_FRUIT, select_value
from edgecount.survey.store import reading


class SurveySummary(NamedTuple):
    """When a survey began, its rows, and its count."""

    started_utc_s: float | None
    """None if neither the GPS nor the unit knew the date."""
    rows: list[str]
    fruit: int
    """All that the cameras counted, before a report leaves any out."""
    is_empty: bool


def summarise(path: Path) -> SurveySummary:
    """Reads the survey's summary."""
    with reading(path) as survey:
        return SurveySummary(
            started_utc_s=select_value(survey, "SELECT min(utc_at_zero + start_s) FROM runs"),
            rows=row_names(path),
            fruit=select_value(survey, f"SELECT count(*) FROM {COUNTED_FRUIT}"),
            is_empty=not select_value(survey, "SELECT count(*) FROM runs"),
        )
