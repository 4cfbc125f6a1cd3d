"""The field unit as a service: always looking, and recording between Start and Stop."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

from edgecount.common.errors import EdgecountError
from edgecount.common.progress import ignore
from edgecount.runtime.device import power
from edgecount.scanning.live import LiveCamera, LiveRun
from edgecount.scanning.result import Step
from edgecount.sources.gps.receiver import Receiver
from edgecount.survey.store import SurveyError, SurveyGoneError
from edgecount.survey.writer import (
    NO_KEYFRAMES_BELOW_MB,
    NO_RECORDING_BELOW_MB,
    SurveyWriter,
    free_mb,
    open_writer,
)
from edgecount.unit.alarms import Alarm, CameraWatch
from edgecount.unit.row_book import RowBook
from edgecount.unit.row_names import next_name
from edgecount.unit.survey_folder import SurveyFolder
from edgecount.unit.systemd import notify
from edgecount.unit.viewfinder import Viewfinder

_log = logging.getLogger(__name__)

_STUCK_S, _USUAL_START_S = 20.0, 15.0
_STARTING = Alarm("The unit is starting", "Do not drive yet.", passes=True)


class Service:
    """It answers for the page before it has cameras. The buttons are for one thread at a time."""

    def __init__(
        self, gps: Receiver | None, survey_folder: SurveyFolder, keyframes_mb: int, record: bool
    ) -> None:
        self.survey_folder, self._gps, self._keyframes_mb = survey_folder, gps, keyframes_mb
        self.viewfinders: list[Viewfinder] = []
        self.rows = RowBook(survey_folder, self._writing)
        self._watches: list[CameraWatch] = []
        self._not_ready: Alarm | None = _STARTING
        self._wanted = record
        self._run: LiveRun | None = None
        self._error: str | None = None
        self._notice: str | None = None
        self._interrupt, self._running = threading.Event(), threading.Event()
        self._has_news = threading.Event()

    def show_not_ready(self, why: Alarm) -> None:
        """Has the page say why the unit cannot count yet."""
        self._not_ready = why
        self._has_news.set()

    def wait_for_news(self) -> None:
        """Waits until it counts or says why not, so that early requests find the cameras."""
        self._has_news.wait(_USUAL_START_S)

    def run(
        self,
        cameras: list[LiveCamera],
        shutdown: threading.Event,
        on_step: Callable[[int, Step, float], None] = ignore,
    ) -> None:
        """Counts until `shutdown`. `on_step` is as in `LiveRun.run`.

        A survey that is gone gives way to another, and one that has failed stops the recording.
        Any other error ends the service, for a restart.
        """

        def tick() -> None:
            if shutdown.is_set():
                self._interrupt.set()
            for watch in self._watches:
                watch.look()
            counting = (live for live in cameras if not live.camera.ended)
            if all(time.monotonic() - live.alive_s < _STUCK_S for live in counting):
                notify("WATCHDOG=1")

        self.viewfinders = list(map(Viewfinder, cameras))
        self._watches = list(map(CameraWatch, cameras))
        while not (shutdown.is_set() or all(live.camera.ended for live in cameras)):
            self._interrupt.clear()
            records = self._wanted
            try:
                with ExitStack() as owned:
                    run = (
                        self._record(cameras, owned)
                        if records
                        else LiveRun(cameras, self._gps, None)
                    )
                    self._run, self._not_ready = run, None
                    self._running.set()
                    self._has_news.set()
                    notify("READY=1")
                    run.run(self._interrupt, tick, on_step)
            except SurveyGoneError:
                self._run = None
                self._replace_survey()
            except (SurveyError, OSError) as error:
                if not records:
                    raise
                _log.error("%s", error)
                self._error, self._wanted, self._run = str(error), False, None

    def _replace_survey(self) -> None:
        """The row that is being driven keeps its name in the new one."""
        gone = self.survey_folder.current.name
        self.survey_folder.move_on()
        self.rows.carry_over()
        self._notice = (
            f"{gone} was deleted or moved while it was being recorded. Recording goes on in"
            f" {self.survey_folder.current.name}, which has only the fruit since then."
        )
        _log.warning("%s", self._notice)

    def _record(self, cameras: list[LiveCamera], owned: ExitStack) -> LiveRun:
        def attempt() -> LiveRun:
            with ExitStack() as opened:
                writer = opened.enter_context(
                    open_writer(self.survey_folder.current, self._keyframes_mb)
                )
                run = LiveRun(cameras, self._gps, writer)
                self.rows.begin(run)
                owned.push(opened.pop_all())
            _log.info("Recording into %s.", self.survey_folder.current)
            return run

        try:
            return attempt()
        except SurveyError as error:
            if free_mb(self.survey_folder.folder) < NO_RECORDING_BELOW_MB:
                raise
            _log.warning("%s A new survey takes over.", error)
            self.survey_folder.begin_another()
            return attempt()

    @property
    def _recording(self) -> LiveRun | None:
        run = self._run
        return run if run and run.writer else None

    def _writing(self) -> AbstractContextManager[SurveyWriter]:
        if (run := self._recording) and run.writer:
            return nullcontext(run.writer)
        return open_writer(self.survey_folder.current, self._keyframes_mb)

    def set_recording(self, record: bool) -> None:
        """Starts or stops recording.

        It waits for that, so that the page never shows a wish as a fact.
        """
        if self._not_ready:
            raise EdgecountError(f"{self._not_ready.what}. Wait until that is over.")
        self._error = None
        if record != bool(self._recording):
            self._wanted = record
            self._running.clear()
            self._interrupt.set()
            if not self.wait_until_running():
                raise EdgecountError("The unit is stuck, and will restart.")
        if self._error:
            raise EdgecountError(self._error)

    def mark_row(self, name: str, time_s: float) -> None:
        """Marks a row at `time_s`, by `time.monotonic`, or while stopped names the next."""
        self.rows.mark(name, time_s, self._recording)

    def begin_survey(self) -> None:
        """Puts a new survey in use, and goes on recording if it was."""
        if recording := bool(self._recording):
            self.set_recording(False)
        try:
            self.survey_folder.begin_another()
            self._notice = None
            self.rows.forget_waiting()
            self.rows.reload()
        finally:
            if recording:
                self.set_recording(True)

    def wait_until_running(self) -> bool:
        """Waits for the cameras' run to begin, and says whether it has."""
        return self._running.wait(_STUCK_S)

    def alarms(self) -> list[Alarm]:
        """Gives all that keeps fruit from being counted, with what needs the driver first."""
        found = [self._not_ready] if self._not_ready else [w.alarm() for w in self._watches]
        if self._error:
            do = "Stop driving. Press Start; if that fails, call the engineer."
            found.append(
                Alarm("Recording has stopped", do, detail=f"Recording stopped: {self._error}")
            )
        return sorted(dict.fromkeys(filter(None, found)), key=lambda alarm: alarm.passes)

    def warnings(self) -> list[str]:
        """Says what is amiss while counting goes on."""
        found = []
        if self._gps and not self._gps.fix:
            found.append(f"GPS: {self._gps.fault or 'no fix yet'}.")
        if free_mb(self.survey_folder.folder) < NO_KEYFRAMES_BELOW_MB:
            found.append("The disk is nearly full, so no pictures are kept.")
        found += [
            f"The {watch.label}'s pictures are unfamiliar to the model, so the count may be far"
            " out. Tell the engineer."
            for watch in self._watches
            if watch.sees_unfamiliar
        ]
        return found

    def status(self) -> dict[str, Any]:
        """Gives all that the page shows."""
        fix, rows = self._gps.fix if self._gps else None, self.rows.done
        alarms, warnings = self.alarms(), self.warnings() + list(filter(None, [self._notice]))
        return {
            "recording": bool(self._recording),
            "ready": self._not_ready is None,
            "survey": self.survey_folder.current.name,
            "row": rows[-1] if rows else None,
            "rows": rows,
            "next_row": next_name(rows),
            "waiting_row": self.rows.waiting,
            "cameras": list(map(_camera_status, self._watches)),
            "engine": next((w.live.counter.backend.described for w in self._watches), None),
            "gps": fix.quality if fix else "no fix" if self._gps else None,
            "hottest_c": max(power.temperatures_c().values(), default=None),
            "throttled": power.throttled_by_heat(),
            "free_gb": round(free_mb(self.survey_folder.folder) / 1000, 1),
            "alarms": [alarm._asdict() for alarm in alarms],
            "warnings": warnings,
            "problems": [alarm.detail or f"{alarm.what}." for alarm in alarms] + warnings,
        }


def _camera_status(watch: CameraWatch) -> dict[str, Any]:
    live = watch.live
    step = None if live.camera.fault else live.latest
    threshold = live.counter.card.readout.threshold
    return {
        "label": watch.label,
        "count": live.count,
        "in_view": int((step.found.scores >= threshold).sum()) if step else None,
        "fps": round(live.fps, 1),
        "frames": live.latest.frame.number if live.latest else 0,
        "dropped": live.camera.dropped,
        "flaw": watch.flaw,
        "unfamiliar": watch.sees_unfamiliar,
    }
