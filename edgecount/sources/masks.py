"""Masks as users give them: edges to cut, or a picture."""

import re
from pathlib import Path

import cv2
import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.common.mask import CELLS, Mask
from edgecount.sources.photos import SUFFIXES, read_photo

_EDGE = re.compile(r"(top|bottom|left|right) *[=:]? *(\d+(?:\.\d+)?) *%")
_BLACK_LEVEL = 16  # JPEG leaves black a little above 0
_LEAST_SHOWN_SHARE = 0.05  # less is a slip, such as a picture drawn the other way round


def read_mask(text: str) -> Mask | None:
    """Reads edges such as `bottom=20% left=5%`, or a picture that is black where nothing counts.

    A mask that hides nothing, such as `none`, is None.
    """
    if Path(text).suffix.lower() in SUFFIXES:
        shown = cv2.resize(read_photo(Path(text)).max(2), (CELLS, CELLS)) > _BLACK_LEVEL
    else:
        shown = _without_edges(text)
    if shown.mean() < _LEAST_SHOWN_SHARE:
        raise EdgecountError(f"the mask '{text}' leaves out nearly all of the picture.")
    return None if shown.all() else Mask(shown, text)


def _without_edges(text: str) -> np.ndarray:
    if _EDGE.sub("", text.lower()).strip(" ,;") not in ("", "none"):
        raise EdgecountError(
            f"the mask '{text}' is neither a picture nor edges such as 'bottom=20% left=5%'."
        )
    shown = np.ones((CELLS, CELLS), bool)
    sides = {"top": shown, "bottom": shown[::-1], "left": shown.T, "right": shown.T[::-1]}
    for edge, percent in _EDGE.findall(text.lower()):
        sides[edge][: round(float(percent) * CELLS / 100)] = False
    return shown
