"""VGG Image Annotator 1 and 2: annotations as JSON or CSV, and project files."""

import json
import logging
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, FiniteFloat, TypeAdapter

from edgecount.common.tables import Table, TableLayout
from edgecount.modelling.labels.dataset import Dataset, Label, around, checked_sample
from edgecount.modelling.labels.photo_index import PhotoIndex
from edgecount.modelling.labels.shapes import around_ellipse

_log = logging.getLogger(__name__)

_PROJECT_KEY = "_via_img_metadata"
_CLASS_ATTRIBUTES = ("class", "label", "category", "name", "type", "object", "species", "fruit")
_NOT_CLASSES = ("", "yes", "no", "true", "false")
_HEADINGS = {
    "filename": "filename",
    "file_attributes": "fileattributes",
    "shape_attributes": "regionshapeattributes",
    "region_attributes": "regionattributes",
}
_LAYOUT = TableLayout(_HEADINGS, [("filename", "shape_attributes")], numeric=())


class _Shape(BaseModel):
    name: str
    x: FiniteFloat | None = None
    y: FiniteFloat | None = None
    width: FiniteFloat | None = None
    height: FiniteFloat | None = None
    cx: FiniteFloat | None = None
    cy: FiniteFloat | None = None
    r: FiniteFloat | None = None
    rx: FiniteFloat | None = None
    ry: FiniteFloat | None = None
    theta: FiniteFloat = 0
    """An ellipse's rotation, in radians."""
    all_points_x: list[FiniteFloat] = []
    all_points_y: list[FiniteFloat] = []

    def numbers(self, *names: str) -> list[float]:
        """Gives the values that a shape of its kind must have."""
        if missing := [name for name in names if getattr(self, name) is None]:
            raise ValueError(f"a {self.name} has no {missing[0]}")
        return [getattr(self, name) for name in names]


class _Region(BaseModel):
    shape_attributes: _Shape
    region_attributes: dict[str, Any] = {}


def _listed(entries: Any) -> Any:
    """Gives the values of a mapping, since VIA keys what others would list."""
    return list(entries.values()) if isinstance(entries, dict) else entries


class _File(BaseModel):
    filename: str
    regions: Annotated[list[_Region], BeforeValidator(_listed)]
    file_attributes: dict[str, Any] = {}


def _entries(content: Any) -> Any:
    return _listed(content.get(_PROJECT_KEY, content) if isinstance(content, dict) else content)


def is_via(content: Any) -> bool:
    """Says whether parsed JSON is this tool's."""
    entries = _entries(content)
    first = entries[0] if isinstance(entries, list) and entries else None
    return isinstance(first, dict) and first.keys() >= {"filename", "regions"}


def _label(shape: _Shape) -> Label:
    if shape.name == "rect":
        x, y, width, height = shape.numbers("x", "y", "width", "height")
        return around([x, y, x + width, y + height])
    if shape.name == "point":
        return around(shape.numbers("cx", "cy"))
    if shape.name in ("circle", "ellipse"):
        radii = shape.numbers("r") if shape.name == "circle" else shape.numbers("rx", "ry")
        return around_ellipse(shape.numbers("cx", "cy"), radii, shape.theta)
    if shape.name == "polygon" and shape.all_points_x:
        return around(list(zip(shape.all_points_x, shape.all_points_y, strict=True)))
    raise ValueError(f"a {shape.name} is no object that can be counted")


def _text(value: Any) -> str:
    """Gives an attribute's value. That of checkboxes is the ones that are ticked."""
    if isinstance(value, dict):
        return " ".join(sorted(option for option, is_ticked in value.items() if is_ticked))
    return "" if value is None else str(value).strip()


def _class_attribute(path: Path, files: list[_File]) -> str | None:
    """Finds the attribute that gives the class: by its name, or as the only one with words."""
    filled = [
        (attribute, _text(value).casefold())
        for file in files
        for region in file.regions
        for attribute, value in region.region_attributes.items()
        if _text(value)
    ]
    by_name = {attribute.casefold(): attribute for attribute, _ in filled}
    worded = sorted({a for a, text in filled if text not in _NOT_CLASSES and not text.isdigit()})
    for name in _CLASS_ATTRIBUTES:
        if by_name.get(name) in worded or (name in by_name and name in ("class", "label")):
            return by_name[name]
    if len(worded) > 1:
        _log.warning(
            "%s: all regions are of one class, since none of %s is called 'class'.",
            path,
            ", ".join(worded),
        )
    return worded[0] if len(worded) == 1 else None


def _samples(path: Path, files: list[_File], photos: PhotoIndex) -> Dataset:
    attribute = _class_attribute(path, files) or ""
    samples = []
    for file in files:
        marks = [
            _label(region.shape_attributes)._replace(
                name=_text(region.region_attributes.get(attribute))
            )
            for region in file.regions
        ]
        is_tagged = any(map(_text, file.file_attributes.values()))
        samples.append(checked_sample(photos.find(file.filename, path), marks, is_tagged=is_tagged))
    return samples


def read_via(path: Path, content: Any, photos: PhotoIndex) -> Dataset:
    """Reads the parsed content of a file of annotations, or of a project."""
    return _samples(path, TypeAdapter(list[_File]).validate_python(_entries(content)), photos)


def open_via_table(path: Path) -> Table:
    """Opens a file as this tool's CSV, whose cells hold JSON."""
    return Table(path, _LAYOUT)


def read_via_table(path: Path, table: Table, photos: PhotoIndex) -> Dataset:
    """Reads the CSV, which has a row for each region, and one for a photo that has none."""
    files: dict[str, _File] = {}
    for line in table:
        if not (name := line["filename"]):
            raise table.error(line, "no photo is named. Name it on every row")
        if not line["shape_attributes"]:
            raise table.error(line, "it has no shape. A photo with no regions has {} there")
        try:
            cells = {c: json.loads(line[c] or "{}") for c in _HEADINGS if c != "filename"}
        except json.JSONDecodeError as error:
            raise table.error(line, "a cell of attributes is not JSON. Export as JSON") from error
        empty = _File(filename=name, regions=[], file_attributes=cells["file_attributes"])
        file = files.setdefault(name, empty)
        if cells["shape_attributes"]:
            file.regions.append(_Region.model_validate(cells))
    return _samples(path, list(files.values()), photos)
