"""`edgecount count`"""

import logging
from pathlib import Path
from typing import Annotated, Literal

import typer

from edgecount.cli import options
from edgecount.cli.config import Config
from edgecount.errors import EdgecountError

_log = logging.getLogger(__name__)

_MANY = 150
_DEMO = Path("synthetic-orchard")


def count(
    paths: Annotated[list[Path] | None, typer.Argument(help="Photos, and folders of them.")] = None,
    demo: Annotated[
        bool, typer.Option("--demo", help="Count the built-in synthetic scene.")
    ] = False,
    model: options.ModelOption = "apple",
    out: Annotated[Path | None, typer.Option(help="A folder for marked pictures.")] = None,
    draw: Annotated[
        Literal["points", "density"], typer.Option(case_sensitive=False, help="What to mark.")
    ] = "points",
    csv: Annotated[Path | None, typer.Option(help="Write a row for each photo.")] = None,
    points_csv: Annotated[Path | None, typer.Option(help="Write a row for each object.")] = None,
    zoom: options.Zoom = None,
    peaks: options.Peaks = "fast",
    backend: options.Backend = "auto",
    precision: options.Precision = None,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Count and locate the fruit in each photo."""
    from edgecount.capture.photos import photos_of, read_photo
    from edgecount.cli.count_report import Report
    from edgecount.runtime.counter import Counter

    if bool(paths) == demo:
        raise typer.BadParameter("give photos or folders, or else --demo.")
    if draw == "density" and out is None:
        raise typer.BadParameter("--draw needs --out, a folder for the pictures.")
    brief = len(paths or []) < _MANY and not any(path.is_dir() for path in paths or [])
    with Counter.load(model, backend, precision, peaks, brief=brief) as counter:
        if draw == "density" and counter.card.task != "density":
            raise typer.BadParameter(f"{model} is a detector, and has no density to draw.")
        report = Report(counter.card.classes, as_json, out, draw, csv, points_csv)
        if demo:
            from edgecount.demo.orchard import draw_scene

            scene = draw_scene()
            _log.info("The scene is synthetic, drawn with %d apples.", len(scene.points_xy))
            report.add(_DEMO, _DEMO, scene.bgr, counter(scene.bgr, zoom))
        seen = set()
        for given in paths or []:
            try:
                photos = photos_of(given)
            except (EdgecountError, OSError) as error:
                report.add_failure(given, error)
                continue
            for path in photos:
                if path.resolve() in seen:  # named twice, it is still one photo in the total
                    continue
                seen.add(path.resolve())
                try:
                    bgr = read_photo(path)
                    found = counter(bgr, zoom)
                except EdgecountError as error:
                    report.add_failure(path, error)
                else:
                    name = Path(path.name) if path == given else path.relative_to(given)
                    report.add(path, name, bgr, found)
    report.finish()
    if report.failures:
        raise typer.Exit(1)
