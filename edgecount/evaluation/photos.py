"""A model's scores on labelled photos."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from edgecount.capture.photos import read_photo
from edgecount.errors import EdgecountError
from edgecount.evaluation.boxes import BoxMatches, average_precisions, match_boxes
from edgecount.evaluation.counts import count_errors
from edgecount.evaluation.localisation import Localisation, localise
from edgecount.evaluation.maps import map_quality
from edgecount.labels.dataset import Sample
from edgecount.runtime.counter import Counter
from edgecount.runtime.result import Found

Metrics = dict[str, float | None]

_LEAST_BOX_SCORE = 0.02  # average precision needs the doubtful boxes too


@dataclass(frozen=True)
class Scored:
    sample: Sample
    found: Found
    """Without its density map, so that memory does not grow with the maps."""
    algorithm_1: Localisation
    gated: Localisation
    density_sum: float | None
    psnr_ssim: tuple[float, float] | None
    boxes: BoxMatches | None

    @property
    def true_count(self) -> int:
        return len(self.sample.points_xy)


def score_photo(counter: Counter, sample: Sample) -> Scored:
    card = counter.card
    least_score = _LEAST_BOX_SCORE if card.task == "boxes" else None
    candidates = counter(read_photo(sample.path), least_score=least_score)
    found = candidates.where(candidates.scores >= card.readout.threshold)
    matching = sample.points_xy, found.points_xy, card.sigma_share, sample.size_wh
    return Scored(
        sample,
        replace(found, density=None),
        localise(*matching),
        localise(*matching, gated=True),
        found.density.total if found.density else None,
        map_quality(found.density, sample, card) if found.density else None,
        _match_boxes(candidates, sample, card.classes),
    )


def _match_boxes(found: Found, sample: Sample, names: list[str]) -> BoxMatches | None:
    if found.boxes_xyxy is None or sample.boxes_wh is None or sample.classes is None:
        return None
    unknown = set(sample.classes.tolist()) - set(names)
    if unknown and len(names) > 1:
        raise EdgecountError(
            f"{sample.path} has a '{min(unknown)}', and the model knows only {', '.join(names)}."
        )
    # To a model of one class, whatever is labelled is of that class.
    true_classes = sample.classes if len(names) > 1 else np.array(names).repeat(len(sample.classes))
    true = np.hstack(
        [sample.points_xy - sample.boxes_wh / 2, sample.points_xy + sample.boxes_wh / 2]
    )
    classes = np.array(names)[found.class_ids]
    return match_boxes(found.boxes_xyxy, found.scores, classes, true, true_classes)


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return float(np.mean(listed)) if listed else None


def rounded(metrics: Metrics) -> Metrics:
    return {name: None if value is None else round(value, 4) for name, value in metrics.items()}


def summarise(photos: list[Scored]) -> Metrics:
    true = [photo.true_count for photo in photos]
    metrics: Metrics = {
        "images": len(photos),
        "objects": sum(true),
        **count_errors([photo.found.count for photo in photos], true),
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
