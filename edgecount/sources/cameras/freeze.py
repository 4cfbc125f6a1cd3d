"""Telling a frozen camera from one that looks at a still scene."""

import zlib

import cv2
import numpy as np

FROZEN = "it sends the same picture again and again"

_SAME_VIEW_LEVELS = 10  # the mean difference; a key frame makes 1 to 3, and other trees over 25
_ROWS = np.s_[::16]


class FreezeWatch:
    """A sensor's noise changes every real frame, but H.264 drops the noise between key frames.

    So the repeats of a `compressed` stream count as pictures, until they have gone on for too long
    or end in a jump to another view.
    """

    def __init__(self, stale_s: float, still_s: float | None) -> None:
        """`still_s` is how long a stream may repeat itself, or None if it may not."""
        self._stale_s, self._still_s = stale_s, still_s
        self.frozen_since_s: float | None = None
        """The start of the last spell that was taken for a still scene, and was not."""
        self._frozen_digest: int | None = None
        self.reconnected()

    def reconnected(self) -> None:
        """Forgets the last frame, as a new connection begins."""
        self._digest: int | None = None
        self._rows, self._changed_s = np.zeros(0), 0.0

    def is_frozen(self, time_s: float) -> bool:
        """Says whether the picture has by now been the same for longer than it may."""
        if time_s - self._changed_s <= (self._still_s or self._stale_s):
            return False
        if self._still_s and self._digest != self._frozen_digest:
            self.frozen_since_s, self._frozen_digest = self._changed_s, self._digest
        return True

    def is_live(self, bgr: np.ndarray, time_s: float) -> bool:
        """Says whether this frame shows what is in front of the camera, as far as can be told."""
        rows, is_first = np.ascontiguousarray(bgr[_ROWS]), self._digest is None
        if (digest := zlib.crc32(rows.data)) == self._digest or is_first:
            if is_first:  # a frozen camera has a first frame too
                self._digest, self._rows, self._changed_s = digest, rows, time_s
            return bool(self._still_s) and digest != self._frozen_digest
        was_still = self._still_s and time_s - self._changed_s > self._stale_s
        if was_still and not _is_same_view(rows, self._rows):
            self.frozen_since_s = self._changed_s
        self._digest, self._rows, self._changed_s = digest, rows, time_s
        return True


def _is_same_view(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and cv2.absdiff(first, second).mean() < _SAME_VIEW_LEVELS
