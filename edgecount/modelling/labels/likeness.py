"""Finding photos that are copies of each other, although resized, recompressed or mirrored."""

from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree

from edgecount.sources.photos import small_grey

_SIDE, _COARSE, _FINE = 32, 4, 16
_NEAR, _ALIKE = 0.25, 0.9
_MOST_LOOKED_AT = 12


def _signature(path: Path) -> np.ndarray:
    """Its layout, to search by, and its detail, to be sure by. Each has length 1."""
    grey = cv2.resize(small_grey(path), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    waves = cv2.dct(grey.astype(np.float32))[:_FINE, :_FINE].copy()
    waves[0, 0] = 0
    layout, waves[:_COARSE, :_COARSE] = waves[:_COARSE, :_COARSE].copy(), 0
    waves[:, 0] = 0  # the horizon, which all orchard pictures share
    parts = [part.ravel() / max(float(np.linalg.norm(part)), 1) for part in (layout, waves)]
    return np.concatenate(parts)


def near_identical(paths: list[Path]) -> list[tuple[int, int]]:
    """Pairs of indices. Of many copies, enough pairs are given to link them all."""
    signatures, cut = np.array([_signature(path) for path in paths]), _COARSE**2
    tree, pairs = KDTree(signatures[:, :cut]), set()
    for version in (signatures, signatures * (-1) ** np.arange(signatures.shape[1])):  # mirrored
        _, nearest = tree.query(version[:, :cut], _MOST_LOOKED_AT, 0.5, distance_upper_bound=_NEAR)
        for one, others in enumerate(np.asarray(nearest)):
            others = others[(others < len(paths)) & (others != one)]
            alike = others[signatures[others, cut:] @ version[one, cut:] > _ALIKE]
            pairs |= {(min(one, other), max(one, other)) for other in alike.tolist()}
    return sorted(pairs)
