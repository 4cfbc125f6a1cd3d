"""MOTChallenge's text files: frame, id, left, top, width, height and score on each line."""

import configparser
import math
import re
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgecount.errors import EdgecountError

MOST_FRAMES = 10_000_000
MOST_BYTES = 1 << 30

_TITLE_LINES = 20
_HEADINGS = re.compile(r"(frame|image)\w*,\w*id,\w*(left|x)\w*,\w*(top|y)\w*,(bb_)?w\w*,(bb_)?h")


class SequenceInfo(NamedTuple):
    size_wh: tuple[int, int] | None = None
    length: int | None = None
    fps: float | None = None
    pictures: str = "img1"


def read_sequence_info(path: Path) -> SequenceInfo:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        parser.read_string(path.read_text("utf-8-sig"))
        values = {k: v for name in parser.sections() for k, v in parser[name].items() if v}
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
    line = line.replace('"', "").strip()
    if separator := next((mark for mark in ";\t|" if mark in line), None):
        return line.replace(",", ".").split(separator)
    return line.split(",") if "," in line or re.search("[a-df-z]", line) else line.split()


def _rows(path: Path) -> Iterator[list[float]]:
    started = False
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            cells = _cells(line)
            if not "".join(cells).strip() or line.startswith("#"):
                continue
            try:
                row = [float(cell) for cell in cells[:7]]
            except ValueError:
                row = []
            if len(row) >= 6 and math.isfinite(sum(row)):
                started = True
                yield _checked([*row, 1.0][:7], f"{path}, line {number}")
            elif started or number > _TITLE_LINES or not _is_title(cells):
                raise EdgecountError(
                    f"{path}, line {number}: expected numbers for frame, id, left, top, width,"
                    f" height and score, and found '{line.strip()[:60]}'."
                )


def _is_title(cells: list[str]) -> bool:
    """A line of prose, or headings in the usual order. Other headings may mean other columns."""
    words = [re.sub(r"\W", "", cell.lower()) for cell in cells if cell.strip()]
    numbers = sum(word.isdigit() for word in words)
    return bool(_HEADINGS.match(",".join(words))) or (len(words) < 6 and 2 * numbers <= len(words))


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
        except UnicodeDecodeError as error:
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
