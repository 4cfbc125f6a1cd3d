"""A scan's scores on sequences with labelled identities."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from edgecount.evaluation.boxes import overlaps
from edgecount.evaluation.counts import count_errors
from edgecount.evaluation.pairs import PairTally
from edgecount.labels.identities import Identities
from edgecount.runtime.result import Found
from edgecount.tracking.pairwise import PairwiseCounter
from edgecount.tracking.scan import Step

_LEAST_OVERLAP = 0.3  # low, since a point's square only stands in for its box


class Counted(NamedTuple):
    counted: int
    true_count: int


def true_identities(found: Found, boxes_xyxy: np.ndarray, identities: np.ndarray) -> np.ndarray:
    """Each detection's labelled identity, or NaN if it lies on no label."""
    ious = overlaps(found.boxes_or_squares(), boxes_xyxy)
    rows, columns = linear_sum_assignment(ious, maximize=True)
    true = np.full(found.count, np.nan)
    true[rows] = np.where(ious[rows, columns] >= _LEAST_OVERLAP, identities[columns], np.nan)
    return true


def _links(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    index = {
        identity: row for row, identity in enumerate(before.tolist()) if not np.isnan(identity)
    }
    return np.array([index.get(identity, -1) for identity in after.tolist()], int)


def tally_pairs(steps: Iterable[Step], truth: Identities, tally: PairTally) -> None:
    given_before = true_before = np.zeros(0)
    for step in steps:
        true = true_identities(step.found, *truth.in_frame(step.frame.number))
        if isinstance(step.tracker, PairwiseCounter):  # best-match gives one identity to several
            links = step.tracker.links
        else:
            links = _links(given_before, step.identities)
        # Nobody knows whether two detections that lie on no label are one object.
        unknown = np.isnan(true) & np.isnan(np.append(true_before, 0))[links]
        tally.add(np.where(unknown, -1, links), _links(true_before, true), len(true_before))
        given_before, true_before = step.identities, true


def summarise_sequences(counts: list[Counted], tally: PairTally) -> dict[str, float | None]:
    """`r2` is that of the regression line, as in the counting paper, and so is blind to bias."""
    counted, true = [c.counted for c in counts], [c.true_count for c in counts]
    has_spread = len(counts) > 2 and np.ptp(counted) and np.ptp(true)
    return {
        "sequences": len(counts),
        "objects": sum(true),
        **count_errors(counted, true),
        "r2": float(np.corrcoef(counted, true)[0, 1] ** 2) if has_spread else None,
        **tally.metrics(),
    }
