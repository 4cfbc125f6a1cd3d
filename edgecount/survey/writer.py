"""Writing a survey from a thread of its own, so that counting never waits for the disk."""

import logging
import os
import queue
import shutil
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from edgecount.common.files import nearest_existing
from edgecount.survey.records import Keyframe
from edgecount.survey.sql import insert, insert_records, select_value
from edgecount.survey.store import SurveyError, SurveyGoneError, writing

_log = logging.getLogger(__name__)

Change = Callable[[sqlite3.Connection], object]
T = TypeVar("T")

NO_KEYFRAMES_BELOW_MB = 1000
NO_RECORDING_BELOW_MB = 100

_COMMIT_EVERY_S = 0.25
_MOST_WAITING = 2000


def free_mb(folder: Path) -> float:
    """Gives the room that is left on the disk where the folder is, or would be."""
    return shutil.disk_usage(nearest_existing(folder)).free / 1e6


class SurveyWriter:
    """Changes are made in order, and each is whole in the file or not there at all."""

    def __init__(self, path: Path, database: sqlite3.Connection, keyframes_mb: float) -> None:
        self.path = path
        self.keyframes_mb = keyframes_mb
        """The most that the survey keeps of pictures."""
        self._database = database
        self._file = path.stat()
        self._lock = threading.Lock()
        self._waiting: queue.Queue[Change] = queue.Queue(_MOST_WAITING)
        self._failure: BaseException | None = None
        self._keyframe_bytes = select_value(database, "SELECT total(length(jpeg)) FROM keyframes")
        self._check_disk()

    def submit(self, change: Change) -> None:
        """Has the change made soon, in the writer's thread."""
        self.check()
        while True:
            try:
                return self._waiting.put(change, timeout=1)
            except queue.Full:
                self.check()

    def check(self) -> None:
        """Raises the error that has stopped the recording, if one has."""
        if self._failure:
            raise self._failure

    def now(self, change: Callable[[sqlite3.Connection], T]) -> T:
        """Makes the change after all others so far, and gives its result once it is on the disk."""
        self.commit()
        self.check()
        with self._lock, self._database:
            return change(self._database)

    def add_keyframe(self, database: sqlite3.Connection, pass_id: int, keyframe: Keyframe) -> bool:
        """Adds it, from inside a change, and says whether there was room. If not, notes why."""
        self._keyframe_bytes += len(keyframe.jpeg)
        if self._free_mb < NO_KEYFRAMES_BELOW_MB:
            why = "the disk is nearly full"
        elif self._keyframe_bytes > 1e6 * self.keyframes_mb:
            why = "they have reached their size cap"
        else:
            insert_records(database, "keyframes", {"pass": pass_id}, [keyframe])
            return True
        note = {"pass": pass_id, "text": f"keyframes stop, since {why}", "time_s": keyframe.time_s}
        if insert(database, "notes", note, "IGNORE"):
            _log.warning("No more keyframes are kept, since %s. Counting goes on.", why)
        return False

    def remove_keyframes(self, database: sqlite3.Connection, pass_id: int) -> None:
        """Removes a pass's keyframes, from inside a change, which makes room for others."""
        query = "SELECT total(length(jpeg)) FROM keyframes WHERE pass = ?"
        self._keyframe_bytes -= select_value(database, query, pass_id)
        database.execute("DELETE FROM keyframes WHERE pass = ?", (pass_id,))

    def commit(self) -> None:
        """Makes the changes that are waiting. A failure is kept for `check` to raise."""
        with self._lock:
            if self._failure:
                return
            try:
                has_changes = not self._waiting.empty()
                with self._database:
                    for _ in range(self._waiting.qsize()):
                        self._waiting.get()(self._database)
                if has_changes:
                    self._check_disk()
            except (sqlite3.Error, OSError) as error:
                self._failure = SurveyError(
                    f"it cannot be written ({error}). What it holds so far is safe.", self.path
                )
            except Exception as error:  # for the counting thread to raise
                self._failure = error
            # Last, since a file that goes in the middle of a commit can cause any of those errors.
            if not self._is_in_place():
                self._failure = SurveyGoneError(
                    "it was deleted or moved while it was being recorded, so recording has stopped."
                    " If it was moved, it holds what was counted until then.",
                    self.path,
                )

    def _is_in_place(self) -> bool:
        """SQLite goes on writing to a file that has lost its name, and says nothing."""
        try:
            return os.path.samestat(self._file, self.path.stat())
        except OSError:
            return False

    def _check_disk(self) -> None:
        self._free_mb = free_mb(self.path.parent)
        if self._free_mb < NO_RECORDING_BELOW_MB:
            raise SurveyError(
                f"its disk has {self._free_mb:.0f} MB free, so recording has stopped while the"
                " survey is whole. Free some space, and start again to carry on.",
                self.path,
            )


@contextmanager
def open_writer(path: Path, keyframes_mb: float) -> Iterator[SurveyWriter]:
    """Opens the survey to add to, with a thread that commits. `keyframes_mb` caps its pictures."""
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
