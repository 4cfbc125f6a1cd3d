"""The whole of `serve`: the page first, then an engine, then the cameras."""

import logging
import threading
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from edgecount.common.signals import stopped_by_signals
from edgecount.common.web_server import open_server
from edgecount.scanning.live import CameraSetup, open_cameras
from edgecount.scanning.models import ModelChoice
from edgecount.sources.gps.receiver import Receiver
from edgecount.unit.engine_keeper import open_with_engine
from edgecount.unit.service import Service
from edgecount.unit.survey_folder import SurveyFolder
from edgecount.unit.web import create_app

_log = logging.getLogger(__name__)


class PageAddress(NamedTuple):
    """Where the cab page listens, and its password."""

    listen: str
    port: int
    token: str | None


def run_service(
    setups: list[CameraSetup],
    models: ModelChoice,
    gps: str | None,
    surveys: Path,
    keyframes_mb: int,
    record: bool,
    page: PageAddress,
) -> None:
    """Runs the unit until a signal ends it. With `record`, it records from the start."""
    with ExitStack() as owned:
        shutdown = owned.enter_context(stopped_by_signals())
        receiver = owned.enter_context(closing(Receiver(gps))) if gps else None
        service = Service(receiver, SurveyFolder(surveys), keyframes_mb, record)
        server = open_server(create_app(service, page.token), page.listen, page.port)

        def answer() -> None:
            service.wait_for_news()
            server.run()

        threading.Thread(target=answer, daemon=True).start()
        _log.info("The page is at http://%s:%s/", page.listen, server.getsockname()[1])
        cameras = open_with_engine(
            lambda opened: open_cameras(opened, setups, models),
            str(models.model),
            models.precision,
            owned,
            shutdown,
            service.show_not_ready,
        )
        if cameras:
            service.run(cameras, shutdown)
