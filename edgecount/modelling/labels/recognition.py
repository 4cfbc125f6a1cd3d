"""Which labelling tool wrote a file, by what is in it."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from pydantic import ValidationError

from edgecount.common.errors import EdgecountError, first_problem
from edgecount.common.tables import NoHeaderError
from edgecount.modelling.labels.count_sheet import open_count_sheet
from edgecount.modelling.labels.dataset import Dataset
from edgecount.modelling.labels.formats import (
    cell_counter,
    coco,
    cvat,
    label_studio,
    labelme,
    supervisely,
    table,
    unread,
    via,
    voc,
)
from edgecount.modelling.labels.photo_index import PhotoIndex

_Reader = Callable[[Path, Any, PhotoIndex], Dataset]

FORMATS = (
    "COCO, YOLO, Pascal VOC, CVAT, LabelMe, Label Studio, VGG Image Annotator, Supervisely,"
    " ImageJ Cell Counter, or CSV of points, boxes or circles"
)
PHOTO_TABLES = "CSV for each photo"
_VIA = "VGG Image Annotator"
_XML_ROOTS: dict[str, tuple[str, _Reader]] = {
    "annotation": ("Pascal VOC", voc.read_voc),
    "annotations": ("CVAT", cvat.read_cvat),
    "CellCounter_Marker_File": ("ImageJ Cell Counter", cell_counter.read_cell_counter),
}
_LARGEST_BYTES = 1_000_000_000


class LabelFile(NamedTuple):
    """A file of a format that is read, with its parsed content."""

    path: Path
    format: str
    reader: _Reader
    content: Any

    def read(self, photos: PhotoIndex) -> Dataset:
        """Gives the photos that it labels."""
        with _blaming(self.path, self.format):
            return self.reader(self.path, self.content, photos)


class OtherFile(NamedTuple):
    """A file that is not read, with the error to give if there are no other labels."""

    error: EdgecountError
    is_known: bool
    """Whether it is of a known kind, and so was surely meant as labels."""


@contextmanager
def _blaming(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise EdgecountError(f"it is not {kind}: {first_problem(error)}.", path) from error
    except (ValueError, TypeError, ElementTree.ParseError, LookupError, RecursionError) as error:
        raise EdgecountError(f"it is not {kind} that can be used: {error}.", path) from error


def _other(path: Path, known: EdgecountError | None) -> OtherFile:
    unknown = EdgecountError(f"it is not {FORMATS}. Export the labels as one of those.", path)
    return OtherFile(known or unknown, is_known=known is not None)


def _recognise_json(path: Path) -> LabelFile | OtherFile:
    with _blaming(path, "JSON"):
        content = json.loads(path.read_bytes())
    keys = content.keys() if isinstance(content, dict) else set()
    if "shapes" in keys:
        return LabelFile(path, "LabelMe", labelme.read_labelme, content)
    if label_studio.is_label_studio(content):
        return LabelFile(path, "Label Studio", label_studio.read_label_studio, content)
    if supervisely.is_supervisely(content):
        return LabelFile(path, "Supervisely", supervisely.read_supervisely, content)
    if via.is_via(content):
        return LabelFile(path, _VIA, via.read_via, content)
    known = unread.unread_json(path, content)
    if "annotations" in keys and known is None:
        return LabelFile(path, "COCO", coco.read_coco, content)
    return _other(path, known)


def _recognise_xml(path: Path) -> LabelFile | OtherFile:
    with _blaming(path, "XML"):
        root = ElementTree.parse(path).getroot()
    known = unread.unread_xml(path, root)
    if root.tag not in _XML_ROOTS:
        return _other(path, known)
    if known:  # among Pascal VOC files, to pass over it would lose a photo's labels
        raise known
    return LabelFile(path, *_XML_ROOTS[root.tag], root)


def _recognise_table(path: Path, photos: PhotoIndex) -> LabelFile | OtherFile:
    try:
        return LabelFile(path, "CSV", table.read_table, table.open_table(path))
    except NoHeaderError as error:
        no_header = error
    with suppress(NoHeaderError):
        return LabelFile(path, _VIA, via.read_via_table, via.open_via_table(path))
    with suppress(NoHeaderError):
        if table.is_photo_table(opened := table.open_photo_table(path), photos):
            return LabelFile(path, PHOTO_TABLES, table.read_photo_table, opened)
    if open_count_sheet(path):
        problem = "it has counts and no places, which only `eval` can use, given this file by name."
        return OtherFile(EdgecountError(problem, path), is_known=False)
    known = unread.unread_table(path)
    return OtherFile(known or no_header, is_known=known is not None)


def recognise(path: Path, photos: PhotoIndex) -> LabelFile | OtherFile:
    """Parses a JSON, XML or CSV file. A broken one is an error, and a foreign one is not."""
    if path.stat().st_size > _LARGEST_BYTES:
        raise EdgecountError(f"it is over {_LARGEST_BYTES // 10**9} GB. Split it.", path)
    if path.suffix.lower() == ".json":
        return _recognise_json(path)
    if path.suffix.lower() == ".xml":
        return _recognise_xml(path)
    return _recognise_table(path, photos)
