"""Whether a picture is like those that the model learnt from, judged with no labels."""

import math
from dataclasses import dataclass

import numpy as np

from edgecount.runtime.card import Familiar, Spread

ADVICE = (
    "Check it against a few pictures that you have counted (`edgecount eval`), and if it is out,"
    " teach it these trees (`edgecount train`)."
)
UNFAMILIAR_SHARE = 0.25
"""A pass or a report is unfamiliar if this much of its fruit was counted in unfamiliar pictures."""

FEWEST_OBJECTS = 3
"""With fewer, the fruit's appearance is mostly chance, and the foliage is judged in its place."""

_CHANCE_OBJECTS = 3.0  # the mean of this many fruit varies as much by chance as by the orchard
_RECENT_OBJECTS = 1000  # in a video's running mean: about 20 frames


def distance(appearance: np.ndarray, spread: Spread, objects: float = math.inf) -> float:
    """Gives how many deviations these features are from the usual, as a root mean square.

    It allows for their being the mean of only so many `objects`.
    """
    deviations = (appearance - spread.mean) / spread.deviation
    return math.sqrt(np.square(deviations).mean() / (1 + _CHANCE_OBJECTS / objects))


def strangeness(appearance: np.ndarray, objects: int, familiar: Familiar) -> float:
    """Gives a number that is over 1 for an unfamiliar picture, in which `objects` were counted."""
    if objects >= FEWEST_OBJECTS:
        return distance(appearance[0], familiar.fruit, objects) / familiar.fruit.limit
    return distance(appearance[1], familiar.foliage) / familiar.foliage.limit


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
