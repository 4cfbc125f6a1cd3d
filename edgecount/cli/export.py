"""`edgecount export`"""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

import typer

from edgecount.cli import options
from edgecount.cli.config import Config
from edgecount.cli.output import print_fields, print_json
from edgecount.cli.scan_setup import SCAN_MODEL
from edgecount.device import jetson

if TYPE_CHECKING:
    from edgecount.runtime.model import Model

_log = logging.getLogger(__name__)


def _precision(context: typer.Context) -> options.PrecisionName:
    """The command line wins over a config file."""
    asked = [name for name in get_args(options.PrecisionName) if context.params[name]]
    sources = {name: context.get_parameter_source(name) for name in asked}
    typed = [name for name, source in sources.items() if source and source.name == "COMMANDLINE"]
    if len(typed or asked) > 1:
        raise typer.BadParameter("give one of --fp16, --int8 and --fp32.")
    return (typed or asked or ["fp16"])[0]


def _engine_path(export: "Model") -> str | None:
    engine = export.card.last_engine
    return str(export.folder / engine.file.name) if engine else None


def _worded(key: str, value: Any) -> object:
    from edgecount.runtime.rungs import RUNGS

    if value is None:
        return "none"
    return RUNGS[value].described if key.endswith("rung") else value


def export(
    context: typer.Context,
    model: Annotated[
        str | None,
        typer.Argument(help=f"{options.MODEL_HELP} Default: apple and {SCAN_MODEL}."),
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
        Literal["minmax", "percentile", "entropy"],
        typer.Option(case_sensitive=False, help="How INT8 ranges are chosen."),
    ] = "percentile",
    percentile: Annotated[
        float,
        typer.Option(min=90, max=100, callback=options.positive, help="For --method percentile."),
    ] = 99.999,
    frames: Annotated[int, typer.Option(min=6, max=1900, help="The most to calibrate on.")] = 200,
    max_bias: Annotated[
        float | None,
        typer.Option(
            callback=options.positive,
            help="Of the total, in percent. Default: 0.5, and 1 for INT8.",
        ),
    ] = None,
    max_drift: Annotated[
        float | None,
        typer.Option(
            callback=options.positive,
            help="Of a frame on average, in percent. Default: 1, and 2 for INT8.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Default: the store that the other commands look in.")
    ] = None,
    jetpack: Annotated[
        str, typer.Option(help="The JetPack release to lint for.")
    ] = jetson.OLDEST_JETPACK,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Write a checked ONNX graph, and build its TensorRT engine."""
    from edgecount.calibration.search import Recipe
    from edgecount.export.gate import LIMITS
    from edgecount.export.job import export_model
    from edgecount.export.request import Request
    from edgecount.runtime.model import open_model
    from edgecount.runtime.store import export_folder, put_in_use

    precision = _precision(context)
    usual = LIMITS[precision]
    limits = replace(
        usual,
        bias_percent=max_bias or usual.bias_percent,
        drift_percent=max_drift or usual.drift_percent,
    )
    recipe = Recipe(method, percentile, frames)
    if recipe != Recipe() and precision == "int8" and not images:
        raise typer.BadParameter("--method, --percentile and --frames need --images to work on.")
    request = Request(precision, limits, images or [], recipe, jetson.jetpack(jetpack))

    def export_one(name: str) -> "Model":
        source = open_model(name)
        done = export_model(source, request, (out or export_folder(source, precision)).absolute())
        put_in_use(done)
        return done

    exported = export_one(model or "apple")
    engine = exported.card.last_engine
    result = {
        "model": str(exported.folder),
        "precision": precision,
        "onnx": str(exported.path(exported.card.engine_graph or precision)),
        "engine": _engine_path(exported),
        "rung": engine.rung if engine else None,
    }
    if precision == "int8" and (calibration := exported.card.calibration):
        result["int8_share"] = calibration["int8_share"]
    if model is None and out is None:
        _log.info("Now %s, for scan and serve.", SCAN_MODEL)
        for_scan = export_one(SCAN_MODEL)
        scan_engine = for_scan.card.last_engine
        result["scan_model"] = str(for_scan.folder)
        result["scan_engine"] = _engine_path(for_scan)
        result["scan_rung"] = scan_engine.rung if scan_engine else None
    if as_json:
        print_json(result | {"gate": exported.card.gate})
    else:
        print_fields({key: _worded(key, value) for key, value in result.items()})
    if engine is None or not engine.build.has_gpu:
        _log.info(
            "%s To finish, copy the model's folder to the Jetson and run there:"
            " edgecount export FOLDER --%s",
            "This machine has no GPU, so the engine only shows that the graph builds."
            if engine
            else "There is no TensorRT with a GPU here, so no engine was built.",
            precision,
        )
