"""A unit's live cameras and its GPS, counted together and recorded into one drive."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from edgecount.capture.camera import Camera
from edgecount.capture.live import LiveSequence
from edgecount.capture.mask import Mask
from edgecount.capture.sequence import Gap
from edgecount.errors import EdgecountError
from edgecount.runtime.counter import Counter
from edgecount.survey.drive import LIVE, Drive, Mount
from edgecount.survey.recorder import Recorder
from edgecount.survey.writer import SurveyWriter
from edgecount.tracking.detectors import ModelDetector
from edgecount.tracking.results import Fruit
from edgecount.tracking.scan import Method, NoFramesError, Scan, ScanResult, Step

if TYPE_CHECKING:
    from edgecount.capture.gps_receiver import Receiver
    from edgecount.capture.nmea import Fix

_TICK_S, _TALLY_EVERY_S = 0.25, 0.5


@dataclass
class Station:
    """One camera with its own model, and how it is getting on, for other threads to read."""

    camera: Camera
    counter: Counter
    mount: Mount
    mask: Mask | None = None
    zoom: float | None = None
    latest: Step | None = None
    count: int = 0
    fps: float = 0.0
    alive_s: float = field(default_factory=time.monotonic)
    """When its thread last came round, with a frame or without."""

    @property
    def settings(self) -> dict[str, object]:
        camera = self.camera.settings
        lens = {
            name: getattr(camera, name)
            for name in ("width", "rotate", "shutter_ms", "gain", "sensor_mode")
        }
        mask = self.mask.text if self.mask else None
        return {"source": camera.name, "mask": mask, "zoom": self.zoom} | lens


class LiveRun:
    """From a start to a stop. With no `writer`, it only shows what the cameras see."""

    def __init__(
        self, stations: list[Station], gps: "Receiver | None", writer: SurveyWriter | None
    ) -> None:
        self._stations, self._gps, self._drive = stations, gps, None
        self.writer = writer
        self.recorders: list[Recorder | None] = [None] * len(stations)
        if writer:
            settings = {
                "cameras": [s.settings for s in stations],
                "gps": gps.source if gps else None,
            }
            drive = self._drive = Drive(
                writer, LIVE, ModelDetector(stations[0].counter).record, settings
            )
            self.recorders = [
                Recorder(drive, s.camera.settings.name, s.mount, s.mask) for s in stations
            ]
        for station, recorder in zip(stations, self.recorders, strict=True):
            station.count = recorder.count() if recorder else 0
            station.alive_s = time.monotonic()
        self._marked_s = self._drive.start_s if self._drive else 0.0
        self._origin_s = time.monotonic() - (self._drive.start_s if self._drive else 0)

    def mark_row(self, name: str, time_s: float) -> None:
        """`time_s` is by `time.monotonic`. It is never before this run, or the last mark."""
        assert self._drive is not None
        self._marked_s = max(self._marked_s, time_s - self._origin_s)
        self._drive.add_mark(self._marked_s, name)

    def run(
        self,
        stop: threading.Event,
        tick: Callable[[], None],
        on_fruit: Callable[[int, Fruit], None] = lambda camera, fruit: None,
        on_step: Callable[[Step], None] = lambda step: None,
        on_frame: Callable[[int, float], None] = lambda camera, seconds: None,
    ) -> list[ScanResult | None]:
        """Until `stop` is set or the cameras end. None is of a camera that gave no picture.

        `on_frame` gets the time from taking each frame to having counted and recorded it.
        """
        if self._gps:
            self._gps.on_fix = self._on_fix
        with ThreadPoolExecutor(len(self._stations)) as threads:
            scans = [
                threads.submit(self._scan, index, stop, on_fruit, on_step, on_frame)
                for index in range(len(self._stations))
            ]
            try:
                while not stop.wait(_TICK_S):
                    ended = [scan for scan in scans if scan.done()]
                    if len(ended) == len(scans) or any(scan.exception() for scan in ended):
                        break
                    if self._drive:
                        self._drive.follow_system_clock(time.monotonic() - self._origin_s)
                    tick()
            finally:
                stop.set()
                if self._gps:
                    self._gps.on_fix = lambda time_s, fix: None
        return [scan.result() for scan in scans]

    def _on_fix(self, moment_s: float, fix: "Fix") -> None:
        time_s = moment_s - self._origin_s
        with suppress(EdgecountError):  # the cameras' threads report a failed survey
            if self._drive:
                self._drive.add_fixes([(time_s, fix.latitude, fix.longitude, fix.quality)])
                if fix.dated:
                    self._drive.set_clock(fix.time_s - time_s, "gps")

    def _scan(
        self,
        index: int,
        stop: threading.Event,
        on_fruit: Callable[[int, Fruit], None],
        on_step: Callable[[Step], None],
        on_frame: Callable[[int, float], None],
    ) -> ScanResult | None:
        station, recorder = self._stations[index], self.recorders[index]
        sequence = LiveSequence(station.camera, stop, self._origin_s)

        def idle(gap: Gap | None) -> None:
            station.alive_s, station.fps = time.monotonic(), 0.0 if gap else station.fps
            if recorder:
                recorder.pause(gap, stop.is_set() or station.camera.ended)

        def retire(fruit: Fruit) -> None:
            on_fruit(index, fruit)
            if recorder:
                recorder.on_fruit(fruit)

        sequence.on_idle = idle
        detector, memory = (
            ModelDetector(station.counter, station.zoom),
            recorder.memory if recorder else None,
        )
        scan = Scan(sequence, detector, Method(), retire, station.mask, memory)
        tallied_s, frames = time.monotonic(), 0
        try:
            for step in scan:
                station.latest, station.alive_s, frames = step, time.monotonic(), frames + 1
                if recorder:
                    recorder.dropped = sequence.dropped
                    recorder(step)
                on_step(step)
                if (since_s := station.alive_s - tallied_s) >= _TALLY_EVERY_S:
                    station.count, station.fps = step.tracker.count, frames / since_s
                    tallied_s, frames = station.alive_s, 0
                on_frame(index, time.monotonic() - sequence.taken_s)
        except NoFramesError:
            return None
        station.count = scan.result.count
        return scan.result
