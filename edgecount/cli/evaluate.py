"""`edgecount eval`"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from edgecount import api
from edgecount.cli import options
from edgecount.cli.config import Config
from edgecount.cli.options import flags_of
from edgecount.cli.output import print_metrics, progress_bar
from edgecount.common import defaults

_log = logging.getLogger(__name__)


def evaluate(
    context: typer.Context,
    data: Annotated[
        Path, typer.Argument(help="Labelled photos, MOT folders, or a sheet of image,count.")
    ],
    model: Annotated[
        str | None,
        typer.Option("--model", "-m", help=f"{options.MODEL_HELP} Default: count's or scan's."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for plots and worst photos.")] = None,
    classes: options.Classes = None,
    detections: Annotated[
        Path | None, typer.Option(help="In each MOT folder, in place of a model: det/det.txt.")
    ] = None,
    threshold: options.Threshold = None,
    method: options.MethodOption = defaults.TRACKER,
    matcher: options.MatcherOption = defaults.MATCHER,
    colour: options.Colour = False,
    peaks: options.Peaks = defaults.PEAK_FINDER,
    backend: options.Backend = defaults.BACKEND,
    precision: options.PrecisionOption = None,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Score a model on labelled photos or sequences."""
    with progress_bar("Scoring") as progress:
        scores = api.evaluate(**flags_of(context), progress=progress)
    print_metrics(scores.as_json(), as_json)
    if out:
        _log.info("The pictures are in %s.", out)
