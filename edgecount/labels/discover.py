"""From the path that a user gives to the labelled photos in it."""

from pathlib import Path

import numpy as np
from natsort import natsorted

from edgecount.errors import EdgecountError
from edgecount.labels.coco import read_coco
from edgecount.labels.csv_points import read_csv_points
from edgecount.labels.dataset import Dataset

_READERS = {".json": read_coco, ".csv": read_csv_points, ".tsv": read_csv_points}
_VALIDATION_NAMES = ("val", "valid", "validation")


def _label_file(folder: Path) -> Path:
    found = sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in _READERS and not path.name.startswith((".", "~$"))
    )
    usual = [path for path in found if path.stem.lower() in ("annotations", "points")]
    if len(usual or found) != 1:
        raise EdgecountError(
            f"{folder} should hold one label file (COCO .json, or .csv with image, x and y), or"
            f" train and val folders that do. It has: {', '.join(p.name for p in found) or 'none'}."
        )
    return (usual or found)[0]


def read_labels(path: Path) -> Dataset:
    """A label file, or a folder with one. Photos that it does not name are not used."""
    if not path.exists():
        raise EdgecountError(f"{path} does not exist.")
    file = _label_file(path) if path.is_dir() else path
    if file.suffix.lower() not in _READERS:
        raise EdgecountError(f"{file} is not a label file. Give COCO .json, or .csv points.")
    samples = _READERS[file.suffix.lower()](file)
    if not samples:
        raise EdgecountError(f"{file} names no photo.")
    if len({sample.path for sample in samples}) < len(samples):
        raise EdgecountError(f"{file} lists one photo twice. Merge its entries.")
    places = np.concatenate([sample.points_xy for sample in samples])
    if len(places) and places.max() <= 1:
        raise EdgecountError(f"{file} gives places as shares of the photo. Give them in pixels.")
    return natsorted(samples, key=lambda sample: sample.path)


def _subfolder(path: Path, names: tuple[str, ...]) -> Path | None:
    children = sorted(path.iterdir()) if path.is_dir() else []
    return next((c for c in children if c.is_dir() and c.name.lower() in names), None)


def training_part(path: Path) -> Path:
    return _subfolder(path, ("train",)) or path


def validation_part(path: Path) -> Path | None:
    return _subfolder(path, _VALIDATION_NAMES)
