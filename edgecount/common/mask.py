"""The part of the picture in which fruit is counted: not the ground, and not the tractor."""

import hashlib

import numpy as np

CELLS = 400
"""A mask is this many cells each way, whatever the picture's size."""


class Mask:
    """Two masks are equal if they show the same cells, whatever they were made from."""

    def __init__(self, shown: np.ndarray, text: str) -> None:
        """`shown` is (CELLS, CELLS) bool, and `text` is what the user typed for it."""
        self._shown = shown
        self.text = text

    @classmethod
    def from_runs(cls, runs: list[int], text: str) -> "Mask":
        """Makes the mask again whose `runs` these are."""
        is_shown = np.arange(len(runs)) % 2 == 1
        return cls(is_shown.repeat(runs).reshape(CELLS, CELLS), text)

    @property
    def runs(self) -> list[int]:
        """The lengths of its runs of cells, row by row: hidden, shown, hidden, and so on."""
        changes = np.flatnonzero(np.diff(self._shown.ravel(), prepend=False))
        return np.diff(changes, prepend=0, append=self._shown.size).tolist()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mask) and np.array_equal(self._shown, other._shown)

    def __hash__(self) -> int:
        return hash(self._shown.tobytes())

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Mask({hashlib.sha256(self._shown.tobytes()).hexdigest()[:16]})"

    def shows(self, across: np.ndarray, down: np.ndarray) -> np.ndarray:
        """Says whether each place counts. Places are shares of the picture's width and height."""
        x, y = ((share * CELLS).astype(int).clip(0, CELLS - 1) for share in (across, down))
        return self._shown[y, x]

    def grid(self, width: int, height: int) -> np.ndarray:
        """Gives the mask as a bool picture of that size."""
        down, across = np.ogrid[:height, :width]
        return self.shows((across + 0.5) / width, (down + 0.5) / height)
