"""Measuring what the training photos look like to a model, for its card."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from edgecount.modelling.labels.dataset import Dataset
from edgecount.modelling.training.augment import change_look
from edgecount.runtime.card import Familiar, Spread
from edgecount.runtime.counter import Counter
from edgecount.runtime.familiarity import FEWEST_OBJECTS, distance
from edgecount.sources.photos import read_photo

_MOST_PHOTOS, _FEWEST_VIEWS = 80, 24
_SHARED_DEVIATION = (
    0.1  # of the mean one, so that a feature that never varied is not a hair trigger
)
_USUAL_PERCENT = 95
_FEW_PHOTOS = 4  # the spread of this many is about half of the orchard's, in variance


def measure_familiar(counter: Counter, photos: Dataset) -> Familiar | None:
    """Gives the statistics, or None if the graph has no `appearance` or finds next to nothing.

    Each photo is seen as it is, and as another camera might show it, which does the count no harm.
    """
    rng, picked = np.random.default_rng(0), photos[:: math.ceil(len(photos) / _MOST_PHOTOS)]
    views = []
    for photo, _ in itertools.product(picked, range(math.ceil(_FEWEST_VIEWS / 2 / len(picked)))):
        bgr = read_photo(photo.path)
        plain = counter.infer_at_best_zoom(bgr)
        if plain.appearance is None:
            return None
        views += [plain, counter.infer(change_look(bgr, rng), plain.zoom)]
    appearances = np.array([view.appearance for view in views])
    counts = np.array([view.sure for view in views])
    enough = counts >= FEWEST_OBJECTS
    if enough.sum() < 2:
        return None
    return Familiar(
        fruit=_spread(appearances[enough, 0], counts[enough].tolist(), len(picked)),
        foliage=_spread(appearances[:, 1], [math.inf] * len(views), len(picked)),
    )


def _spread(features: np.ndarray, counts: Sequence[float], photos: int) -> Spread:
    deviation = features.std(0, dtype=float)
    deviation += _SHARED_DEVIATION * deviation.mean() + 1e-4
    mean = features.mean(0, dtype=float)
    spread = Spread(mean=mean.round(4).tolist(), deviation=deviation.round(4).tolist(), limit=1)
    distances = [distance(one, spread, count) for one, count in zip(features, counts, strict=True)]
    limit = np.percentile(distances, _USUAL_PERCENT) * math.sqrt(1 + _FEW_PHOTOS / photos)
    return spread.model_copy(update={"limit": round(max(float(limit), 1.0), 3)})
