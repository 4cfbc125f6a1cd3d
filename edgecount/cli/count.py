"""`edgecount count`"""

import logging
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from edgecount.cli import options
from edgecount.cli.config import Config
from edgecount.errors import EdgecountError

if TYPE_CHECKING:
    import numpy as np

    from edgecount.cli.count_report import Report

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
    labels: Annotated[
        Path | None, typer.Option(help="Write pre-labels to correct: .json is COCO, .xml CVAT.")
    ] = None,
    scheduler: options.Scheduler = None,
    zoom: options.Zoom = None,
    peaks: options.Peaks = "fast",
    backend: options.Backend = "auto",
    precision: options.Precision = None,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Count and locate the fruit in each photo."""
    from edgecount.capture.photos import read_photo
    from edgecount.cli.count_report import Report
    from edgecount.runtime.counter import Counter
    from edgecount.runtime.model import open_model
    from edgecount.runtime.photo_count import count_photo

    card = open_model(model).card
    for wrong, problem in (
        (bool(paths) == demo, "give photos or folders, or else --demo."),
        (draw == "density" and out is None, "--draw needs --out, a folder for the pictures."),
        (
            draw == "density" and card.task != "density",
            f"{model} is a detector, and has no density to draw.",
        ),
        (scheduler and (demo or draw == "density"), "--scheduler takes photos, and draws points."),
    ):
        if wrong:
            raise typer.BadParameter(problem)
    report = Report(card, as_json, out, draw, csv, points_csv, labels)
    photos = _photos(paths or [], report)
    settings = backend, precision, peaks
    if scheduler:
        from edgecount.cluster.jobs import Loading, as_photo_count, count_file
        from edgecount.cluster.spread import Cluster, Job

        loading = Loading.of(model, *settings, len(photos) < _MANY)
        with closing(Cluster(scheduler)) as cluster:
            jobs = (Job(count_file, (loading, path.absolute(), zoom), [path]) for path in photos)
            for (path, name), done in zip(photos.items(), cluster.results(jobs), strict=True):
                if isinstance(done, EdgecountError):
                    report.add_failure(path, str(done).removeprefix(f"{path.absolute()}: "))
                else:
                    report.add(path, name, as_photo_count(done), read_photo(path) if out else None)
    else:
        with Counter.load(model, *settings, brief=len(photos) < _MANY) as counter:
            if demo:
                bgr = _demo_scene()
                report.add(_DEMO, _DEMO, count_photo(counter, bgr, zoom), bgr)
            for path, name in photos.items():
                try:
                    counted = count_photo(counter, bgr := read_photo(path), zoom)
                except EdgecountError as error:
                    report.add_failure(path, error)
                else:
                    report.add(path, name, counted, bgr)
    report.keep_order(paths or [])
    report.finish()
    if report.failures:
        raise typer.Exit(1)


def _demo_scene() -> "np.ndarray":
    from edgecount.demo.orchard import draw_scene

    scene = draw_scene()
    _log.info("The scene is synthetic, drawn with %d apples.", len(scene.points_xy))
    return scene.bgr


def _photos(paths: list[Path], report: "Report") -> dict[Path, Path]:
    """Each photo, with its name below the folder that was given. Named twice, it is still one."""
    from edgecount.capture.photos import photos_of

    found: dict[Path, tuple[Path, Path]] = {}
    for given in paths:
        try:
            for path in photos_of(given):
                name = Path(path.name) if path == given else path.relative_to(given)
                found.setdefault(path.resolve(), (path, name))
        except (EdgecountError, OSError) as error:
            report.add_failure(given, error)
    return dict(found.values())
