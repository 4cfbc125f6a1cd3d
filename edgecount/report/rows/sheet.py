"""Rows with no GPS, from the sheet that says which side of which row each video is of."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np
from natsort import natsorted

from edgecount.common.errors import EdgecountError
from edgecount.common.tables import Line, Table, TableLayout
from edgecount.report.names import plain_name
from edgecount.report.rows.ground import as_line
from edgecount.report.rows.layout import Block, Row, Visit
from edgecount.report.units import LENGTHS_M, quantity
from edgecount.survey.reader import DriveRecord, PassRecord

_HEADINGS = {
    "file": "(file|video|source)(name)?",
    "block": "block(no|nr|number|id|name)?",
    "row": "row(no|nr|number|id|name)?",
    "side": "(row)?side",
    "direction": "direction|way",
    "length": "(row)?length(m|ft)?",
    "spacing": "(row)?spacing(m|ft)?",
}
_NEEDED = ("file", "row", "side", "direction", "length")
_LAYOUT = TableLayout(_HEADINGS, [_NEEDED], numeric=(), is_typed_by_hand=True)
_ONWARDS = ("out", "up", "forward", "forwards", "north", "east", "n", "e")
_BACK = ("back", "down", "backward", "backwards", "reverse", "return", "south", "west", "s", "w")
_SKIPPED = ("skip", "-")
_LIMITS_M = {"length": (1, 5000), "spacing": (1, 20)}
_SCHEMATIC_SPACING_M = 3.0
_STEP_S = 0.1  # between the times of a visit
_FRUIT_FOR_ENDS = 20  # with less, a row's ends are those of the video
_LEAST_WIDTHS = 0.5  # that the picture must move by
_ODD_TIMES = 2.5  # the other videos' metres for each width of the picture


class _Walk(NamedTuple):
    """One line of the sheet, with its video."""

    line: Line
    drive: DriveRecord
    camera: PassRecord
    way: int
    length_m: float
    ends: np.ndarray
    """How far the picture had moved at the row's two ends."""


def _metres(table: Table, line: Line, column: str, usual_unit: str) -> float:
    heading = table.heading_of(column).casefold()
    unit = (
        "ft"
        if "ft" in heading or "feet" in heading
        else "m"
        if heading.rstrip(")]").endswith("m")
        else usual_unit
    )
    try:
        metres = quantity(line[column], LENGTHS_M, unit)
    except ValueError as error:
        raise table.error(line, f"its {column}: {error}") from error
    if not _LIMITS_M[column][0] <= metres <= _LIMITS_M[column][1]:
        raise table.error(line, f"no row has a {column} of {metres:g} m")
    return metres


def _walk(table: Table, line: Line, drive: DriveRecord, camera: PassRecord, unit: str) -> _Walk:
    if empty := [column for column in _NEEDED if not line[column]]:
        raise table.error(line, f"it has no {empty[0]}. Fill it in, or write skip as its row")
    if (direction := line["direction"].casefold()) not in _ONWARDS + _BACK:
        raise table.error(line, f"the direction is '{line['direction']}'. Write out or back")
    times_s = camera.fruit_s if len(camera.fruit_s) >= _FRUIT_FOR_ENDS else camera.look_s
    moved = np.interp(times_s, camera.look_s, camera.moved)
    ends = np.array([moved.min(), moved.max()])[:: 1 if moved[-1] > moved[0] else -1]
    if np.ptp(ends) < _LEAST_WIDTHS:
        raise table.error(line, f"the picture of {line['file']} hardly moves, so it has no length")
    way = 1 if direction in _ONWARDS else -1
    return _Walk(line, drive, camera, way, _metres(table, line, "length", unit), ends)


def _walks(table: Table, drives: list[DriveRecord], unit: str) -> list[_Walk]:
    lines = [line for line in table if line["file"] and not line.is_summary]
    walks, used = [], set()
    for drive in drives:
        for camera in drive.passes:
            path = PureWindowsPath(camera.source)
            names = (camera.source, path.name, path.stem)
            fits = (
                [line for line in lines if line["file"].lstrip("'").casefold() == name.casefold()]
                for name in names
            )
            if not (own := next(filter(None, fits), None)):
                raise EdgecountError(f"it has no line for {camera.source}. Add one.", table.path)
            if len(own) > 1 or own[0].number in used:
                raise table.error(own[-1], f"{own[-1]['file']} is not the name of one video, once")
            used.add(own[0].number)
            if own[0]["row"].casefold() not in _SKIPPED:
                walks.append(_walk(table, own[0], drive, camera, unit))
    return walks


