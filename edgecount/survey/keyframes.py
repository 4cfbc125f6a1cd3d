"""A survey's keyframes as a pass, so that it can be counted again with another model."""

import json
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from edgecount.capture.mot import SequenceInfo
from edgecount.capture.sequence import Frame, Gap, Sequence, frame_of
from edgecount.errors import EdgecountError
from edgecount.runtime.marks import draw_points
from edgecount.survey.drive import Mount
from edgecount.survey.recorder import NO_OVERLAP
from edgecount.survey.store import reading


def decoded(jpeg: bytes) -> np.ndarray:
    bgr = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    if bgr is None:
        raise EdgecountError("a keyframe is damaged.")
    return bgr


class KeyframeSequence(Sequence):
    has_pictures = True

    def __init__(self, path: Path, pass_id: int) -> None:
        self._path, self._pass = path, pass_id
        with reading(path) as survey:

            def rows(query: str, value: int = pass_id) -> list:
                return survey.execute(query, (value,)).fetchall()

            ((drive, source, *mount),) = rows(
                "SELECT drive, source, side, ahead_m, aside_m, distance_m FROM passes WHERE id = ?"
            )
            ((count,),) = rows("SELECT count(*) FROM keyframes WHERE pass = ?")
            super().__init__(f"{path}: {source}", SequenceInfo(length=count))
            self.problems = [
                f"its {text}" for (text,) in rows("SELECT text FROM notes WHERE pass = ?")
            ]
            gaps = map(Gap._make, rows("SELECT start_s, end_s, cause FROM gaps WHERE pass = ?"))
            self.gaps = [gap for gap in gaps if gap.cause != NO_OVERLAP]
            self.source, self.mount = source, Mount(*mount)
            ((self.drive_uuid,),) = rows("SELECT uuid FROM drives WHERE id = ?", drive)
            self.fixes = rows(
                "SELECT time_s, latitude, longitude, quality FROM fixes WHERE drive = ?", drive
            )
            self.marks = rows("SELECT time_s, name FROM marks WHERE drive = ?", drive)
            self.clocks = rows(
                "SELECT utc_at_zero, clock FROM runs WHERE drive = ? AND clock NOT NULL", drive
            )

    def frames(self) -> Iterator[Frame]:
        starts_s, before_s = np.array([gap.start_s for gap in self.gaps]), -np.inf
        with reading(self._path) as survey:
            query = "SELECT time_s, jpeg FROM keyframes WHERE pass = ? ORDER BY frame"
            for number, (time_s, jpeg) in enumerate(survey.execute(query, (self._pass,)), 1):
                after_gap = bool(((before_s <= starts_s) & (starts_s < time_s)).any())
                yield frame_of(number, decoded(jpeg), time_s)._replace(after_gap=after_gap)
                before_s = time_s


def marked_keyframes(
    path: Path, pass_id: int, near_s: float | None = None
) -> Iterator[tuple[int, float, np.ndarray]]:
    """Frame number, time and picture, with the counted fruit marked: all, or the one nearest."""
    query = (
        "SELECT frame, time_s, points, jpeg FROM keyframes WHERE pass = ?1 AND (?2 ISNULL OR frame"
        " = (SELECT frame FROM keyframes WHERE pass = ?1 ORDER BY abs(time_s - ?2)))"
    )
    with reading(path) as survey:
        for frame, time_s, text, jpeg in survey.execute(query, (pass_id, near_s)):
            find = "SELECT 1 FROM fruit WHERE pass = ? AND track = ?"
            points = [
                xy for n, *xy in json.loads(text) if survey.execute(find, (pass_id, n)).fetchone()
            ]
            draw_points(bgr := decoded(jpeg), np.array(points).reshape(-1, 2), size=1.5)
            yield frame, time_s, bgr


def pass_ids(path: Path) -> list[int]:
    with reading(path) as survey:
        return [number for (number,) in survey.execute("SELECT id FROM passes WHERE frames")]
