"""Running the service for a while as it will run in the field, to time its frames."""

import tempfile
import threading
import time
from array import array
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from edgecount.scanning.live import LiveCamera
from edgecount.sources.cameras.camera import wait_for_pictures
from edgecount.sources.gps.receiver import Receiver
from edgecount.unit.bench.latency import percentiles
from edgecount.unit.service import Service
from edgecount.unit.survey_folder import SCRATCH_PREFIX, SurveyFolder
from edgecount.unit.web import create_app

_WARM_UP_FRAMES = 5  # the first look searches for the scale
_VIEW_EVERY_S = 0.33


def trial_run(
    cameras: list[LiveCamera],
    gps: str | None,
    surveys: Path,
    keyframes_mb: int,
    seconds: float,
    show: Callable[[float], None],
) -> dict[str, Any]:
    """Runs the service for `seconds`, and gives each camera's timing and any alarms.

    It records on the surveys' disk, into a survey that is then deleted, with one viewer.
    """
    times_ms, problems, stop = [array("d") for _ in cameras], {}, threading.Event()
    wait_for_pictures([live.camera for live in cameras], stop)
    surveys.mkdir(parents=True, exist_ok=True)
    with ExitStack() as owned:
        folder = owned.enter_context(
            tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=surveys)
        )
        receiver = owned.enter_context(closing(Receiver(gps))) if gps else None
        service = Service(receiver, SurveyFolder(Path(folder)), keyframes_mb, record=True)
        viewer = create_app(service, None).test_client()
        running = owned.enter_context(ThreadPoolExecutor(1)).submit(
            service.run, cameras, stop, lambda camera, step, s: times_ms[camera].append(1000 * s)
        )
        owned.callback(stop.set)
        service.wait_until_running()
        started, dropped = time.monotonic(), [live.camera.dropped for live in cameras]
        while (spent_s := time.monotonic() - started) < seconds and not running.done():
            for camera in range(len(cameras)):
                viewer.get(f"/picture/{camera}.jpg")
            for alarm in viewer.get("/status").get_json()["alarms"]:
                problems[alarm["detail"] or f"{alarm['what']}."] = True
            show(spent_s / seconds)
            time.sleep(_VIEW_EVERY_S)
    running.result()
    timed = [
        {
            "source": live.camera.settings.name,
            "frames": len(ms),
            "dropped": live.camera.dropped - before,
            "latency_ms": percentiles(np.array(ms[_WARM_UP_FRAMES:]))
            if len(ms) > _WARM_UP_FRAMES
            else None,
        }
        for live, ms, before in zip(cameras, times_ms, dropped, strict=True)
    ]
    return {"seconds": round(spent_s, 1), "cameras": timed, "problems": list(problems)}
