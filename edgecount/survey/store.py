"""The survey file: SQLite that a power cut cannot spoil."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from edgecount.errors import EdgecountError
from edgecount.files import replacing

FORMAT_VERSION = 1

_APPLICATION_ID = b"EDGC"
_SQLITE_START = b"SQLite format 3\0"


class SurveyError(EdgecountError):
    """The file or its disk is at fault, and not the camera or the model."""


def is_survey(path: Path) -> bool:
    """Never call it on a survey that this process has open: closing a file drops SQLite's locks."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(72)
    return header.startswith(_SQLITE_START) and header[68:] == _APPLICATION_ID


@contextmanager
def _connected(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    address = f"{path.resolve().as_uri()}?mode={mode}"
    try:
        with closing(
            sqlite3.connect(address, timeout=20, uri=True, check_same_thread=False)
        ) as database:
            (kind,) = database.execute("PRAGMA application_id").fetchone()
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if kind != int.from_bytes(_APPLICATION_ID, "big"):
                raise SurveyError(f"{path} is not a survey from `edgecount scan --out`.")
            if version > FORMAT_VERSION:
                raise SurveyError(
                    f"{path} has survey format {version}, and this edgecount reads up to"
                    f" {FORMAT_VERSION}. Upgrade edgecount."
                )
            yield database
    except sqlite3.Error as error:
        raise SurveyError(
            f"{path} cannot be used as a survey ({error}). If it is a copy, make it again, with"
            " its -wal file if it has one, into a folder that you can write to."
        ) from error


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """One moment of it, even while it is being recorded."""
    path.stat()
    with _connected(path, "ro") as database:
        database.execute("BEGIN")
        yield database


def _create(path: Path) -> None:
    # SQLite would replay another survey's log into this one.
    if (log := path.with_name(f"{path.name}-wal")).exists() and log.stat().st_size:
        raise SurveyError(f"{log} is left from an earlier survey. Move it, or give another name.")
    with replacing(path) as partial, closing(sqlite3.connect(partial)) as database:
        database.executescript(
            f"PRAGMA application_id = {int.from_bytes(_APPLICATION_ID, 'big')};"
            f"PRAGMA user_version = {FORMAT_VERSION}; PRAGMA journal_mode = OFF; BEGIN;"
            f"{Path(__file__).with_name('schema.sql').read_text()} COMMIT;"
        )


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """Adds to the survey, which is made if there is none. One program at a time may."""
    path.parent.mkdir(parents=True, exist_ok=True)
    real = path.resolve()
    try:
        lock = FileLock(real.with_name(f".{real.name}.lock")).acquire(timeout=0)
    except Timeout as error:
        raise SurveyError(f"{path} is being recorded by another edgecount.") from error
    with lock:
        if not path.exists():
            _create(real)
        elif not is_survey(path):
            raise SurveyError(f"{path} exists and is not a survey. Give a new name.")
        with _connected(path, "rw") as database:
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = FULL")
            # The power goes before any tidy end, and people copy the one file, so keep that whole.
            database.execute("PRAGMA wal_autocheckpoint = 1")
            try:
                yield database
            finally:
                with suppress(sqlite3.Error):  # a reader has it open, and it stays as it is
                    database.rollback()
                    database.execute("PRAGMA busy_timeout = 0")
                    database.execute("PRAGMA journal_mode = DELETE")
