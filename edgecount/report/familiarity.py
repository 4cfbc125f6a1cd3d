"""How much of a report was counted in pictures that the model does not know."""

from collections.abc import Iterable

import numpy as np

from edgecount.survey.reader import PassRecord


def unfamiliar_share(passes: Iterable[PassRecord]) -> float | None:
    """Gives the share of these passes that was unfamiliar, or None if no model could tell.

    Each fruit weighs one, and so does each look, so that a pass that found nothing has a say.
    """
    verdicts = [np.zeros(0)]
    for one in passes:
        if len(one.look_s):
            nearest = one.look_s.searchsorted(one.fruit_s).clip(max=len(one.look_s) - 1)
            verdicts += [one.unfamiliar, one.unfamiliar[nearest]]
    every = np.concatenate(verdicts)
    return None if np.isnan(every).all() else float(np.nanmean(every))
