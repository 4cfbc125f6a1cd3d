"""Checks of JetPack, the libraries and the engine."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from edgecount.common import defaults, machine
from edgecount.runtime.device import jetson
from edgecount.unit.doctor import probes
from edgecount.unit.doctor.check import Check, Status, UnitSetup
from edgecount.unit.doctor.probes import ProbeError, ask

_SYSTEM_PYTHONS = ("usr/lib/python3*/dist-packages", "usr/local/lib/python3*/dist-packages")
_UNSHADOW = "pip uninstall -y opencv-python opencv-python-headless opencv-contrib-python"
_SEE_SYSTEM = f"set include-system-site-packages = true in {sys.prefix}/pyvenv.cfg"
_INSTALL_JETPACK = "sudo apt install nvidia-jetpack"
_OLDEST_L4T = (36, 4)


def _system_has(package: str) -> bool:
    return any(machine.system_paths(f"{folder}/{package}*") for folder in _SYSTEM_PYTHONS)


def _missing(name: str, package: str, error: str) -> Check:
    if "No module named" in error and _system_has(package):
        found = f"the system has {name}, but this virtual environment hides it"
        return Check(name, "fail", found, _SEE_SYSTEM)
    if "libnvdla" in error:
        return Check(name, "fail", error, "sudo apt install nvidia-l4t-dla-compiler")
    return Check(name, "fail", error, _INSTALL_JETPACK)


def jetpack() -> Check:
    """Checks that JetPack is new enough."""
    if not (release := machine.l4t_release()):
        return Check("JetPack", "skip", "/etc/nv_tegra_release cannot be read, as in a container")
    if tuple(map(int, release.split(".")[:2])) < _OLDEST_L4T:
        return Check("JetPack", "fail", f"L4T {release} is too old", jetson.FLASH_ADVICE)
    name = jetson.installed_jetpack() or "new enough, and newer than any that we know"
    return Check("JetPack", "pass", f"{name} (L4T {release}), {jetson.module_name()}")


def tensorrt() -> Check:
    """Checks that TensorRT can be imported."""
    try:
        return Check("TensorRT", "pass", ask(probes.tensorrt_version))
    except ProbeError as error:
        return _missing("TensorRT", "tensorrt", str(error))


def cuda() -> Check:
    """Checks that the CUDA bindings reach the GPU, and are not newer than its driver."""
    name, wanted = "CUDA bindings", jetson.cuda_bindings()
    fix = f"pip uninstall -y cuda-bindings cuda-python && pip install '{wanted}'"
    try:
        facts = ask(probes.cuda)
    except ProbeError as error:
        groups = "see that this user is in the groups video and render"
        return Check(name, "fail", str(error), f"{groups}; then: {fix}")
    found = "{gpu}, with bindings for CUDA {} on a driver for {}".format(
        *(".".join(map(str, facts[part])) for part in ("bindings", "driver")), **facts
    )
    if facts["bindings"] > facts["driver"]:  # which some calls survive, and others do not
        return Check(name, "warn", found, fix)
    return Check(name, "pass", found)


def opencv(needs_gstreamer: bool) -> Iterator[Check]:
    """Checks NumPy and OpenCV, and that OpenCV has GStreamer if that is needed."""
    try:
        numpy = ask(probes.numpy_version)
    except ProbeError as error:
        yield Check("NumPy", "fail", str(error), "pip install 'numpy<2'")
        return
    try:
        found = ask(probes.opencv)
    except ProbeError as error:
        if re.search("numpy|_ARRAY_API", str(error)):
            unsuited = f"{numpy}, which this OpenCV was not built for"
            yield Check("NumPy", "fail", unsuited, "pip install 'numpy<2'")
        else:
            yield Check("NumPy", "skip", f"{numpy}, with no OpenCV to try it on")
            yield _missing("OpenCV", "cv2", str(error))
        return
    yield Check("NumPy", "pass", numpy)
    version = found["version"]
    if found["gstreamer"]:
        yield Check("GStreamer", "pass", f"OpenCV {version} has it")
    elif not needs_gstreamer:
        yield Check("GStreamer", "skip", f"OpenCV {version} has none")
    elif _system_has("cv2"):
        where = Path(found["file"]).parent
        shadows = f"pip's OpenCV {version}, in {where}, has none and shadows the system's"
        yield Check("GStreamer", "fail", shadows, f"{_UNSHADOW}, and {_SEE_SYSTEM}")
    else:
        fix = f"{_UNSHADOW}, and sudo apt install python3-opencv"
        yield Check("GStreamer", "fail", f"OpenCV {version} has none", fix)


def nvidia_gstreamer(needed: bool) -> Check:
    """Checks that GStreamer has NVIDIA's elements.

    Every camera but a pipeline of the user's own goes through nvvidconv.
    """
    name = "nvvidconv"
    try:
        ran = subprocess.run(["gst-inspect-1.0", "--exists", name], capture_output=True)
    except FileNotFoundError:  # opening the camera will show it
        return Check(name, "skip", "there is no gst-inspect-1.0 to ask", needed=False)
    if ran.returncode:
        fix = "sudo apt install nvidia-l4t-gstreamer"
        return Check(name, "fail" if needed else "warn", "GStreamer does not have it", fix, needed)
    return Check(name, "pass", "GStreamer has it", needed=needed)


def engine(unit: UnitSetup) -> Iterator[Check]:
    """Has the engine count the model's reference pictures now, whatever its card says."""
    export = f"edgecount export {unit.model} --{unit.precision or defaults.EXPORT_PRECISION}"
    try:
        ran = ask(probes.running_model, unit.model, unit.backend, unit.precision)
    except ProbeError as error:
        found, _, fix = str(error).partition(". ")
        yield Check("engine", "fail", found, fix or export)
        return
    status: Status = "warn" if ran["passed"] is None else "pass" if ran["passed"] else "fail"
    name = "engine" if ran["is_engine"] else "model"
    advice = None if ran["passed"] else f"{export} --images PHOTOS"
    yield Check(name, status, f"{unit.model} runs in {ran['runs']}; {ran['found']}", advice)
    if not ran["is_engine"]:
        yield Check("engine", "skip", "none runs here: the model is on the CPU")
