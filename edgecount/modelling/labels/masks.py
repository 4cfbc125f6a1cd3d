"""Painted masks: their boxes, and whether they show one object or several."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from edgecount.modelling.labels.dataset import Label, around
from edgecount.modelling.labels.shapes import joined
from edgecount.sources.photos import MAX_PIXELS

_SPECK_SHARE = 0.05  # of the largest piece's area: a slip of the brush
_ROUND_FILL = 0.85  # share of its enclosing circle that a round hull fills
_CORE_DEPTH = 0.7  # share of the greatest depth at which touching fruit come apart
_RING_RADII = 1.25  # a ring of this many of a lobe's radii ...
_RING_OUTSIDE = 0.65  # ... lies this much outside the mask, if the lobe is round
_RING = np.exp(2j * np.pi * np.linspace(0, 1, 48, endpoint=False))
_LEAST_LOBE_PX = 3  # under this radius everything is round
_MOST_LOBES = 4  # that crossing twigs cut one fruit into


class PaintedMask(NamedTuple):
    """A mask cut to its box."""

    pixels: np.ndarray
    """(H, W) uint8, 1 where it is painted."""
    left: float
    top: float

    @property
    def is_round(self) -> bool:
        """Whether its convex hull is nearly a circle, as a fruit's is even behind a leaf."""
        hull = cv2.convexHull(cv2.findNonZero(self.pixels))
        radius = cv2.minEnclosingCircle(hull)[1]
        return bool(cv2.contourArea(hull) >= _ROUND_FILL * np.pi * radius**2)

    def label(self) -> Label:
        """Makes the label of the whole mask."""
        height, width = self.pixels.shape
        whole = around([self.left, self.top, self.left + width, self.top + height])
        lobes = self._round_lobes()
        is_cluster = lobes > _MOST_LOBES or (lobes > 1 and not self.is_round)
        return whole._replace(may_be_several=is_cluster or joined(self._pieces()).may_be_several)

    def _pieces(self) -> list[Label]:
        pieces = cv2.connectedComponentsWithStats(self.pixels)[2][1:]
        least_area = _SPECK_SHARE * pieces[:, cv2.CC_STAT_AREA].max()
        return [
            around([left, top, left + width, top + height])
            for left, top, width, height, area in pieces
            if area >= least_area
        ]

    def _round_lobes(self) -> int:
        """Counts the thick places whose outline is most of a circle."""
        depth = cv2.distanceTransform(np.pad(self.pixels, 1), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        is_core = depth >= max(_CORE_DEPTH * depth.max(), _LEAST_LOBE_PX)
        cores = cv2.connectedComponentsWithStats(is_core.astype(np.uint8))[3][1:]
        lobes = 0
        for x, y in cores:
            ring = complex(x, y) + _RING_RADII * depth[round(y), round(x)] * _RING
            rows = ring.imag.round().astype(int).clip(0, depth.shape[0] - 1)
            columns = ring.real.round().astype(int).clip(0, depth.shape[1] - 1)
            is_compact = is_core[round(y), round(x)]  # a crescent's centre lies off its core
            lobes += int(is_compact and np.mean(depth[rows, columns] == 0) >= _RING_OUTSIDE)
        return lobes


def _cut(pixels: np.ndarray, left: float, top: float) -> PaintedMask | None:
    painted = np.ascontiguousarray(pixels > 0, np.uint8)
    if not painted.any():
        return None
    x, y, width, height = cv2.boundingRect(painted)
    return PaintedMask(painted[y : y + height, x : x + width].copy(), left + x, top + y)


def mask_from_runs(
    runs: Sequence[int], size_wh: tuple[int, int], by_columns: bool = False
) -> PaintedMask | None:
    """Decodes run lengths, which begin with an unpainted run. Gives None if nothing is painted."""
    width, height = size_wh
    if min(*size_wh, *runs) < 0 or not 0 < sum(runs) <= width * height <= MAX_PIXELS:
        raise ValueError(f"a mask's run lengths do not fit its size of {width}x{height}")
    line_px = height if by_columns else width
    # Only the lines that have paint are made, since a fruit is a small part of a photo.
    first_line, start = divmod(runs[0], line_px)
    lengths = [start, *runs[1 : len(runs) // 2 * 2]]
    flat = np.repeat((np.arange(len(lengths)) % 2).astype(np.uint8), lengths)
    lines = np.pad(flat, (0, -len(flat) % line_px)).reshape(-1, line_px)
    return _cut(lines.T, first_line, 0) if by_columns else _cut(lines, 0, first_line)


def mask_from_png(data: bytes, left: float, top: float) -> PaintedMask | None:
    """Decodes a picture of a mask that lies at that place. Gives None if nothing is painted."""
    try:
        with Image.open(io.BytesIO(data), formats=["PNG"]) as picture:
            has_alpha = picture.has_transparency_data
            band = picture.convert("RGBA").getchannel("A") if has_alpha else picture.convert("L")
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError("a mask is not a PNG picture") from error
    return _cut(np.asarray(band), left, top)
