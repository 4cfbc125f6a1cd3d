"""A CSV of points, boxes or circles, one row each, for all the photos or for one."""

import re
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from edgecount.common.tables import Line, Table, TableLayout
from edgecount.modelling.labels.dataset import Dataset, Label, around, checked_sample
from edgecount.modelling.labels.photo_index import MissingPhotoError, PhotoIndex, listed_split
from edgecount.modelling.labels.shapes import around_ellipse
from edgecount.sources.photos import photo_size

_HEADINGS = {
    column: names.replace(" ", "|")
    for column, names in {
        "image": "image imagename imagepath file filename filepath photo source path",
        "class": "class classname label labelname category",
        "x": "x xpx",
        "y": "y ypx",
        "cx": "cx xcenter xcentre centerx centrex",
        "cy": "cy ycenter ycentre centery centrey",
        "xmin": "xmin x1 x0 left xtl bboxx",
        "ymin": "ymin y1 y0 top ytl bboxy",
        "xmax": "xmax x2 right xbr",
        "ymax": "ymax y2 bottom ybr",
        "width": "width w bboxwidth",
        "height": "height h bboxheight",
        "radius": "radius radiuspx r",
        "blue": "b",  # beside it, r is a colour
        "dx": "dx",
        "dy": "dy",
    }.items()
}
_CORNERS, _SIZE = ("xmin", "ymin", "xmax", "ymax"), ("width", "height")
_SHAPES = (_CORNERS, ("xmin", "ymin", *_SIZE), ("cx", "cy", *_SIZE), ("cx", "cy"), ("x", "y"))
_ACFR_BOX = ("x", "y", "dx", "dy")
_PLACES = (("x", "y"), ("cx", "cy"), ("xmin", "ymin"))
_CORNER_OR_CENTRE = "are x and y a box's corner or its centre? Head them left, top or cx, cy"
_CLASS_NUMBER = re.compile(r"(\d+)([.,]0+)?")
_NUMERIC = _HEADINGS.keys() - {"image", "class", "blue"}


class _MappedClass(BaseModel):
    object_id: int
    object_name: str


def open_table(path: Path) -> Table:
    """Opens a file as a table that names the photo on each row."""
    return Table(path, TableLayout(_HEADINGS, [("image", *place) for place in _PLACES], _NUMERIC))


def open_photo_table(path: Path) -> Table:
    """Opens a file as the table of one photo."""
    return Table(path, TableLayout(_HEADINGS, _PLACES, _NUMERIC))


def is_photo_table(table: Table, photos: PhotoIndex) -> bool:
    """Says whether such a table is labels. Bare x and y could be anything, unless a photo's."""
    has_sizes = _has_circles(table) or table.columns.keys() >= set(_ACFR_BOX)
    return has_sizes or photos.named_in(table.path) is not None


def _has_circles(table: Table) -> bool:
    return "radius" in table.columns and "blue" not in table.columns


def _shape(table: Table, shapes: tuple[tuple[str, ...], ...]) -> tuple[str, ...]:
    """Gives the first set of columns that the table has."""
    for shape in shapes:
        if table.columns.keys() >= set(shape):
            return shape
    raise ValueError("a box needs xmax and ymax, or width and height")


def _mark(table: Table, line: Line, shape: tuple[str, ...]) -> Label:
    x, y, *rest = values = [table.number(line, column) for column in shape]
    if not rest and line["radius"] and _has_circles(table):
        if (radius := table.number(line, "radius")) < 0:
            raise table.error(line, f"the radius is {radius:g}")
        return around_ellipse((x, y), radius)._replace(name=line["class"])
    if shape == _CORNERS or not rest:
        return around(values, line["class"])
    if "cx" in shape:
        return Label(x, y, (rest[0], rest[1]), line["class"])
    return around([x, y, x + rest[0], y + rest[1]], line["class"])


def read_table(path: Path, table: Table, photos: PhotoIndex) -> Dataset:
    """Reads the table's labels. A row with a photo and no place says that it has nothing in it."""
    shape = _shape(table, _SHAPES)
    marks: dict[Path, list[Label]] = {}
    sizes: dict[Path, list[float]] = {}
    for line in table:
        if not line["image"]:
            raise table.error(line, "no photo is named. Name it on every row")
        in_photo = marks.setdefault(photo := photos.find(line["image"], path), [])
        if any(line[column] for column in shape[:2]):
            in_photo.append(_mark(table, line, shape))
        if photo not in sizes and line["width"] and line["height"] and "width" not in shape:
            size = [table.number(line, side) for side in _SIZE]
            if (
                shape == _CORNERS
                and in_photo
                and size == [round(v, 3) for v in in_photo[-1].size_wh or ()]
            ):
                continue  # the box's own size, given twice
            if shape != _CORNERS and sorted(size) != sorted(photo_size(photo)):
                raise table.error(line, _CORNER_OR_CENTRE)
            sizes[photo] = size
    return [checked_sample(photo, own, sizes.get(photo, ())) for photo, own in marks.items()]


def _mapped_classes(path: Path) -> dict[str, str]:
    """Gives the class of each number in ACFR's labelmap.json, if there is such a file."""
    try:
        classes = TypeAdapter(list[_MappedClass]).validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return {}
    return {str(one.object_id): one.object_name for one in classes}


def read_photo_table(path: Path, table: Table, photos: PhotoIndex) -> Dataset:
    """Reads the labels of the photo that the table is named for."""
    if (photo := photos.named_in(path)) is None:
        raise MissingPhotoError(
            f"it has no image column, and no photo of its name is in {photos.root}.", path
        )
    shape = _shape(table, (_ACFR_BOX, *_SHAPES))
    data_set = path.parent.parent
    names = _mapped_classes(data_set / "labelmap.json")
    marks = []
    for line in (line for line in table if any(line[column] for column in shape)):
        if shape == ("x", "y") and line["width"] and line["height"]:
            raise table.error(line, _CORNER_OR_CENTRE)
        name = line["class"]
        if number := _CLASS_NUMBER.fullmatch(name):
            name = names.get(number[1], f"class {number[1]}")
        marks.append(_mark(table, line, shape)._replace(name=name))
    return [checked_sample(photo, marks, split=listed_split(data_set / "sets", photo.stem))]
