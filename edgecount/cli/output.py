"""Results go to stdout; progress, logs and errors to stderr."""

import itertools
import json
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from edgecount.capture.passwords import without_passwords
from edgecount.errors import EdgecountError
from edgecount.evaluation.wording import worded


def printable(text: object) -> str:
    """A file's name may hold a newline or a terminal's escape codes."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in without_passwords(str(text)))


class LogLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


def complain(message: object) -> None:
    print(f"error: {printable(message)}", file=sys.stderr)


def print_json(record: Mapping[str, object]) -> None:
    print(json.dumps(record, allow_nan=False), flush=True)


def print_fields(fields: Mapping[str, object]) -> None:
    width = max(map(len, fields))
    for name, value in fields.items():
        print(f"{printable(name):<{width}}  {printable(value)}")


def print_metrics(metrics: Mapping[str, float | None], as_json: bool) -> None:
    if as_json:
        print_json(metrics)
    else:
        print_fields(worded(metrics))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """After an empty line, with names on the left and figures on the right."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    print()
    for name, *cells in lines:
        print(name.ljust(first), *(c.rjust(w + 2) for c, w in zip(cells, widths, strict=True)))


def check_output_path(path: Path | None, *suffixes: str) -> None:
    if path and (path.is_dir() or path.suffix.lower() not in suffixes):
        raise EdgecountError(f"{path}: give a file name that ends in {' or '.join(suffixes)}.")
    _check_writable(path)


def unused_name(stem: str, suffix: str) -> Path:
    names = (Path(f"{stem}-{n}{suffix}" if n > 1 else stem + suffix) for n in itertools.count(1))
    return next(name for name in names if not name.exists())


def _check_writable(path: Path | None) -> None:
    if path and not path.exists():  # now, and not after an hour's counting
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path.parent, os.W_OK):
            raise EdgecountError(f"{path} cannot be written: its folder is read-only.")


def check_csv_path(path: Path | None) -> Path | None:
    """`--csv *.jpg` hands the first photo to the flag, and must not overwrite it."""
    if path and (
        path.is_dir() or (path.is_file() and path.suffix.lower() not in (".csv", ".txt", ""))
    ):
        raise EdgecountError(f"{path} exists and is not a table. Give a name that ends in .csv.")
    _check_writable(path)
    return path


@contextmanager
def progress_bar(what: str) -> Iterator[Callable[[float, str], None]]:
    """Gives a function that takes the share done and a note. A log file gets a line each tenth."""
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), TextColumn("{task.fields[note]}", markup=False)
    quiet = not console.is_terminal
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=quiet
    ) as bar:
        task, tenths = bar.add_task(what, total=1.0, note=""), 0

        def update(share: float, note: str) -> None:
            nonlocal tenths
            bar.update(task, completed=share, note=note)
            if quiet and note and int(10 * share) > tenths:
                tenths = int(10 * share)
                print(f"{what} {share:.0%}, {note}", file=sys.stderr)

        yield update
