"""From the path that a user gives to the labelled photos in it, whichever tool labelled them."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from natsort import natsorted
from pydantic import ValidationError

from edgecount.common.errors import EdgecountError, first_problem
from edgecount.common.tables import NoHeaderError
from edgecount.modelling.labels.classes import choose_classes
from edgecount.modelling.labels.count_sheet import open_count_sheet
from edgecount.modelling.labels.dataset import Dataset
from edgecount.modelling.labels.formats import coco, labelme, table, xml_files, yolo
from edgecount.modelling.labels.photo_index import PhotoIndex, split_named
from edgecount.sources.folders import files_below
from edgecount.sources.photos import is_turned

_Reader = Callable[[Path, Any, PhotoIndex], Dataset]

_FORMATS = "COCO, YOLO, Pascal VOC, CVAT, LabelMe, ImageJ Cell Counter, or CSV of points or boxes"
_PARSED = frozenset({".json", ".xml", ".csv", ".tsv"})
_OF_YOLO = frozenset({".txt", ".yaml", ".yml", ".names", ".labels"})
_XML_ROOTS: dict[str, tuple[str, _Reader]] = {
    "annotation": ("Pascal VOC", xml_files.read_voc),
    "annotations": ("CVAT", xml_files.read_cvat),
    "CellCounter_Marker_File": ("ImageJ Cell Counter", xml_files.read_cell_counter),
}
_LARGEST_BYTES = 1_000_000_000


@contextmanager
def _blaming(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise EdgecountError(f"it is not {kind}: {first_problem(error)}.", path) from error
    except (ValueError, ElementTree.ParseError, LookupError, RecursionError) as error:
        raise EdgecountError(f"it is not {kind} that can be used: {error}.", path) from error


def _recognise(path: Path, is_alone: bool) -> tuple[str, _Reader, Any] | None:
    """Its format, reader and content. A broken file is an error, and a foreign one is not."""
    if path.stat().st_size > _LARGEST_BYTES:
        raise EdgecountError(f"it is over {_LARGEST_BYTES // 10**9} GB. Split it.", path)
    if path.suffix.lower() == ".json":
        with _blaming(path, "JSON"):
            content = json.loads(path.read_bytes())
        keys = content.keys() if isinstance(content, dict) else set()
        if "shapes" in keys:
            return "LabelMe", labelme.read_labelme, content
        return ("COCO", coco.read_coco, content) if is_alone or "annotations" in keys else None
    if path.suffix.lower() == ".xml":
        with _blaming(path, "XML"):
            root = ElementTree.parse(path).getroot()
        return (*_XML_ROOTS[root.tag], root) if root.tag in _XML_ROOTS else None
    try:
        return "CSV", table.read_table, table.open_table(path)
    except NoHeaderError:
        if is_alone and open_count_sheet(path):
            raise EdgecountError(
                "it has counts and no places, which only `eval` can use, given this file by name.",
                path,
            ) from None
        if is_alone:
            raise
        return None


def _files_and_root(path: Path) -> tuple[list[Path], Path]:
    """A folder of label files only, as COCO and VOC have, has its photos beside it."""
    if not path.exists():
        raise EdgecountError("it does not exist.", path)
    root = path if path.is_dir() else path.parent
    if root.resolve().name.lower() in ("annotations", "labels"):
        root = root.resolve().parent if root == Path() else root.parent
    if path.is_file() and path.suffix.lower() in _PARSED:
        return [path], root
    if path.is_file() and path.suffix.lower() not in (".yaml", ".yml"):
        raise EdgecountError("it is not a label file. Give one, or the data set's folder.", path)
    if path.is_file():
        return [path, *files_below(root, _OF_YOLO)], root
    return [f for f in files_below(path, _PARSED | _OF_YOLO) if not f.name.startswith("~$")], root


def read_any(path: Path) -> tuple[str, Dataset]:
    """Gives the format's name, and the photos that it labels, stray labels and all."""
    files, root = _files_and_root(path)
    photos, found = PhotoIndex(root), defaultdict(list)
    for file in (file for file in files if file.suffix.lower() in _PARSED):
        if known := _recognise(file, len(files) == 1):
            kind, read, content = known
            with _blaming(file, kind):
                own = read(file, content, photos)
            found[kind].append(
                (file, [replace(s, split=s.split or photos.split_of(file, s.path)) for s in own])
            )
    if len(found) > 1:
        examples = " and ".join(f"{kind} ({read[0][0]})" for kind, read in found.items())
        raise EdgecountError(
            f"it holds {examples}. Name the one label file or folder to use.", path
        )
    kind, parts = (
        next(iter(found.items())) if found else ("YOLO", [(path, yolo.read_yolo(files, photos))])
    )
    labelled: dict[Path, Path] = {}
    for file, sample in ((file, sample) for file, own in parts for sample in own):
        if sample.path in labelled:
            raise EdgecountError(
                f"it is labelled twice, in {labelled[sample.path]} and in {file}. Name"
                " the one file to use, or merge its entries.",
                sample.path,
            )
        labelled[sample.path] = file
    if not labelled:
        problem = "it names no photo" if found else f"it holds no labels ({_FORMATS})"
        raise EdgecountError(
            f"{problem}. Give the folder that has both the photos and the labels.",
            parts[0][0] if found else path,
        )
    samples = natsorted((s for _, own in parts for s in own), key=lambda sample: sample.path)
    places = np.concatenate([sample.points_xy for sample in samples])
    if len(places) and places.max() <= 1:
        raise EdgecountError("it gives places as shares of the photo. Give them in pixels.", path)
    return kind, samples


def read_labels(path: Path, classes: Sequence[str] = ()) -> Dataset:
    """Reads the photos that the labels at `path` speak of, with the chosen classes."""
    samples = read_any(path)[1]
    for sample in (sample for sample in samples if sample.strays):
        (width, height), (x, y, *_) = sample.size_wh, sample.strays[0]
        stored = f" (and is stored as {height}x{width})" if is_turned(sample.path) else ""
        raise EdgecountError(
            f"it is {width}x{height}{stored}, but has a label at ({x:g}, {y:g}). Give"
            " labels in pixels of the photo as displayed. `edgecount inspect` lists them all.",
            sample.path,
        )
    return choose_classes(samples, classes)


def for_judging(samples: Dataset) -> Dataset:
    """Gives the validation photos, or else the test photos, or none if there is no such split."""
    return [s for s in samples if s.split == "val"] or [s for s in samples if s.split == "test"]


def _subfolder(path: Path, split: str) -> Path | None:
    children = sorted(path.iterdir()) if path.is_dir() else []
    return next(
        (c for c in children if c.is_dir() and c.name.isalpha() and split_named(c.name) == split),
        None,
    )


def training_part(path: Path) -> Path:
    """Gives the folder's training split of labelled sequences."""
    return _subfolder(path, "train") or path


def validation_part(path: Path) -> Path | None:
    """Gives the folder's validation split of labelled sequences, if it has one."""
    return _subfolder(path, "val")
