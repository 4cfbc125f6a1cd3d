"""Options that several commands share."""

import math
import re
from typing import Annotated, Literal

import typer

_LARGEST_SIDE = 4096


def input_side(pixels: int | None) -> int | None:
    if pixels is not None and (pixels % 32 or not 64 <= pixels <= _LARGEST_SIDE):
        raise typer.BadParameter(f"{pixels} is not a multiple of 32 from 64 to {_LARGEST_SIDE}.")
    return pixels


def input_size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d+) *x *(\d+)", text.strip().lower())):
        raise typer.BadParameter(f"--size is '{text}'; write width and height, as in 1024x768.")
    width, height = int(found[1]), int(found[2])
    input_side(width)
    input_side(height)
    return width, height


def positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter(f"{value} is not a number above 0.")
    return value


def seconds_in(text: str, longest_s: float = 8 * 3600) -> float:
    """90s, 20m, 20 min or 1.5h. A bare number could be either."""
    parts = re.fullmatch(
        r"(\d+(?:\.\d+)?) *(s|sec|second|m|min|minute|h|hour)s?", text.strip().lower()
    )
    if not parts or text.lower().endswith("ms"):
        raise typer.BadParameter(f"'{text}' is not a time. Write it as 90s, 20m or 1.5h.")
    seconds = float(parts[1]) * {"s": 1, "m": 60, "h": 3600}[parts[2][0]]
    if not 0 < seconds <= longest_s:
        raise typer.BadParameter(f"{text} is not between 0 and {longest_s / 3600:g} hours.")
    return seconds


MODEL_HELP = "A shipped model's name, a folder from train or export, or an ONNX file from one."

PrecisionName = Literal["fp32", "fp16", "int8"]

ModelOption = Annotated[str, typer.Option("--model", "-m", metavar="MODEL", help=MODEL_HELP)]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
Backend = Annotated[
    Literal["auto", "tensorrt", "onnxruntime"],
    typer.Option(case_sensitive=False, help="On a Jetson, auto is always TensorRT."),
]
Precision = Annotated[
    PrecisionName | None,
    typer.Option(case_sensitive=False, help="Default: the one last exported, and fp32 on a CPU."),
]
Peaks = Annotated[
    Literal["fast", "skimage"],
    typer.Option(case_sensitive=False, help="skimage runs the paper's peak_local_max itself."),
]
Zoom = Annotated[
    float | None,
    typer.Option(
        min=0.1,
        max=16,
        callback=positive,
        help="Fix the scale: 2 suits objects half the usual size.",
    ),
]
Classes = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAMES",
        help="Pick or merge: apple,pear or fruit=ripe+green or 'fruit=*'. Repeatable.",
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Spread the files over this Dask cluster."),
]
