"""Precision, recall and F1 of a model's points, matched one to one with the labels."""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist

from edgecount.modelling.evaluation.scores import Metrics
from edgecount.modelling.labels.dataset import LabelledPhoto

HIT_WITHIN_SIDES = 0.6
"""Of a label's longer side, from its centre: a point anywhere on the fruit, or just beside it."""


def count_hits(photo: LabelledPhoto, points_xy: np.ndarray, usual_size_px: float) -> int:
    """Gives the most labels that can each have a point of their own on them.

    Labels that are only points are taken to be `usual_size_px` across.
    """
    if not (len(points_xy) and len(photo.points_xy)):
        return 0
    sizes_px = (
        np.full(len(photo.points_xy), usual_size_px) if photo.sizes_px is None else photo.sizes_px
    )
    is_on = cdist(photo.points_xy, points_xy) <= HIT_WITHIN_SIDES * sizes_px[:, None]
    return int((maximum_bipartite_matching(csr_matrix(is_on)) >= 0).sum())


def hit_rates(hits: int, counted: int, labelled: int) -> Metrics:
    """Gives the precision, recall and F1 of these totals. One with nothing to go on is None."""
    return {
        "precision": hits / counted if counted else None,
        "recall": hits / labelled if labelled else None,
        "f1": 2 * hits / (counted + labelled) if counted + labelled else None,
    }
