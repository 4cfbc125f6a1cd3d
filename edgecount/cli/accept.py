"""`edgecount accept`"""

from pathlib import Path
from typing import Annotated

import typer

from edgecount import api
from edgecount.cli import options, unit_options
from edgecount.cli.config import Config
from edgecount.cli.doctor import conclude, print_check
from edgecount.cli.options import flags_of
from edgecount.cli.output import progress_bar
from edgecount.common import defaults
from edgecount.common.progress import ignore


def accept(
    context: typer.Context,
    out: Annotated[Path | None, typer.Option(help="Default: a new acceptance.json.")] = None,
    images: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Photos or videos to compare counts on."),
    ] = None,
    soak: Annotated[
        str, typer.Option(metavar="TIME", help="How long to time it for.")
    ] = defaults.ACCEPT_SOAK,
    budget_ms: Annotated[float, typer.Option(help="For a whole frame's p99.")] = defaults.BUDGET_MS,
    camera: unit_options.Cameras = None,
    side: unit_options.Sides = None,
    mask: unit_options.Masks = None,
    rotate: unit_options.Rotate = None,
    width: unit_options.Width = defaults.CAMERA_WIDTH_PX,
    shutter_ms: unit_options.Shutter = None,
    gain: unit_options.Gain = None,
    sensor_mode: unit_options.SensorModes = None,
    gps: unit_options.Gps = None,
    surveys: unit_options.Surveys = defaults.SURVEY_FOLDER,
    keyframes_mb: unit_options.KeyframesMb = defaults.KEYFRAMES_MB,
    model: options.ModelOption = defaults.SCAN_MODEL,
    zoom: options.Zoom = None,
    backend: options.Backend = defaults.BACKEND,
    precision: options.PrecisionOption = None,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Test a unit before it is handed over.

    It builds the engine, compares its counts with known ones, times it on simulated trees and then
    on the unit's own cameras while it records, runs doctor, and writes one file to keep.
    """
    on_check = ignore if as_json else print_check
    with progress_bar("Testing") as progress:
        result = api.accept(**flags_of(context), progress=progress, on_check=on_check)
    conclude(result, as_json)
