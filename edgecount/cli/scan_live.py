"""`edgecount scan` on live cameras."""

import logging
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from edgecount.capture.camera import wait_for_pictures
from edgecount.cli.output import progress_bar
from edgecount.cli.scan_report import ScanReport, Tally
from edgecount.errors import EdgecountError
from edgecount.survey.writer import SurveyWriter
from edgecount.unit.live import LiveRun, Station

_log = logging.getLogger(__name__)


@contextmanager
def stopped_by_signals() -> Iterator[threading.Event]:
    """Ctrl-C is how a live scan ends, so it must end well."""
    stop, kinds = threading.Event(), (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

    def handle(*_: object) -> None:
        threading.Thread(target=stop.set).start()  # the interrupted code may hold the event's lock

    before = [signal.signal(kind, handle) for kind in kinds]
    try:
        yield stop
    finally:
        for kind, handler in zip(kinds, before, strict=True):
            signal.signal(kind, handler)


def scan_live(
    stations: list[Station],
    gps: str | None,
    writer: SurveyWriter | None,
    seconds: float | None,
    report: ScanReport,
) -> None:
    with ExitStack() as owned:
        receiver = None
        if gps:
            from edgecount.capture.gps_receiver import Receiver

            receiver = owned.enter_context(closing(Receiver(gps)))
        stop = owned.enter_context(stopped_by_signals())
        wait_for_pictures([station.camera for station in stations], stop)
        run, started = LiveRun(stations, receiver, writer), time.monotonic()
        tallies = [Tally(s.counter.card.classes, report.keeps_fruit) for s in stations]
        _log.info("Counting%s. Ctrl-C ends it.", f" into {writer.path}" if writer else "")
        with report.files(tallies[0], None) as record, progress_bar("Scanning") as show:

            def tick() -> None:
                share = (time.monotonic() - started) / seconds if seconds else 0.0
                notes = [s.camera.fault or f"{s.count} so far at {s.fps:.0f} fps" for s in stations]
                if receiver:
                    notes.append(f"GPS: {fix.quality if (fix := receiver.fix) else 'no fix'}")
                show(min(share, 1.0), "; ".join(notes))
                if share >= 1:
                    stop.set()

            results = run.run(stop, tick, lambda index, one: tallies[index].add(one), record)
    if receiver and not receiver.has_had_fix:
        _log.warning("The GPS never had a fix, so this part of the survey has no positions.")
    for station, result, tally, recorder in zip(
        stations, results, tallies, run.recorders, strict=True
    ):
        if result is None:
            report.add_failure(station.camera.settings.name, EdgecountError("it gave no picture."))
        else:
            report.add(result, tally.of(recorder.fruit()) if recorder else tally)
