"""Enough about a survey to pick it from a list, and how its cameras were last getting on."""

from pathlib import Path
from typing import NamedTuple

from edgecount.common.mount_faults import MOUNT_FAULTS, MountFault
from edgecount.survey.marks import row_names
from edgecount.survey.records import LIVE
from edgecount.survey.sql import COUNTED_FRUIT, select_value
from edgecount.survey.store import reading

_LEAST_WIDTHS = 2  # that the scene must have moved by, for a mount to have been tried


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


def last_mount_faults(path: Path) -> dict[str, MountFault | None]:
    """Gives what was last wrong with the mount of each camera that has been tried."""
    query = f"""SELECT source,
        (SELECT max(moved) - min(moved) FROM looks WHERE pass = id) AS widths,
        (SELECT flaw FROM looks WHERE pass = id
            AND (flaw ISNULL OR flaw IN ({", ".join("?" * len(MOUNT_FAULTS))}))
            ORDER BY frame DESC) AS fault
        FROM passes WHERE fault NOT NULL OR widths >= {_LEAST_WIDTHS}"""
    with reading(path) as survey:
        return {row["source"]: row["fault"] for row in survey.execute(query, list(MOUNT_FAULTS))}


def unplaced_videos(path: Path) -> list[str]:
    """Names the recordings of a survey in which no drive has a GPS track."""
    query = """SELECT source FROM passes JOIN drives ON drive = drives.id
        WHERE key != ? AND NOT EXISTS (SELECT * FROM fixes) ORDER BY passes.id"""
    with reading(path) as survey:
        return [row["source"] for row in survey.execute(query, [LIVE])]
