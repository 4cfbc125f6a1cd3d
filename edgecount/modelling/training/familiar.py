"""Measuring what the training photos look like to a model, for its card."""

import math
from collections.abc import Callable

import numpy as np

from edgecount.modelling.labels.dataset import Dataset
from edgecount.runtime.card import Familiar, Spread
from edgecount.runtime.counter import Counter
from edgecount.runtime.familiarity import Impression
from edgecount.sources.photos import read_photo

_MOST_PHOTOS, _FEWEST_PHOTOS = 120, 3
_SHARED_DEVIATION = 0.1  # of the mean one, so that a feature that never varied is no hair trigger
_USUAL_PERCENT = 96


def measure_familiar(counter: Counter, photos: Dataset) -> Familiar | None:
    """Gives the statistics, or None if the graph has no `appearance` or finds next to nothing."""
    every = []
    for photo in photos[:: math.ceil(len(photos) / _MOST_PHOTOS)]:
        impression = counter.infer_at_best_zoom(read_photo(photo.path)).impression
        if impression is None:
            return None
        every.append(impression)
    with_fruit = [one for one in every if one.shows_fruit]
    if len(with_fruit) < _FEWEST_PHOTOS:
        return None
    return Familiar(
        fruit=_spread(with_fruit, 0, Impression.fruit_distance),
        foliage=_spread(every, 1, Impression.foliage_distance),
    )


def _spread(
    impressions: list[Impression], row: int, distance: Callable[[Impression, Spread], float]
) -> Spread:
    """Each photo is measured against the others, as a new one will be, so few give a wide limit."""
    features = np.array([one.appearance[row] for one in impressions], float)
    distances = [
        distance(one, _spread_of(np.delete(features, index, 0)))
        for index, one in enumerate(impressions)
    ]
    return _spread_of(features, float(np.percentile(distances, _USUAL_PERCENT)))


def _spread_of(features: np.ndarray, limit: float = 1.0) -> Spread:
    deviation = features.std(0)
    deviation += _SHARED_DEVIATION * deviation.mean() + 1e-4
    return Spread(
        mean=features.mean(0).round(4).tolist(),
        deviation=deviation.round(4).tolist(),
        limit=round(max(limit, 1.0), 3),
    )
