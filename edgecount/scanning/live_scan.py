"""One scan of live cameras, from their first pictures to Ctrl-C."""

import logging
import time
from contextlib import ExitStack, closing

from edgecount.common.errors import EdgecountError
from edgecount.common.progress import Progress
from edgecount.common.signals import stopped_by_signals
from edgecount.scanning.frame_files import FrameFiles
from edgecount.scanning.live import LiveCamera, LiveRun
from edgecount.scanning.result import PassOutcome
from edgecount.sources.cameras.camera import wait_for_pictures
from edgecount.survey.writer import SurveyWriter
from edgecount.tracking.interface import Fruit

_log = logging.getLogger(__name__)


def scan_cameras(
    cameras: list[LiveCamera],
    gps: str | None,
    writer: SurveyWriter | None,
    seconds: float | None,
    frame_files: FrameFiles,
    keeps_fruit: bool,
    progress: Progress,
) -> list[PassOutcome]:
    """Counts until a signal, `seconds` or the cameras' end, and gives each one's outcome."""
    with ExitStack() as owned:
        receiver = None
        if gps:
            from edgecount.sources.gps.receiver import Receiver  # needs the field extra

            receiver = owned.enter_context(closing(Receiver(gps)))
        stop = owned.enter_context(stopped_by_signals())
        wait_for_pictures([live.camera for live in cameras], stop)
        run, started_s, counted = (
            LiveRun(cameras, receiver, writer),
            time.monotonic(),
            list[Fruit](),
        )
        _log.info("Counting%s. Ctrl-C ends it.", f" into {writer.path}" if writer else "")
        write_step = owned.enter_context(frame_files.writing(counted, None))

        def tick() -> None:
            share = (time.monotonic() - started_s) / seconds if seconds else 0.0
            notes = [c.camera.fault or f"{c.count} so far at {c.fps:.0f} fps" for c in cameras]
            if receiver:
                notes.append(f"GPS: {fix.quality if (fix := receiver.fix) else 'no fix'}")
            progress(min(share, 1.0), "; ".join(notes))
            if share >= 1:
                stop.set()

        keeps_fruit = keeps_fruit or bool(frame_files.mot)
        passes = run.run(stop, tick, lambda camera, step, seconds: write_step(step), keeps_fruit)
        counted += passes[0].fruit if passes[0] else []
    if receiver and not receiver.has_had_fix:
        _log.warning("The GPS never had a fix, so this part of the survey has no positions.")
    return [
        scanned or EdgecountError("it gave no picture.", live.camera.settings.name)
        for live, scanned in zip(cameras, passes, strict=True)
    ]
