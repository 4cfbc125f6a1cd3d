"""A plain sheet of `image,count`: enough to judge a model's counts by, but not to train on."""

import logging
from pathlib import Path

from edgecount.common.errors import EdgecountError
from edgecount.common.tables import NoHeaderError, Table, TableLayout
from edgecount.modelling.labels.photo_index import PhotoIndex

_log = logging.getLogger(__name__)

_SUFFIXES = (".csv", ".tsv", ".txt")
_HEADINGS = {
    "image": "image(name|path)?|file(name|path)?|photo|picture|source|path",
    "count": "(hand|true|manual|fruit)?count|counted|fruits?|apples|flowers",
    "place": "x|xpx|cx|xmin|x0|x1|left",
}
_LAYOUT = TableLayout(_HEADINGS, [("image", "count")], numeric=["count"])


def open_count_sheet(path: Path) -> Table | None:
    """Opens the file if it is such a sheet, and not a table of points or boxes.

    It is never looked for in a folder, where `count --csv` may have left the model's own counts.
    """
    if not (path.is_file() and path.suffix.lower() in _SUFFIXES):
        return None
    try:
        table = Table(path, _LAYOUT)
    except NoHeaderError:
        return None
    return None if "place" in table.columns else table


def read_count_sheet(table: Table) -> dict[Path, int]:
    """Gives each photo's count. A line with no count has not been counted yet."""
    photos, counts, uncounted = PhotoIndex(table.path.parent), {}, 0
    for line in table:
        if line.is_summary:
            continue
        if not line["count"]:
            uncounted += 1
            continue
        if not line["image"]:
            raise table.error(line, "no photo is named. Name it on every row")
        if not (count := table.count(line, "count")).is_integer():
            raise table.error(line, f"{count:g} is not a whole count")
        if (photo := photos.find(line["image"], table.path)) in counts:
            raise table.error(line, f"{photo.name} is counted twice. Keep one line for it")
        counts[photo] = int(count)
    if not counts:
        raise EdgecountError("it has no photo with a count.", table.path)
    if uncounted:
        _log.warning("%s: %d photo(s) have no count, and are left out.", table.path, uncounted)
    return counts
