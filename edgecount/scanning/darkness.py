"""How much of a pass was too dark to count in."""

import math

from edgecount.common.flaws import flaw_of
from edgecount.common.mask import Mask
from edgecount.sources.frames import Frame

_LOOK_EVERY_S = 0.2
_NOTED_SHARE = 0.1  # of the pass; less is a branch across the lens, or the exposure settling


class Darkness:
    """Looks at a few frames a second."""

    def __init__(self, mask: Mask | None) -> None:
        self._mask = mask
        self._looked_s = -math.inf
        self._looks = 0
        self._dark = 0

    def add(self, frame: Frame) -> None:
        """Takes the next frame."""
        time_s = frame.time_s or 0.0
        if frame.bgr is not None and abs(time_s - self._looked_s) >= _LOOK_EVERY_S:
            self._looked_s = time_s
            self._looks += 1
            self._dark += flaw_of(frame.bgr, self._mask) == "dark"

    def problems(self) -> list[str]:
        """Says so if enough of the pass was dark for its count to be short."""
        share = self._dark / max(self._looks, 1)
        return [f"{share:.0%} of it is too dark to count in"] if share >= _NOTED_SHARE else []
