"""Results go to stdout; progress, logs and errors to stderr."""

import json
import logging
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from edgecount.common.passwords import without_passwords
from edgecount.common.progress import Progress
from edgecount.modelling.evaluation.wording import worded


def printable(text: object) -> str:
    """Gives the text without passwords, newlines or a terminal's escape codes."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in without_passwords(str(text)))


class LogLines(logging.Handler):
    """Prints log records on stderr, one line each."""

    def emit(self, record: logging.LogRecord) -> None:
        """Prints the record's message."""
        kind = "error: " if record.levelno >= logging.ERROR else ""
        print(kind + printable(record.getMessage()), file=sys.stderr)


def complain(message: object) -> None:
    """Prints an error on stderr."""
    print(f"error: {printable(message)}", file=sys.stderr)


def print_json(record: Mapping[str, object]) -> None:
    """Prints one JSON object on a line of its own."""
    print(json.dumps(record, allow_nan=False), flush=True)


def print_fields(fields: Mapping[str, object]) -> None:
    """Prints each name with its value beside it."""
    width = max(map(len, fields))
    for name, value in fields.items():
        print(f"{printable(name):<{width}}  {printable(value)}")


def print_metrics(metrics: Mapping[str, float | None], as_json: bool) -> None:
    """Prints a model's scores, as JSON or in words."""
    if as_json:
        print_json(metrics)
    else:
        print_fields(worded(metrics))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints an empty line and then a table, with names on the left and figures on the right."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    print()
    for name, *cells in lines:
        print(name.ljust(first), *(c.rjust(w + 2) for c, w in zip(cells, widths, strict=True)))


def print_by_class(counts: Mapping[str, int]) -> None:
    """Prints each class's count under a total, if there are several classes."""
    for name, count in counts.items() if len(counts) > 1 else ():
        print(f"{count:7}  of class {printable(name)}")


@contextmanager
def progress_bar(what: str) -> Iterator[Progress]:
    """Gives a function that takes the share done and a note. A log file gets a line each tenth."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True, soft_wrap=True)
    columns = (
        *progress.Progress.get_default_columns(),
        progress.TextColumn("{task.fields[note]}", markup=False),
    )
    quiet = not console.is_terminal
    with progress.Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=quiet,
    ) as bar:
        task, tenths = bar.add_task(what, total=1.0, note=""), 0

        def update(share: float, note: str) -> None:
            nonlocal tenths
            bar.update(task, completed=share, note=note)
            if quiet and note and int(10 * share) > tenths:
                tenths = int(10 * share)
                print(f"{what} {share:.0%}, {note}", file=sys.stderr)

        yield update
