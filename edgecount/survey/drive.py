"""One run's part of a drive: its clock, its track and its row marks."""

import json
import platform
import time
import uuid
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from edgecount import __version__
from edgecount.survey.store import SurveyError
from edgecount.survey.writer import SurveyWriter

Side = Literal["left", "right", "unknown"]

LIVE = "live"
BETWEEN_RUNS_S = 60.0
"""How long a unit was off is unknown, since it may have no clock. This keeps the runs apart."""

_CLOCK_IS_SET_S = 1_767_225_600  # 2026; a Jetson with no battery starts in 1970


class Mount(NamedTuple):
    side: Side = "unknown"
    """Which way the camera looks, as the driver sits."""
    ahead_m: float = 0.0
    aside_m: float = 0.0
    """From the antenna to the camera: forwards, and towards the side that it looks."""
    distance_m: float = 1.5
    """From the camera to the row."""


class Drive:
    def __init__(
        self,
        writer: SurveyWriter,
        key: str,
        model: Mapping[str, object],
        settings: Mapping[str, object],
    ) -> None:
        """A file's drive carries on only with the model and settings that it began with."""
        self.writer, self._clock = writer, "none"
        identity = uuid.uuid4().hex if key == LIVE else key  # one video is one drive in any survey
        writer.now("INSERT OR IGNORE INTO drives VALUES (NULL, ?, ?)", (key, identity))
        ((self.id,),) = writer.now("SELECT id FROM drives WHERE key = ?", (key,))
        texts = json.dumps(model), json.dumps(settings)
        for before in writer.now("SELECT model, settings FROM runs WHERE drive = ?", (self.id,)):
            self._check_same(key == LIVE, *map(json.loads, (*before, *texts)))
        self.start_s = self._end_so_far_s() if key == LIVE else 0.0
        unit = f"{platform.node()}, edgecount {__version__}"
        writer.now(
            "INSERT INTO runs VALUES (NULL, ?, ?, NULL, NULL, ?, ?, ?)",
            (self.id, self.start_s, unit, *texts),
        )
        ((self._run,),) = writer.now("SELECT max(id) FROM runs")

    def _check_same(self, live: bool, *records: dict[str, object]) -> None:
        old_model, old_settings, model, settings = records
        if live:
            pairs = [("classes", old_model["classes"], model["classes"])]
        else:
            pairs = [("model", old_model["sha256"], model["sha256"])]
            pairs += [(name, old_settings.get(name), now) for name, now in settings.items()]
        for name, before, now in pairs:
            if before != now:
                raise SurveyError(
                    f"{self.writer.path} holds a scan of this whose {name} was {before}, and is now"
                    f" {now}. Repeat that command to carry on, or give a new --out."
                )

    def _end_so_far_s(self) -> float:
        own = "pass IN (SELECT id FROM passes WHERE drive = ?1)"
        ((end_s,),) = self.writer.now(
            f"""SELECT max(time_s) FROM (
                SELECT max(time_s) AS time_s FROM fixes WHERE drive = ?1
                UNION ALL SELECT max(time_s) FROM marks WHERE drive = ?1
                UNION ALL SELECT max(start_s) FROM runs WHERE drive = ?1
                UNION ALL SELECT max(time_s) FROM looks WHERE {own}
                UNION ALL SELECT max(end_s) FROM gaps WHERE {own})""",
            (self.id,),
        )
        return 0.0 if end_s is None else end_s + BETWEEN_RUNS_S

    def add_fixes(self, fixes: Iterable[tuple[float, float, float, str]]) -> None:
        """Each is a time on the drive, latitude, longitude and quality."""
        rows = [(self.id, *fix) for fix in fixes]
        statement = "INSERT OR REPLACE INTO fixes VALUES (?, ?, ?, ?, ?)"
        self.writer.submit(lambda database: database.executemany(statement, rows))

    def add_mark(self, time_s: float, name: str) -> None:
        self.writer.now("INSERT INTO marks VALUES (?, ?, ?)", (self.id, time_s, name))

    def set_clock(self, utc_at_zero: float, clock: Literal["gps", "system"]) -> None:
        """Only dates follow from it. Order and durations never do."""
        if self._clock != "gps":
            self._clock, values = clock, (utc_at_zero, clock, self._run)
            statement = "UPDATE runs SET utc_at_zero = ?, clock = ? WHERE id = ?"
            self.writer.submit(lambda database: database.execute(statement, values))

    def follow_system_clock(self, now_s: float) -> None:
        if time.time() > _CLOCK_IS_SET_S:
            self.set_clock(time.time() - now_s, "system")
