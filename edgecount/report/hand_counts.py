"""Counts that people made on foot, from the sheet that they typed."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.common.tables import Line, Table, TableLayout
from edgecount.report.names import plain_name
from edgecount.report.rows.ground import Ground
from edgecount.report.rows.tally import RowTally

FEWEST = 3

_HEADINGS = {
    column: f"({names})(no|nr|number|id|name)?"
    for column, names in {
        "block": "block",
        "row": "row",
        "stretch": "stretch|section",
        "tree": "trees?",
        "count": "count|counted|handcount|fruitcount|fruits?|apples|flowers",
        "latitude": "latitude|lat",
        "longitude": "longitude|lon",
        "confirmed": "confirmed",
    }.items()
}
_LAYOUT = TableLayout(
    _HEADINGS, [("row", "count")], numeric=("count", "latitude", "longitude"), is_typed_by_hand=True
)
_MISPLACED_M = 3.0
_YES = ("yes", "y", "x", "true", "1", "ok")
_NO_PLACE = re.compile(
    "notes?|comments?|remarks?|date|day|time|who|(counted)?by|counter|person|initials"
    "|variety|cultivar|farm|orchard|grower"
)
_PLACE = re.compile(
    "(side|bay|panel|post|plot|vine|plant|branch|limb|segment|position|location|place)s?"
    "(no|nr|number|id|name)?"
)


@dataclass(frozen=True)
class HandCount:
    """The fruit that someone counted between two places along a row."""

    row: RowTally
    start: float
    end: float
    count: float
    label: str
    line: int = 0
    is_confirmed: bool = False
    """Whether someone has said that it is right, however odd it looks."""


class _Reader:
    def __init__(
        self, table: Table, rows: list[RowTally], stretch: float, tree_m: float | None
    ) -> None:
        self._table, self._stretch, self._tree_m = table, stretch, tree_m
        self._rows = defaultdict(list)
        for row in rows:
            self._rows[plain_name(row.row.name)].append(row)

    def row(self, line: Line) -> RowTally:
        rows = self._rows[plain_name(line["row"])]
        rows = [
            row
            for row in rows
            if not line["block"] or plain_name(row.block.name) == plain_name(line["block"])
        ]
        rows = [row for row in rows if row.row.name == line["row"]] or rows
        if len(rows) > 1:
            raise self._table.error(line, f"several blocks have a row '{line['row']}'. Name one")
        if not rows:
            block = f" in block '{line['block']}'" if line["block"] else ""
            raise self._table.error(line, f"the report has no row '{line['row']}'{block}")
        return rows[0]

    def span(self, line: Line, row: RowTally) -> tuple[float, float, str]:
        """A stretch, a tree, a range such as 4-6, or the whole row if there is no such column."""
        unit = "tree" if line["tree"] or "stretch" not in self._table.columns else "stretch"
        if unit not in self._table.columns or line[unit].casefold() == "all":
            return 0, row.row.length, f"row {row.row.name}"
        if unit == "tree" and not (self._tree_m and row.block.mapped):
            raise self._table.error(line, "a tree can be found only with GPS and --tree-spacing")
        edges = row.edges(self._tree_m if unit == "tree" and self._tree_m else self._stretch)
        ends = re.fullmatch(r"(\d+)(?:[.,]0+)?(?:\s*(?:-|\N{EN DASH}|to)\s*(\d+))?", line[unit])
        first, last = (int(ends[1]), int(ends[2] or ends[1])) if ends else (0, 0)
        if not 1 <= first <= last < len(edges):
            raise self._table.error(
                line,
                f"{unit} '{line[unit]}' is not one of 1 to {len(edges) - 1} in row {row.row.name}",
            )
        return edges[first - 1], edges[last], f"row {row.row.name}, {unit} {line[unit]}"

    def check_place(self, line: Line, counted: HandCount, ground: Ground | None) -> None:
        """The suggested list has positions, which show if the rows have been renumbered since."""
        if ground and line["latitude"] and line["longitude"] and counted.row.block.mapped:
            degrees = (np.array([self._table.number(line, c)]) for c in ("longitude", "latitude"))
            place, row = ground.metres(*degrees), counted.row.row
            nearest = row.at(row.along(place).clip(counted.start, counted.end))
            if not (off_m := abs(place - nearest).item()) < _MISPLACED_M:
                raise self._table.error(
                    line,
                    f"its position is {off_m:.0f} m from {counted.label}. Give the surveys and"
                    " lengths that the list was made with, or delete its latitude and longitude",
                )


def read_table(path: Path) -> Table:
    """Opens a file as a table of hand counts."""
    return Table(path, _LAYOUT)


def _check_headings(table: Table) -> None:
    """A count is of a whole row only where nothing else on its line could say where it was made."""
    has_place = bool({"stretch", "tree"} & table.columns.keys())
    others = table.other_headings()
    if not has_place and "latitude" in table.columns:
        others[table.heading_of("latitude")] = "place"
    for heading, plain in others.items():
        if _PLACE.fullmatch(plain) or not (has_place or _NO_PLACE.fullmatch(plain)):
            raise EdgecountError(
                f"the column '{heading}' may say where the counts were made, and is not understood."
                " Head it stretch or tree if it is that, and otherwise notes. Each count is of all"
                " the fruit on its trees, from both sides.",
                table.path,
            )


def read_hand_counts(
    path: Path, rows: list[RowTally], stretch: float, tree_m: float | None, ground: Ground | None
) -> list[HandCount]:
    """Reads the counts, and places each in its row by the lengths of a stretch and a tree.

    A line with no count has not been counted yet.
    """
    table = read_table(path)
    _check_headings(table)
    reader = _Reader(table, rows, stretch, tree_m)
    counts: list[HandCount] = []
    for line in table:
        if not line["count"] or line.is_summary:
            continue
        row = reader.row(line)
        start, end, label = reader.span(line, row)
        count, is_confirmed = table.count(line, "count"), line["confirmed"].casefold() in _YES
        counted = HandCount(row, start, end, count, label, line.number, is_confirmed)
        reader.check_place(line, counted, ground)
        if any(other.row is row and other.start < end and start < other.end for other in counts):
            raise table.error(line, f"{label} is counted twice. Keep one line for it")
        if np.isnan(row.stretches(np.array([start, end])).load).any():
            raise table.error(line, f"the camera did not see {label}, so it cannot be compared")
        counts.append(counted)
    if len(counts) < FEWEST:
        raise EdgecountError(
            f"it has {len(counts)} count(s). It takes {FEWEST}, and 10 is usual.", path
        )
    return counts
