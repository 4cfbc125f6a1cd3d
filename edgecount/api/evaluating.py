"""`api.evaluate`"""

from contextlib import ExitStack
from pathlib import Path

from edgecount.api.arguments import AnyPath, Many, Score, as_path, many
from edgecount.api.command import command
from edgecount.common import defaults
from edgecount.common.choices import BackendName, PeakFinder, Precision, TrackerName
from edgecount.common.errors import refuse_if
from edgecount.common.progress import Progress, ignore
from edgecount.modelling.evaluation.job import evaluate_counts, evaluate_photos, evaluate_sequences
from edgecount.modelling.evaluation.scores import Scores
from edgecount.modelling.labels.count_sheet import open_count_sheet, read_count_sheet
from edgecount.modelling.labels.discover import validation_part
from edgecount.modelling.labels.identities import labelled_sequences
from edgecount.runtime.counter import Counter
from edgecount.runtime.model import open_model
from edgecount.scanning.models import ModelChoice
from edgecount.scanning.settings import ScanSettings


@command
def evaluate(
    data: AnyPath,
    *,
    model: AnyPath | None = None,
    out: AnyPath | None = None,
    classes: Many[str] = None,
    detections: AnyPath | None = None,
    threshold: Score | None = None,
    method: TrackerName = defaults.TRACKER,
    matcher: AnyPath = defaults.MATCHER,
    colour: bool = False,
    peaks: PeakFinder = defaults.PEAK_FINDER,
    backend: BackendName = defaults.BACKEND,
    precision: Precision | None = None,
    progress: Progress = ignore,
) -> Scores:
    """Scores a model on labelled photos or sequences, as the `eval` command does.

    Args:
        data: Labelled photos, MOT folders, or a sheet of `image,count`. If it has a validation
            split, only that is scored.
        model: The default is `count`'s for photos, and `scan`'s for sequences. A matcher is scored
            by the pairwise method.
        out: A folder for plots and the worst photos, which needs the `report` extra.
        classes: Picks or merges classes, as in `apple,pear`, `fruit=ripe+green` or `fruit=*`.
        detections: A MOT file in each folder, such as det/det.txt, in place of a model.
        threshold: For given detections, the least score that would count in one photo.
        method: `memory` follows the whole row. The others are the papers', and compare two frames.
        matcher: The patch matcher for those two methods.
        colour: Whether colour settles matches that are in doubt.
        peaks: With `skimage`, the paper's own function finds the peaks.
        backend: What runs the model. On a Jetson, `auto` is always TensorRT.
        precision: The default is the one that was last exported, and FP32 on a CPU.
        progress: Gets the share that is done, and a note.
    """
    path, plots = Path(data), as_path(out)
    if not (folders := labelled_sequences(validation_part(path) or path)):
        refuse_if(
            detections or method != "memory", f"{path} has no MOT folder with a gt/gt.txt to scan."
        )
        with Counter.load(model or defaults.COUNT_MODEL, backend, precision, peaks) as counter:
            if sheet := open_count_sheet(path):
                refuse_if(classes, "a sheet of counts has no classes. Leave out --classes.")
                return Scores.of(evaluate_counts(read_count_sheet(sheet), counter, plots, progress))
            return Scores.of(evaluate_photos(path, many(classes), counter, plots, progress))
    if model and open_model(model).card.task == "matcher":
        matcher, model = model, None
        method = "pairwise" if method == "memory" else method
    choice = ModelChoice(model, backend, precision, as_path(detections), threshold, matcher)
    with ExitStack() as owned:
        models = choice.load(owned, folders, method)
        settings = ScanSettings(method=method, colour=colour)
        return Scores.of(evaluate_sequences(folders, models, settings, plots, progress))
