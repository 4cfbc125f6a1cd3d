"""`api.count`"""

import logging
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from edgecount.api.arguments import AnyPath, Many, Zoom, as_path, as_paths
from edgecount.api.command import command
from edgecount.api.count_files import CountFiles, rounded_points
from edgecount.api.outcomes import OnError, Outcomes
from edgecount.common import defaults
from edgecount.common.choices import BackendName, Overlay, PeakFinder, Precision
from edgecount.common.errors import EdgecountError, refuse_if
from edgecount.common.flaws import Flaw
from edgecount.common.progress import Progress, ignore
from edgecount.common.results import Result
from edgecount.runtime.counter import Counter
from edgecount.runtime.familiarity import ADVICE
from edgecount.runtime.model import open_model
from edgecount.scanning.photos import DEMO_PHOTO, CountedPhoto, count_each, list_photos

_log = logging.getLogger(__name__)

_BRIEF_BELOW_PHOTOS = 150  # tuning the graph for the CPU pays only after this many


@dataclass(frozen=True)
class PhotoResult(Result):
    """The count of one photo. Places are pixels of it as displayed, x right and y down.

    Attributes:
        source: The photo.
        count: How many objects it has.
        points: Each object's x, y and score.
        boxes: From a detector, each object's left, top, right and bottom.
        classes: From a detector, each object's class.
        density_sum: From a density model, the sum of its map, which is the AgRegNet paper's count.
        doubtful: How many objects score near the threshold, on either side of it.
        flaw: Why the count cannot be trusted, if the picture shows a reason.
        unfamiliar: Whether the photo is unlike those that the model learnt from, so that its count
            may be far out. None if the model cannot tell.
        marked: The marked picture, if one was written.
    """

    _LEFT_OUT_IF_NONE = ("boxes", "classes", "density_sum", "marked")

    source: str
    count: int
    points: list[list[float]]
    boxes: list[list[float]] | None
    classes: list[str] | None
    density_sum: float | None
    doubtful: int
    flaw: Flaw | None
    unfamiliar: bool | None
    marked: str | None


@command
def count(
    paths: Many[AnyPath] = None,
    *,
    demo: bool = False,
    model: AnyPath = defaults.COUNT_MODEL,
    out: AnyPath | None = None,
    draw: Overlay = defaults.OVERLAY,
    csv: AnyPath | None = None,
    points_csv: AnyPath | None = None,
    labels: AnyPath | None = None,
    scheduler: str | None = None,
    zoom: Zoom | None = None,
    peaks: PeakFinder = defaults.PEAK_FINDER,
    backend: BackendName = defaults.BACKEND,
    precision: Precision | None = None,
    progress: Progress = ignore,
    on_result: Callable[[PhotoResult], None] = ignore,
    on_error: OnError | None = None,
    keep_results: bool = True,
) -> list[PhotoResult]:
    """Counts and locates the fruit in each photo.

    If it is interrupted, `csv` and `points_csv` get the photos that were counted until then.

    Args:
        paths: Photos, and folders with all the photos below them.
        demo: Counts the built-in synthetic scene instead.
        model: A shipped model's name, a folder from `train` or `export`, or an ONNX file from one.
        out: A folder for marked pictures.
        draw: What to mark on them.
        csv: A table to write, with a row for each photo.
        points_csv: A table to write, with a row for each object.
        labels: A new file for pre-labels to correct: .json is COCO, and .xml is CVAT.
        scheduler: The address of a Dask cluster to spread the files over.
        zoom: Fixes the scale, which is otherwise found from the fruit. 2 suits objects of half the
            usual size.
        peaks: With `skimage`, the paper's own function finds the peaks.
        backend: What runs the model. On a Jetson, `auto` is always TensorRT.
        precision: The default is the one that was last exported, and FP32 on a CPU.
        progress: Gets the share that is done, and a note.
        on_result: Gets each photo's result as it comes.
        on_error: Gets the error of each source that fails. Without it, `IncompleteError` is raised
            once the others are done.
        keep_results: With False, results only go to `on_result`, and memory stays flat.

    Returns:
        A result for each photo, in order.
    """
    given, card = as_paths(paths), open_model(model).card
    refuse_if(bool(given) == demo, "give photos or folders, or else --demo.")
    if draw == "density":
        refuse_if(out is None, "--draw needs --out, a folder for the pictures.")
        refuse_if(card.task != "density", f"{model} is a detector, and has no density to draw.")
    refuse_if(
        scheduler and (demo or draw == "density"), "--scheduler takes photos, and draws points."
    )
    files = CountFiles(card, as_path(out), draw, as_path(csv), as_path(points_csv), as_path(labels))
    outcomes = Outcomes(on_result, on_error, keep_results)
    photos = [DEMO_PHOTO] if demo else list_photos(given)
    is_brief, unfamiliar = len(photos) < _BRIEF_BELOW_PHOTOS, 0
    with ExitStack() as owned:
        if scheduler:
            from edgecount.scanning.cluster.photos import WorkerModel, count_on_cluster

            options = {"backend": backend, "precision": precision, "finder": peaks}
            worker_model = WorkerModel.of(model, brief=is_brief, **options)
            counts = count_on_cluster(scheduler, worker_model, photos, zoom)
        else:
            counter = owned.enter_context(
                Counter.load(model, backend, precision, peaks, brief=is_brief)
            )
            counts = count_each(counter, photos, zoom)
        owned.enter_context(closing(counts))
        owned.enter_context(files)
        for done, counted in enumerate(counts, 1):
            if isinstance(counted, EdgecountError):
                files.add_failure(counted)
                outcomes.fail(counted)
            else:
                outcomes.add(_result(counted, card.classes, files.add(counted)))
                unfamiliar += bool(counted.seen.found.unfamiliar)
            progress(done / len(photos), "")
    _log_unfamiliar(0 if demo else unfamiliar, card.name)
    return outcomes.results()


def _log_unfamiliar(photos: int, model: str) -> None:
    if photos:
        _log.warning(
            "%d photo(s) are unlike those that %s learnt from, so their counts may be far out. %s",
            photos,
            model,
            ADVICE,
        )


def _result(counted: CountedPhoto, classes: list[str], marked: Path | None) -> PhotoResult:
    path, found, flaw = counted.photo.path, counted.seen.found, counted.seen.flaw
    if flaw:
        _log.warning("%s is %s, so do not trust its count.", path, flaw)
    return PhotoResult(
        source=str(path),
        count=found.count,
        points=rounded_points(found).tolist(),
        boxes=None if found.boxes_xyxy is None else found.boxes_xyxy.round(1).tolist(),
        classes=None if found.class_ids is None else [classes[index] for index in found.class_ids],
        density_sum=round(found.density.total, 2) if found.density else None,
        doubtful=counted.seen.doubtful,
        flaw=flaw,
        unfamiliar=found.unfamiliar,
        marked=str(marked) if marked else None,
    )
