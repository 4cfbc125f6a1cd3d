"""Hand counts that no orchard would give beside what the camera saw, such as a slipped digit."""

from pathlib import Path

import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.report.hand_counts import HandCount

_FACTORS = (0.4, 6.0)  # fruit for each one seen from both sides, some of which shows on both
_ODD_TIMES = (1.8, 3.0)  # the others' factor: never doubted within the first, always past the last
_ODD_SDS = 5.0  # between those, by how much the others differ among themselves
_CHANCE_SDS = 3.5  # more, for the chance in a small count
_SD_A_MEDIAN = 1.48  # a standard deviation over the median deviation
_CONFIRM = "If it is right, write yes beside it in a column headed confirmed"


def check_hand_counts(path: Path, counts: list[HandCount], visible: np.ndarray, sides: int) -> None:
    """Raises an error that names the first line that is hard to believe, and is not confirmed.

    `visible` is the camera's figure for each, from that many `sides`.
    """
    hand = np.array([one.count for one in counts])
    factors = np.log((hand + 1) / (visible + 1))
    for index in np.argsort(-np.abs(factors - np.median(factors))):
        one, others = counts[index], np.delete(factors, index)
        usual = np.median(others)
        spread = _SD_A_MEDIAN * np.median(np.abs(others - usual))
        expected = visible[index] * np.exp(usual)
        chance = _CHANCE_SDS / np.sqrt(1 + min(visible[index], expected))
        allowed = np.hypot(np.clip(_ODD_SDS * spread, *np.log(_ODD_TIMES)), chance)
        if abs(factors[index] - usual) > allowed and not one.is_confirmed:
            raise EdgecountError(
                f"line {one.line}: {one.count:g} for {one.label} is unlike the other counts, by"
                f" which the camera's {visible[index]:.0f} would be about {expected:.0f}. Correct"
                f" it. {_CONFIRM}.",
                path,
            )
    factor, scale = hand.sum() / max(visible.sum(), 1), 2 / min(sides, 2)
    unconfirmed = [one for one in counts if not one.is_confirmed]
    if unconfirmed and not _FACTORS[0] <= factor <= _FACTORS[1] * scale:
        likely = "one tree, and not of the whole place" if factor < 1 else "more than the place"
        raise EdgecountError(
            f"line {unconfirmed[0].line} and on: the counts are {factor:.2g} times what the camera"
            f" saw in the same places. Is each of {likely} that its line names? {_CONFIRM}.",
            path,
        )