def _check_lengths(table: Table, walks: list[_Walk]) -> None:
    scales = np.array([walk.length_m / np.ptp(walk.ends) for walk in walks])
    for walk, times in zip(walks, scales / np.median(scales), strict=True):
        if not 1 / _ODD_TIMES < times < _ODD_TIMES:
            raise table.error(
                walk.line,
                f"by how far its picture moves, it is about {walk.length_m / times:.0f} m long, and"
                f" not {walk.length_m:g}. Is it of the whole row",
            )


def _row(table: Table, walks: list[_Walk], across_m: float, earlier: Sequence[DriveRecord]) -> Row:
    first = walks[0]
    sides = list(dict.fromkeys(walk.line["side"].casefold() for walk in walks))
    if len(sides) > 2:
        raise table.error(
            walks[-1].line, f"row {first.line['row']} has the sides {', '.join(sides)}"
        )
    name = re.sub(r"^(\d+)[.,]0$", r"\1", first.line["row"])  # as a spreadsheet may save 7
    row = Row(name, as_line(np.array([0, first.length_m]) - 1j * across_m), first.length_m)
    row.side_names = (min(sides), max(sides) if len(sides) > 1 else "")
    taken = set()
    for walk in walks:
        line, side = walk.line, walk.line["side"].casefold()
        if (side, walk.drive in earlier) in taken:
            raise table.error(
                line, f"that side of row {row.name} is there twice. Write skip as the row of one"
            )
        taken.add((side, walk.drive in earlier))
        if abs(walk.length_m / first.length_m - 1) > 0.05:
            raise table.error(
                line, f"row {row.name} has another length on line {first.line.number}"
            )
        # From the two sides of a row, walking one way moves the picture opposite ways.
        is_alike = np.diff(walk.ends) * walk.way * np.diff(first.ends) * first.way > 0
        if is_alike != (side == first.line["side"].casefold()):
            raise table.error(
                line,
                "by the way that its picture moves, its side or direction is wrong, or that of"
                f" line {first.line.number}",
            )
        look_s = walk.camera.look_s
        times_s = np.linspace(look_s[0], look_s[-1], 2 + round(np.ptp(look_s) / _STEP_S))
        share = (np.interp(times_s, look_s, walk.camera.moved) - walk.ends[0]) / np.diff(walk.ends)
        along = row.length * (share if walk.way > 0 else 1 - share)
        row.visits.append(Visit(walk.drive, walk.camera, side, times_s, along))
    return row


def sheet_blocks(
    path: Path,
    drives: list[DriveRecord],
    earlier: Sequence[DriveRecord],
    spacing_m: float | None,
    unit: str,
) -> list[Block]:
    """Lays the rows out side by side in the order of their names, on no real ground."""
    table = Table(path, _LAYOUT)
    if not (walks := _walks(table, drives, unit)):
        raise EdgecountError("all of its videos are skipped.", path)
    _check_lengths(table, walks)
    grouped: dict[str, dict[str, list[_Walk]]] = defaultdict(lambda: defaultdict(list))
    for walk in walks:
        grouped[plain_name(walk.line["block"])][plain_name(walk.line["row"])].append(walk)
    blocks = []
    for rows in grouped.values():
        lines = [walk.line for own in rows.values() for walk in own]
        if len(grouped) > 1 and not lines[0]["block"]:
            raise table.error(lines[0], "it names no block, as others do")
        spacings = {
            _metres(table, line, "spacing", unit): line for line in lines if line["spacing"]
        }
        if len(spacings) > 1:
            raise table.error(list(spacings.values())[1], "its block has another row spacing above")
        own_m = spacing_m or next(iter(spacings), None)
        laid = [
            _row(table, rows[name], number * (own_m or _SCHEMATIC_SPACING_M), earlier)
            for number, name in enumerate(natsorted(rows))
        ]
        blocks.append(Block(lines[0]["block"] or "1", laid, own_m, is_schematic=True))
    return blocks
