"""Simulated motion past the synthetic orchard, with a stop, a reverse and a row behind."""

from collections.abc import Iterator

import numpy as np

from edgecount.sources.frames import Frame, FrameSource, frame_of
from edgecount.sources.mot import SequenceInfo
from edgecount.synthetic.orchard import Scene, draw_scene, draw_trees

_SIZE_WH = (1024, 768)
_BOUNCE_PX = 6
_BEHIND_PARALLAX = 0.4
_POSITIONS_PX = np.r_[0:960:30, [960] * 8, 960:720:-30, 720:1951:30]


class DemoRow(FrameSource):
    """The frames of the synthetic row, and its `true_count`."""

    has_pictures = True

    def __init__(self, seed: int = 0) -> None:
        super().__init__("synthetic-row", SequenceInfo(_SIZE_WH, len(_POSITIONS_PX), 15))
        width, height, length = _SIZE_WH[0], _SIZE_WH[1] + 2 * _BOUNCE_PX, _POSITIONS_PX.max()
        self._seed = seed
        behind_wh = width + round(_BEHIND_PARALLAX * length), height
        self._behind = draw_scene(
            seed + 1, behind_wh, 40, 14 * _BEHIND_PARALLAX, _BEHIND_PARALLAX
        ).bgr
        self._front = np.zeros((height, width + length, 3), np.uint8)
        self._boxes = draw_trees(self._front, np.random.default_rng(seed), 120, 14)
        self.true_count = len(self._boxes)
        self._solid = self._front.max(2, keepdims=True) > 20

    def frames(self) -> Iterator[Frame]:
        """Gives each view as a frame."""
        return (frame_of(number, view.bgr) for number, view in enumerate(self.views(), 1))

    def views(self) -> Iterator[Scene]:
        """Draws each view, with the boxes of the whole front row, in the picture or not."""
        rng, (width, height) = np.random.default_rng(self._seed), _SIZE_WH
        for x in _POSITIONS_PX.tolist():
            y, far_x = rng.integers(2 * _BOUNCE_PX), round(_BEHIND_PARALLAX * x)
            near = np.s_[y : y + height, x : x + width]
            behind = self._behind[y : y + height, far_x : far_x + width]
            bgr = np.where(self._solid[near], self._front[near], behind)
            yield Scene(bgr, self._boxes - [x, y, x, y])
