"""`edgecount serve`"""

import logging
import re
import threading
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from edgecount.cli import field_options as field
from edgecount.cli import options
from edgecount.cli.config import Config
from edgecount.cli.scan_setup import SCAN_MODEL

_log = logging.getLogger(__name__)

_TOKEN = re.compile(r"[\w.~+-]{12,200}", re.ASCII)


def serve(
    camera: field.Cameras = None,
    side: field.Sides = None,
    ahead: field.Ahead = None,
    aside: field.Aside = None,
    distance: field.Distance = None,
    mask: field.Masks = None,
    rotate: field.Rotate = None,
    width: field.Width = 1024,
    shutter_ms: field.Shutter = None,
    gain: field.Gain = None,
    sensor_mode: field.SensorModes = None,
    gps: field.Gps = None,
    surveys: field.Surveys = Path("surveys"),
    keyframes_mb: field.KeyframesMb = 2000,
    record: Annotated[bool, typer.Option(help="Record from the start, with no button.")] = True,
    listen: Annotated[
        str, typer.Option(help="Any address but loopback needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="For the page.")] = 8080,
    token: Annotated[
        str | None,
        typer.Option(envvar="EDGECOUNT_TOKEN", help="The page's password: 12 characters or more."),
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Only validate the settings.")] = False,
    model: options.ModelOption = SCAN_MODEL,
    zoom: options.Zoom = None,
    backend: options.Backend = "auto",
    precision: options.Precision = None,
    config: Config = None,
) -> None:
    """Run the scan as a service, with a page for a phone."""
    from edgecount.capture.gps_receiver import Receiver, check_receiver
    from edgecount.cli.scan_live import stopped_by_signals
    from edgecount.runtime.model import open_model
    from edgecount.unit.engine_keeper import open_with_engine
    from edgecount.unit.server import open_server
    from edgecount.unit.service import Service
    from edgecount.unit.shelf import Shelf
    from edgecount.unit.web import create_app, is_loopback

    if not camera:
        raise typer.BadParameter(f"give a --camera: {field.CAMERA_HELP}")
    if not (_TOKEN.fullmatch(token) if token else is_loopback(listen)):
        raise typer.BadParameter(
            f"listening on {listen} needs a token of at least 12 letters, digits or dashes."
            " Make one with: openssl rand -hex 8"
        )
    rig = field.Rig(
        side, ahead, aside, distance, mask, rotate, width, shutter_ms, gain, sensor_mode
    )
    rig.parts(camera, bool(gps))
    open_model(model)
    if gps:
        check_receiver(gps)
    if check:
        print("The settings are valid.")
        return
    with ExitStack() as owned:
        shutdown = owned.enter_context(stopped_by_signals())
        receiver = owned.enter_context(closing(Receiver(gps))) if gps else None
        service = Service(receiver, Shelf(surveys), keyframes_mb, record)
        server = open_server(create_app(service, token or None), listen, port)

        def answer() -> None:
            service.wait_for_news()
            server.run()

        threading.Thread(target=answer, daemon=True).start()
        _log.info("The page is at http://%s:%s/", listen, server.getsockname()[1])
        stations = open_with_engine(
            lambda opened: rig.open_stations(
                opened, camera, bool(gps), (model, backend, precision), zoom
            ),
            model,
            precision,
            owned,
            shutdown,
            service.show_not_ready,
        )
        if stations:
            service.run(stations, shutdown)
