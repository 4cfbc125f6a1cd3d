"""A scan's scores on sequences with labelled identities."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from edgecount.modelling.evaluation.boxes import overlaps
from edgecount.modelling.evaluation.counts import count_errors
from edgecount.modelling.evaluation.pairs import PairTally
from edgecount.modelling.labels.identities import Identities
from edgecount.runtime.result import Found
from edgecount.scanning.result import Step
from edgecount.tracking.interface import links_between

_LEAST_OVERLAP = 0.3  # low, since a point's square only stands in for its box


class SequenceCount(NamedTuple):
    """One sequence's count, and its labelled identities."""

    counted: int
    true_count: int


def true_identities(found: Found, boxes_xyxy: np.ndarray, identities: np.ndarray) -> np.ndarray:
    """Gives each detection's labelled identity, or NaN if it lies on no label."""
    ious = overlaps(found.boxes_or_squares(), boxes_xyxy)
    rows, columns = linear_sum_assignment(ious, maximize=True)
    true = np.full(found.count, np.nan)
    true[rows] = np.where(ious[rows, columns] >= _LEAST_OVERLAP, identities[columns], np.nan)
    return true


class PairScorer:
    """Scores the matches of one sequence's steps against its labelled identities."""

    def __init__(self, truth: Identities, tally: PairTally) -> None:
        self._truth = truth
        self._tally = tally
        self._true_before = np.zeros(0)

    def add(self, step: Step) -> None:
        """Adds the pairs between this step and the one before to the tally."""
        before, links = self._true_before, step.tracker.links
        true = true_identities(step.found, *self._truth.in_frame(step.frame.number))
        # Nobody knows whether two detections that lie on no label are one object.
        unknown = np.isnan(true) & np.isnan(np.append(before, 0))[links]
        self._tally.add(np.where(unknown, -1, links), links_between(before, true), len(before))
        self._true_before = true


def summarise_sequences(counts: list[SequenceCount], tally: PairTally) -> dict[str, float | None]:
    """Gives the metrics of these sequences together.

    `r2` is that of the regression line, as in the counting paper, and so is blind to bias.
    """
    counted, true = [c.counted for c in counts], [c.true_count for c in counts]
    has_spread = len(counts) > 2 and np.ptp(counted) and np.ptp(true)
    return {
        "sequences": len(counts),
        "objects": sum(true),
        **count_errors(counted, true),
        "r2": float(np.corrcoef(counted, true)[0, 1] ** 2) if has_spread else None,
        **tally.metrics(),
    }
