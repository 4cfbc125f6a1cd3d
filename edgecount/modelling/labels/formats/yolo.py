"""YOLO text: a file a photo and a row an object, in shares of the photo's size."""

import os
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import yaml

from edgecount.common.errors import EdgecountError
from edgecount.modelling.labels.dataset import Dataset, Label, Split, around, checked_sample
from edgecount.modelling.labels.photo_index import PhotoIndex
from edgecount.sources.photos import photo_size

_NAME_FILES = ("classes.txt", "labels.txt", "obj.names", "classes.names", "_darknet.labels")


def _lines(path: Path) -> list[str]:
    return path.read_text("utf-8-sig", "replace").splitlines()


def _settings(files: list[Path]) -> tuple[Path | None, dict[str, Any]]:
    for path in (file for file in files if file.suffix.lower() in (".yaml", ".yml")):
        try:
            settings = yaml.safe_load(path.read_bytes())
        except yaml.YAMLError as error:
            raise EdgecountError(f"it is not YAML: {' '.join(str(error).split())}", path) from error
        if isinstance(settings, dict) and settings.keys() & {"names", "train"}:
            return path, settings
    return None, {}


def _names(files: list[Path], settings: dict[str, Any]) -> dict[str, str]:
    names = settings.get("names")
    if not isinstance(names, dict | list):
        listed = next((file for file in files if file.name.lower() in _NAME_FILES), None)
        names = list(filter(str.strip, _lines(listed))) if listed else []
    return {
        str(n): str(name)
        for n, name in (names.items() if isinstance(names, dict) else enumerate(names))
    }


def _rows(path: Path) -> Iterator[list[float]]:
    for number, line in enumerate(_lines(path), 1):
        try:
            row = [float(word.replace(",", ".")) for word in line.partition("#")[0].split()]
        except ValueError:
            row = [np.nan]
        if row and not (len(row) >= 5 and row[0].is_integer() and np.isfinite(row).all()):
            raise EdgecountError(f"line {number}: expected a class and four or more numbers.", path)
        if row and min(row[1:3]) > 2:
            raise EdgecountError(
                f"line {number}: YOLO gives shares of the photo, not pixels.", path
            )
        yield from filter(None, [row])


def _mark(
    row: list[float], size_wh: tuple[int, int], names: dict[str, str], is_pose: bool
) -> Label:
    """A box or an outline, and after either perhaps a score, which shows a model's work."""
    name, values = names.get(str(int(row[0])), f"class {int(row[0])}"), row[1:]
    is_pose |= (
        len(values) > 6
        and len(values) % 3 == 1
        and set(values[6::3]) <= {0, 1, 2}
        and 2 in values[6::3]
    )
    scored = not is_pose and len(values) % 2 == 1
    if is_pose or len(values) < 6:
        centre, size = np.reshape(values[:4], (2, 2)) * size_wh
        return around([centre - size / 2, centre + size / 2], name, scored)
    return around(np.reshape(values[: len(values) - scored], (-1, 2)) * size_wh, name, scored)


def _is_label_file(path: Path) -> bool:
    try:
        return next(_rows(path), None) is not None
    except EdgecountError:
        return False


def _splits(path: Path, settings: dict[str, Any], photos: PhotoIndex) -> dict[Path, Split]:
    """Its paths are often another machine's, so only their longest end that exists here counts."""

    def here(written: object, base: Path) -> Path:
        parts = [part for part in PureWindowsPath(str(written)).parts if part not in ("..", "\\")]
        ends = (
            folder.joinpath(*parts[i:]) for i in range(len(parts)) for folder in (base, photos.root)
        )
        return next((end for end in ends if end.exists()), base / "missing")

    splits: dict[Path, Split] = {}
    base = path.parent / str(settings.get("path") or "")
    for split in ("train", "val", "test"):
        entries = settings.get(split) or []
        if split != "train" and entries == settings.get("train"):
            continue  # as people write it when they have no split
        for entry in (
            here(one, base) for one in (entries if isinstance(entries, list) else [entries])
        ):
            if entry.is_file():
                own = [photos.find(line, entry) for line in _lines(entry) if line.strip()]
            else:
                own = [
                    photo
                    for photo in photos.photos
                    if Path(os.path.normpath(entry)) in photo.parents
                ]
            splits.update(dict.fromkeys(own, split))  # type: ignore[arg-type]
    return splits


def read_yolo(files: list[Path], photos: PhotoIndex) -> Dataset:
    """Reads a YOLO data set from its files.

    A photo with no label file has no objects, if others in its folder have label files.
    """
    yaml_path, settings = _settings(files)
    labelled: dict[Path, Path] = {}
    for path in files:
        if path.suffix.lower() != ".txt" or (
            path.name.lower() in _NAME_FILES and not _is_label_file(path)
        ):
            continue
        if photo := photos.twin_of(path):
            if labelled.setdefault(photo, path) != path:
                raise EdgecountError(f"it and {labelled[photo]} both label {photo}.", path)
        elif _is_label_file(path):
            raise EdgecountError(
                f"it has labels, but no photo of its name is in {photos.root}.", path
            )
    names, folders = _names(files, settings), {photo.parent for photo in labelled}
    splits, samples = _splits(yaml_path, settings, photos) if yaml_path else {}, []
    for photo in (photo for photo in photos.photos if photo.parent in folders):
        rows, size_wh = _rows(labelled[photo]) if photo in labelled else (), photo_size(photo)
        marks = [_mark(row, size_wh, names, "kpt_shape" in settings) for row in rows]
        split = splits.get(photo) or photos.split_of(labelled.get(photo, photo), photo)
        samples.append(checked_sample(photo, marks, split=split))
    return samples
