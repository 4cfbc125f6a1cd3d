"""`edgecount export`"""

import logging
from pathlib import Path
from typing import Annotated, Literal

import typer

from edgecount.cli import options
from edgecount.cli.config import Config
from edgecount.cli.output import print_fields, print_json
from edgecount.cli.scan_setup import SCAN_MODEL
from edgecount.device import jetson

_log = logging.getLogger(__name__)


def _precision(context: typer.Context, fp16: bool, fp32: bool) -> Literal["fp16", "fp32"]:
    if fp16 and fp32:
        sources = {name: context.get_parameter_source(name) for name in ("fp16", "fp32")}
        typed = [
            name for name, source in sources.items() if source and source.name == "COMMANDLINE"
        ]
        if len(typed) != 1:
            raise typer.BadParameter("give --fp16 or --fp32, not both.")
        fp32 = typed == ["fp32"]
    return "fp32" if fp32 else "fp16"


def export(
    context: typer.Context,
    model: Annotated[
        str | None,
        typer.Argument(help=f"{options.MODEL_HELP} Default: apple, and with a GPU scan's too."),
    ] = None,
    fp16: Annotated[bool, typer.Option("--fp16", help="Half precision: the default.")] = False,
    fp32: Annotated[bool, typer.Option("--fp32", help="Full precision.")] = False,
    images: Annotated[
        Path | None, typer.Option(help="Photos to check counts on, in place of synthetic scenes.")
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
    from edgecount.capture.photos import photos_of
    from edgecount.export.job import export_model
    from edgecount.runtime.model import open_model
    from edgecount.runtime.store import export_folder

    precision, source = _precision(context, fp16, fp32), open_model(model or "apple")
    photos = photos_of(images) if images else []
    folder = (out or export_folder(source)).absolute()
    exported = export_model(source, precision, folder, photos, jetson.jetpack(jetpack))
    build = exported.card.engine
    result = {
        "model": str(folder),
        "precision": precision,
        "onnx": str(exported.path(precision)),
        "engine": str(exported.path("engine")) if build else None,
    }
    if model is None and out is None and build and build.has_gpu:
        _log.info("Now %s, so that scan has an engine too.", SCAN_MODEL)
        other = open_model(SCAN_MODEL)
        other = export_model(
            other, precision, export_folder(other), photos, jetson.jetpack(jetpack)
        )
        result["scan_engine"] = str(other.path("engine"))
    if as_json:
        print_json(result | {"gate": exported.card.gate})
    else:
        print_fields(result | {"engine": result["engine"] or "none"})
    if build is None or not build.has_gpu:
        _log.info(
            "%s To finish, copy the model's folder to the Jetson and run there:"
            " edgecount export FOLDER --%s",
            "This machine has no GPU, so the engine only shows that the graph builds."
            if build
            else "There is no TensorRT with a GPU here, so no engine was built.",
            precision,
        )
