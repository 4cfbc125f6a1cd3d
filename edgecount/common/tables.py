"""The one reader of tables, as spreadsheets save them and people and programs write them."""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from edgecount.common.errors import EdgecountError
from edgecount.common.numbers import AmbiguousCommaError, parse_number, shows_decimal_comma
from edgecount.common.spreadsheets import sheets_as_text

_SEPARATORS = ";\t|,"
_START_WITHIN_LINES = 50
_SUMMARIES = ("total", "sum", "mean", "average")
_MAY_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_LARGEST_TYPED_BYTES = 20_000_000
_LARGEST_COUNT = 1e8
_BOX_WORD = re.compile(r"^[xy]_?(\d|min|max)$|right|bottom|cent", re.IGNORECASE)


@dataclass(frozen=True)
class TableLayout:
    """What one kind of table holds."""

    headings: Mapping[str, str]
    """For each column, a pattern for its heading in small letters and digits only."""
    needed: Sequence[Sequence[str]]
    """The header is the first line that has all of one of these sets of columns."""
    numeric: Collection[str]
    header_is_optional: bool = False
    """Whether lines of numbers may stand alone, in the order of `headings`, as programs write
    them. Spaces may then part them too, and a line that starts with # is a comment."""
    largest_bytes: int = 500_000_000
    is_typed_by_hand: bool = False
    """Whether it may also be a workbook, or text in the encodings that Excel saves."""


class NoHeaderError(EdgecountError):
    """The file may be a table, but is not of this kind."""


class Line(dict[str, str]):
    """A line's cells by column. A column that the table does not have is empty."""

    def __init__(self, cells: Mapping[str, str], number: int, width: int) -> None:
        super().__init__(cells)
        self.number = number
        self.width = width
        """How many cells it has up to its last full one, known or not."""

    def __missing__(self, column: str) -> str:
        return ""

    @property
    def is_summary(self) -> bool:
        """Whether it is a total or a mean that someone has put under the data."""
        return any(cell.casefold().rstrip(":s") in _SUMMARIES for cell in self.values())


def _plain(heading: str) -> str:
    """Gives a heading in small letters and digits only, and without a unit in brackets."""
    return re.sub(r"\(.*?\)|\[.*?\]|[\W_]", "", heading.casefold())


