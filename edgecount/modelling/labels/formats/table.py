"""A CSV of points or boxes, one row each."""

from pathlib import Path

from edgecount.common.tables import Line, Table, TableLayout
from edgecount.modelling.labels.dataset import Dataset, Label, around, checked_sample
from edgecount.modelling.labels.photo_index import PhotoIndex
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
    }.items()
}
_CORNERS, _SIZE = ("xmin", "ymin", "xmax", "ymax"), ("width", "height")
_SHAPES = (_CORNERS, ("xmin", "ymin", *_SIZE), ("cx", "cy", *_SIZE), ("cx", "cy"), ("x", "y"))


def open_table(path: Path) -> Table:
    """Opens a file as a table of points or boxes."""
    needed = [("image", "x", "y"), ("image", "cx", "cy"), ("image", "xmin", "ymin")]
    return Table(
        path, TableLayout(_HEADINGS, needed, numeric=_HEADINGS.keys() - {"image", "class"})
    )


def _mark(table: Table, line: Line, shape: tuple[str, ...]) -> Label:
    x, y, *rest = values = [table.number(line, column) for column in shape]
    if shape == _CORNERS or not rest:
        return around(values, line["class"])
    if "cx" in shape:
        return Label(x, y, (rest[0], rest[1]), line["class"])
    return around([x, y, x + rest[0], y + rest[1]], line["class"])


def read_table(path: Path, table: Table, photos: PhotoIndex) -> Dataset:
    """Reads the table's labels. A row with a photo and no place says that it has nothing in it."""
    shape = next((shape for shape in _SHAPES if table.columns.keys() >= set(shape)), None)
    if shape is None:
        raise ValueError("a box needs xmax and ymax, or width and height")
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
                raise table.error(
                    line,
                    "are x and y a box's corner or its centre? Head them left, top or cx, cy",
                )
            sizes[photo] = size
    return [checked_sample(photo, own, sizes.get(photo, ())) for photo, own in marks.items()]
