"""A unit's folder of surveys. They go by number, since the clock may say 1970."""

import functools
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from edgecount.survey.store import SurveyError, copy_survey, fold_in_log, writing
from edgecount.survey.summary import SurveySummary, summarise
from edgecount.survey.writer import NO_KEYFRAMES_BELOW_MB, free_mb

SCRATCH_PREFIX = ".edgecount-copy-"
"""Of folders that are deleted at the next start, if a power cut leaves them."""

_NAME = re.compile(r"survey-(\d+)\.sqlite")
_ANOTHER_DAY_S = (10 * 3600, 10 * 365 * 86400)  # longer than that, the clock was not set


class SurveyFolder:
    """The surveys on a unit, and the one that is in use."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        for copy in folder.glob(f"{SCRATCH_PREFIX}*"):
            shutil.rmtree(copy)
        last = next(iter(self.surveys()), None)
        age_s = time.time() - last.stat().st_mtime if last else 0
        stale = _ANOTHER_DAY_S[0] < age_s < _ANOTHER_DAY_S[1]
        self.current = last if last and (not stale or _is_empty(last)) else self._unused(0)
        """The survey that recording goes into."""

    def _files(self) -> Iterator[Path]:
        return self.folder.glob("survey-*")  # none, if someone has taken the whole folder away

    def surveys(self) -> list[Path]:
        """Lists the surveys, the newest first."""
        return surveys_in(self.folder)

    def _unused(self, above: int) -> Path:
        # A log whose survey was taken away still holds its number.
        taken = [_number(path) for path in self._files() if _NAME.match(path.name)]
        return self.folder / f"survey-{max([above, *taken]) + 1:04}.sqlite"

    def begin_another(self) -> None:
        """Puts a new survey in use, unless this one is empty.

        Its file is made at once, so that a restart carries on in it.
        """
        if not _is_empty(self.current):
            with writing(path := self._unused(_number(self.current))):
                self.current = path

    def move_on(self) -> None:
        """Puts a new name in use, for when the survey in use is gone."""
        self.current = self._unused(_number(self.current))

    def listing(self) -> list[dict[str, Any]]:
        """Gives each survey's name and size, and whether it is in use."""
        listed = []
        for path in self.surveys():
            with suppress(FileNotFoundError):
                size = path.stat().st_size
                listed.append(
                    {"name": path.name, "mb": round(size / 1e6, 1), "in_use": path == self.current}
                )
        return listed

    def described(self) -> list[dict[str, Any]]:
        """Gives the `listing` with each one's date, rows and count, or None for each if unread."""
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
        """Opens the survey as one file, which does not change while it is read."""
        if path != self.current:
            fold_in_log(path)
            return path.open("rb")
        if free_mb(self.folder) - path.stat().st_size / 1e6 < NO_KEYFRAMES_BELOW_MB:
            raise SurveyError("there is no room to copy the survey in use. Press New survey first.")
        with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=self.folder) as folder:
            copy_survey(path, Path(folder, "copy"))
            return Path(folder, "copy").open("rb")


def surveys_in(folder: Path) -> list[Path]:
    """Lists the surveys that a unit has recorded into the folder, the newest first."""
    found = (path for path in folder.glob("survey-*") if _NAME.fullmatch(path.name))
    return sorted(found, key=_number, reverse=True)


def _summary(path: Path) -> SurveySummary | None:
    with suppress(SurveyError, OSError):
        return summarise(path)
    return None


@functools.lru_cache(maxsize=4096)
def _lasting_summary(path: Path, changed_ns: int) -> SurveySummary | None:
    return _summary(path)


def _is_empty(path: Path) -> bool:
    summary = _summary(path)
    return bool(summary and summary.is_empty)


def _number(path: Path) -> int:
    return int(re.findall(r"\d+", path.name)[0])
