"""MOTChallenge's text files: frame, id, left, top, width, height and score on each line."""

import configparser
from array import array
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.common.tables import Line, Table, TableLayout

MOST_FRAMES = 10_000_000

_FARTHEST_PX = 1e6
_EXPECTED = "Every line has frame, id, left, top, width, height and score, and the same length"
_HEADINGS = {
    "frame": r"(frame|image)(id|no|number|index)?",
    "id": r"(track|object|target)?id(entity)?",
    "left": r"(bb|box)?left|x1?|xmin",
    "top": r"(bb|box)?top|y1?|ymin",
    "width": r"(bb|box)?w(idth)?",
    "height": r"(bb|box)?h(eight)?",
    "score": r"conf(idence)?|score",
}
_NEEDED = ("frame", "id", "left", "top", "width", "height")
_LAYOUT = TableLayout(
    _HEADINGS, [_NEEDED], numeric=_HEADINGS, header_is_optional=True, largest_bytes=1 << 30
)


class SequenceInfo(NamedTuple):
    """What a recording declares of itself, as a MOT folder does in its seqinfo.ini."""

    size_wh: tuple[int, int] | None = None
    length: int | None = None
    fps: float | None = None
    pictures: str = "img1"


def read_sequence_info(path: Path) -> SequenceInfo:
    """Reads a seqinfo.ini."""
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
        raise EdgecountError(f"it cannot be read: {error}", path) from error
    if not all(0 < n <= MOST_FRAMES for n in (width, height, length, fps) if n is not None):
        raise EdgecountError(f"it has a size, length or rate outside 1 to {MOST_FRAMES}.", path)
    size_wh = (width, height) if width and height else None
    return SequenceInfo(size_wh, length, fps, values.get("imdir", "img1"))


def _checked_values(table: Table, line: Line, first_width: int) -> list[float]:
    """Gives a line's values in the order of `_HEADINGS`. A line with no score is certain."""
    if line.width != first_width or line.width < len(_NEEDED):
        raise table.error(line, f"it has {line.width} values. {_EXPECTED}")
    frame, identity, left, top, width, height = (table.number(line, name) for name in _NEEDED)
    if not (frame.is_integer() and 1 <= frame <= MOST_FRAMES):
        raise table.error(line, f"the frame is {frame:g}. Number frames from 1")
    if min(width, height) <= 0 or max(abs(left), abs(top), width, height) >= _FARTHEST_PX:
        raise table.error(line, f"a box of {width:g} by {height:g} at {left:g}, {top:g}")
    score = table.number(line, "score") if "score" in line else 1.0
    return [frame, identity, left, top, width, height, score]


class MotFile:
    """A file's boxes, frame by frame. Its lines may be in any order."""

    def __init__(self, path: Path) -> None:
        self.path = path
        table, numbers, first_width = Table(path, _LAYOUT), array("d"), 0
        for line in table:
            first_width = first_width or line.width
            numbers.extend(_checked_values(table, line, first_width))
        if not numbers and path.read_bytes().strip():
            raise EdgecountError("it has no line of frame, id, left, top, width and height.", path)
        values = np.array(numbers).reshape(-1, len(_HEADINGS))
        by_frame = values[values[:, 0].argsort(kind="stable")]
        frames, self.identities, left, top, width, height, self.scores = by_frame.T
        self._frames = frames.copy()  # searching is quicker in memory that is in one piece
        self.boxes_xyxy = np.column_stack([left, top, left + width, top + height])
        self.last_frame = int(frames.max(initial=0))

    def rows(self, frame: int) -> slice:
        """Gives that frame's part of `boxes_xyxy`, `identities` and `scores`."""
        return slice(*self._frames.searchsorted([frame, frame + 1]))
