"""A unit's folder of surveys. They go by number, since the clock may say 1970."""

import functools
import re
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, BinaryIO

from edgecount.survey.store import SurveyError, reading, writing
from edgecount.survey.summary import Summary, summarise
from edgecount.survey.writer import NO_KEYFRAMES_BELOW_MB, free_mb

SCRATCH_PREFIX = ".edgecount-copy-"
"""Of folders that are deleted at the next start, if a power cut leaves them."""

_NAME = re.compile(r"survey-(\d+)\.sqlite")
_ANOTHER_DAY_S = (10 * 3600, 10 * 365 * 86400)  # longer than that, the clock was not set


class Shelf:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        for copy in folder.glob(f"{SCRATCH_PREFIX}*"):
            shutil.rmtree(copy)
        last = next(iter(self.surveys()), None)
        age_s = time.time() - last.stat().st_mtime if last else 0
        stale = _ANOTHER_DAY_S[0] < age_s < _ANOTHER_DAY_S[1]
        self.current = last if last and (not stale or _is_empty(last)) else self._unused()
        """The survey that recording goes into."""

    def surveys(self) -> list[Path]:
        """The newest first."""
        found = (path for path in self.folder.iterdir() if _NAME.fullmatch(path.name))
        return sorted(found, key=_number, reverse=True)

    def _unused(self) -> Path:
        # A log whose survey was taken away still holds its number.
        taken = (_number(path) for path in self.folder.iterdir() if _NAME.match(path.name))
        return self.folder / f"survey-{max(taken, default=0) + 1:04}.sqlite"

    def begin_another(self) -> None:
        """The new file is made at once, so that a restart carries on in it. An empty one stays."""
        if not _is_empty(self.current):
            with writing(path := self._unused()):
                self.current = path

    def listing(self) -> list[dict[str, Any]]:
        """Each one's name and size, and whether it is in use."""
        listed = []
        for path in self.surveys():
            with suppress(FileNotFoundError):
                size = path.stat().st_size
                listed.append(
                    {"name": path.name, "mb": round(size / 1e6, 1), "in_use": path == self.current}
                )
        return listed

    def described(self) -> list[dict[str, Any]]:
        """The `listing`, with each one's date, rows and count, or None where it cannot be read."""
        listed = self.listing()
        for entry in listed:
            path = self.folder / entry["name"]
            summary = (
                _summary(path)
                if entry["in_use"]
                else _lasting_summary(path, path.stat().st_mtime_ns)
            )
            entry["started_utc_s"] = summary and summary.started_utc_s
            entry["rows"] = summary and summary.rows
            entry["count"] = summary and summary.fruit
        return listed

    def open_whole(self, path: Path) -> BinaryIO:
        """The survey as one file, which does not change while it is read."""
        if path != self.current:
            if path.with_name(f"{path.name}-wal").exists():
                with writing(path):  # which folds the log in
                    pass
            return path.open("rb")
        if free_mb(self.folder) - path.stat().st_size / 1e6 < NO_KEYFRAMES_BELOW_MB:
            raise SurveyError("there is no room to copy the survey in use. Press New survey first.")
        with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=self.folder) as folder:
            with reading(path) as survey, closing(sqlite3.connect(Path(folder, "copy"))) as copy:
                survey.backup(copy)
                copy.execute("PRAGMA journal_mode = DELETE")
            return Path(folder, "copy").open("rb")


def _summary(path: Path) -> Summary | None:
    with suppress(SurveyError, OSError):
        return summarise(path)
    return None


@functools.lru_cache(maxsize=4096)
def _lasting_summary(path: Path, changed_ns: int) -> Summary | None:
    return _summary(path)


def _is_empty(path: Path) -> bool:
    summary = _summary(path)
    return bool(summary and summary.is_empty)


def _number(path: Path) -> int:
    return int(re.findall(r"\d+", path.name)[0])
