"""The survey file: SQLite that a power cut cannot spoil."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from edgecount.common.errors import EdgecountError
from edgecount.common.files import replacing
from edgecount.survey import format_1
from edgecount.survey.sql import select_value

FORMAT_VERSION = 2

_APPLICATION_ID = b"EDGC"
_SQLITE_START = b"SQLite format 3\0"


class SurveyError(EdgecountError):
    """The file or its disk is at fault, and not the camera or the model."""


class SurveyGoneError(SurveyError):
    """The survey was deleted, moved or replaced while it was being recorded."""


def is_survey(path: Path) -> bool:
    """Says whether a file is a survey, by its first bytes.

    Never call it on a survey that this process has open: closing a file drops SQLite's locks.
    """
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(72)
    return header.startswith(_SQLITE_START) and header[68:] == _APPLICATION_ID


def log_of(path: Path) -> Path:
    """Gives the path of the survey's write-ahead log, which a power cut leaves beside it."""
    return path.with_name(f"{path.name}-wal")


def _format_of(database: sqlite3.Connection) -> int:
    return int(select_value(database, "PRAGMA user_version"))


@contextmanager
def _connected(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    address = f"{path.resolve().as_uri()}?mode={mode}"
    try:
        with closing(
            sqlite3.connect(address, timeout=20, uri=True, check_same_thread=False)
        ) as database:
            database.row_factory = sqlite3.Row
            kind = select_value(database, "PRAGMA application_id")
            if kind != int.from_bytes(_APPLICATION_ID, "big"):
                raise SurveyError("it is not a survey from `edgecount scan --out`.", path)
            if (version := _format_of(database)) > FORMAT_VERSION:
                raise SurveyError(
                    f"it has survey format {version}, and this edgecount reads up to"
                    f" {FORMAT_VERSION}. Upgrade edgecount.",
                    path,
                )
            yield database
    except sqlite3.Error as error:
        raise SurveyError(
            f"it cannot be used as a survey ({error}). If it is a copy, make it again, with"
            " its -wal file if it has one, into a folder that you can write to.",
            path,
        ) from error


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """Opens one moment of a survey, even while it is being recorded. The file is never changed."""
    path.stat()
    with _connected(path, "ro") as database:
        if _format_of(database) == 1:
            format_1.view_as_format_2(database)
        database.execute("BEGIN")
        yield database


def copy_survey(path: Path, copy: Path) -> None:
    """Writes one moment of a survey, with its log folded in, as the new file `copy`."""
    with reading(path) as survey, closing(sqlite3.connect(copy)) as target:
        survey.backup(target)
        target.execute("PRAGMA journal_mode = DELETE")


def fold_in_log(path: Path) -> None:
    """Makes a survey that a power cut left with a log one file again, in the format that it has."""
    if log_of(path).exists():
        with _locked(path), _connected(path, "rw") as database:
            _fold_in_log(database)


def _fold_in_log(database: sqlite3.Connection) -> None:
    with suppress(sqlite3.Error):  # a reader has it open, and it stays as it is
        database.rollback()
        database.execute("PRAGMA busy_timeout = 0")
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # the next step fails on a moved file
        database.execute("PRAGMA journal_mode = DELETE")


def _create(path: Path) -> None:
    # SQLite would replay another survey's log into this one.
    if (log := log_of(path)).exists() and log.stat().st_size:
        raise SurveyError("it is left from an earlier survey. Move it, or give another name.", log)
    with replacing(path) as partial, closing(sqlite3.connect(partial)) as database:
        database.executescript(
            f"PRAGMA application_id = {int.from_bytes(_APPLICATION_ID, 'big')};"
            f"PRAGMA user_version = {FORMAT_VERSION}; PRAGMA journal_mode = OFF; BEGIN;"
            f"{Path(__file__).with_name('schema.sql').read_text()} COMMIT;"
        )


def _locked(path: Path) -> AbstractContextManager[object]:
    real = path.resolve()
    try:
        return FileLock(real.with_name(f".{real.name}.lock")).acquire(timeout=0)
    except Timeout as error:
        raise SurveyError("it is being recorded by another edgecount.", path) from error


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """Opens a survey to add to, making or migrating it if need be. One program at a time may."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _locked(path):
        if not path.exists():
            _create(path.resolve())
        elif not is_survey(path):
            raise SurveyError("it exists and is not a survey. Give a new name.", path)
        with _connected(path, "rw") as database:
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = FULL")
            # The power goes before any tidy end, and people copy the one file, so keep that whole.
            database.execute("PRAGMA wal_autocheckpoint = 1")
            try:
                if _format_of(database) == 1:
                    format_1.migrate_to_format_2(database)
                yield database
            finally:
                _fold_in_log(database)
