"""A table of points, one row each, as spreadsheets save it and people type it."""

from pathlib import Path

from edgecount.capture.typed_tables import Table
from edgecount.labels.dataset import Dataset, checked_sample
from edgecount.labels.photo_index import PhotoIndex

_COLUMNS = {
    "image": {"image", "imagename", "file", "filename", "photo", "source", "path"},
    "x": {"x", "xpx", "cx"},
    "y": {"y", "ypx", "cy"},
}


def read_csv_points(path: Path) -> Dataset:
    """A row with a photo and no x or y says that the photo has nothing in it."""
    table, photos = Table(path, _COLUMNS, [("image", "x", "y")], ("x", "y")), PhotoIndex(path)
    points: dict[Path, list[tuple[float, float]]] = {}
    for line in table.lines:
        if not line["image"]:
            raise table.error(line, "no photo is named. Name it on every row")
        in_photo = points.setdefault(photos.find(line["image"]), [])
        if line["x"] or line["y"]:
            in_photo.append((table.number(line, "x"), table.number(line, "y")))
    return [checked_sample(photo, in_photo) for photo, in_photo in points.items()]
