"""`edgecount export`"""

from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from edgecount import api
from edgecount.cli import options
from edgecount.cli.config import Config
from edgecount.cli.options import flags_of
from edgecount.cli.output import print_fields, print_json
from edgecount.common import defaults
from edgecount.common.choices import CalibrationMethod, Precision


def export(
    context: typer.Context,
    model: Annotated[
        str | None,
        typer.Argument(
            help=f"{options.MODEL_HELP} Default: {defaults.COUNT_MODEL} and {defaults.SCAN_MODEL}."
        ),
    ] = None,
    fp16: Annotated[bool, typer.Option("--fp16", help="Half precision: the default.")] = False,
    int8: Annotated[bool, typer.Option("--int8", help="8 bits, where the gate allows.")] = False,
    fp32: Annotated[bool, typer.Option("--fp32", help="Full precision.")] = False,
    images: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH",
            help="Photos or videos to check counts on, and to calibrate INT8. Repeatable.",
        ),
    ] = None,
    method: Annotated[
        CalibrationMethod,
        typer.Option(case_sensitive=False, help="How INT8 ranges are chosen."),
    ] = defaults.CALIBRATION_METHOD,
    percentile: Annotated[
        float,
        typer.Option(help="For --method percentile."),
    ] = defaults.CALIBRATION_PERCENTILE,
    frames: Annotated[
        int, typer.Option(help="The most to calibrate on.")
    ] = defaults.CALIBRATION_FRAMES,
    max_bias: Annotated[
        float | None,
        typer.Option(
            help="Of the total, in percent. Default: 0.5, and 1 for INT8.",
        ),
    ] = None,
    max_drift: Annotated[
        float | None,
        typer.Option(
            help="Of a frame on average, in percent. Default: 1, and 2 for INT8.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Default: the store that the other commands look in.")
    ] = None,
    jetpack: Annotated[
        str, typer.Option(help="The JetPack release to lint for.")
    ] = defaults.JETPACK,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Write a checked ONNX graph, and build its TensorRT engine."""
    result = api.export(**flags_of(context) | _precision_flags(context)).as_json()
    if as_json:
        print_json(result)
    else:
        print_fields({key: _worded(key, value) for key, value in result.items() if key != "gate"})


def _precision_flags(context: typer.Context) -> dict[str, Any]:
    """A precision that is typed wins over another in a config file."""
    sources = {name: context.get_parameter_source(name) for name in get_args(Precision)}
    is_typed = {name: bool(how and how.name == "COMMANDLINE") for name, how in sources.items()}
    return is_typed if any(is_typed.values()) else {}


def _worded(key: str, value: Any) -> object:
    from edgecount.runtime.rungs import RUNGS

    if value is None:
        return "none"
    return RUNGS[value].described if key.endswith("rung") else value