class Table:
    """Iterate over it for its lines, which are read as they are needed."""

    def __init__(self, path: Path, layout: TableLayout) -> None:
        self.path = path
        self._layout = layout
        largest_bytes = _LARGEST_TYPED_BYTES if layout.is_typed_by_hand else layout.largest_bytes
        if path.stat().st_size > largest_bytes:
            limit_mb = largest_bytes // 10**6
            raise EdgecountError(f"it is over the limit of {limit_mb:,} MB. Split it.", path)
        self._text: str | None = None
        if layout.is_typed_by_hand:
            self._choose_sheet()
        self._separator, self._lines_above, header = self._find_start()
        self._header = header
        self._header_width = len(header)
        self.columns = self._columns(header) or {c: i for i, c in enumerate(layout.headings)}
        """Each column's index in a line."""
        self._first_heading = header[min(self.columns.values())].casefold() if header else None

    def __iter__(self) -> Iterator[Line]:
        for number, cells in self._rows(self._separator):
            if number > self._lines_above and not self._is_passed_over(cells):
                yield self._line(number, cells)

    def heading_of(self, column: str) -> str:
        """Gives that column's heading, as it is written."""
        return self._header[self.columns[column]]

    def other_headings(self) -> dict[str, str]:
        """Gives each heading that is of no column and has something under it, with its plain form.

        A column that is there twice is an error.
        """
        for column, pattern in self._layout.headings.items():
            if len(own := [one for one in self._header if re.fullmatch(pattern, _plain(one))]) > 1:
                raise EdgecountError(
                    f"the columns '{own[0]}' and '{own[1]}' could both be the {column}. Keep one,"
                    " and call the other notes.",
                    self.path,
                )
        rows = (
            cells for number, cells in self._rows(self._separator) if number > self._lines_above
        )
        filled = {index for cells in rows for index, cell in enumerate(cells) if cell}
        filled -= set(self.columns.values())
        return {one: _plain(one) for index, one in enumerate(self._header) if index in filled}

    def error(self, line: Line, problem: object) -> EdgecountError:
        """Gives an error that names the file and this line of it."""
        return EdgecountError(f"line {line.number}: {problem}.", self.path)

    def number(self, line: Line, column: str) -> float:
        """Reads that cell as a number, and raises an error that names the line if it is none."""
        try:
            try:
                return parse_number(line[column], decimal_comma=False)
            except AmbiguousCommaError:
                return parse_number(line[column], self._has_decimal_commas)
        except ValueError as error:
            raise self.error(line, error) from error

    def count(self, line: Line, column: str) -> float:
        """Reads that cell as a count, in which 1,200 and 1.200 could each mean two things."""
        if _MAY_BE_THOUSANDS.fullmatch(line[column]):
            raise self.error(line, f"is '{line[column]}' in thousands? Write it with digits only")
        if not 0 <= (count := self.number(line, column)) < _LARGEST_COUNT:
            raise self.error(line, f"{count:g} is not a count")
        return count

    @cached_property
    def _has_decimal_commas(self) -> bool:
        cells = (line[column] for line in self for column in self._layout.numeric)
        return any(map(shows_decimal_comma, cells))

    def _choose_sheet(self) -> None:
        """Keeps the text of the one sheet that has this table."""
        own = {}
        for name, text in sheets_as_text(self.path).items():
            self._text = text
            with suppress(NoHeaderError):
                self._find_start()
                own[name] = text
        if len(own) > 1:
            raise EdgecountError(
                f"the sheets {' and '.join(own)} each have such a table. Keep one.", self.path
            )
        self._text = next(iter(own.values()), "")

    def _rows(self, separator: str) -> Iterator[tuple[int, list[str]]]:
        try:
            typed = None if self._text is None else io.StringIO(self._text, newline=None)
            with typed or self.path.open(encoding="utf-8-sig") as file:
                reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
                for cells in reader:
                    yield reader.line_num, [cell.strip() for cell in cells]
        except (UnicodeDecodeError, csv.Error) as error:
            raise EdgecountError(
                f"it cannot be read ({error}). Save it as CSV UTF-8.", self.path
            ) from error

    def _find_start(self) -> tuple[str, int, list[str]]:
        """Gives the separator, how many lines stand above the data, and the header if any."""
        separators = _SEPARATORS + " " * self._layout.header_is_optional
        rows = [
            (number, order, cells)
            for order, separator in enumerate(separators)
            for number, cells in itertools.islice(self._rows(separator), _START_WITHIN_LINES)
        ]
        parted: set[int] = set()  # the lines that an earlier separator has parted
        for number, order, cells in sorted(rows):
            if self._columns(cells):
                return separators[order], number, cells
            is_first_parting = len(cells) > 1 and number not in parted
            if self._layout.header_is_optional and is_first_parting and not self._is_title(cells):
                return separators[order], number - 1, []
            parted.update([number] if len(cells) > 1 else [])
        if self._layout.header_is_optional and not any(any(cells) for *_, cells in rows):
            return separators[0], 0, []
        sets = (f"{', '.join(most)} and {last}" for *most, last in self._layout.needed)
        raise NoHeaderError(
            f"it has no header with one column each for {', or for '.join(sets)}.", self.path
        )

    def _is_title(self, cells: list[str]) -> bool:
        """A spoiled line is no title, nor are unclear headings. As data, both are then refused."""
        words = [cell for cell in cells if cell]
        if len(words) < 2 or words[0].startswith("#"):
            return True
        numbers = sum(word.lstrip("-")[:1].isdigit() for word in words)
        patterns = self._layout.headings.values()
        known = sum(any(re.fullmatch(p, _plain(word)) for p in patterns) for word in words)
        are_headings = 2 * known > len(words) or any(map(_BOX_WORD.search, words))
        is_wide = len(words) >= len(self._layout.needed[0])
        return 2 * numbers <= len(words) and not (is_wide and are_headings)

    def _columns(self, cells: list[str]) -> dict[str, int] | None:
        """Gives each column's index if these cells are a header. One named twice is left out."""
        names = list(map(_plain, cells))
        columns = {}
        for column, heading in self._layout.headings.items():
            places = [index for index, name in enumerate(names) if re.fullmatch(heading, name)]
            if len(places) > 1:  # a word goes before a letter, as MOT's bb_left before its x
                places = [index for index in places if len(names[index]) > 1]
            if len(places) == 1:
                columns[column] = places[0]
        is_header = any(columns.keys() >= set(needed) for needed in self._layout.needed)
        return columns if is_header else None

    def _is_passed_over(self, cells: list[str]) -> bool:
        """Empty lines are, and comments, and the header again in tables pasted together."""
        if not any(cells) or (self._layout.header_is_optional and cells[0].startswith("#")):
            return True
        may_be_header = any(cell.casefold() == self._first_heading for cell in cells)
        return may_be_header and bool(self._columns(cells))

    def _line(self, number: int, cells: list[str]) -> Line:
        while not cells[-1]:
            cells.pop()
        named = {name: cells[index] for name, index in self.columns.items() if index < len(cells)}
        line = Line(named, number, len(cells))
        if 0 < self._header_width < len(cells) and not self._layout.header_is_optional:
            raise self.error(
                line,
                f"{len(cells)} cells under {self._header_width} headings. Put quotes around"
                " numbers with a decimal comma",
            )
        return line
