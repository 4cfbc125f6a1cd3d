"""Keeping one camera's pass in the survey as it is counted."""

import json
import logging
import sqlite3
import time
from dataclasses import asdict, dataclass, field

import cv2
import numpy as np

from edgecount.capture.mask import Mask
from edgecount.capture.quality import flaw_of
from edgecount.capture.sequence import Frame, Gap
from edgecount.survey.drive import Drive, Mount
from edgecount.survey.memory import packed, packed_block, unpacked_memory
from edgecount.survey.store import SurveyError
from edgecount.tracking.results import Fruit
from edgecount.tracking.row_counter import Memory, RowCounter
from edgecount.tracking.scan import ScanResult, Step

_log = logging.getLogger(__name__)

NO_OVERLAP, NOT_RECORDING = "the pictures do not overlap", "the unit was not recording"

_SAVE_EVERY_S, _LOOK_EVERY_S = 0.5, 0.2
_KEYFRAME_WIDTHS, _JPEG_QUALITY = 0.2, 85


@dataclass
class _News:
    """All that has happened since the last save. It is stored as one change."""

    retired: list[Fruit] = field(default_factory=list)
    looks: list[tuple[int, float, float, str | None]] = field(default_factory=list)
    keyframes: list[tuple[Frame, np.ndarray]] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    healed_s: list[float] = field(default_factory=list)
    """The starts of breaks that turned out to be none."""


