"""A camera that shows the toy model's dots from wherever a test puts it."""

import time

import numpy as np

from edgecount.sources.cameras.camera import CapturedFrame
from tests.toys import dots

SIZE = "video/x-raw,width=320,height=240,framerate=30/1"
NOISE = f"videotestsrc is-live=true pattern=snow ! {SIZE}"
"""A GStreamer source."""

_GRID = np.mgrid[20:4000:40, 24:190:48].reshape(2, -1).T
_RNG = np.random.default_rng(0)
ROW_XY = (_GRID + _RNG.uniform(-12, 12, _GRID.shape))[_RNG.random(len(_GRID)) < 0.8]
_SHADE = _RNG.integers(0, 50, (24, 600, 1), np.uint8).repeat(8, 0).repeat(8, 1)


def view_at(x):
    near = ROW_XY[np.abs(ROW_XY[:, 0] - x - 128) < 150]
    return dots(near - [x, 0]) - _SHADE[:, x : x + 256]


def dots_between(first_x, last_x):
    return int(((ROW_XY[:, 0] > first_x) & (ROW_XY[:, 0] < last_x + 256)).sum())


class FakeCamera:
    def __init__(self, settings):
        self.settings, self.dropped, self.failures, self.ended = settings, 0, 0, False
        self.frozen_since_s, self.light = None, 1.0
        self.fault, self.x, self.target_x, self.shown = None, 0, 0, 0

    def take(self, wait_s):
        time.sleep(wait_s if self.fault else 0.01)
        if self.fault:
            return None
        self.x, self.shown = min(self.x + 8, self.target_x), self.shown + 1
        return CapturedFrame((self.light * view_at(self.x)).astype(np.uint8), time.monotonic())

    def close(self):
        pass
