"""MOTChallenge's text files: frame, id, left, top, width, height and score on each line."""

import configparser
import csv
import re
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgecount.capture.typed_numbers import parse_number
from edgecount.errors import EdgecountError

MOST_FRAMES = 10_000_000
MOST_BYTES = 1 << 30

_TITLE_LINES = 20
_EXPECTED = "Every line has frame, id, left, top, width, height and score, and the same length."
_HEADING_WORD = re.compile(r"^[xy]_?(\d|min|max)$|right|bottom|cent", re.IGNORECASE)
_HEADINGS = (
    r"(frame|image)(id|no|number|index)?",
    r"(track|object|target)?id(entity)?",
    r"(bb|box)?left|x1?|xmin",
    r"(bb|box)?top|y1?|ymin",
    r"(bb|box)?w(idth)?",
    r"(bb|box)?h(eight)?",
    r"conf(idence)?|score",
)


class SequenceInfo(NamedTuple):
    size_wh: tuple[int, int] | None = None
    length: int | None = None
    fps: float | None = None
    pictures: str = "img1"


def read_sequence_info(path: Path) -> SequenceInfo:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        parser.read_string(path.read_text("utf-8-sig"))
        values = {
            k: v.strip("'\"") for name in parser.sections() for k, v in parser[name].items() if v
        }
        keys = ("imwidth", "imheight", "seqlength")
        width, height, length = (int(values[key]) if key in values else None for key in keys)
        fps = float(values["framerate"].replace(",", ".")) if "framerate" in values else None
    except (configparser.Error, ValueError) as error:
        raise EdgecountError(f"{path} cannot be read: {error}") from error
    if not all(0 < n <= MOST_FRAMES for n in (width, height, length, fps) if n is not None):
        raise EdgecountError(f"{path} has a size, length or rate outside 1 to {MOST_FRAMES}.")
    size_wh = (width, height) if width and height else None
    return SequenceInfo(size_wh, length, fps, values.get("imdir", "img1"))


def _cells(line: str) -> list[str]:
    separator = next((mark for mark in ";\t|," if mark in line), " ")
    return next(csv.reader([line.strip()], delimiter=separator, skipinitialspace=True), [])


def _columns_named(cells: list[str]) -> list[int] | None:
    """Where a line of headings puts each value. The world's x and y come after the box's."""
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
    places = []
    for heading in _HEADINGS:
        fitting = [i for i, name in enumerate(names) if re.fullmatch(heading, name)]
        places += sorted(fitting, key=lambda i: len(names[i]) == 1)[:1]
        if not fitting and heading != _HEADINGS[-1]:
            return None
    return places


def _is_title(cells: list[str]) -> bool:
    """Prose, and so neither a spoiled row nor headings that may mean other columns."""
    words = [cell.strip() for cell in cells if cell.strip()]
    numbers = sum(word.lstrip("-")[:1].isdigit() for word in words)
    prose = len(words) < 6 or not any(_HEADING_WORD.search(word) for word in words)
    return prose and 2 * numbers <= len(words)


def _rows(path: Path) -> Iterator[list[float]]:
    columns, width = list(range(len(_HEADINGS))), 0
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            cells, where = _cells(line), f"{path}, line {number}"
            if not "".join(cells).strip() or line.startswith("#"):
                continue
            try:
                row = [parse_number(cells[i], ";" in line) for i in columns if i < len(cells)]
            except ValueError as error:
                if named := _columns_named(cells):
                    columns = named
                elif width or number > _TITLE_LINES or not _is_title(cells):
                    raise EdgecountError(f"{where}: {error}. {_EXPECTED}") from error
                continue
            width = width or len(cells)
            if len(row) < 6 or len(cells) != width:
                raise EdgecountError(f"{where}: it has {len(cells)} values. {_EXPECTED}")
            yield _checked([*row, 1.0][:7], where)


def _checked(row: list[float], where: str) -> list[float]:
    if not (row[0].is_integer() and 1 <= row[0] <= MOST_FRAMES):
        raise EdgecountError(f"{where}: the frame is {row[0]:g}. Number frames from 1.")
    if not (min(row[4:6]) > 0 and max(map(abs, row[2:6])) < 1e6):
        raise EdgecountError(
            f"{where}: a box of {row[4]:g} by {row[5]:g} at {row[2]:g}, {row[3]:g}."
        )
    return row


class MotFile:
    """A file's boxes, frame by frame. Its lines may be in any order."""

    def __init__(self, path: Path) -> None:
        if path.stat().st_size > MOST_BYTES:
            raise EdgecountError(f"{path} is over the limit of 1 GiB. Split it by row.")
        numbers = array("d")
        try:
            for row in _rows(path):
                numbers.extend(row)
        except (UnicodeDecodeError, csv.Error) as error:
            raise EdgecountError(f"{path} is not UTF-8 text. Save it as that.") from error
        if not numbers and path.read_bytes().strip():
            raise EdgecountError(f"{path} has no line of frame, id, left, top, width and height.")
        table = np.array(numbers).reshape(-1, 7)
        self.path, table = path, table[table[:, 0].argsort(kind="stable")]
        self._frames, self.identities, self.scores = table[:, 0].copy(), table[:, 1], table[:, 6]
        self.boxes_xyxy = np.hstack([table[:, 2:4], table[:, 2:4] + table[:, 4:6]])
        self.last_frame = int(self._frames.max(initial=0))

    def rows(self, frame: int) -> slice:
        return slice(*self._frames.searchsorted([frame, frame + 1]))
