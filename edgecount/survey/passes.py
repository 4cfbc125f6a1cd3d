"""Surveys, read whole into arrays for a report."""

import json
import sqlite3
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from edgecount.capture.sequence import Gap
from edgecount.errors import EdgecountError
from edgecount.survey.drive import LIVE, Mount
from edgecount.survey.store import reading

_BLIND = ("dark", "blown out", "blank")


@dataclass(eq=False)
class Pass:
    id: int
    source: str
    mount: Mount
    frames: int
    dropped: int
    fruit_s: np.ndarray
    """When the camera passed each fruit, in order."""
    look_s: np.ndarray
    moved: np.ndarray
    flaws: np.ndarray
    gaps: list[Gap]
    problems: list[str]

    def was_seeing(self, times_s: np.ndarray) -> np.ndarray:
        if not len(self.look_s):
            return np.zeros(len(times_s), bool)
        steps = np.diff(self.look_s, append=np.inf)
        good = (steps <= max(3.0, 3 * np.median(steps))) & np.isfinite(steps)
        good &= ~np.isin(self.flaws, _BLIND)
        seeing = np.append(good, False)[self.look_s.searchsorted(times_s, "right") - 1]
        starts, ends = (np.sort([gap[end] for gap in self.gaps]) for end in (0, 1))
        return seeing & (starts.searchsorted(times_s) == ends.searchsorted(times_s))

    def flawed_s(self) -> dict[str, float]:
        steps = np.diff(self.look_s, append=self.look_s[-1:]).clip(max=3)
        return {flaw: float(steps[self.flaws == flaw].sum()) for flaw in set(self.flaws) - {""}}


@dataclass(eq=False)
class DriveRecord:
    survey: Path
    uuid: str
    fixes: np.ndarray
    """(N, 3): time, latitude and longitude."""
    rtk_share: float
    marks: list[tuple[float, str]]
    clocks: np.ndarray
    """(N, 2): each run's start, and UTC at the drive's zero by its clock."""
    models: list[dict[str, Any]]
    is_live: bool
    passes: list[Pass] = field(default_factory=list)

    def utc(self, time_s: float) -> float | None:
        if not len(self.clocks):
            return None
        run = max(int(self.clocks[:, 0].searchsorted(time_s, "right")) - 1, 0)
        return float(self.clocks[run, 1] + time_s)

    @property
    def classes(self) -> list[str]:
        return list(self.models[0]["classes"])


def _array(survey: sqlite3.Connection, columns: int, query: str, *values: object) -> np.ndarray:
    return np.fromiter(survey.execute(query, values), (float, (columns,)))


def _pass(survey: sqlite3.Connection, row: Any, is_live: bool, class_id: int | None) -> Pass:
    number, source, *mount, frames, dropped, result = row

    def own(columns: str, table: str) -> list[Any]:
        return survey.execute(f"SELECT {columns} FROM {table} WHERE pass = ?", (number,)).fetchall()

    query = "SELECT time_s FROM fruit WHERE pass = ?1 AND (?2 ISNULL OR class_id = ?2)"
    looks = sorted(own("time_s, moved, coalesce(flaw, '')", "looks"))
    look_s, moved, flaws = (np.array([look[column] for look in looks]) for column in range(3))
    problems = json.loads(result)["problems"] if result else []
    if not (result or is_live):
        problems.append("its scan was interrupted. Repeat the command to finish it")
    problems += [f"its {text}" for (text,) in own("text", "notes")]
    gaps = list(map(Gap._make, own("start_s, end_s, cause", "gaps")))
    fruit_s = np.sort(_array(survey, 1, query, number, class_id).ravel())
    return Pass(
        number,
        source,
        Mount(*mount),
        frames,
        dropped,
        fruit_s,
        look_s,
        moved,
        flaws,
        gaps,
        problems,
    )


def _drives(path: Path, only_class: str | None) -> list[DriveRecord]:
    drives = []
    with reading(path) as survey:
        for number, key, uuid in survey.execute("SELECT id, key, uuid FROM drives").fetchall():

            def rows(query: str, number: int = number) -> list[Any]:
                return survey.execute(query, (number,)).fetchall()

            mine = "WHERE drive = ?"
            drive = DriveRecord(
                path,
                uuid,
                _array(survey, 3, f"SELECT time_s, latitude, longitude FROM fixes {mine}", number),
                rows(f"SELECT coalesce(avg(quality = 'rtk'), 0) FROM fixes {mine}")[0][0],
                rows(f"SELECT time_s, name FROM marks {mine} ORDER BY time_s"),
                _array(
                    survey,
                    2,
                    f"SELECT start_s, utc_at_zero FROM runs {mine} AND clock NOT NULL",
                    number,
                ),
                [json.loads(text) for (text,) in rows(f"SELECT DISTINCT model FROM runs {mine}")],
                key == LIVE,
            )
            columns = "id, source, side, ahead_m, aside_m, distance_m, frames, dropped, result"
            for row in rows(f"SELECT {columns} FROM passes {mine} AND frames"):
                drive.passes.append(_pass(survey, row, drive.is_live, _class_id(drive, only_class)))
            drives.append(drive)
    return [drive for drive in drives if drive.passes]


def _class_id(drive: DriveRecord, name: str | None) -> int | None:
    names = [one.casefold() for one in drive.classes]
    if name and name.casefold() not in names:
        raise EdgecountError(f"{drive.survey} counts {', '.join(names)}, and not '{name}'.")
    return names.index(name.casefold()) if name else None


def read_drives(paths: list[Path], only_class: str | None = None) -> list[DriveRecord]:
    """A drive that is in two files, as when a survey was downloaded twice, is taken once."""
    copies = defaultdict(list)
    for path in paths:
        for drive in _drives(path, only_class):
            copies[drive.uuid].append(drive)
    drives = []
    for first, *others in copies.values():
        for other in others:
            if other.models[0]["sha256"] != first.models[0]["sha256"]:
                raise EdgecountError(
                    f"{first.survey} and {other.survey} are one drive counted by two models. Give"
                    " one of them, or compare them with --before."
                )
        drives.append(max([first, *others], key=lambda d: sum(p.frames for p in d.passes)))
    if not drives:
        raise EdgecountError(f"{paths[0]} has no frames, so there is nothing to report.")
    for drive in drives:
        if drive.classes != drives[0].classes and not only_class:
            raise EdgecountError(
                f"{drives[0].survey} counts {', '.join(drives[0].classes)} and {drive.survey}"
                f" {', '.join(drive.classes)}, which cannot be added. Compare them with --before."
            )
    return drives
