"""Surveys of format 1, which release 0.1.0 wrote: reading one as it is, and migrating it.

The names here are those of the two formats, and must not follow later changes to the code.
"""

import json
import sqlite3
from pathlib import Path

import numpy as np

from edgecount.survey.records import Position, track_digest
from edgecount.survey.snapshots import packed, unpacked
from edgecount.survey.sql import insert, select_records, select_value
from edgecount.tracking.snapshot import COUNTED_IN_VIEW, Arrays


def view_as_format_2(database: sqlite3.Connection) -> None:
    """Lets a reader ask format 2's questions. Only temporary objects, in memory, are made."""
    database.executescript(
        """PRAGMA temp_store = MEMORY;
        CREATE TEMP VIEW fruit AS
            SELECT *, NULL AS size_px, NULL AS relative_depth, NULL AS left_out FROM main.fruit;
        CREATE TEMP VIEW looks AS SELECT *, NULL AS unfamiliar FROM main.looks;
        CREATE TEMP TABLE snapshots (pass, totals);
        CREATE TEMP TABLE settings (pass, run, settings);"""
    )
    with database:
        _fill_settings(database)


def migrate_to_format_2(database: sqlite3.Connection) -> None:
    """Changes the file in one transaction, so that a power cut leaves one format or the other."""
    with database:
        database.executescript(f"BEGIN; {Path(__file__).with_name('format_2.sql').read_text()}")
        _fill_settings(database)
        for one in database.execute("SELECT id, memory FROM passes WHERE memory NOT NULL"):
            _move_memory(database, one["id"], unpacked(one["memory"]))
        database.execute("DROP TABLE blocks")
        database.execute("ALTER TABLE passes DROP COLUMN memory")
        database.execute("ALTER TABLE runs DROP COLUMN settings")
        database.execute("PRAGMA user_version = 2")


def _fill_settings(database: sqlite3.Connection) -> None:
    """A setting that format 1 did not keep is left out, and a mask is only its text."""
    query = """SELECT passes.id AS pass, runs.id AS run, runs.drive, source, side, ahead_m, aside_m,
        distance_m, model, runs.settings FROM passes JOIN runs USING (drive)"""
    for row in database.execute(query).fetchall():
        old, model = json.loads(row["settings"]), json.loads(row["model"])
        settings = {
            "model": model["sha256"],
            "threshold": model.get("threshold"),
            "mount": {name: row[name] for name in ("side", "ahead_m", "aside_m", "distance_m")},
        }
        if "cameras" in old:
            cameras = [camera for camera in old["cameras"] if camera["source"] == row["source"]]
            if not cameras:  # it was not running then
                continue
            old = cameras[0] | {"gps": old["gps"]}
            settings["camera"] = {k: v for k, v in old.items() if k not in ("mask", "zoom")}
        settings |= {name: old[name] for name in ("mask", "zoom") if name in old}
        if "gps offset" in old:
            positions = select_records(database, Position, "fixes WHERE drive = ?", row["drive"])
            settings["gps_track"] = track_digest(positions)
            settings["gps_offset_s"] = old["gps offset"] if positions else None
        values = {"pass": row["pass"], "run": row["run"], "settings": json.dumps(settings)}
        insert(database, "settings", values)


def _move_memory(database: sqlite3.Connection, pass_id: int, old: Arrays) -> None:
    """Format 1 kept the tracker's attributes in lists, by position. Its memory was flat."""
    identities, _, frames, behind = old["tallies"].tolist()
    moved = old["moved"].item()
    totals = {
        "frames": frames,
        "identities": identities,
        "counted": select_value(database, "SELECT count(*) FROM fruit WHERE pass = ?", pass_id),
        "behind": behind,
        "breaks": old["breaks"].tolist(),
        "moved_xy": (moved.real, moved.imag),
    }
    near = select_value(
        database, "SELECT arrays FROM blocks WHERE key = ?", int(old["now.blocks"][-1])
    )
    state = {
        "size_wh": old["size_wh"],
        COUNTED_IN_VIEW: _counted_in_view(unpacked(near), old["size_wh"]),
    }
    zoom = dict(zip(("zoom", "log_size", "voters"), old["zoom"].tolist(), strict=False))
    snapshot = {"pass": pass_id, "tracker": "row memory", "version": 1, "state": packed(state)}
    snapshot |= {"totals": json.dumps(totals), "detector": json.dumps(zoom)}
    insert(database, "snapshots", snapshot)


def _counted_in_view(block: Arrays, size_wh: np.ndarray) -> np.ndarray:
    fruit = block["fruit"][block["counted"]]
    centres = np.column_stack([fruit["place"].real, fruit["place"].imag]) + size_wh / 2
    reach = fruit["size"][:, None] / 2
    boxes = np.hstack([centres - reach, centres + reach])
    return np.asarray(boxes[((centres > 0) & (centres < size_wh)).all(1)])
