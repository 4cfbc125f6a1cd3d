"""A model's scores on labelled photos."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.modelling.evaluation.boxes import BoxMatches, average_precisions, match_boxes
from edgecount.modelling.evaluation.counts import count_errors
from edgecount.modelling.evaluation.hits import count_hits, hit_rates
from edgecount.modelling.evaluation.localisation import Localisation, localise
from edgecount.modelling.evaluation.maps import map_quality
from edgecount.modelling.evaluation.scores import Metrics
from edgecount.modelling.labels.dataset import LabelledPhoto
from edgecount.runtime.counter import Counter
from edgecount.runtime.framing import natural_scale
from edgecount.runtime.result import Found
from edgecount.sources.photos import read_photo

_LEAST_BOX_SCORE = 0.02  # average precision needs the doubtful boxes too


@dataclass(frozen=True)
class Scored:
    """One labelled photo, with what the model found in it and how that compares."""

    sample: LabelledPhoto
    found: Found
    """Without its density map, so that memory does not grow with the maps."""
    algorithm_1: Localisation
    gated: Localisation
    hits: int
    density_sum: float | None
    psnr_ssim: tuple[float, float] | None
    boxes: BoxMatches | None

    @property
    def true_count(self) -> int:
        """How many objects are labelled."""
        return len(self.sample.points_xy)


def score_photo(counter: Counter, sample: LabelledPhoto, with_boxes: bool = True) -> Scored:
    """Counts a labelled photo, and compares that with its labels.

    Without `with_boxes`, a detector's boxes and classes are not judged.
    """
    card = counter.card
    least_score = _LEAST_BOX_SCORE if card.task == "boxes" else None
    candidates = counter(read_photo(sample.path), least_score=least_score)
    found = candidates.where(candidates.scores >= card.readout.threshold)
    matching = sample.points_xy, found.points_xy, card.sigma_share, sample.size_wh
    usual_size_px = card.usual_size_px / card.zoom / natural_scale(sample.size_wh, card.input_wh)
    return Scored(
        sample,
        replace(found, density=None),
        localise(*matching),
        localise(*matching, gated=True),
        count_hits(sample, found.points_xy, usual_size_px),
        found.density.total if found.density else None,
        map_quality(found.density, sample, card) if found.density else None,
        _match_boxes(candidates, sample, card.classes) if with_boxes else None,
    )


def _match_boxes(found: Found, sample: LabelledPhoto, names: list[str]) -> BoxMatches | None:
    if found.boxes_xyxy is None or sample.boxes_wh is None:
        return None
    if len(names) == 1:  # to a model of one class, whatever is labelled is of that class
        true_classes = np.array(names).repeat(len(sample.points_xy))
    elif sample.classes is None:
        return None
    elif unknown := set(sample.classes.tolist()) - set(names):
        raise EdgecountError(
            f"it has a '{min(unknown)}', and the model knows only {', '.join(names)}.", sample.path
        )
    else:
        true_classes = sample.classes
    half = sample.boxes_wh / 2
    true = np.hstack([sample.points_xy - half, sample.points_xy + half])
    classes = np.array(names)[found.class_ids]
    return match_boxes(found.boxes_xyxy, found.scores, classes, true, true_classes)


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return float(np.mean(listed)) if listed else None


def rounded(metrics: Metrics) -> Metrics:
    """Gives the metrics to four decimals."""
    return {name: None if value is None else round(value, 4) for name, value in metrics.items()}


def summarise(photos: list[Scored]) -> Metrics:
    """Gives the metrics of these photos together."""
    true = [photo.true_count for photo in photos]
    counted = [photo.found.count for photo in photos]
    metrics: Metrics = {
        "images": len(photos),
        "objects": sum(true),
        **count_errors(counted, true),
        **hit_rates(sum(photo.hits for photo in photos), sum(counted), sum(true)),
        "map": _mean(photo.algorithm_1.precision for photo in photos),
        "mar": _mean(photo.algorithm_1.recall for photo in photos),
        "map_gated": _mean(photo.gated.precision for photo in photos),
        "mar_gated": _mean(photo.gated.recall for photo in photos),
    }
    if sums := [photo.density_sum for photo in photos if photo.density_sum is not None]:
        metrics["density_sum_pmae"] = count_errors(sums, true)["pmae"]
        metrics["psnr"] = _mean(photo.psnr_ssim[0] for photo in photos if photo.psnr_ssim)
        metrics["ssim"] = _mean(photo.psnr_ssim[1] for photo in photos if photo.psnr_ssim)
    if boxes := [photo.boxes for photo in photos if photo.boxes]:
        metrics |= average_precisions(boxes)
    return rounded(metrics)
