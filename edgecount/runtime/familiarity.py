"""Whether a picture is like those that the model learnt from, judged with no labels."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgecount.runtime.card import Familiar, Spread

ADVICE = (
    "Check it against a few pictures that you have counted (`edgecount eval`), and if it is out,"
    " teach it these trees (`edgecount train`)."
)
UNFAMILIAR_SHARE = 0.25
"""A pass or a report is unfamiliar if this much of its fruit was counted in unfamiliar pictures."""

_FEWEST_OBJECTS = 3
_CHANCE_OBJECTS = 3.0  # the mean of this many fruit varies as much by chance as by the orchard
_RECENT_OBJECTS = 1000  # in a video's running mean: about 20 frames


class Impression(NamedTuple):
    """How one picture struck a model."""

    appearance: np.ndarray
    """The graph's output of that name: the mean features of the fruit, and of the foliage."""
    objects: int
    hesitation: float
    """The peaks over half the threshold, for each clear one. A lost model has many."""

    @property
    def shows_fruit(self) -> bool:
        """Whether it has enough fruit to be judged by. If not, it is judged by its foliage."""
        return self.objects >= _FEWEST_OBJECTS

    def fruit_distance(self, usual: Spread) -> float:
        """Gives how far its fruit is from the usual, allowing for the chance in a mean of few."""
        by_chance = math.sqrt(1 + _CHANCE_OBJECTS / self.objects)
        return self.hesitation * _deviations(self.appearance[0], usual) / by_chance

    def foliage_distance(self, usual: Spread) -> float:
        """Gives how far its foliage is from the usual."""
        return _deviations(self.appearance[1], usual)

    def strangeness(self, familiar: Familiar) -> float:
        """Gives a number that is over 1 for an unfamiliar picture."""
        if self.shows_fruit:
            return self.fruit_distance(familiar.fruit) / familiar.fruit.limit
        return self.foliage_distance(familiar.foliage) / familiar.foliage.limit


def _deviations(features: np.ndarray, usual: Spread) -> float:
    return math.sqrt(np.square((features - usual.mean) / usual.deviation).mean())


@dataclass
class PassFamiliarity:
    """Judges a video as it goes. A frame weighs one more than its count, so headlands little."""

    recent_strangeness: float = 0.0
    total_weight: float = 0.0
    unfamiliar_weight: float = 0.0

    def add(self, value: float, objects: int) -> float:
        """Takes a frame's strangeness and its count, and gives the mean of the last few frames."""
        weight = objects + 1
        self.total_weight += weight
        share = min(weight / min(self.total_weight, _RECENT_OBJECTS), 1)
        self.recent_strangeness += (value - self.recent_strangeness) * share
        self.unfamiliar_weight += weight * (self.recent_strangeness > 1)
        return self.recent_strangeness

    @property
    def unfamiliar(self) -> bool | None:
        """The verdict on all the frames so far, or None if none was judged."""
        if not self.total_weight:
            return None
        return self.unfamiliar_weight >= UNFAMILIAR_SHARE * self.total_weight
