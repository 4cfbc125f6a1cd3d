"""A table of points, one row each, as spreadsheets save it and people type it."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from edgecount.capture.typed_numbers import parse_number, shows_decimal_comma
from edgecount.errors import EdgecountError
from edgecount.labels.dataset import Dataset, checked_sample
from edgecount.labels.photo_index import PhotoIndex

_SEPARATORS = ",;\t|"
_COLUMNS = (
    {"image", "imagename", "file", "filename", "photo", "source", "path"},
    {"x", "xpx", "cx"},
    {"y", "ypx", "cy"},
)
_HEADER_WITHIN_LINES = 50

Row = tuple[int, str, str, str]


def _columns(cells: list[str]) -> list[int] | None:
    names = [re.sub(r"[^a-z]", "", cell.lower()) for cell in cells]
    found = [[i for i, name in enumerate(names) if name in known] for known in _COLUMNS]
    return [places[0] for places in found] if all(len(places) == 1 for places in found) else None


def _table(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)


def _rows(path: Path) -> list[Row]:
    """Line number, photo, x and y of each row under the header."""
    text = path.read_text("utf-8-sig")
    for separator in _SEPARATORS:
        table = _table(text, separator)
        for line, header in table:
            if columns := _columns(header):
                return [_row(path, *row, header, columns) for row in table if _is_data(row[1])]
            if line > _HEADER_WITHIN_LINES:
                break
    raise EdgecountError(f"{path} has no header with one column each for image, x and y.")


def _is_data(cells: list[str]) -> bool:
    return any(cells) and not _columns(cells)  # tables pasted together repeat the header


def _row(path: Path, line: int, cells: list[str], header: list[str], columns: list[int]) -> Row:
    if any(cells[len(header) :]):
        raise EdgecountError(
            f"{path}, line {line}: {len(cells)} cells under {len(header)} headings."
            " Put quotes around numbers with a decimal comma."
        )
    name, x, y = (cells[i] if i < len(cells) else "" for i in columns)
    return line, name, x, y


def read_csv_points(path: Path) -> Dataset:
    """A row with a photo and no x or y says that the photo has nothing in it."""
    try:
        rows = _rows(path)
    except (UnicodeDecodeError, csv.Error) as error:
        raise EdgecountError(f"{path} cannot be read ({error}). Save it as CSV UTF-8.") from error
    decimal_comma = any(shows_decimal_comma(cell) for row in rows for cell in row[2:])
    photos = PhotoIndex(path)
    found: dict[str, Path] = {}
    points: dict[Path, list[tuple[float, float]]] = {}
    for line, name, x, y in rows:
        where = f"{path}, line {line}"
        if not name:
            raise EdgecountError(f"{where}: no photo is named. Name it on every row.")
        if name not in found:
            found[name] = photos.find(name)
        in_photo = points.setdefault(found[name], [])
        try:
            if x or y:
                in_photo.append((parse_number(x, decimal_comma), parse_number(y, decimal_comma)))
        except ValueError as error:
            raise EdgecountError(f"{where}: {error}.") from error
    return [checked_sample(photo, in_photo) for photo, in_photo in points.items()]
