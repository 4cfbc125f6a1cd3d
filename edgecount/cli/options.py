"""Options that several commands share. Their limits are the API's, which checks them."""

from typing import Annotated, Any

import typer

from edgecount.common.choices import BackendName, PeakFinder, Precision, TrackerName

MODEL_HELP = "A shipped model's name, a folder from train or export, or an ONNX file from one."

ModelOption = Annotated[str, typer.Option("--model", "-m", metavar="MODEL", help=MODEL_HELP)]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
Backend = Annotated[
    BackendName,
    typer.Option(case_sensitive=False, help="On a Jetson, auto is always TensorRT."),
]
PrecisionOption = Annotated[
    Precision | None,
    typer.Option(case_sensitive=False, help="Default: the one last exported, and fp32 on a CPU."),
]
Peaks = Annotated[
    PeakFinder,
    typer.Option(case_sensitive=False, help="skimage runs the paper's peak_local_max itself."),
]
Zoom = Annotated[
    float | None,
    typer.Option(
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
MethodOption = Annotated[
    TrackerName,
    typer.Option(
        case_sensitive=False,
        help="memory follows the whole row. The others are the papers', and compare two frames.",
    ),
]
MatcherOption = Annotated[str, typer.Option(help="The patch matcher for pairwise and best-match.")]
Colour = Annotated[bool, typer.Option("--colour", help="Settle doubtful matches by colour.")]
Threshold = Annotated[
    float | None,
    typer.Option(help="For given detections: the least score that would count in one photo."),
]


def flags_of(context: typer.Context) -> dict[str, Any]:
    """Gives the command's arguments for its function in `api`, which has them by the same names."""
    own = ("as_json", "config")
    return {
        name: value for name, value in context.params.items() if name not in own and value != ()
    }
