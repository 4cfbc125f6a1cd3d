"""The whole of `eval`: running a model over labelled photos or sequences, and scoring it."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from edgecount.common.errors import EdgecountError, blaming
from edgecount.common.progress import Progress
from edgecount.modelling.evaluation.counts import count_errors
from edgecount.modelling.evaluation.pairs import PairTally
from edgecount.modelling.evaluation.photos import rounded, score_photo, summarise
from edgecount.modelling.evaluation.scores import Metrics
from edgecount.modelling.evaluation.sequences import PairScorer, SequenceCount, summarise_sequences
from edgecount.modelling.labels.classes import choose_classes
from edgecount.modelling.labels.discover import for_judging, read_labels
from edgecount.modelling.labels.identities import Identities
from edgecount.runtime.counter import Counter
from edgecount.scanning.models import LoadedModels
from edgecount.scanning.one_pass import run_pass
from edgecount.scanning.settings import ScanSettings
from edgecount.sources.photos import read_photo
from edgecount.sources.recordings import open_recording

_log = logging.getLogger(__name__)


def evaluate_photos(
    data: Path, classes: Sequence[str], counter: Counter, out: Path | None, progress: Progress
) -> Metrics:
    """Scores the validation photos in `data`, or all if it has no split. `out` gets the plots."""
    if out:
        from edgecount.modelling.evaluation.plots import draw_evaluation  # needs an extra, so now
    photos, scored = read_labels(data, classes), []
    if not classes:  # those that the model was trained on
        trained = counter.card.training.get("settings", {}).get("classes", ())
        photos = choose_classes(photos, trained, strict=False)
    photos = for_judging(photos) or photos
    for photo in photos:
        scored.append(score_photo(counter, photo))
        progress(len(scored) / len(photos), "")
    if out:
        draw_evaluation(scored, out)
    return summarise(scored)


def evaluate_counts(
    true: Mapping[Path, int], counter: Counter, out: Path | None, progress: Progress
) -> Metrics:
    """Scores the model's count of each photo against its `true` one. `out` gets the plot."""
    if out:
        from edgecount.modelling.evaluation.plots import plot_counts  # needs an extra, so now
    counted, labelled = [], list(true.values())
    for path in true:
        with blaming(path):
            counted.append(counter(read_photo(path)).count)
        progress(len(counted) / len(true), "")
    if out:
        plot_counts(labelled, counted, out / "counts.png")
    return rounded(
        {"images": len(true), "objects": sum(labelled), **count_errors(counted, labelled)}
    )


def evaluate_sequences(
    folders: list[Path],
    models: LoadedModels,
    settings: ScanSettings,
    out: Path | None,
    progress: Progress,
) -> Metrics:
    """Scans each MOT folder, and scores it against its identities. `out` gets the plot."""
    if out:
        from edgecount.modelling.evaluation.plots import plot_counts  # needs an extra, so now
    tally, counts = PairTally(), []
    for folder in folders:
        with blaming(folder):
            truth = Identities(folder)
            result = run_pass(
                open_recording(folder),
                models.detector_for(folder),
                settings,
                matcher=models.matcher,
                on_step=PairScorer(truth, tally).add,
            )
            if result.problems:
                raise EdgecountError(f"{result.problems[0]}, so it cannot be scored.")
        counts.append(SequenceCount(result.count, truth.count))
        _log.info("%s: %d counted, %d labelled.", folder, result.count, truth.count)
        progress(len(counts) / len(folders), "")
    if out:
        plot_counts([c.true_count for c in counts], [c.counted for c in counts], out / "counts.png")
    return rounded(summarise_sequences(counts, tally))
