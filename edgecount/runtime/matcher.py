"""The counting paper's fruit matching: a similarity for every pair of patches, then a decision."""

from pathlib import Path

import cv2
import numpy as np

from edgecount.common import defaults
from edgecount.common.choices import BackendName, Precision
from edgecount.common.errors import EdgecountError
from edgecount.runtime.backends.choose import open_backend
from edgecount.runtime.model import open_model
from edgecount.runtime.result import Found
from edgecount.runtime.runner import Runner

PATCH_PX = 94
PATCH_SIZES = 1.4
"""A patch is square, and this many times its object's longer side."""
MOST_PATCHES = 500
"""In one frame. The work grows with the square of their number."""


def cut_patches(
    grey: np.ndarray, points_xy: np.ndarray, sides_px: np.ndarray, patch_px: int = PATCH_PX
) -> np.ndarray:
    """Cuts a square of that side around each point, as (N, patch_px, patch_px) uint8.

    The picture's border is repeated outwards.
    """
    patches = np.empty((len(points_xy), patch_px, patch_px), np.uint8)
    for patch, (x, y), side in zip(patches, points_xy.tolist(), sides_px.tolist(), strict=True):
        square = cv2.getRectSubPix(grey, (max(2, round(side)),) * 2, (x - 0.5, y - 0.5))
        shrinking = cv2.INTER_AREA if side > patch_px else cv2.INTER_LINEAR
        cv2.resize(square, (patch_px, patch_px), patch, interpolation=shrinking)
    return patches


def one_to_one(similarity: np.ndarray, threshold: float) -> np.ndarray:
    """Gives each column's row, or -1, by Kuhn-Munkres over the pairs above the threshold."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and export needs none of it

    gains = np.where(similarity > threshold, similarity, 0)
    rows, columns = linear_sum_assignment(gains, maximize=True)
    links = np.full(similarity.shape[1], -1)
    links[columns] = np.where(gains[rows, columns] > 0, rows, -1)
    return links


def best_match(similarity: np.ndarray, threshold: float) -> np.ndarray:
    """Gives each column its best row, even one that another has taken, as DeepCompare does."""
    if not len(similarity):
        return np.full(similarity.shape[1], -1)
    return np.where(similarity.max(0) > threshold, similarity.argmax(0), -1)


class Matcher(Runner):
    """A loaded patch matcher, which says whether two patches show one fruit."""

    @classmethod
    def load(
        cls,
        model: str | Path = defaults.MATCHER,
        backend: BackendName = defaults.BACKEND,
        precision: Precision | None = None,
        threads: int | None = None,
    ) -> "Matcher":
        """Loads a matcher, by the arguments of `Counter.load`."""
        opened = open_model(model)
        if opened.card.task != "matcher":
            raise EdgecountError(
                f"it is a {opened.card.task} model, and not a patch matcher.", model
            )
        return cls(opened.card, open_backend(opened, backend, precision, threads))

    def patches(self, bgr: np.ndarray, found: Found) -> np.ndarray:
        """Cuts the grey patch of each object that was found in the picture."""
        if found.count > MOST_PATCHES:
            raise EdgecountError(
                f"a frame has {found.count} objects, and pairwise matching takes {MOST_PATCHES}."
                " Use the default method."
            )
        with self._stage("resize"):
            corners = found.boxes_or_squares().reshape(-1, 2, 2)
            sides = PATCH_SIZES * (corners[:, 1] - corners[:, 0]).max(1)
            grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
            return cut_patches(grey, found.points_xy, sides.clip(max=max(grey.shape)))

    def similarity(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Gives (len(before), len(after)): the chance that each two patches are one fruit."""
        rows, columns = np.indices((len(before), len(after))).reshape(2, -1)
        chances, batch = np.empty(len(rows), np.float32), self._input()
        for start in range(0, len(rows), len(batch)):
            part = slice(start, start + len(batch))
            filled = batch[: len(rows[part])]
            with self._stage("copy"):
                filled[..., 0], filled[..., 1] = before[rows[part]], after[columns[part]]
            chances[part] = self._run()["same"][: len(filled), 0]
        return chances.reshape(len(before), len(after))
