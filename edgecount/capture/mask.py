"""The part of the picture in which fruit is counted: not the ground, and not the tractor."""

import re
import zlib
from pathlib import Path

import cv2
import numpy as np

from edgecount.capture.photos import SUFFIXES, read_photo
from edgecount.errors import EdgecountError

_CELLS = 400
_EDGE = re.compile(r"(top|bottom|left|right) *[=:]? *(\d+(?:\.\d+)?) *%")


class Mask:
    """From edges to cut, as in `bottom=20% left=5%`, or a picture that is black where to cut."""

    def __init__(self, text: str) -> None:
        self.text = text
        if Path(text).suffix.lower() in SUFFIXES:
            grey = cv2.resize(read_photo(Path(text)).max(2), (_CELLS, _CELLS))
            self._shown = grey > 16
        else:
            self._shown = _without_edges(text)
        if self._shown.mean() < 0.05:
            raise EdgecountError(f"the mask '{text}' leaves out nearly all of the picture.")

    def __repr__(self) -> str:
        return f"Mask({zlib.crc32(self._shown.tobytes())})"

    def shows(self, across: np.ndarray, down: np.ndarray) -> np.ndarray:
        """Places are shares of the picture's width and height."""
        x, y = ((share * _CELLS).astype(int).clip(0, _CELLS - 1) for share in (across, down))
        return self._shown[y, x]

    def grid(self, width: int, height: int) -> np.ndarray:
        down, across = np.ogrid[:height, :width]
        return self.shows((across + 0.5) / width, (down + 0.5) / height)


def _without_edges(text: str) -> np.ndarray:
    if _EDGE.sub("", text.lower()).strip(" ,;") not in ("", "none"):
        raise EdgecountError(
            f"the mask '{text}' is neither a picture nor edges such as 'bottom=20% left=5%'."
        )
    shown = np.ones((_CELLS, _CELLS), bool)
    sides = {"top": shown, "bottom": shown[::-1], "left": shown.T, "right": shown.T[::-1]}
    for edge, percent in _EDGE.findall(text.lower()):
        sides[edge][: round(float(percent) * _CELLS / 100)] = False
    return shown
