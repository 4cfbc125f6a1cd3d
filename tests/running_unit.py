"""The service in this process, on a camera that a test steers."""

import threading
from contextlib import contextmanager
from pathlib import Path

from benchmarks.programs import until
from edgecount import Counter
from edgecount.capture.pipelines import CameraSettings
from edgecount.survey.drive import Mount
from edgecount.unit.live import Station
from edgecount.unit.service import Service
from edgecount.unit.shelf import Shelf
from tests.fakes.camera import FakeCamera

FIRST = "surveys/survey-0001.sqlite"


@contextmanager
def unit(toy, x=0, mount=Mount("left"), record=True):  # noqa: B008
    camera, shutdown = FakeCamera(CameraSettings("csi://0")), threading.Event()
    camera.x = camera.target_x = x
    service = Service(None, Shelf(Path("surveys")), 9, record)
    stations = [Station(camera, Counter.load(toy), mount)]
    thread = threading.Thread(target=service.run, args=(stations, shutdown))
    thread.start()
    try:
        service.wait_until_running()
        yield service, camera
    finally:
        shutdown.set()
        thread.join()


def drive_to(camera, x):
    camera.target_x = x
    until(lambda: camera.x == x)
    shown = camera.shown
    until(lambda: camera.shown > shown + 5)
