"""Writing one run's part of a drive: its clock, its track, its row marks and its passes."""

import json
import platform
import sqlite3
import time
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from edgecount.common.version import __version__
from edgecount.survey.pass_writer import PassWriter
from edgecount.survey.records import LIVE, Clock, DriveLog, Mount, Piece, Position, RowMark
from edgecount.survey.sql import insert, insert_records, select_records, select_value
from edgecount.survey.store import SurveyError
from edgecount.survey.writer import SurveyWriter

_BETWEEN_RUNS_S = 60.0  # how long a unit was off is unknown, since it may have no clock
_CLOCK_IS_SET_S = 1_767_225_600  # 2026; a Jetson with no battery starts in 1970
_END_SO_FAR = """
    WITH own AS (SELECT id FROM passes WHERE drive = ?1) SELECT max(time_s) FROM (
        SELECT max(time_s) AS time_s FROM fixes WHERE drive = ?1
        UNION ALL SELECT max(time_s) FROM marks WHERE drive = ?1
        UNION ALL SELECT max(start_s) FROM runs WHERE drive = ?1
        UNION ALL SELECT max(time_s) FROM looks WHERE pass IN own
        UNION ALL SELECT max(end_s) FROM gaps WHERE pass IN own)"""


class DriveWriter:
    """Making one begins a run. A live drive's clock goes on from its last run."""

    def __init__(
        self,
        writer: SurveyWriter,
        key: str,
        model: Mapping[str, Any],
        drive_uuid: str | None = None,
    ) -> None:
        """`key` names the drive in this survey, and `drive_uuid` in any, if that is not the key."""
        self._writer = writer
        self._clock: Clock | None = None
        drive_uuid = drive_uuid or (uuid.uuid4().hex if key == LIVE else key)

        def begin(database: sqlite3.Connection) -> None:
            insert(database, "drives", {"key": key, "uuid": drive_uuid}, "IGNORE")
            self._id = select_value(database, "SELECT id FROM drives WHERE key = ?", key)
            self._check_classes(database, model["classes"])
            end_s = select_value(database, _END_SO_FAR, self._id) if key == LIVE else None
            self.start_s: float = 0.0 if end_s is None else end_s + _BETWEEN_RUNS_S
            run = {
                "drive": self._id,
                "start_s": self.start_s,
                "unit": f"{platform.node()}, edgecount {__version__}",
                "model": json.dumps(model),
            }
            self._run = insert(database, "runs", run)

        writer.now(begin)

    def _check_classes(self, database: sqlite3.Connection, classes: list[str]) -> None:
        model = select_value(database, "SELECT model FROM runs WHERE drive = ?", self._id)
        if model and (before := json.loads(model)["classes"]) != classes:
            raise SurveyError(
                f"it holds a scan of this whose classes were {before}, and are now {classes}."
                " Give the same model to carry on, or a new --out.",
                self._writer.path,
            )

    def open_pass(
        self,
        source: str,
        mount: Mount,
        settings: Mapping[str, object],
        pieces: Sequence[Piece] = (),
    ) -> PassWriter:
        """Begins the pass of that source and side, or carries on with it, under these settings."""

        def begin(database: sqlite3.Connection) -> int:
            row = {"drive": self._id, "source": source, **mount._asdict()}
            is_new = insert(database, "passes", row, "IGNORE")
            query = "SELECT id FROM passes WHERE drive = ? AND source = ? AND side = ?"
            pass_id = select_value(database, query, self._id, source, mount.side)
            if select_records(database, Mount, "passes WHERE id = ?", pass_id) != [mount]:
                raise SurveyError(
                    f"it has {source} mounted differently. Start a new survey.", self._writer.path
                )
            row = {"pass": pass_id, "run": self._run, "settings": json.dumps(settings)}
            insert(database, "settings", row, "REPLACE")
            for position, piece in enumerate(pieces if is_new else ()):
                insert(
                    database, "pieces", {"pass": pass_id, "position": position, **piece._asdict()}
                )
            return int(pass_id)

        return PassWriter(self._writer, self._writer.now(begin), self.start_s)

    def set_log(self, log: DriveLog) -> None:
        """Stores a recorded drive's track and clock, and its marks in place of any before."""

        def change(database: sqlite3.Connection) -> None:
            database.execute("DELETE FROM marks WHERE drive = ?", (self._id,))
            insert_records(database, "marks", {"drive": self._id}, log.marks)

        self._writer.submit(change)
        self.add_positions(log.positions)
        if log.utc_at_zero is not None:
            self.set_clock(log.utc_at_zero, log.clock)

    def add_positions(self, positions: Sequence[Position]) -> None:
        """Adds to the antenna's track."""
        owner = {"drive": self._id}
        self._writer.submit(lambda database: insert_records(database, "fixes", owner, positions))

    def add_mark(self, mark: RowMark) -> None:
        """Adds a row mark, which is on the disk when this returns."""
        owner = {"drive": self._id}
        self._writer.now(lambda database: insert_records(database, "marks", owner, [mark]))

    def set_clock(self, utc_at_zero: float, clock: Clock) -> None:
        """Dates this run, unless the GPS has. Order and durations never follow from it."""
        if self._clock != "gps":
            self._clock = clock
            values = {"utc_at_zero": utc_at_zero, "clock": clock, "id": self._run}
            statement = "UPDATE runs SET utc_at_zero = :utc_at_zero, clock = :clock WHERE id = :id"
            self._writer.submit(lambda database: database.execute(statement, values))

    def follow_system_clock(self, now_s: float) -> None:
        """Dates this run by the system's clock, if that is set. `now_s` is the drive's time."""
        if time.time() > _CLOCK_IS_SET_S:
            self.set_clock(time.time() - now_s, "system")
