"""`edgecount count`"""

import collections
import logging
from pathlib import Path
from typing import Annotated

import typer

from edgecount import api
from edgecount.cli import options
from edgecount.cli.config import Config
from edgecount.cli.options import flags_of
from edgecount.cli.output import complain, print_by_class, print_json, printable
from edgecount.common import defaults
from edgecount.common.choices import Overlay
from edgecount.common.errors import EdgecountError
from edgecount.common.signals import unwinding_on_termination

_log = logging.getLogger(__name__)


def count(
    context: typer.Context,
    paths: Annotated[list[Path] | None, typer.Argument(help="Photos, and folders of them.")] = None,
    demo: Annotated[
        bool, typer.Option("--demo", help="Count the built-in synthetic scene.")
    ] = False,
    model: options.ModelOption = defaults.COUNT_MODEL,
    out: Annotated[Path | None, typer.Option(help="A folder for marked pictures.")] = None,
    draw: Annotated[
        Overlay, typer.Option(case_sensitive=False, help="What to mark.")
    ] = defaults.OVERLAY,
    csv: Annotated[Path | None, typer.Option(help="Write a row for each photo.")] = None,
    points_csv: Annotated[Path | None, typer.Option(help="Write a row for each object.")] = None,
    labels: Annotated[
        Path | None, typer.Option(help="Write pre-labels to correct: .json is COCO, .xml CVAT.")
    ] = None,
    scheduler: options.Scheduler = None,
    zoom: options.Zoom = None,
    peaks: options.Peaks = defaults.PEAK_FINDER,
    backend: options.Backend = defaults.BACKEND,
    precision: options.PrecisionOption = None,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Count and locate the fruit in each photo."""
    printer = _Printer(as_json)
    with unwinding_on_termination():
        api.count(
            **flags_of(context), on_result=printer.add, on_error=printer.fail, keep_results=False
        )
    printer.finish(model, out)
    if printer.failures:
        raise typer.Exit(1)


class _Printer:
    """Prints each photo's count as it comes, and then their total."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._counts: list[int] = []
        self._by_class = collections.Counter[str]()
        self.failures = 0

    def add(self, result: "api.PhotoResult") -> None:
        if self._as_json:
            print_json(result.as_json())
        else:
            if not self._counts:
                print("  count  photo")
            note = " (unfamiliar)" if result.unfamiliar else ""
            print(f"{result.count:7}  {printable(result.source)}{note}", flush=True)
        self._counts.append(result.count)
        self._by_class.update(result.classes or ())

    def fail(self, error: EdgecountError) -> None:
        complain(error)
        self.failures += 1

    def finish(self, model: str, out: Path | None) -> None:
        from edgecount.runtime.model import open_model

        if out and self._counts:
            _log.info("Marked pictures are in %s.", out)
        if self._as_json or not self._counts:
            return
        if (photos := len(self._counts) + self.failures) > 1:
            missing = f", without the {self.failures} that failed" if self.failures else ""
            print(f"{sum(self._counts):7}  in {len(self._counts)} of {photos} photos{missing}")
        print_by_class({name: self._by_class[name] for name in open_model(model).card.classes})
        if not out:
            _log.info("To see what was counted, add --out FOLDER.")
