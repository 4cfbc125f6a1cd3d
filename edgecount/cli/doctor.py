"""`edgecount doctor`"""

from typing import TYPE_CHECKING

import typer

from edgecount import api
from edgecount.cli import options, unit_options
from edgecount.cli.config import Config
from edgecount.cli.options import flags_of
from edgecount.cli.output import print_json, printable
from edgecount.common import defaults
from edgecount.common.progress import ignore

if TYPE_CHECKING:
    from edgecount.unit.doctor.check import Check


def doctor(
    context: typer.Context,
    camera: unit_options.Cameras = None,
    width: unit_options.Width = defaults.CAMERA_WIDTH_PX,
    shutter_ms: unit_options.Shutter = None,
    gain: unit_options.Gain = None,
    sensor_mode: unit_options.SensorModes = None,
    gps: unit_options.Gps = None,
    surveys: unit_options.Surveys = defaults.SURVEY_FOLDER,
    model: options.ModelOption = defaults.SCAN_MODEL,
    backend: options.Backend = defaults.BACKEND,
    precision: options.PrecisionOption = None,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Check that this unit is fit for the field.

    Each failure comes with its fix.
    """
    result = api.doctor(**flags_of(context), on_check=ignore if as_json else print_check)
    conclude(result, as_json)


def print_check(check: "Check") -> None:
    """Prints one check, and its fix if it has one."""
    print(f"{check.status:5} {printable(check.name)}: {printable(check.found)}", flush=True)
    if check.fix:
        print(f"      fix: {printable(check.fix)}")


def conclude(result: "api.UnitChecks", as_json: bool) -> None:
    """Prints the verdict, and ends with status 1 if a check has failed."""
    wanting = [check.name for check in result.checks if check.is_wanting]
    if as_json:
        print_json(result.as_json())
    elif wanting:
        print(printable(f"Not ready for the field: {', '.join(wanting)}."))
    else:
        print("Ready for the field.")
    if not result.ok:
        raise typer.Exit(1)
