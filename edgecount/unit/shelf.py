"""A unit's folder of surveys. They go by number, since the clock may say 1970."""

import re
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from edgecount.survey.store import SurveyError, reading, writing
from edgecount.survey.writer import NO_KEYFRAMES_BELOW_MB, free_mb

_NAME = re.compile(r"survey-(\d+)\.sqlite")
_COPY = ".edgecount-copy-"
_ANOTHER_DAY_S = (10 * 3600, 10 * 365 * 86400)  # longer than that, the clock was not set


class Shelf:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        for copy in folder.glob(f"{_COPY}*"):  # left by a power cut during a download
            shutil.rmtree(copy)
        last = next(iter(self.surveys()), None)
        age_s = time.time() - last.stat().st_mtime if last else 0
        stale = _ANOTHER_DAY_S[0] < age_s < _ANOTHER_DAY_S[1]
        self.current = last if last and not stale else self._unused()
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
        self.current = self._unused()

    def open_whole(self, path: Path) -> BinaryIO:
        """The survey as one file, which does not change while it is read."""
        if path != self.current:
            if path.with_name(f"{path.name}-wal").exists():
                with writing(path):  # which folds the log in
                    pass
            return path.open("rb")
        if free_mb(self.folder) - path.stat().st_size / 1e6 < NO_KEYFRAMES_BELOW_MB:
            raise SurveyError("there is no room to copy the survey in use. Press New survey first.")
        with tempfile.TemporaryDirectory(prefix=_COPY, dir=self.folder) as folder:
            with reading(path) as survey, closing(sqlite3.connect(Path(folder, "copy"))) as copy:
                survey.backup(copy)
                copy.execute("PRAGMA journal_mode = DELETE")
            return Path(folder, "copy").open("rb")


def _number(path: Path) -> int:
    return int(re.findall(r"\d+", path.name)[0])
