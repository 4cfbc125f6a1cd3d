"""From the path that a user gives to the labelled photos in it, whichever tool labelled them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from natsort import natsorted

from edgecount.common.errors import EdgecountError
from edgecount.modelling.labels.classes import choose_classes
from edgecount.modelling.labels.dataset import Dataset
from edgecount.modelling.labels.formats import unread, yolo
from edgecount.modelling.labels.photo_index import PhotoIndex, split_named
from edgecount.modelling.labels.plausibility import refuse_useless
from edgecount.modelling.labels.recognition import FORMATS, PHOTO_TABLES, OtherFile, recognise
from edgecount.sources.folders import files_below
from edgecount.sources.photos import is_turned

_PARSED = frozenset({".json", ".xml", ".csv", ".tsv"})
_OF_YOLO = frozenset({".txt", ".yaml", ".yml", ".names", ".labels"})
_GIVE_BOTH = "Give the folder that has both the photos and the labels."


def _files_and_root(path: Path) -> tuple[list[Path], Path]:
    """A folder of label files only, as COCO and VOC have, has its photos beside it."""
    if not path.exists():
        raise EdgecountError("it does not exist.", path)
    root = path if path.is_dir() else path.parent
    if root.resolve().name.lower() in ("annotations", "labels", "ann"):
        root = root.resolve().parent if root == Path() else root.parent
    if path.is_file() and path.suffix.lower() in _PARSED:
        return [path], root
    if path.is_file() and path.suffix.lower() not in (".yaml", ".yml"):
        raise unread.unread_file(path) or EdgecountError(
            "it is not a label file. Give one, or the data set's folder.", path
        )
    if path.is_file():
        return [path, *files_below(root, _OF_YOLO)], root
    return [f for f in files_below(path, _PARSED | _OF_YOLO) if not f.name.startswith("~$")], root


def _no_labels_error(path: Path, others: list[OtherFile], is_alone: bool) -> EdgecountError:
    """Names what was given in place of labels that are read, as nearly as is known."""
    if known := next((other.error for other in others if other.is_known), None):
        return known
    if path.is_dir() and (known := unread.unread_in_folder(path)):
        return known
    if others and is_alone:
        return others[0].error
    passed_over = f" Passed over {others[0].error}" if others else ""
    return EdgecountError(f"it holds no labels ({FORMATS}). {_GIVE_BOTH}{passed_over}", path)


def _refuse_lost_tables(others: list[OtherFile], photos: PhotoIndex) -> None:
    """Raises the error of a photo's own table whose header is spoiled, among good ones."""
    for other in others:
        file = Path(other.error.source or "")
        if file.suffix.lower() in (".csv", ".tsv") and photos.named_in(file):
            raise EdgecountError(
                "it has no header with x and y, or cx and cy, as the other photos' tables do.", file
            )


def read_any(path: Path) -> tuple[str, Dataset]:
    """Gives the format's name, and the photos that it labels, stray labels and all."""
    files, root = _files_and_root(path)
    photos, found = PhotoIndex(root), defaultdict(list)
    others = []
    for file in (file for file in files if file.suffix.lower() in _PARSED):
        recognised = recognise(file, photos)
        if isinstance(recognised, OtherFile):
            others.append(recognised)
            continue
        own = [
            replace(sample, split=sample.split or photos.split_of(file, sample.path))
            for sample in recognised.read(photos)
        ]
        found[recognised.format].append((file, own))
    if len(found) > 1:
        examples = " and ".join(f"{kind} ({read[0][0]})" for kind, read in found.items())
        raise EdgecountError(
            f"it holds {examples}. Name the one label file or folder to use.", path
        )
    kind, parts = (
        next(iter(found.items())) if found else ("YOLO", [(path, yolo.read_yolo(files, photos))])
    )
    if kind == PHOTO_TABLES:
        _refuse_lost_tables(others, photos)
    labelled: dict[Path, Path] = {}
    for file, sample in ((file, sample) for file, own in parts for sample in own):
        if sample.path in labelled:
            raise EdgecountError(
                f"it is labelled twice, in {labelled[sample.path]} and in {file}. Name"
                " the one file to use, or merge its entries.",
                sample.path,
            )
        labelled[sample.path] = file
    if found and not labelled:
        raise EdgecountError(f"it names no photo. {_GIVE_BOTH}", parts[0][0])
    if not labelled:
        raise _no_labels_error(path, others, is_alone=len(files) == 1)
    samples = natsorted((s for _, own in parts for s in own), key=lambda sample: sample.path)
    refuse_useless(samples, path)
    return kind, samples


def read_labels(path: Path, classes: Sequence[str] = ()) -> Dataset:
    """Reads the photos that the labels at `path` speak of, with the chosen classes.

    With no choice, that is left for a later `choose_classes`, which also checks each class.
    """
    samples = read_any(path)[1]
    for sample in (sample for sample in samples if sample.strays):
        (width, height), (x, y, *_) = sample.size_wh, sample.strays[0]
        stored = f" (and is stored as {height}x{width})" if is_turned(sample.path) else ""
        raise EdgecountError(
            f"it is {width}x{height}{stored}, but has a label at ({x:g}, {y:g}). Give"
            " labels in pixels of the photo as displayed. `edgecount inspect` lists them all.",
            sample.path,
        )
    return choose_classes(samples, classes) if classes else samples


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
