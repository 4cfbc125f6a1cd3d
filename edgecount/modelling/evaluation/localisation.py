"""Algorithm 1's matching, and mean average precision and recall over cut-offs (section IV-C)."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from edgecount.modelling.labels.density import neighbour_distances

_WIDEST_SIGMAS = 2.2


@dataclass(frozen=True)
class Localisation:
    """How well one picture's points lie on its labels."""

    precision: float
    recall: float
    found: np.ndarray
    """(labels,) bool: matched within the widest cut-off."""
    correct: np.ndarray
    """(predictions,) bool, likewise."""


def localise(
    labels_xy: np.ndarray,
    predicted_xy: np.ndarray,
    sigma_share: float,
    picture_wh: tuple[int, int],
    gated: bool = False,
) -> Localisation:
    """Scores one picture. Each label's cut-off runs from its sigma to 2.2 sigma, pixel by pixel.

    Sigma is unbounded, as in the paper. A label on its own takes the picture's short side as the
    distance to its neighbour. With nothing to find recall is 1, and with nothing predicted
    precision is 1 only if that was right.

    Algorithm 1 pairs every point that it can, however far, and to shorten one hopeless pair it
    will shift a chain of right ones onto their neighbours. `gated` makes all hopeless pairs cost
    the same, which stops that.
    """
    found, correct = np.zeros(len(labels_xy), bool), np.zeros(len(predicted_xy), bool)
    if not len(labels_xy) or not len(predicted_xy):
        return Localisation(
            float(len(found) == len(correct)), float(not len(found)), found, correct
        )
    distances = cdist(labels_xy, predicted_xy)
    sigmas = sigma_share * np.nan_to_num(neighbour_distances(labels_xy), posinf=min(picture_wh))
    costs = distances
    if gated:
        costs = np.where(distances <= _WIDEST_SIGMAS * sigmas[:, None], distances, sum(picture_wh))
    labels, predictions = linear_sum_assignment(costs)
    sigmas, errors = sigmas[labels], distances[labels, predictions]
    cut_offs = np.floor((_WIDEST_SIGMAS - 1) * sigmas) + 1
    failed = np.ceil(errors - sigmas).clip(0, cut_offs)
    hits = float((1 - failed / cut_offs).sum())
    found[labels] = correct[predictions] = failed < cut_offs
    return Localisation(hits / len(predicted_xy), hits / len(labels_xy), found, correct)