class Recorder:
    def __init__(self, drive: Drive, source: str, mount: Mount, mask: Mask | None = None) -> None:
        self._writer, self._mask = drive.writer, mask
        self._open(drive, source, mount)
        self._news, self._saved_s = _News(), 0.0
        self._last: tuple[Frame, RowCounter] | None = None
        self._unsaved, self._looked_s, self._keyed_at = False, -float("inf"), complex("inf")
        self._keyed_frame, self._looked_frame, self._owes_keyframe = 0, 0, False
        self._break_starts_s: dict[int, float] = {}
        self._points = np.zeros((0, 3))
        self._zoom_state: tuple[float, ...] = ()
        self.dropped = 0
        """In this run, for the caller to keep up to date."""

    def _open(self, drive: Drive, source: str, mount: Mount) -> None:
        now = self._writer.now
        now(
            "INSERT OR IGNORE INTO passes (drive, source, side, ahead_m, aside_m, distance_m)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            (drive.id, source, *mount),
        )
        ((self.id, self._dropped_before, result, state, *place),) = now(
            "SELECT id, dropped, result, memory, ahead_m, aside_m, distance_m FROM passes"
            " WHERE drive = ? AND source = ? AND side = ?",
            (drive.id, source, mount.side),
        )
        if tuple(place) != mount[1:]:
            raise SurveyError(
                f"{source} is mounted differently in {self._writer.path}. Start a new survey."
            )
        self.result = ScanResult(**json.loads(result)) if result else None
        """Of a file that has been scanned to its end."""
        blocks = now("SELECT key, arrays FROM blocks WHERE pass = ?", (self.id,))
        self.memory = unpacked_memory(state, blocks) if state else None
        """To carry on from."""
        self._stored = dict(self.memory.blocks) if self.memory else {}
        ((self._last_s,),) = now("SELECT max(time_s) FROM looks WHERE pass = ?", (self.id,))
        if self._last_s is not None and drive.start_s > self._last_s:
            values = self.id, self._last_s, drive.start_s, NOT_RECORDING
            now("INSERT OR REPLACE INTO gaps VALUES (?, ?, ?, ?)", values)

    def count(self) -> int:
        return int(self._writer.now("SELECT count(*) FROM fruit WHERE pass = ?", (self.id,))[0][0])

    def fruit(self) -> list[Fruit]:
        query = f"SELECT {', '.join(Fruit._fields)} FROM fruit WHERE pass = ?"
        return list(map(Fruit._make, self._writer.now(query, (self.id,))))

    def on_fruit(self, fruit: Fruit) -> None:
        self._news.retired.append(fruit)

    def __call__(self, step: Step) -> None:
        frame, tracker, before = step.frame, step.tracker, self._last
        assert isinstance(tracker, RowCounter)
        assert frame.time_s is not None
        self._last, self._unsaved = (frame, tracker), True
        self._points = np.column_stack([step.identities, step.found.points_xy])
        self._zoom_state = step.zoom_state
        broke = tracker.breaks[-1:] == [frame.number]
        if broke and before and not frame.after_gap:
            self._break_starts_s[frame.number] = self._last_s
            self._news.gaps.append(Gap(self._last_s, frame.time_s, NO_OVERLAP))
        elif before and frame.number > before[0].number + 1:
            self._news.gaps.append(Gap(self._last_s, frame.time_s, "a picture cannot be read"))
        self._last_s = frame.time_s
        if due := frame.time_s - self._looked_s >= _LOOK_EVERY_S:
            self._look(frame, tracker)
        self._owes_keyframe |= broke  # but not thirty a second, of noise that never overlaps
        if (due and self._owes_keyframe) or abs(tracker.moved - self._keyed_at) >= _KEYFRAME_WIDTHS:
            self._keep(frame, tracker)
        if time.monotonic() - self._saved_s >= _SAVE_EVERY_S:
            self._save(tracker.memory())

    def _look(self, frame: Frame, tracker: RowCounter) -> None:
        if frame.number > self._looked_frame:
            self._looked_s, self._looked_frame = self._last_s, frame.number
            flaw = None if frame.bgr is None else flaw_of(frame.bgr, self._mask)
            moved = max(tracker.moved.real, tracker.moved.imag, key=abs)
            self._news.looks.append((frame.number, self._last_s, moved, flaw))

    def _keep(self, frame: Frame, tracker: RowCounter) -> None:
        if frame.bgr is not None and frame.number > self._keyed_frame:
            self._keyed_at, self._keyed_frame = tracker.moved, frame.number
            self._news.keyframes.append((frame, self._points))
            self._owes_keyframe = False

    def pause(self, gap: Gap | None = None, for_good: bool = False) -> None:
        """Saves all so far, when a camera gives no frame or is stopped."""
        if gap:
            self._news.gaps.append(gap)
        if self._last and (gap or for_good):
            self._keep(*self._last)
        self._save(self._last[1].memory() if self._last and self._unsaved else None)

    def finish(self, result: ScanResult) -> None:
        """For a file, when all its fruit has gone to `on_fruit`."""
        if self._last:
            self._keep(*self._last)
        self._save(Memory({}, {}), json.dumps(asdict(result)))

    def _save(self, memory: Memory | None, result: str | None = None) -> None:
        frames = None
        if memory:
            memory.state["zoom"] = np.array(self._zoom_state)
        if self._last:
            frames = self._last[0].number
            self._look(*self._last)
            for number in self._break_starts_s.keys() - set(self._last[1].breaks):
                self._news.healed_s.append(self._break_starts_s.pop(number))
        news, self._news, dropped = self._news, _News(), self._dropped_before + self.dropped
        self._saved_s, self._unsaved = time.monotonic(), False

        def change(database: sqlite3.Connection) -> None:
            if memory is not None:
                self._store_fruit(database, memory, news.retired)
                database.execute(
                    "UPDATE passes SET frames = coalesce(?, frames), dropped = ?, result = ?,"
                    " memory = ? WHERE id = ?",
                    (frames, dropped, result, None if result else packed(memory.state), self.id),
                )
            self._store_news(database, news)

        self._writer.submit(change)

    def _store_fruit(
        self, database: sqlite3.Connection, memory: Memory, retired: list[Fruit]
    ) -> None:
        """The table holds what is counted now, so a fruit that proves false leaves it again."""
        for key in self._stored.keys() - memory.blocks.keys():
            block = self._stored.pop(key)
            database.execute("DELETE FROM blocks WHERE key = ?", (key,))
            gone = [(self.id, track) for track in block.fruit["track"][block.counted].tolist()]
            database.executemany("DELETE FROM fruit WHERE pass = ? AND track = ?", gone)
        for key in memory.blocks.keys() - self._stored.keys():
            block = self._stored[key] = memory.blocks[key]
            database.execute(
                "INSERT INTO blocks VALUES (?, ?, ?)", (key, self.id, packed_block(block))
            )
            retired = retired + block.counted_fruit()
        places = ", ".join("?" * (1 + len(Fruit._fields)))
        rows = [(self.id, *fruit) for fruit in retired]
        database.executemany(f"INSERT OR REPLACE INTO fruit VALUES ({places})", rows)

    def _store_news(self, database: sqlite3.Connection, news: _News) -> None:
        for statement, rows in (
            ("INSERT OR REPLACE INTO looks VALUES (?, ?, ?, ?, ?)", news.looks),
            ("INSERT OR REPLACE INTO gaps VALUES (?, ?, ?, ?)", news.gaps),
            ("DELETE FROM gaps WHERE pass = ? AND start_s = ?", [(s,) for s in news.healed_s]),
        ):
            database.executemany(statement, [(self.id, *row) for row in rows])
        for frame, points in news.keyframes:
            assert frame.bgr is not None
            jpeg = cv2.imencode(".jpg", frame.bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
            if why := self._writer.refuses_keyframe(len(jpeg)):
                values = self.id, f"keyframes stop, since {why}", frame.time_s
                if database.execute(
                    "INSERT OR IGNORE INTO notes VALUES (?, ?, ?)", values
                ).rowcount:
                    _log.warning("No more keyframes are kept, since %s. Counting goes on.", why)
            else:
                row = (
                    self.id,
                    frame.number,
                    frame.time_s,
                    json.dumps(points.astype(int).tolist()),
                    jpeg.tobytes(),
                )
                database.execute("INSERT OR REPLACE INTO keyframes VALUES (?, ?, ?, ?, ?)", row)
