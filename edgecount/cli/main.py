"""The `edgecount` command. Each command imports what it needs when it runs, to start quickly."""

import io
import logging
import os
import sys
from typing import Annotated

import typer

from edgecount.cli import (
    accept,
    bench,
    count,
    doctor,
    evaluate,
    export,
    inspect_labels,
    report,
    scan,
    serve,
    train,
)
from edgecount.cli.output import LogLines, complain
from edgecount.common.errors import EdgecountError, UsageError, user_error
from edgecount.common.version import __version__

_FAILED, _WRONG_USAGE = 1, 2

app = typer.Typer(
    help="Count flowers and fruit in orchards.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(count.count)
app.command()(scan.scan)
app.command()(inspect_labels.inspect)
app.command()(train.train)
app.command("eval")(evaluate.evaluate)
app.command()(export.export)
app.command()(bench.bench)
app.command()(report.report)
app.command()(serve.serve)
app.command()(doctor.doctor)
app.command()(accept.accept)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"edgecount {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    log = logging.getLogger("edgecount")
    log.handlers, log.propagate = [LogLines()], False
    log.setLevel(logging.INFO)


def main(arguments: list[str] | None = None) -> None:
    """Runs the command line, or these arguments in its place, and exits."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # file names need not be text
    os.environ.setdefault("OPENCV_LOG_LEVEL", "ERROR")  # its warnings only repeat our errors
    try:
        app(arguments, prog_name="edgecount")
    except (EdgecountError, OSError) as error:
        complain(user_error(error))
        sys.exit(_WRONG_USAGE if isinstance(error, UsageError) else _FAILED)
