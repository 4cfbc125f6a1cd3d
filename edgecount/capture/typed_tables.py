"""Tables as spreadsheets save them and people type them."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from edgecount.capture.typed_numbers import parse_number, shows_decimal_comma
from edgecount.errors import EdgecountError

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_LINES = 50
_LARGEST_BYTES = 500_000_000


class NoHeaderError(EdgecountError):
    pass


class Line(dict[str, str]):
    """Cells by column. One that the table does not have is empty."""

    number: int

    def __missing__(self, column: str) -> str:
        return ""


class Table:
    def __init__(
        self,
        path: Path,
        headings: Mapping[str, Collection[str]],
        needed: Sequence[Sequence[str]],
        numeric: Collection[str],
    ) -> None:
        """`headings` gives each column's names, in small letters and digits only. The header is
        the first line that has all of one of the `needed` sets of columns."""
        self.path, self._headings, self._needed = path, headings, needed
        if path.stat().st_size > _LARGEST_BYTES:
            raise EdgecountError(f"{path} is over {_LARGEST_BYTES // 10**6} MB. Split it.")
        try:
            self.lines = self._read(path.read_text("utf-8-sig"))
        except (UnicodeDecodeError, csv.Error) as error:
            raise EdgecountError(
                f"{path} cannot be read ({error}). Save it as CSV UTF-8."
            ) from error
        cells = (line[column] for line in self.lines for column in numeric)
        self._decimal_comma = any(map(shows_decimal_comma, cells))

    def _columns(self, cells: list[str]) -> dict[str, int] | None:
        names = [re.sub(r"\(.*?\)|\[.*?\]|[\W_]", "", cell.casefold()) for cell in cells]
        found = {
            c: [i for i, name in enumerate(names) if name in known]
            for c, known in self._headings.items()
        }
        once = {column: places[0] for column, places in found.items() if len(places) == 1}
        return once if any(once.keys() >= set(needed) for needed in self._needed) else None

    def _read(self, text: str) -> list[Line]:
        for separator in _SEPARATORS:
            rows = _rows(text, separator)
            for number, header in rows:
                if columns := self._columns(header):
                    self.columns, first = columns, header[min(columns.values())].casefold()
                    return [
                        self._line(number, cells, len(header))
                        for number, cells in rows
                        # Tables that are pasted together repeat the header.
                        if any(cells)
                        and not (first in map(str.casefold, cells) and self._columns(cells))
                    ]
                if number > _HEADER_WITHIN_LINES:
                    break
        wanted = ", or for ".join(f"{', '.join(most)} and {last}" for *most, last in self._needed)
        raise NoHeaderError(f"{self.path} has no header with one column each for {wanted}.")

    def _line(self, number: int, cells: list[str], width: int) -> Line:
        line = Line({name: cells[i] for name, i in self.columns.items() if i < len(cells)})
        line.number = number
        if any(cells[width:]):
            raise self.error(
                line,
                f"{len(cells)} cells under {width} headings. Put quotes around numbers with a"
                " decimal comma",
            )
        return line

    def error(self, line: Line, problem: object) -> EdgecountError:
        return EdgecountError(f"{self.path}, line {line.number}: {problem}.")

    def number(self, line: Line, column: str) -> float:
        try:
            return parse_number(line[column], self._decimal_comma)
        except ValueError as error:
            raise self.error(line, error) from error


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
