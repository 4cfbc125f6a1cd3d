"""Writing one camera's pass."""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cv2
import numpy as np

from edgecount.sources.frames import Gap
from edgecount.survey.records import NOT_RECORDING, Keyframe, Look
from edgecount.survey.snapshots import ResumePoint, load_snapshot, save_snapshot
from edgecount.survey.sql import COUNTED_FRUIT, insert_records, select_records, select_value
from edgecount.survey.writer import SurveyWriter
from edgecount.tracking.interface import Fruit

_JPEG_QUALITY = 85


class RawKeyframe(NamedTuple):
    """A keyframe that the writer's thread has yet to compress."""

    frame: int
    time_s: float
    points: np.ndarray
    """(N, 3): the track, x and y of each detection."""
    bgr: np.ndarray

    def compressed(self) -> Keyframe:
        """Gives it as it is stored."""
        jpeg = cv2.imencode(".jpg", self.bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
        points = json.dumps(self.points.astype(int).tolist())
        return Keyframe(self.frame, self.time_s, points, jpeg.tobytes())


@dataclass
class PassChanges:
    """What has happened in a pass since it was last saved."""

    settled: list[Fruit] = field(default_factory=list)
    """Counted fruit that has left the tracker's memory."""
    looks: list[Look] = field(default_factory=list)
    keyframes: list[RawKeyframe] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    healed_s: list[float] = field(default_factory=list)
    """The starts of gaps that turned out to be none."""


class PassWriter:
    """Reads and adds to one pass. Each save is whole in the file, or not there at all."""

    def __init__(self, writer: SurveyWriter, pass_id: int, run_start_s: float = 0.0) -> None:
        """The time from the pass's last look to `run_start_s` becomes a gap."""
        self._writer = writer
        self._id = pass_id

        def read(database: sqlite3.Connection) -> None:
            row = database.execute("SELECT * FROM passes WHERE id = ?", (pass_id,)).fetchone()
            self._dropped_before = row["dropped"]
            self.result: dict[str, Any] | None = row["result"] and json.loads(row["result"])
            """That of a file which has been scanned to its end."""
            self.resume_point = load_snapshot(database, pass_id)
            """That of a pass which was under way."""
            last_s = select_value(database, "SELECT max(time_s) FROM looks WHERE pass = ?", pass_id)
            if last_s is not None and run_start_s > last_s:
                off = Gap(last_s, run_start_s, NOT_RECORDING)
                insert_records(database, "gaps", {"pass": pass_id}, [off])

        writer.now(read)

    def count_by_class(self) -> dict[int, int]:
        """Gives the counted fruit of each class, from all of the pass's runs."""
        query = f"SELECT class_id, count(*) FROM {COUNTED_FRUIT} AND pass = ? GROUP BY class_id"
        return self._writer.now(lambda database: dict(database.execute(query, (self._id,))))

    def fruit(self) -> list[Fruit]:
        """Gives the counted fruit, from all of the pass's runs."""
        own = f"{COUNTED_FRUIT} AND pass = ?"
        return self._writer.now(lambda database: select_records(database, Fruit, own, self._id))

    def save(
        self, changes: PassChanges, point: ResumePoint | None = None, dropped: int = 0
    ) -> None:
        """Stores the changes, and the `point` to carry on from if that has moved.

        `dropped` is the frames that this run has dropped so far.
        """

        def change(database: sqlite3.Connection) -> None:
            if point:
                save_snapshot(database, self._id, point)
                statement = "UPDATE passes SET frames = ?, dropped = ? WHERE id = ?"
                frames = point.tracker.totals.frames
                database.execute(statement, (frames, self._dropped_before + dropped, self._id))
            self._store(database, changes)

        self._writer.submit(change)

    def finish(self, changes: PassChanges, result: Mapping[str, Any]) -> None:
        """Ends a file's pass, once all its fruit has settled. `result` has its `frames`."""

        def change(database: sqlite3.Connection) -> None:
            save_snapshot(database, self._id, None)
            statement = "UPDATE passes SET frames = ?, result = ? WHERE id = ?"
            database.execute(statement, (result["frames"], json.dumps(result), self._id))
            self._store(database, changes)

        self._writer.submit(change)

    def _store(self, database: sqlite3.Connection, changes: PassChanges) -> None:
        owner = {"pass": self._id}
        insert_records(database, "fruit", owner, changes.settled)
        insert_records(database, "looks", owner, changes.looks)
        insert_records(database, "gaps", owner, changes.gaps)
        for start_s in changes.healed_s:
            database.execute("DELETE FROM gaps WHERE pass = ? AND start_s = ?", (self._id, start_s))
        for keyframe in changes.keyframes:
            self._writer.add_keyframe(database, self._id, keyframe.compressed())
