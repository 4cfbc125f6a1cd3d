"""The service in this process, on a camera that a test steers."""

import threading
from contextlib import contextmanager
from pathlib import Path

from benchmarks.programs import until
from edgecount import Counter
from edgecount.scanning.live import LiveCamera
from edgecount.scanning.settings import ScanSettings
from edgecount.sources.cameras.pipelines import CameraSettings
from edgecount.survey.records import Mount
from edgecount.unit.service import Service
from edgecount.unit.survey_folder import SurveyFolder
from tests.fakes.camera import FakeCamera

FIRST = "surveys/survey-0001.sqlite"


@contextmanager
def unit(toy, x=0, mount=Mount("left"), record=True):  # noqa: B008
    camera, shutdown = FakeCamera(CameraSettings("csi://0")), threading.Event()
    camera.x = camera.target_x = x
    service = Service(None, SurveyFolder(Path("surveys")), 9, record)
    cameras = [LiveCamera(camera, Counter.load(toy), ScanSettings(mount=mount))]
    thread = threading.Thread(target=service.run, args=(cameras, shutdown))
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
