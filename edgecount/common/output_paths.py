"""Checking where results will go before the work starts, and not after an hour's counting."""

import itertools
import os
from pathlib import Path

from edgecount.common.errors import EdgecountError

_TABLE_SUFFIXES = (".csv", ".txt", "")


def _check_writable(path: Path | None) -> None:
    if path and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path.parent, os.W_OK):
            raise EdgecountError("it cannot be written, since its folder is read-only.", path)


def check_output_path(path: Path | None, *suffixes: str) -> None:
    """Raises unless `path`, if there is one, can be written and ends in one of `suffixes`."""
    if path and (path.is_dir() or path.suffix.lower() not in suffixes):
        raise EdgecountError(f"give a file name that ends in {' or '.join(suffixes)}.", path)
    _check_writable(path)


def check_table_path(path: Path | None) -> None:
    """Raises if a table would replace another kind of file, as after `--csv *.jpg`."""
    if path and (path.is_dir() or (path.is_file() and path.suffix.lower() not in _TABLE_SUFFIXES)):
        raise EdgecountError("it exists and is not a table. Give a name that ends in .csv.", path)
    _check_writable(path)


def unused_name(stem: str, suffix: str) -> Path:
    """Gives the first of STEM, STEM-2, STEM-3 and on that is not in the working folder."""
    names = (Path(f"{stem}-{n}{suffix}" if n > 1 else stem + suffix) for n in itertools.count(1))
    return next(name for name in names if not name.exists())
