"""Writing CSV that a spreadsheet opens as it is meant."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from edgecount.common.files import write_whole

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Gives a CSV file that Excel reads as UTF-8, with no text that it would run."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows(
        [f"'{c}" if isinstance(c, str) and c.startswith(_FORMULA_STARTS) else c for c in row]
        for row in rows
    )
    content = text.getvalue()
    return content.encode("utf-8" if content.isascii() else "utf-8-sig", "backslashreplace")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Writes the table whole, as `csv_bytes` gives it."""
    write_whole(path, csv_bytes(header, rows))
