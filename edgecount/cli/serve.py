"""`edgecount serve`"""

from typing import Annotated

import typer

from edgecount import api
from edgecount.cli import options, unit_options
from edgecount.cli.config import Config
from edgecount.cli.options import flags_of
from edgecount.common import defaults


def serve(
    context: typer.Context,
    camera: unit_options.Cameras = None,
    side: unit_options.Sides = None,
    ahead: unit_options.Ahead = None,
    aside: unit_options.Aside = None,
    distance: unit_options.Distance = None,
    mask: unit_options.Masks = None,
    rotate: unit_options.Rotate = None,
    width: unit_options.Width = defaults.CAMERA_WIDTH_PX,
    shutter_ms: unit_options.Shutter = None,
    gain: unit_options.Gain = None,
    sensor_mode: unit_options.SensorModes = None,
    gps: unit_options.Gps = None,
    surveys: unit_options.Surveys = defaults.SURVEY_FOLDER,
    keyframes_mb: unit_options.KeyframesMb = defaults.KEYFRAMES_MB,
    record: Annotated[bool, typer.Option(help="Record from the start, with no button.")] = True,
    listen: Annotated[
        str, typer.Option(help="Any address but loopback needs a token.")
    ] = defaults.LISTEN,
    port: Annotated[int, typer.Option(help="For the page.")] = defaults.PORT,
    token: Annotated[
        str | None,
        typer.Option(help="The page's password: 12 characters or more. Default: $EDGECOUNT_TOKEN."),
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Only validate the settings.")] = False,
    model: options.ModelOption = defaults.SCAN_MODEL,
    zoom: options.Zoom = None,
    backend: options.Backend = defaults.BACKEND,
    precision: options.PrecisionOption = None,
    config: Config = None,
) -> None:
    """Run the scan as a service, with a page for a phone."""
    api.serve(**flags_of(context))
    if check:
        print("The settings are valid.")
