"""The `edgecount` command. Each command imports what it needs when it runs, to start quickly."""

import io
import logging
import os
import sys
from typing import Annotated, NoReturn

import typer

from edgecount import __version__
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
from edgecount.errors import EdgecountError

_EXTRAS = {
    module: extra
    for extra, modules in {
        "report": "matplotlib pyproj shapely shapefile jinja2",
        "field": "serial pynmea2 gpxpy gpsdclient flask waitress",
        "cluster": "distributed dask",
        "train": "torch timm safetensors onnxscript cachetools",
    }.items()
    for module in modules.split()
}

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


def _fail(message: object) -> NoReturn:
    complain(message)
    sys.exit(1)


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # file names need not be text
    os.environ.setdefault("OPENCV_LOG_LEVEL", "ERROR")  # its warnings only repeat our errors
    try:
        app(arguments, prog_name="edgecount")
    except EdgecountError as error:
        _fail(error)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else error)
    except ModuleNotFoundError as error:
        missing = (error.name or "").partition(".")[0]
        if missing not in _EXTRAS:
            raise
        extra = "train" if "train" in (arguments or sys.argv[1:])[:1] else _EXTRAS[missing]
        _fail(f"this needs {missing}. In edgecount's folder, run: pip install '.[{extra}]'")
