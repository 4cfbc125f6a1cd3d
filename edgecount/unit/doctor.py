"""Is this unit fit for the field, and if not, the fix.

A broken OpenCV or TensorRT must not break this module, so each is imported in a child process.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from edgecount.capture.pipelines import CameraSettings
from edgecount.device import jetson, power
from edgecount.errors import EdgecountError

if TYPE_CHECKING:
    from edgecount.runtime.backends.choose import BackendName
    from edgecount.runtime.card import Precision

_SYSTEM_PYTHONS = ("usr/lib/python3*/dist-packages", "usr/local/lib/python3*/dist-packages")
_UNSHADOW = "pip uninstall -y opencv-python opencv-python-headless opencv-contrib-python"
_SEE_SYSTEM = "set include-system-site-packages = true in {}/pyvenv.cfg"
_INSTALL_JETPACK = "sudo apt install nvidia-jetpack"
_GPS_WAIT_S = 30


class Check(NamedTuple):
    name: str
    status: Literal["pass", "warn", "fail", "skip"]
    found: str
    fix: str | None = None


@dataclass(frozen=True)
class Unit:
    model: str
    backend: "BackendName" = "auto"
    precision: "Precision | None" = None
    cameras: list[CameraSettings] = field(default_factory=list)
    gps: str | None = None
    surveys: Path = Path()


def _probe(code: str, *arguments: str) -> tuple[bool, str]:
    """Whether the code ran, and what it printed last, or else its error."""
    try:
        ran = subprocess.run(
            [sys.executable, "-c", code, *arguments], capture_output=True, text=True, timeout=180
        )
    except subprocess.TimeoutExpired:
        return False, "it hangs"
    lines = (ran.stderr if ran.returncode else ran.stdout).strip().splitlines()
    said = (
        re.sub(r"^edgecount\.\S+: ", "", lines[-1]) if lines else f"it crashes ({ran.returncode})"
    )
    return not ran.returncode, said


def _system_has(package: str) -> bool:
    return any(jetson.system_paths(f"{folder}/{package}*") for folder in _SYSTEM_PYTHONS)


def _missing(name: str, package: str, error: str) -> Check:
    if "No module named" in error and _system_has(package):
        found = f"the system has {name}, but this virtual environment hides it"
        return Check(name, "fail", found, _SEE_SYSTEM.format(sys.prefix))
    return Check(name, "fail", error, _INSTALL_JETPACK)


def _jetpack() -> Iterator[Check]:
    release = jetson.l4t_release()
    name = jetson.installed_jetpack() or "a release that is new to us"
    found = f"{name} (L4T {release}), {jetson.module_name()}"
    if release and tuple(map(int, release.split(".")[:2])) < (36, 4):
        yield Check("JetPack", "fail", f"L4T {release} is too old", jetson.FLASH_ADVICE)
    else:
        yield Check("JetPack", "pass", found)


def _tensorrt() -> Iterator[Check]:
    ok, said = _probe(
        "import tensorrt; from edgecount.runtime.backends.trt_library import load_tensorrt;"
        " print(load_tensorrt().__version__)"
    )
    yield Check("TensorRT", "pass", said) if ok else _missing("TensorRT", "tensorrt", said)


def _cuda() -> Iterator[Check]:
    ok, said = _probe("from edgecount.runtime.backends.cuda import Cuda; print(Cuda().gpu())")
    cuda = re.search(
        r'"version"\s*:\s*"(\d+)\.', jetson.read_system_file("usr/local/cuda/version.json")
    )
    fix = f"pip install 'cuda-bindings=={cuda[1]}.*'" if cuda else _INSTALL_JETPACK
    fix += ", and see that this user is in the groups video and render"
    yield Check("CUDA bindings", "pass", said) if ok else Check("CUDA bindings", "fail", said, fix)


def _power() -> Iterator[Check]:
    if not (mode := power.power_mode()):
        yield Check("power mode", "warn", "nvpmodel does not answer", "run: sudo nvpmodel -q")
    else:
        yield Check("power mode", "warn" if mode.advice else "pass", mode.name, mode.advice)


def _opencv(needs_gstreamer: bool) -> Iterator[Check]:
    has_numpy, numpy = _probe("import numpy; print(numpy.__version__)")
    ok, said = _probe(
        "import cv2, json; from edgecount.capture.camera_process import has_gstreamer;"
        " print(json.dumps([cv2.__version__, cv2.__file__, has_gstreamer()]))"
    )
    if not has_numpy or (not ok and re.search("numpy|_ARRAY_API", said)):
        found = f"{numpy}, which this OpenCV was not built for" if has_numpy else numpy
        yield Check("NumPy", "fail", found, "pip install 'numpy<2'")
        return
    yield Check("NumPy", "pass", numpy)
    if not ok:
        yield _missing("OpenCV", "cv2", said)
        return
    version, file, gstreamer = json.loads(said)
    if gstreamer or not needs_gstreamer:
        yield Check(
            "GStreamer",
            "pass" if gstreamer else "skip",
            f"OpenCV {version} has {'it' if gstreamer else 'none'}",
        )
    elif _system_has("cv2"):
        found = f"pip's OpenCV {version}, in {Path(file).parent}, has none and shadows the system's"
        yield Check(
            "GStreamer", "fail", found, f"{_UNSHADOW}, and {_SEE_SYSTEM.format(sys.prefix)}"
        )
    else:
        fix = f"{_UNSHADOW}, and sudo apt install python3-opencv"
        yield Check("GStreamer", "fail", f"OpenCV {version} has none", fix)


def _engine(unit: Unit) -> Iterator[Check]:
    ok, said = _probe(
        "import sys; from edgecount import Counter; from edgecount.demo.orchard import draw_scene;"
        " counter = Counter.load(sys.argv[1], sys.argv[2], sys.argv[3] or None, brief=True);"
        " counter(draw_scene().bgr); print(counter.backend.precision, 'on', counter.backend.name)",
        unit.model,
        unit.backend,
        unit.precision or "",
    )
    if ok:
        yield Check("engine", "pass", f"{unit.model} runs in {said}")
    else:
        found, _, fix = said.partition(". ")
        yield Check("engine", "fail", found, fix or f"edgecount export {unit.model} --fp16")


def _camera(settings: CameraSettings) -> Iterator[Check]:
    from edgecount.capture.camera import FIRST_FRAME_S, Camera, Shot
    from edgecount.capture.quality import flaw_of

    name = f"camera {settings.name}"
    shots: list[Shot] = []
    with closing(Camera(settings)) as camera:
        deadline = time.monotonic() + FIRST_FRAME_S + 5
        while (
            len(shots) < 10
            and not (camera.failures or camera.ended)
            and time.monotonic() < deadline
        ):
            shots += filter(None, [camera.take(0.1)])
    if len(shots) < 10:
        fix = {
            "csi": "check the ribbon cable, then: sudo systemctl restart nvargus-daemon",
            "usb": "check `v4l2-ctl --list-devices`, and that this user is in group video",
            "rtsp": "check the address, the password and the network cable",
        }.get(str(settings.kind), "try the pipeline with gst-launch-1.0")
        busy = ". If the service has the camera: sudo systemctl stop edgecount"
        yield Check(name, "fail", camera.fault or "it gives too few pictures", fix + busy)
        return
    bgr, fps = shots[-1].bgr, 9 / (shots[-1].time_s - shots[0].time_s)
    found = f"{bgr.shape[1]}x{bgr.shape[0]} at about {fps:.0f} frames a second"
    if flaw := flaw_of(bgr):
        yield Check(name, "warn", f"{found}, but {flaw}", "check the lens cap, focus and exposure")
    else:
        yield Check(name, "pass", found)


def _gps(source: str) -> Iterator[Check]:
    from edgecount.capture.gps_receiver import Receiver

    with closing(Receiver(source)) as receiver:
        deadline = time.monotonic() + _GPS_WAIT_S
        while not receiver.fix and time.monotonic() < deadline:
            if receiver.fault is None or receiver.missing:
                deadline = min(deadline, time.monotonic() + 3)
            time.sleep(0.1)
        fix, fault = receiver.fix, receiver.fault
    if fix:
        yield Check("GPS", "pass", f"{source} has a fix ({fix.quality})")
    elif fault:
        yield Check("GPS", "fail", fault, "check the cable, and that this user is in group dialout")
    else:
        yield Check("GPS", "warn", "it answers, with no fix", "give the antenna open sky, and wait")


def _disk(folder: Path) -> Iterator[Check]:
    from edgecount.survey.writer import NO_KEYFRAMES_BELOW_MB, free_mb

    there = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    try:
        with tempfile.TemporaryFile(dir=there) as file:
            os.fsync(file.fileno())
    except OSError as error:
        yield Check("disk", "fail", f"{there}: {error.strerror}", "let this user write there")
        return
    free = free_mb(there)
    found = f"{free / 1000:.1f} GB free in {there}"
    if free < 5 * NO_KEYFRAMES_BELOW_MB:
        status: Literal["fail", "warn"] = "fail" if free < NO_KEYFRAMES_BELOW_MB else "warn"
        yield Check("disk", status, found, "download old surveys, and delete them")
    else:
        yield Check("disk", "pass", found)


def _tried(name: str, checks: Callable[[], Iterator[Check]]) -> Iterator[Check]:
    try:
        yield from checks()
    except (EdgecountError, ImportError) as error:
        fix = "mend the failures above, or: pip install '.[field]'"
        yield Check(name, "fail", str(error), fix)


def examine(unit: Unit) -> Iterator[Check]:
    on_jetson = jetson.is_jetson()
    if on_jetson:
        for checks in (_jetpack, _tensorrt, _cuda, _power):
            yield from checks()
    else:
        for name in ("JetPack", "TensorRT", "CUDA bindings", "power mode"):
            yield Check(name, "skip", "this is not a Jetson")
    yield from _opencv(on_jetson or any(c.kind in ("csi", "pipeline") for c in unit.cameras))
    yield from _engine(unit)
    for camera in unit.cameras:
        yield from _tried(f"camera {camera.name}", partial(_camera, camera))
    if not unit.cameras:
        yield Check("camera", "skip", "none is given, by --camera or --config")
    if unit.gps:
        yield from _tried("GPS", partial(_gps, unit.gps))
    else:
        yield Check("GPS", "skip", "none is given, by --gps or --config")
    yield from _disk(unit.surveys)
