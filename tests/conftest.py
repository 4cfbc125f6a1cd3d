import gc
import json
import socket
import subprocess
import sys
from typing import NamedTuple

import pytest

from benchmarks.programs import PROJECT
from edgecount.cli.main import main
from edgecount.common import machine
from edgecount.runtime.backends import trt_library
from edgecount.runtime.backends.cuda import Cuda
from edgecount.runtime.card import NO_GPU
from tests.fakes.cuda import FakeCuda
from tests.fakes.tensorrt import fake_tensorrt
from tests.fakes.unit import SITE
from tests.needs import needs
from tests.toys import save_toy, write_coco


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and trt_library.gpu_or_none() == NO_GPU:
        pytest.skip("no CUDA GPU")
    if item.get_closest_marker("rtx") and "rtx" not in (trt_library.installed_module() or ""):
        pytest.skip("no TensorRT-RTX")


@pytest.fixture(autouse=True)
def _offline_and_apart(monkeypatch, tmp_path, request):
    """No network, no stored exports, and no TensorRT unless the test asks for it."""

    def only_loopback(host, *arguments, look_up=socket.getaddrinfo, **options):
        assert host == "127.0.0.1", "the network was used"
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setenv("EDGECOUNT_HOME", str(tmp_path / "store"))
    monkeypatch.chdir(tmp_path)
    if not request.node.get_closest_marker("rtx"):
        monkeypatch.setattr(trt_library, "_MODULES", ())


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def record(self):
        assert self.status == 0, self.err
        (only,) = self.records
        return only


@pytest.fixture
def run(capfd):
    """The command line, in this process. A traceback fails the test."""

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Ran(ended.value.code, *capfd.readouterr())

    return run


@pytest.fixture
def toy(tmp_path):
    return save_toy(tmp_path / "toy").folder


@pytest.fixture(scope="session")
def orchard(tmp_path_factory):
    folder = tmp_path_factory.mktemp("orchard")
    write_coco(folder / "train", range(16))
    write_coco(folder / "val", range(100, 104))
    return folder


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The root of a real install on the system's Python, with its OpenCV, GStreamer and NumPy 1."""
    needs("gst-launch-1.0", modules=["cv2", "ensurepip"])
    root = tmp_path_factory.mktemp("unit")
    subprocess.run(["bash", PROJECT / "jetson/install.sh", "--cpu", "--root", root], check=True)
    return root


@pytest.fixture
def fake_cuda(monkeypatch):
    api = FakeCuda()
    monkeypatch.setattr(Cuda, "__init__", lambda self: setattr(self, "api", api))
    yield api
    assert not api.leaks()


@pytest.fixture
def trt(monkeypatch, fake_cuda):
    module = fake_tensorrt(fake_cuda)
    monkeypatch.setitem(sys.modules, "tensorrt", module)
    monkeypatch.setattr(trt_library, "_MODULES", ("tensorrt",))
    yield module
    gc.collect()
    assert not module.fake.alive


@pytest.fixture
def on_jetson(monkeypatch, tmp_path):
    root = tmp_path / "root"
    (root / "etc").mkdir(parents=True)
    (root / "proc/device-tree").mkdir(parents=True)
    release = "# R36 (release), REVISION: 4.3, GCID: 38968081, BOARD: generic, EABI: aarch64\n"
    (root / "etc/nv_tegra_release").write_text(release)
    (root / "proc/device-tree/model").write_text("NVIDIA Jetson AGX Orin Developer Kit\0")
    monkeypatch.setattr(machine, "_ROOT", root)


@pytest.fixture
def fake_unit(monkeypatch, tmp_path, on_jetson):
    """Gives a function that makes new processes run on a fake Jetson, or changes that Jetson."""
    path, settings = tmp_path / "fake-unit.json", {"root": str(tmp_path / "root")}

    def change(**changes):
        settings.update(changes)
        (partial := tmp_path / "fake-unit.partial").write_text(json.dumps(settings))
        partial.replace(path)
        monkeypatch.setenv("FAKE_UNIT", str(path))
        monkeypatch.setenv("PYTHONPATH", f"{SITE}:{PROJECT}")

    return change
