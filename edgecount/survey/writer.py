"""Writing a survey from a thread of its own, so that counting never waits for the disk."""

import queue
import shutil
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from edgecount.survey.store import SurveyError, writing

Change = Callable[[sqlite3.Connection], object]

NO_KEYFRAMES_BELOW_MB, NO_RECORDING_BELOW_MB = 1000, 100

_COMMIT_EVERY_S = 0.25
_MOST_WAITING = 2000


def free_mb(folder: Path) -> float:
    return shutil.disk_usage(folder).free / 1e6


class SurveyWriter:
    """Changes are made in order, and each is whole in the file or not there at all."""

    def __init__(self, path: Path, database: sqlite3.Connection, keyframes_mb: float) -> None:
        self.path, self._database, self._lock = path, database, threading.Lock()
        self._waiting: queue.Queue[Change] = queue.Queue(_MOST_WAITING)
        self._failure: BaseException | None = None
        ((used,),) = database.execute("SELECT total(length(jpeg)) FROM keyframes")
        self._keyframe_room, self._free_mb = keyframes_mb * 1e6 - used, 0.0
        self._check_disk()

    def submit(self, change: Change) -> None:
        self.check()
        while True:
            try:
                return self._waiting.put(change, timeout=1)
            except queue.Full:
                self.check()

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def now(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        """The rows of a statement, which runs after all changes so far and is then on the disk."""
        self.commit()
        self.check()
        with self._lock, self._database:
            return self._database.execute(statement, values).fetchall()

    def refuses_keyframe(self, size: int) -> str | None:
        """Why, if it does. For use inside a change."""
        if self._free_mb < NO_KEYFRAMES_BELOW_MB:
            return "the disk is nearly full"
        self._keyframe_room -= size
        return "they have reached their size cap" if self._keyframe_room < 0 else None

    def commit(self) -> None:
        with self._lock:
            try:
                if self._waiting.empty() or self._failure:
                    return
                with self._database:
                    for _ in range(self._waiting.qsize()):
                        self._waiting.get()(self._database)
                self._check_disk()
            except (sqlite3.Error, OSError) as error:
                self._failure = SurveyError(
                    f"{self.path} cannot be written ({error}). What it holds so far is safe."
                )
            except Exception as error:  # for the counting thread to raise
                self._failure = error

    def _check_disk(self) -> None:
        self._free_mb = free_mb(self.path.parent)
        if self._free_mb < NO_RECORDING_BELOW_MB:
            raise SurveyError(
                f"the disk of {self.path} has {self._free_mb:.0f} MB free, so recording has stopped"
                " while the survey is whole. Free some space, and start again to carry on."
            )


@contextmanager
def open_writer(path: Path, keyframes_mb: float) -> Iterator[SurveyWriter]:
    with writing(path) as database:
        writer, closing = SurveyWriter(path, database, keyframes_mb), threading.Event()

        def keep_committing() -> None:
            while not closing.wait(_COMMIT_EVERY_S):
                writer.commit()

        thread = threading.Thread(target=keep_committing, daemon=True)
        thread.start()
        try:
            yield writer
        finally:
            closing.set()
            thread.join()
            writer.commit()
        writer.check()
