"""Sequences whose fruit is labelled with identities: MOT folders with a gt/gt.txt."""

import hashlib
from pathlib import Path

import numpy as np
from natsort import natsorted

from edgecount.sources.mot import MotFile

_TRUTH = Path("gt/gt.txt")


def labelled_sequences(path: Path) -> list[Path]:
    """Gives the MOT folder itself, or those directly in it, or none for another kind of data."""
    if (path / _TRUTH).is_file():
        return [path]
    return natsorted(child for child in path.glob("*") if (child / _TRUTH).is_file())


class Identities:
    """One sequence's labelled boxes, and its true `count`."""

    def __init__(self, folder: Path) -> None:
        self._file = MotFile(folder / _TRUTH)
        self._used = self._file.scores != 0  # in ground truth, 0 means "ignore this box"
        self.count = len(np.unique(self._file.identities[self._used]))

    @property
    def digest(self) -> str:
        """A short hash of the boxes and their identities."""
        arrays = self._file.boxes_xyxy[self._used], self._file.identities[self._used]
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:12]

    def in_frame(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """Gives (N, 4) boxes as xyxy, and their (N,) identities."""
        rows = self._file.rows(number)
        used = self._used[rows]
        return self._file.boxes_xyxy[rows][used], self._file.identities[rows][used]
