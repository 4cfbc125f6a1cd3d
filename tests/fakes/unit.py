"""The fakes as a whole machine, for programs that run in processes of their own.

With `tests/fakes/site` on the path, `tensorrt` and `cuda` import as the fakes. They are set up from
the JSON file that $FAKE_UNIT names, or /etc/fake-unit.json.
"""

import functools
import json
import os
import time
from pathlib import Path

SITE = Path(__file__).with_name("site")


def settings():
    return json.loads(Path(os.environ.get("FAKE_UNIT", "/etc/fake-unit.json")).read_text())


@functools.cache
def cuda():
    from tests.fakes.cuda import FakeCuda

    fake = FakeCuda()
    fake.calls = _Forgetful()
    fake.sms = settings().get("sms", 8)
    fake.runtime_version = settings().get("bindings", 12060)
    return fake


class _Forgetful(list):
    def append(self, call):
        pass


def _while_building():
    while settings().get("hold_builds"):
        time.sleep(0.1)
    if settings().get("builds_crash"):
        os.abort()


def tensorrt():
    from tests.fakes.tensorrt import InNumpy, fake_tensorrt, in_onnx_runtime

    given = settings()
    if "import_error" in given:
        raise ImportError(given["import_error"])
    session = InNumpy if given.get("onnxruntime") else in_onnx_runtime
    if "gpu_library" in given:
        from tests.fakes.gpu_process import InAnotherProcess

        session = functools.partial(InAnotherProcess, given["gpu_library"])
    module = fake_tensorrt(cuda(), given.get("tensorrt", "10.3.0"), session)
    module.fake.fails, module.fake.spoil = set(given.get("fails", ())), given.get("spoil", 1.0)
    module.fake.while_building = _while_building
    return module


class _NoOnnxRuntime:
    def __init__(self, how):
        self._how = how

    def find_spec(self, name, *_):
        if name == "onnxruntime":
            if self._how == "aborts":
                os.abort()
            raise ImportError("No module named 'onnxruntime'")


def start(meta_path):
    """At the start of each Python process."""
    given = settings()
    if how := given.get("onnxruntime"):
        meta_path.insert(0, _NoOnnxRuntime(how))
    if root := given.get("root"):
        from edgecount.common import machine  # the system's own Python may have no edgecount

        machine._ROOT = Path(root)
    if "argus" in given:
        from tests.fakes.argus import take_over_opencv

        take_over_opencv(settings)
