"""Options that several commands share."""

import math
from typing import Annotated, Literal

import typer


def positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter(f"{value} is not a number above 0.")
    return value


MODEL_HELP = "A shipped model's name, a folder from train or export, or an ONNX file from one."

ModelOption = Annotated[str, typer.Option("--model", "-m", help=MODEL_HELP)]
ModelArgument = Annotated[str, typer.Argument(help=MODEL_HELP)]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
Backend = Annotated[
    Literal["auto", "tensorrt", "onnxruntime"],
    typer.Option(case_sensitive=False, help="On a Jetson, auto is always TensorRT."),
]
Precision = Annotated[
    Literal["fp32", "fp16"] | None,
    typer.Option(case_sensitive=False, help="Run this graph, not the one that is fastest here."),
]
Peaks = Annotated[
    Literal["fast", "skimage"],
    typer.Option(case_sensitive=False, help="skimage runs the paper's peak_local_max itself."),
]
Zoom = Annotated[
    float | None,
    typer.Option(
        min=0.1,
        max=8,
        callback=positive,
        help="Fix the scale: 2 suits objects half the usual size.",
    ),
]
