"""Average precision of boxes, as COCO defines it, but with no cap on the boxes in a photo."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

OVERLAPS = (0.5, 0.6, 0.7)
RECALLS = np.linspace(0, 1, 101)


class BoxMatches(NamedTuple):
    """One photo's detections, from the highest score down."""

    scores: np.ndarray
    classes: np.ndarray
    right: np.ndarray
    """(len(OVERLAPS), N) bool."""
    true_classes: np.ndarray


def overlaps(a_xyxy: np.ndarray, b_xyxy: np.ndarray) -> np.ndarray:
    """Gives the (A, B) intersection over union of each two boxes."""
    a, b = a_xyxy[:, None], b_xyxy[None]
    shared = (
        (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2]))
        .clip(min=0)
        .prod(2)
    )
    areas = (a[..., 2:] - a[..., :2]).prod(2) + (b[..., 2:] - b[..., :2]).prod(2)
    return shared / np.maximum(areas - shared, 1e-9)


def match_boxes(
    boxes: np.ndarray,
    scores: np.ndarray,
    classes: np.ndarray,
    true_boxes: np.ndarray,
    true_classes: np.ndarray,
) -> BoxMatches:
    """Matches one photo's boxes with its labels of the same class, from the highest score down."""
    order = np.argsort(-scores, kind="stable")
    ious = overlaps(boxes[order], true_boxes) * (classes[order, None] == true_classes)
    right = np.zeros((len(OVERLAPS), len(order)), bool)
    for hits, least in zip(right, OVERLAPS, strict=True):
        free = np.ones(len(true_boxes), bool)
        for row in np.flatnonzero((ious >= least).any(1)):
            best = (ious[row] * free).argmax()
            if free[best] and ious[row, best] >= least:
                hits[row], free[best] = True, False
    return BoxMatches(scores[order], classes[order], right, true_classes)


def precision_curves(photos: Sequence[BoxMatches]) -> dict[str, np.ndarray]:
    """Gives each labelled class's best precision, as (len(OVERLAPS), len(RECALLS))."""
    scores, classes, right, true = (np.concatenate(part, -1) for part in zip(*photos, strict=True))
    order, curves = np.argsort(-scores, kind="stable"), {}
    for name, labelled in zip(*np.unique(true, return_counts=True), strict=True):
        found = right[:, order[classes[order] == name]].cumsum(1)
        precision = np.pad(found / np.arange(1, found.shape[1] + 1), ((0, 0), (0, 1)))
        best_from_here = np.maximum.accumulate(precision[:, ::-1], 1)[:, ::-1]
        rows = zip(best_from_here, found / labelled, strict=True)
        curves[str(name)] = np.array([best[recall.searchsorted(RECALLS)] for best, recall in rows])
    return curves


def average_precisions(photos: Sequence[BoxMatches]) -> dict[str, float | None]:
    """Gives the AP at each overlap.

    `ap50` and so on are means over the classes: the paper's mAP. Each class's follow.
    """
    by_class = {name: curve.mean(1) for name, curve in precision_curves(photos).items()}
    metrics: dict[str, float | None] = {}
    for i, overlap in enumerate(OVERLAPS):
        key = f"ap{overlap * 100:.0f}"
        metrics[key] = float(np.mean([ap[i] for ap in by_class.values()])) if by_class else None
        if len(by_class) > 1:
            metrics |= {f"{key} {name}": float(ap[i]) for name, ap in by_class.items()}
    return metrics
