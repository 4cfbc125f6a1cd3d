"""The field unit as a service: always looking, and recording between Start and Stop."""

import logging
import re
import threading
import time
from contextlib import ExitStack
from typing import Any

from edgecount.capture.gps_receiver import Receiver
from edgecount.capture.quality import flaw_of
from edgecount.device import power
from edgecount.errors import EdgecountError
from edgecount.survey.store import SurveyError
from edgecount.survey.writer import (
    NO_KEYFRAMES_BELOW_MB,
    NO_RECORDING_BELOW_MB,
    free_mb,
    open_writer,
)
from edgecount.unit.live import LiveRun, Station
from edgecount.unit.shelf import Shelf
from edgecount.unit.systemd import notify

_log = logging.getLogger(__name__)

_STUCK_S = 20.0
_LONGEST_NAME = 40


class Service:
    def __init__(
        self,
        stations: list[Station],
        gps: Receiver | None,
        shelf: Shelf,
        keyframes_mb: int,
        record: bool,
    ) -> None:
        self.stations, self.shelf, self._gps, self._keyframes_mb = (
            stations,
            shelf,
            gps,
            keyframes_mb,
        )
        self._wanted, self._recording = record, False
        self._run: LiveRun | None = None
        self._error: str | None = None
        self._interrupt, self._running = threading.Event(), threading.Event()
        self._buttons = threading.Lock()

    def run(self, shutdown: threading.Event) -> None:
        """A failed survey stops the recording. Any other error ends the service, for a restart."""

        def tick() -> None:
            if shutdown.is_set():
                self._interrupt.set()
            if not self._stuck():
                notify("WATCHDOG=1")

        while not (shutdown.is_set() or all(s.camera.ended for s in self.stations)):
            self._interrupt.clear()
            try:
                with ExitStack() as owned:
                    self._recording = self._wanted
                    self._run = self._begin(owned)
                    self._running.set()
                    self._run.run(self._interrupt, tick)
            except (SurveyError, OSError) as error:
                if not self._recording:
                    raise
                _log.error("error: %s", error)
                self._error, self._wanted, self._recording = str(error), False, False

    def _begin(self, owned: ExitStack) -> LiveRun:
        def recording() -> LiveRun:
            with ExitStack() as attempt:
                writer = attempt.enter_context(open_writer(self.shelf.current, self._keyframes_mb))
                run = LiveRun(self.stations, self._gps, writer)
                owned.push(attempt.pop_all())
            _log.info("Recording into %s.", self.shelf.current)
            return run

        if not self._recording:
            return LiveRun(self.stations, self._gps, None)
        try:
            return recording()
        except SurveyError as error:
            if free_mb(self.shelf.folder) < NO_RECORDING_BELOW_MB:
                raise
            _log.warning("%s A new survey takes over.", error)
            self.shelf.begin_another()
            return recording()

    def _switch(self, record: bool) -> None:
        """Returns when it has happened, so that the page never shows a wish as a fact."""
        self._wanted, self._error = record, None
        self._running.clear()
        self._interrupt.set()
        self._running.wait(_STUCK_S)

    def press(self, button: str, name: str = "") -> None:
        with self._buttons:
            if button == "next-row":
                assert self._run is not None
                name = "".join(filter(str.isprintable, name)).strip()[:_LONGEST_NAME]
                self._run.mark_row(name or _next_name(self._run.row))
            elif button == "new-survey":
                recording = self._recording
                self._switch(False)
                self.shelf.begin_another()
                self._switch(recording)
            elif (button == "start") != self._recording:
                self._switch(button == "start")
        if self._error and button == "start":
            raise EdgecountError(self._error)

    def wait_until_running(self) -> bool:
        return self._running.wait(_STUCK_S)

    def _stuck(self) -> bool:
        waiting = (s for s in self.stations if not s.camera.ended)
        return any(time.monotonic() - station.alive_s > _STUCK_S for station in waiting)

    def problems(self) -> list[str]:
        found = [
            f"{_label(s).capitalize()}: {s.camera.fault}." for s in self.stations if s.camera.fault
        ]
        if self._error:
            found.append(f"Recording stopped: {self._error}")
        if self._stuck():
            found.append("Counting is stuck.")
        if self._gps and not self._gps.fix:
            found.append(f"GPS: {self._gps.fault or 'no fix yet'}.")
        if free_mb(self.shelf.folder) < NO_KEYFRAMES_BELOW_MB:
            found.append("The disk is nearly full, so no pictures are kept.")
        return found

    def status(self) -> dict[str, Any]:
        fix = self._gps.fix if self._gps else None
        return {
            "recording": self._recording,
            "survey": self.shelf.current.name,
            "row": self._run.row if self._run else None,
            "cameras": [_camera_status(station) for station in self.stations],
            "gps": fix.quality if fix else "no fix" if self._gps else None,
            "hottest_c": max(power.temperatures_c().values(), default=None),
            "throttled": power.throttled_by_heat(),
            "free_gb": round(free_mb(self.shelf.folder) / 1000, 1),
            "problems": self.problems(),
        }


def _label(station: Station) -> str:
    return f"{station.mount.side} camera".removeprefix("unknown ")


def _camera_status(station: Station) -> dict[str, Any]:
    step = None if station.camera.fault else station.latest
    bgr = step.frame.bgr if step else None
    threshold = station.counter.card.readout.threshold
    return {
        "label": _label(station),
        "count": station.count,
        "in_view": int((step.found.scores >= threshold).sum()) if step else None,
        "fps": round(station.fps, 1),
        "frames": station.latest.frame.number if station.latest else 0,
        "dropped": station.camera.dropped,
        "flaw": None if bgr is None else flaw_of(bgr, station.mask),
    }


def _next_name(last: str | None) -> str:
    """B09 is followed by B10."""
    parts = re.fullmatch(r"(.*?)(\d*)", last or "")
    assert parts is not None
    start, number = parts.groups()
    return f"{start}{int(number or 0) + 1:0{len(number)}}"
