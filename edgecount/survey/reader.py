"""Surveys, read whole into arrays for a report."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.common.mount_faults import UNCOUNTABLE
from edgecount.sources.frames import Gap
from edgecount.survey.records import LIVE, Look, Mount, RowMark
from edgecount.survey.sql import COUNTED_FRUIT, select_records, select_value
from edgecount.survey.store import reading

_BLIND = ("dark", "blown out", "blank", *UNCOUNTABLE)
_RTK_SHARE = 0.9  # an RTK receiver loses its lock now and then, under trees
_LONGEST_LOOK_S = 3.0  # a longer wait between two looks is a time that was not seen


@dataclass(eq=False)
class PassRecord:
    """What one camera saw of a drive."""

    id: int
    source: str
    mount: Mount
    frames: int
    dropped: int
    fruit_s: np.ndarray
    """When the camera passed each fruit, in order."""
    fruit_y_px: np.ndarray
    look_s: np.ndarray
    moved: np.ndarray
    flaws: np.ndarray
    unfamiliar: np.ndarray
    """For each look 1 or 0, or NaN if the model could not tell."""
    gaps: list[Gap]
    problems: list[str]
    row_behind: int
    """The fruit of all classes that was left out as in other rows."""

    def was_seeing(self, times_s: np.ndarray) -> np.ndarray:
        """Says whether the camera could see the row at each of these times."""
        if not len(self.look_s):
            return np.zeros(len(times_s), bool)
        steps = np.diff(self.look_s, append=np.inf)
        good = (steps <= max(_LONGEST_LOOK_S, 3 * np.median(steps))) & np.isfinite(steps)
        good &= ~np.isin(self.flaws, _BLIND)
        seeing = np.append(good, False)[self.look_s.searchsorted(times_s, "right") - 1]
        starts = np.sort([gap.start_s for gap in self.gaps])
        ends = np.sort([gap.end_s for gap in self.gaps])
        return seeing & (starts.searchsorted(times_s) == ends.searchsorted(times_s))

    def was_blind(self, times_s: np.ndarray) -> np.ndarray:
        """Says whether its picture was unfit to count in at each of these times."""
        return np.isin(self.flaws, _BLIND)[(self.look_s.searchsorted(times_s, "right") - 1).clip(0)]

    def flawed_s(self) -> dict[str, float]:
        """Gives the seconds for which the picture had each flaw."""
        steps = np.diff(self.look_s, append=self.look_s[-1:]).clip(max=_LONGEST_LOOK_S)
        return {flaw: float(steps[self.flaws == flaw].sum()) for flaw in set(self.flaws) - {""}}


@dataclass(eq=False)
class DriveRecord:
    """One time axis of a survey, with its track and its passes."""

    survey: Path
    uuid: str
    fixes: np.ndarray
    """(N, 3): time, latitude and longitude."""
    rtk_share: float
    marks: list[RowMark]
    clocks: np.ndarray
    """(N, 2): each run's start, and UTC at the drive's zero by its clock."""
    models: list[dict[str, Any]]
    is_live: bool
    passes: list[PassRecord] = field(default_factory=list)
    log_placed_by: str | None = None
    """How its scan laid the GPS log on the video: by an offset, the same length, or a clock."""
    log_offset_s: float = 0.0
    """The offset that its scan was given."""
    log_shift_s: float = 0.0
    """What has been added to that since it was read."""
    follows: Path | None = None
    """The first of the surveys that were recorded one after another, up to its own."""

    def utc(self, time_s: float) -> float | None:
        """Gives the UTC of that time along the drive, or None if no clock was set."""
        if not len(self.clocks):
            return None
        run = max(int(self.clocks[:, 0].searchsorted(time_s, "right")) - 1, 0)
        return float(self.clocks[run, 1] + time_s)

    @property
    def is_rtk(self) -> bool:
        """Whether nearly all of its fixes are good to centimetres."""
        return self.rtk_share > _RTK_SHARE

    @property
    def classes(self) -> list[str]:
        """The names of what was counted."""
        return list(self.models[0]["classes"])


def _array(
    survey: sqlite3.Connection, columns: Sequence[str], rest: str, *values: object
) -> np.ndarray:
    """Gives (N, len(columns)) floats. `rest` follows FROM."""
    cursor = survey.cursor()
    cursor.row_factory = None  # plain tuples, since there may be millions
    cursor.execute(f"SELECT {', '.join(columns)} FROM {rest}", values)
    return np.fromiter(cursor, (float, (len(columns),)))


def _pass(
    survey: sqlite3.Connection, row: sqlite3.Row, is_live: bool, class_id: int | None
) -> PassRecord:
    pass_id = row["id"]
    result = json.loads(row["result"] or "{}")
    problems = result.get("problems", [])
    behind_so_far = "SELECT json_extract(totals, '$.behind') FROM snapshots WHERE pass = ?"
    if not (row["result"] or is_live):
        problems.append("its scan was interrupted. Repeat the command to finish it")
    notes = survey.execute("SELECT text FROM notes WHERE pass = ?", (pass_id,))
    looks = select_records(survey, Look, "looks WHERE pass = ? ORDER BY time_s", pass_id)
    fruit = f"{COUNTED_FRUIT} AND pass = ?1 AND (?2 ISNULL OR class_id = ?2)"
    passed = _array(survey, ["time_s", "y_px"], fruit, pass_id, class_id)
    fruit_s, fruit_y_px = passed[passed[:, 0].argsort()].T
    return PassRecord(
        id=pass_id,
        source=row["source"],
        mount=Mount._make(row[name] for name in Mount._fields),
        frames=row["frames"],
        dropped=row["dropped"],
        fruit_s=fruit_s.copy(),
        fruit_y_px=fruit_y_px.astype(np.float32),
        look_s=np.array([look.time_s for look in looks]),
        moved=np.array([look.moved for look in looks]),
        flaws=np.array([look.flaw or "" for look in looks]),
        unfamiliar=np.array([look.unfamiliar for look in looks], float),
        gaps=select_records(survey, Gap, "gaps WHERE pass = ?", pass_id),
        problems=problems + [f"its {note['text']}" for note in notes],
        row_behind=result.get("row_behind") or select_value(survey, behind_so_far, pass_id) or 0,
    )


def _drive(survey: sqlite3.Connection, path: Path, row: sqlite3.Row) -> DriveRecord:
    drive_id, fixes = row["id"], "fixes WHERE drive = ?"
    rtk_share = f"SELECT coalesce(avg(quality = 'rtk'), 0) FROM {fixes}"
    dated_runs = "runs WHERE drive = ? AND clock NOT NULL"
    models = survey.execute("SELECT DISTINCT model FROM runs WHERE drive = ?", (drive_id,))
    of_its_scan = "SELECT settings.settings FROM settings JOIN passes ON id = pass WHERE drive = ?"
    settings = json.loads(select_value(survey, of_its_scan, drive_id) or "{}")
    is_guessed = settings.get("gps_track") and settings.get("gps_offset_s") is None
    return DriveRecord(
        survey=path,
        uuid=row["uuid"],
        fixes=_array(survey, ["time_s", "latitude", "longitude"], fixes, drive_id),
        rtk_share=select_value(survey, rtk_share, drive_id),
        marks=select_records(survey, RowMark, "marks WHERE drive = ? ORDER BY time_s", drive_id),
        clocks=_array(survey, ["start_s", "utc_at_zero"], dated_runs, drive_id),
        models=[json.loads(run["model"]) for run in models],
        is_live=row["key"] == LIVE,
        log_placed_by=settings.get("gps_placed_by") or ("same length" if is_guessed else None),
        log_offset_s=settings.get("gps_offset_s") or 0.0,
    )


def _drives(path: Path, only_class: str | None, or_its_own: bool) -> Iterator[DriveRecord]:
    with reading(path) as survey:
        for row in survey.execute("SELECT * FROM drives"):
            drive = _drive(survey, path, row)
            for one in survey.execute(
                "SELECT * FROM passes WHERE drive = ? AND frames", (row["id"],)
            ):
                drive.passes.append(
                    _pass(survey, one, drive.is_live, _class_id(drive, only_class, or_its_own))
                )
            if drive.passes:
                yield drive


def _class_id(drive: DriveRecord, name: str | None, or_its_own: bool) -> int | None:
    names = [one.casefold() for one in drive.classes]
    if or_its_own and len(names) == 1:
        return None
    if name and name.casefold() not in names:
        raise EdgecountError(f"it counts {', '.join(names)}, and not '{name}'.", drive.survey)
    return names.index(name.casefold()) if name else None


def read_drives(
    paths: list[Path], only_class: str | None = None, or_its_own: bool = False
) -> list[DriveRecord]:
    """Reads the surveys' drives, with only the fruit of `only_class` if that is given.

    With `or_its_own`, a drive of a single class gives that, as blossom does to compare fruit with.
    A drive that is in two files, as when a survey was downloaded twice, is taken once.
    """
    copies = defaultdict(list)
    for path in paths:
        for drive in _drives(path, only_class, or_its_own):
            copies[drive.uuid].append(drive)
    drives = []
    for first, *others in copies.values():
        for other in others:
            if other.models[0]["sha256"] != first.models[0]["sha256"]:
                raise EdgecountError(
                    f"it and {first.survey} are one drive counted by two models. Give"
                    " one of them, or compare them with --before.",
                    other.survey,
                )
        drives.append(max([first, *others], key=lambda d: sum(p.frames for p in d.passes)))
    if not drives:
        raise EdgecountError("it has no frames, so there is nothing to report.", paths[0])
    for drive in drives:
        if drive.classes != drives[0].classes and not only_class:
            raise EdgecountError(
                f"it counts {', '.join(drive.classes)} and {drives[0].survey}"
                f" {', '.join(drives[0].classes)}, which cannot be added. Compare them with"
                " --before.",
                drive.survey,
            )
    _chain(drives)
    return drives


def _chain(drives: list[DriveRecord]) -> None:
    """Sets `follows`. Surveys that were recorded at once are of different vehicles."""
    times_s = defaultdict[Path, list[float]](list)
    for drive in drives:
        for one in drive.passes if len(drive.clocks) else ():
            times_s[drive.survey] += [drive.utc(time_s) or 0 for time_s in one.look_s[[0, -1]]]
    ends_s, firsts = dict[Path, float](), dict[Path, Path]()
    for survey, own_s in sorted(times_s.items(), key=lambda item: min(item[1])):
        ended = [first for first, end_s in ends_s.items() if end_s <= min(own_s)]
        firsts[survey] = max(ended, key=ends_s.__getitem__, default=survey)
        ends_s[firsts[survey]] = max(own_s)
    for drive in drives:
        drive.follows = firsts.get(drive.survey)
