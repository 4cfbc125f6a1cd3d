"""Trackers' snapshots in the survey. Arrays are in NumPy's own format, with nothing pickled."""

import io
import json
import sqlite3
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from edgecount.survey.sql import insert, insert_records, select_records
from edgecount.tracking.interface import Fruit
from edgecount.tracking.snapshot import Arrays, Snapshot, SnapshotPart, Totals


class ResumePoint(NamedTuple):
    """All that a pass needs to carry on."""

    tracker: Snapshot
    detector: Mapping[str, float]


def packed(arrays: Arrays) -> bytes:
    """Gives the arrays as an .npz file."""
    file = io.BytesIO()
    np.savez(file, **arrays)  # type: ignore[arg-type]
    return file.getvalue()


def unpacked(data: bytes) -> dict[str, np.ndarray]:
    """Gives the arrays of an .npz file."""
    try:
        return dict(np.load(io.BytesIO(data)))
    except (ValueError, EOFError, OSError, zipfile.BadZipFile) as error:
        raise sqlite3.DataError(f"a tracker's snapshot is damaged: {error}") from error


def load_snapshot(database: sqlite3.Connection, pass_id: int) -> ResumePoint | None:
    """Gives what the pass last saved, or None if it is finished or has not begun."""
    row = database.execute("SELECT * FROM snapshots WHERE pass = ?", (pass_id,)).fetchone()
    if row is None:
        return None
    parts = {}
    for part in database.execute("SELECT * FROM snapshot_parts WHERE pass = ?", (pass_id,)):
        own = "fruit WHERE pass = ? AND track IN (SELECT value FROM json_each(?))"
        counted = select_records(database, Fruit, own, pass_id, part["counted"])
        parts[part["key"]] = SnapshotPart(unpacked(part["arrays"]), counted)
    totals = Totals(**json.loads(row["totals"]))
    snapshot = Snapshot(row["tracker"], row["version"], totals, unpacked(row["state"]), parts)
    return ResumePoint(snapshot, json.loads(row["detector"]))


def save_snapshot(database: sqlite3.Connection, pass_id: int, point: ResumePoint | None) -> None:
    """Replaces the pass's snapshot, or with None removes it.

    The table of fruit follows: the fruit of a part that is gone leaves it, since it may have proved
    false, and that of a new part joins it.
    """
    parts = point.tracker.parts if point else {}
    query = "SELECT key FROM snapshot_parts WHERE pass = ?"
    stored = {row["key"] for row in database.execute(query, (pass_id,))}
    for key in stored - parts.keys():
        tracks = "SELECT value FROM snapshot_parts AS p, json_each(p.counted) WHERE p.key = ?"
        database.execute(
            f"DELETE FROM fruit WHERE pass = ? AND track IN ({tracks})", (pass_id, key)
        )
        database.execute("DELETE FROM snapshot_parts WHERE key = ?", (key,))
    for key in parts.keys() - stored:
        arrays, counted = parts[key]
        tracks = json.dumps([fruit.track for fruit in counted])
        row = {"key": key, "pass": pass_id, "counted": tracks, "arrays": packed(arrays)}
        insert(database, "snapshot_parts", row)
        insert_records(database, "fruit", {"pass": pass_id}, counted)
    if point is None:
        database.execute("DELETE FROM snapshots WHERE pass = ?", (pass_id,))
        return
    row = {
        "pass": pass_id,
        "tracker": point.tracker.tracker,
        "version": point.tracker.version,
        "totals": json.dumps(asdict(point.tracker.totals)),
        "detector": json.dumps(point.detector),
        "state": packed(point.tracker.state),
    }
    insert(database, "snapshots", row, "REPLACE")
