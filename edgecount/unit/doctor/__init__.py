"""Is this unit fit for the field, and if not, the fix.

A broken OpenCV or TensorRT must not break this package, so each is imported in a child process.
"""

from collections.abc import Callable, Iterator
from functools import partial

from edgecount.common import machine
from edgecount.common.errors import EdgecountError
from edgecount.unit.doctor import hardware, software
from edgecount.unit.doctor.check import Check, UnitSetup


def _tried(name: str, check: Callable[[], Check]) -> Check:
    try:
        return check()
    except (EdgecountError, ImportError) as error:
        return Check(
            name, "fail", str(error), "mend the failures above, or: pip install '.[field]'"
        )


def examine(unit: UnitSetup) -> Iterator[Check]:
    """Makes each check in turn. One that fails does not stop the others."""
    on_jetson, kinds = machine.is_jetson(), {camera.kind for camera in unit.cameras}
    if on_jetson:
        for check in (software.jetpack, software.tensorrt, software.cuda, hardware.power_mode):
            yield check()
    else:
        for name in ("JetPack", "TensorRT", "CUDA bindings", "power mode"):
            yield Check(name, "skip", "this is not a Jetson", needed=name != "power mode")
    yield from software.opencv(on_jetson or bool(kinds & {"csi", "pipeline"}))
    if on_jetson:
        yield software.nvidia_gstreamer(bool(kinds - {"pipeline"}))
    yield from software.engine(unit)
    for camera in unit.cameras:
        yield _tried(f"camera {camera.name}", partial(hardware.camera, camera))
    if not unit.cameras:
        yield Check("camera", "skip", "none is given, by --camera or --config")
    yield _tried("mount", partial(hardware.mount, unit.surveys))
    if unit.gps:
        yield _tried("GPS", partial(hardware.gps, unit.gps))
    else:
        yield Check("GPS", "skip", "none is given, by --gps or --config", needed=False)
    yield hardware.disk(unit.surveys)
