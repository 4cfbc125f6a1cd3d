"""`edgecount eval`"""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgecount.cli import options, scan_setup
from edgecount.cli.config import Config
from edgecount.cli.output import print_metrics, progress_bar
from edgecount.errors import EdgecountError

if TYPE_CHECKING:
    from edgecount.evaluation.photos import Metrics
    from edgecount.runtime.counter import Counter
    from edgecount.tracking.scan import Detector, Method

_log = logging.getLogger(__name__)


def evaluate(
    data: Annotated[
        Path, typer.Argument(help="Labelled photos, or MOT folders. Its val split, if it has one.")
    ],
    model: Annotated[
        str | None,
        typer.Option("--model", "-m", help=f"{options.MODEL_HELP} Default: count's or scan's."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="A folder for plots and worst photos.")] = None,
    classes: options.Classes = None,
    detections: Annotated[
        Path | None, typer.Option(help="In each MOT folder, in place of a model: det/det.txt.")
    ] = None,
    threshold: scan_setup.Threshold = None,
    method: scan_setup.MethodOption = "memory",
    matcher: scan_setup.MatcherOption = "matcher",
    colour: scan_setup.Colour = False,
    peaks: options.Peaks = "fast",
    backend: options.Backend = "auto",
    precision: options.Precision = None,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Score a model on labelled photos or sequences."""
    from edgecount.labels.discover import validation_part
    from edgecount.labels.identities import labelled_sequences
    from edgecount.runtime.counter import Counter
    from edgecount.runtime.model import open_model

    with ExitStack() as owned:
        if folders := labelled_sequences(validation_part(data) or data):
            if model and open_model(model).card.task == "matcher":
                matcher, method = model, "pairwise" if method == "memory" else method
                model = None
            scan_setup.check_one_file_each(folders, detections)
            detector_for = scan_setup.open_detectors(
                owned, model, detections, threshold, None, backend, precision
            )
            how = scan_setup.open_method(owned, method, matcher, colour, backend, precision)
            metrics = _on_sequences(folders, detector_for, how, out)
        elif detections or method != "memory":
            raise typer.BadParameter(f"{data} has no MOT folder with a gt/gt.txt to scan.")
        else:
            counter = owned.enter_context(Counter.load(model or "apple", backend, precision, peaks))
            metrics = _on_photos(data, classes, counter, out)
    print_metrics(metrics, as_json)
    if out:
        _log.info("The pictures are in %s.", out)


def _on_photos(
    data: Path, classes: list[str] | None, counter: "Counter", out: Path | None
) -> "Metrics":
    from edgecount.evaluation.photos import score_photo, summarise
    from edgecount.labels.classes import choose_classes
    from edgecount.labels.discover import for_judging, read_labels

    if out:
        from edgecount.evaluation.plots import draw_evaluation
    samples, scored = read_labels(data, classes or ()), []
    if not classes:  # those that the model was trained on
        trained = counter.card.training.get("settings", {}).get("classes", ())
        samples = choose_classes(samples, trained, strict=False)
    samples = for_judging(samples) or samples
    with progress_bar("Scoring") as show:
        for sample in samples:
            scored.append(score_photo(counter, sample))
            show(len(scored) / len(samples), "")
    if out:
        draw_evaluation(scored, out)
    return summarise(scored)


def _on_sequences(
    folders: list[Path],
    detector_for: "Callable[[Path], Detector]",
    method: "Method",
    out: Path | None,
) -> "Metrics":
    from edgecount.capture.sequence import open_sequence
    from edgecount.evaluation import sequences
    from edgecount.evaluation.pairs import PairTally
    from edgecount.evaluation.photos import rounded
    from edgecount.labels.identities import Identities
    from edgecount.tracking.scan import Scan

    if out:
        from edgecount.evaluation.plots import plot_counts
    tally, counts = PairTally(), []
    for folder in folders:
        try:
            truth, scan = (
                Identities(folder),
                Scan(open_sequence(folder), detector_for(folder), method),
            )
            sequences.tally_pairs(scan, truth, tally)
            if scan.result.problems:
                raise EdgecountError(f"{scan.result.problems[0]}, so it cannot be scored.")
        except EdgecountError as error:
            raise EdgecountError(f"{folder}: {error}") from error
        counts.append(sequences.Counted(scan.result.count, truth.count))
        _log.info("%s: %d counted, %d labelled.", folder, *counts[-1])
    if out:
        plot_counts([c.true_count for c in counts], [c.counted for c in counts], out / "counts.png")
    return rounded(sequences.summarise_sequences(counts, tally))
