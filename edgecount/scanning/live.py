"""A unit's live cameras and its GPS, counted together and recorded into one drive."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from edgecount.common.errors import EdgecountError
from edgecount.common.progress import ignore
from edgecount.runtime.counter import Counter
from edgecount.scanning.detectors import ModelDetector
from edgecount.scanning.models import ModelChoice
from edgecount.scanning.odometer import Odometer
from edgecount.scanning.one_pass import NoFramesError, run_pass
from edgecount.scanning.recorder import PassRecorder
from edgecount.scanning.result import ScannedPass, Step
from edgecount.scanning.rig import Rig
from edgecount.scanning.settings import ScanSettings
from edgecount.sources.cameras.camera import Camera
from edgecount.sources.cameras.live import LiveSource
from edgecount.sources.cameras.pipelines import CameraSettings
from edgecount.sources.frames import Gap
from edgecount.survey.drive_writer import DriveWriter
from edgecount.survey.records import LIVE, Position, RowMark
from edgecount.survey.writer import SurveyWriter
from edgecount.tracking.interface import Fruit

if TYPE_CHECKING:
    from edgecount.sources.gps.nmea import Fix
    from edgecount.sources.gps.receiver import Receiver

_TICK_S = 0.25
_TALLY_EVERY_S = 0.5


class CameraSetup(NamedTuple):
    """How one camera is opened, and how its frames are counted."""

    camera: CameraSettings
    settings: ScanSettings


def camera_setups(
    rig: Rig, sources: Sequence[str], zoom: float | None, has_gps: bool
) -> list[CameraSetup]:
    """Gives each camera's setup. Nothing is opened, so this also checks what the user has typed."""
    cameras = rig.cameras(sources)
    settings = rig.settings(ScanSettings(zoom=zoom), len(sources), needs_side=has_gps)
    return list(map(CameraSetup, cameras, settings))


def open_cameras(
    owned: ExitStack, setups: Sequence[CameraSetup], models: ModelChoice
) -> list["LiveCamera"]:
    """Loads a model for each camera, and then opens the cameras. `owned` closes them all."""
    counters = [owned.enter_context(models.load_counter()) for _ in setups]
    return [
        LiveCamera(owned.enter_context(closing(Camera(setup.camera))), counter, setup.settings)
        for setup, counter in zip(setups, counters, strict=True)
    ]


class LiveCamera:
    """One camera with its own model. Other threads may read how it is getting on."""

    def __init__(self, camera: Camera, counter: Counter, settings: ScanSettings) -> None:
        self.camera = camera
        self.counter = counter
        self.detector = ModelDetector(counter)
        self.settings = settings.with_model(self.detector.record)
        self.latest: Step | None = None
        self.count = 0
        self.fps = 0.0
        self.alive_s = time.monotonic()
        """When its thread last came round, with a frame or without."""
        self._recorder: PassRecorder | None = None

    def begin_run(self, drive: DriveWriter | None, gps: str | None) -> None:
        """Gets ready to record into `drive`, or with None only to look."""
        self._recorder = None
        if drive:
            own = self.camera.settings
            camera = asdict(own) | {"source": own.name, "gps": gps}
            record = replace(self.settings, camera=camera).as_record()
            pass_writer = drive.open_pass(own.name, self.settings.mount, record)
            self._recorder = PassRecorder(pass_writer, self.settings.mask)
        self.count = sum(self._recorder.count_by_class().values()) if self._recorder else 0
        self.alive_s = time.monotonic()

    def scan(
        self,
        stop: threading.Event,
        origin_s: float,
        odometer: Odometer,
        on_step: Callable[[Step, float], None],
        keeps_fruit: bool,
    ) -> ScannedPass | None:
        """Counts until `stop` is set or the camera ends. It gives None if there was no picture.

        Times count from `origin_s`, by `time.monotonic`. `on_step` gets each step, and the seconds
        from taking its frame to having counted and recorded it.
        """
        tallied_s, frames, fruit = time.monotonic(), 0, list[Fruit]()

        def on_idle(gap: Gap | None) -> None:
            self.alive_s = time.monotonic()
            self.fps = 0.0 if gap else self.fps
            if self._recorder:
                self._recorder.pause(gap, for_good=stop.is_set() or self.camera.ended)

        def note(step: Step) -> None:
            nonlocal tallied_s, frames
            self.latest = step
            self.alive_s = time.monotonic()
            frames += 1
            if (since_s := self.alive_s - tallied_s) >= _TALLY_EVERY_S:
                self.count = step.tracker.count
                self.fps = frames / since_s
                tallied_s, frames = self.alive_s, 0
            on_step(step, time.monotonic() - source.taken_s)

        source = LiveSource(self.camera, stop, origin_s, on_idle)
        try:
            result = run_pass(
                source,
                self.detector,
                self.settings,
                recorder=self._recorder,
                odometer=odometer,
                on_step=note,
                on_fruit=fruit.append if keeps_fruit else None,
            )
        except NoFramesError:
            return None
        self.count = result.count
        return ScannedPass(result, fruit)


class LiveRun:
    """From a start to a stop. With no `writer`, it only shows what the cameras see."""

    def __init__(
        self, cameras: list[LiveCamera], gps: "Receiver | None", writer: SurveyWriter | None
    ) -> None:
        self.writer = writer
        self._cameras = cameras
        self._gps = gps
        self._odometer = Odometer(keeps_only_last=True)
        self._drive = DriveWriter(writer, LIVE, cameras[0].detector.record) if writer else None
        for camera in cameras:
            camera.begin_run(self._drive, gps.source if gps else None)
        self._marked_s = self._drive.start_s if self._drive else 0.0
        self._origin_s = time.monotonic() - self._marked_s

    def mark_row(self, name: str, time_s: float) -> None:
        """Marks a row at `time_s`, by `time.monotonic`, but not before this run or a mark."""
        assert self._drive is not None
        self._marked_s = max(self._marked_s, time_s - self._origin_s)
        self._drive.add_mark(RowMark(self._marked_s, name))

    def run(
        self,
        stop: threading.Event,
        tick: Callable[[], None],
        on_step: Callable[[int, Step, float], None] = ignore,
        keeps_fruit: bool = False,
    ) -> list[ScannedPass | None]:
        """Runs each camera's `scan` in a thread, and calls `tick` a few times a second meanwhile.

        `on_step` gets the camera's index first.
        """
        with ExitStack() as owned:
            threads = owned.enter_context(ThreadPoolExecutor(len(self._cameras)))
            owned.callback(stop.set)
            if self._gps:
                owned.enter_context(self._gps.listening(self._on_fix))
            scans = [
                threads.submit(
                    camera.scan,
                    stop,
                    self._origin_s,
                    self._odometer,
                    partial(on_step, index),
                    keeps_fruit,
                )
                for index, camera in enumerate(self._cameras)
            ]
            while not stop.wait(_TICK_S):
                ended = [scan for scan in scans if scan.done()]
                if len(ended) == len(scans) or any(scan.exception() for scan in ended):
                    break
                if self._drive:
                    self._drive.follow_system_clock(time.monotonic() - self._origin_s)
                tick()
        return [scan.result() for scan in scans]

    def _on_fix(self, moment_s: float, fix: "Fix") -> None:
        time_s = moment_s - self._origin_s
        position = Position(time_s, fix.latitude, fix.longitude, fix.quality)
        self._odometer.add(position)
        with suppress(EdgecountError):  # the cameras' threads report a failed survey
            if self._drive:
                self._drive.add_positions([position])
                if fix.dated:
                    self._drive.set_clock(fix.time_s - time_s, "gps")
