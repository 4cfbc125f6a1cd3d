"""Reading a survey's keyframes, to count them again or to show what was counted."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from edgecount.common.drawing import draw_points
from edgecount.common.errors import EdgecountError
from edgecount.sources.frames import Gap
from edgecount.survey.records import DriveLog, Mount, Position, RowMark
from edgecount.survey.sql import COUNTED_FRUIT, select_records, select_value
from edgecount.survey.store import reading
from edgecount.survey.stored_passes import settings_of


class KeyframePass(NamedTuple):
    """All of a pass that counting its keyframes again needs, but for the pictures."""

    drive_uuid: str
    source: str
    mount: Mount
    settings: list[dict[str, Any]]
    """Those of each of its runs."""
    log: DriveLog
    gaps: list[Gap]
    notes: list[str]
    keyframes: int


def pass_ids(path: Path) -> list[int]:
    """Gives the ids of the survey's passes that have any frame."""
    with reading(path) as survey:
        return [row["id"] for row in survey.execute("SELECT id FROM passes WHERE frames")]


def read_keyframe_pass(path: Path, pass_id: int) -> KeyframePass:
    """Reads that pass of the survey."""
    with reading(path) as survey:
        query = "SELECT * FROM passes JOIN drives ON drives.id = drive WHERE passes.id = ?"
        row = survey.execute(query, (pass_id,)).fetchone()
        query = "SELECT utc_at_zero, clock FROM runs WHERE drive = ? AND clock NOT NULL"
        log = DriveLog(
            positions=select_records(survey, Position, "fixes WHERE drive = ?", row["drive"]),
            marks=select_records(survey, RowMark, "marks WHERE drive = ?", row["drive"]),
            **survey.execute(query, (row["drive"],)).fetchone() or {},
        )
        notes = survey.execute("SELECT text FROM notes WHERE pass = ?", (pass_id,))
        return KeyframePass(
            drive_uuid=row["uuid"],
            source=row["source"],
            mount=Mount._make(row[name] for name in Mount._fields),
            settings=settings_of(survey, pass_id),
            log=log,
            gaps=select_records(survey, Gap, "gaps WHERE pass = ?", pass_id),
            notes=[note["text"] for note in notes],
            keyframes=select_value(
                survey, "SELECT count(*) FROM keyframes WHERE pass = ?", pass_id
            ),
        )


def _decoded(jpeg: bytes, path: Path) -> np.ndarray:
    bgr = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    if bgr is None:
        raise EdgecountError("a keyframe is damaged.", path)
    return bgr


def keyframe_pictures(path: Path, pass_id: int) -> Iterator[tuple[float, np.ndarray]]:
    """Gives the time and the picture of each of the pass's keyframes, in order."""
    with reading(path) as survey:
        query = "SELECT time_s, jpeg FROM keyframes WHERE pass = ? ORDER BY frame"
        for row in survey.execute(query, (pass_id,)):
            yield row["time_s"], _decoded(row["jpeg"], path)


def marked_keyframes(
    path: Path, pass_id: int, near_s: float | None = None
) -> Iterator[tuple[int, float, np.ndarray]]:
    """Gives each keyframe's number, time and picture, with the counted fruit marked.

    With `near_s`, it gives only the one nearest to that time.
    """
    query = (
        "SELECT frame, time_s, points, jpeg FROM keyframes WHERE pass = ?1 AND (?2 ISNULL OR frame"
        " = (SELECT frame FROM keyframes WHERE pass = ?1 ORDER BY abs(time_s - ?2)))"
    )
    is_counted = f"SELECT 1 FROM {COUNTED_FRUIT} AND pass = ? AND track = ?"
    with reading(path) as survey:
        for row in survey.execute(query, (pass_id, near_s)):
            points = [
                xy
                for track, *xy in json.loads(row["points"])
                if select_value(survey, is_counted, pass_id, track)
            ]
            bgr = _decoded(row["jpeg"], path)
            draw_points(bgr, np.array(points).reshape(-1, 2), size=1.5)
            yield row["frame"], row["time_s"], bgr
