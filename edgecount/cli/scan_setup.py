"""The options that `scan` and `eval` share, and what they open."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from edgecount.cli import options

if TYPE_CHECKING:
    from edgecount.tracking.scan import Detector, Method

SCAN_MODEL = "apple-boxes"

MethodOption = Annotated[
    Literal["memory", "pairwise", "best-match"],
    typer.Option(
        case_sensitive=False,
        help="memory follows the whole row. The others are the papers', and compare two frames.",
    ),
]
MatcherOption = Annotated[str, typer.Option(help="The patch matcher for pairwise and best-match.")]
Colour = Annotated[bool, typer.Option("--colour", help="Settle doubtful matches by colour.")]
Threshold = Annotated[
    float | None,
    typer.Option(
        max=1,
        callback=options.positive,
        help="For given detections: the least score that would count in one photo.",
    ),
]


def open_method(
    owned: ExitStack,
    name: MethodOption,
    matcher: str,
    colour: bool,
    backend: options.Backend,
    precision: options.Precision,
) -> "Method":
    from edgecount.runtime.matcher import Matcher
    from edgecount.tracking.scan import Method

    if name == "memory":
        return Method(use_colour=colour)
    return Method(name, owned.enter_context(Matcher.load(matcher, backend, precision)))


def open_detectors(
    owned: ExitStack,
    model: str | None,
    detections: Path | None,
    threshold: float | None,
    zoom: float | None,
    backend: options.Backend,
    precision: options.Precision,
) -> "Callable[[Path], Detector]":
    """Gives a new detector for each source. A relative `detections` is also looked for in it."""
    from edgecount.runtime.counter import Counter
    from edgecount.tracking.detectors import GivenDetections, ModelDetector

    if detections:
        if model:
            raise typer.BadParameter("--detections takes the place of --model; give one of them.")
        given = detections
        return lambda source: GivenDetections(
            source / given if (source / given).is_file() else given, threshold
        )
    if threshold:
        raise typer.BadParameter("--threshold is for --detections; a model has its own.")
    counter = owned.enter_context(Counter.load(model or SCAN_MODEL, backend, precision))
    return lambda source: ModelDetector(counter, zoom)


def check_one_file_each(sources: list[Path], detections: Path | None) -> None:
    if (
        detections
        and len(sources) > 1
        and not all(
            not detections.is_absolute() and (source / detections).is_file() for source in sources
        )
    ):
        raise typer.BadParameter(
            "with several sources, --detections is a file inside each, such as det/det.txt."
        )
