"""Finding the passes that a survey already has of a recording, and removing or copying one."""

import json
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from edgecount.survey.records import Keyframe, Piece
from edgecount.survey.sql import insert, select_records, select_value
from edgecount.survey.store import reading
from edgecount.survey.writer import SurveyWriter

_OF_A_DRIVE = ("fixes", "marks", "runs")
_OF_A_PASS = (
    "fruit",
    "looks",
    "gaps",
    "notes",
    "pieces",
    "settings",
    "snapshots",
    "snapshot_parts",
)
_LIKE_IT = """
    SELECT passes.id, key, source, side, result NOT NULL AS is_finished
    FROM passes JOIN drives ON drives.id = drive WHERE passes.id IN (
        SELECT passes.id FROM drives JOIN passes ON drives.id = drive WHERE key = ?
        UNION SELECT pass FROM pieces WHERE digest IN (SELECT value FROM json_each(?)))"""


class StoredPass(NamedTuple):
    """Enough of a pass to tell whether a recording is the same, and is scanned in the same way."""

    id: int
    drive_key: str
    source: str
    side: str
    is_finished: bool
    settings: dict[str, Any]
    pieces: list[Piece]
    """There are none for a pass that format 1 wrote."""


def settings_of(database: sqlite3.Connection, pass_id: int) -> list[dict[str, Any]]:
    """Gives the settings of each run of the pass, from the first."""
    query = "SELECT settings FROM settings WHERE pass = ? ORDER BY run"
    return [json.loads(row["settings"]) for row in database.execute(query, (pass_id,))]


def passes_like(writer: SurveyWriter, drive_key: str, pieces: Sequence[Piece]) -> list[StoredPass]:
    """Gives the passes of that drive, and those that share any of these pieces."""
    digests = json.dumps([piece.digest for piece in pieces])

    def stored(database: sqlite3.Connection, row: sqlite3.Row) -> StoredPass:
        own_pieces = "pieces WHERE pass = ? ORDER BY position"
        return StoredPass(
            id=row["id"],
            drive_key=row["key"],
            source=row["source"],
            side=row["side"],
            is_finished=bool(row["is_finished"]),
            settings=settings_of(database, row["id"])[0],
            pieces=select_records(database, Piece, own_pieces, row["id"]),
        )

    return writer.now(
        lambda database: [
            stored(database, row) for row in database.execute(_LIKE_IT, (drive_key, digests))
        ]
    )


def remove_pass(writer: SurveyWriter, pass_id: int) -> None:
    """Removes all of a pass in one step, and its drive too if that has no other."""
    writer.now(lambda database: _remove(writer, database, pass_id))


def _remove(writer: SurveyWriter, database: sqlite3.Connection, pass_id: int) -> None:
    drive = select_value(database, "SELECT drive FROM passes WHERE id = ?", pass_id)
    writer.remove_keyframes(database, pass_id)
    for table in _OF_A_PASS:
        database.execute(f"DELETE FROM {table} WHERE pass = ?", (pass_id,))
    database.execute("DELETE FROM passes WHERE id = ?", (pass_id,))
    if not select_value(database, "SELECT count(*) FROM passes WHERE drive = ?", drive):
        for table in _OF_A_DRIVE:
            database.execute(f"DELETE FROM {table} WHERE drive = ?", (drive,))
        database.execute("DELETE FROM drives WHERE id = ?", (drive,))


def copy_pass(writer: SurveyWriter, part: Path) -> None:
    """Adds in one step the survey `part`, which was made elsewhere, of one pass in one run."""

    def change(database: sqlite3.Connection) -> None:
        with reading(part) as other:
            ids: dict[str, int | None] = {"id": None}

            def copy(table: str) -> int | None:
                """Gives the last row's new id."""
                new_id = None
                for row in map(dict, other.execute(f"SELECT * FROM {table}")):
                    new_id = insert(database, table, {k: ids.get(k, v) for k, v in row.items()})
                return new_id

            ids["drive"] = copy("drives")
            ids["run"] = copy("runs")
            ids["pass"] = pass_id = copy("passes")
            assert pass_id is not None
            for table in ("fixes", "marks", *_OF_A_PASS):
                copy(table)
            for keyframe in select_records(other, Keyframe, "keyframes ORDER BY frame"):
                if not writer.add_keyframe(database, pass_id, keyframe):
                    break

    writer.now(change)
