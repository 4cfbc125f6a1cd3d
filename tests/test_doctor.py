import json
import os
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

from benchmarks.programs import PROJECT
from edgecount.sources.cameras import camera
from edgecount.unit.doctor import hardware, software
from tests.fakes.camera import NOISE
from tests.fakes.gps import serial_gps
from tests.toys import dotted


def checks_of(ran):
    (record,) = ran.records
    assert record["ok"] == (ran.status == 0)
    return {check["name"].split()[0]: check for check in record["checks"]}


def test_a_workstation_is_well(run, toy):
    with serial_gps() as (device, _):
        ran = run("doctor", "-m", toy, "--gps", device, "--json")
    statuses = {name: check["status"] for name, check in checks_of(ran).items()}
    expected = {"model": "warn", "engine": "skip", "GPS": "pass", "JetPack": "skip"}
    assert statuses.items() >= expected.items()
    assert (ran.record["ok"], ran.record["ready"]) == (True, False)


@pytest.mark.usefixtures("on_jetson")
def test_a_shadowed_opencv_and_a_hidden_tensorrt_are_named_with_their_fixes(run, toy, tmp_path):
    for package in ("cv2", "tensorrt"):
        (tmp_path / "root/usr/lib/python3.10/dist-packages" / package).mkdir(parents=True)
    checks = checks_of(run("doctor", "-m", toy, "--json"))
    assert "shadows the system's" in checks["GStreamer"]["found"]
    assert "pip uninstall" in checks["GStreamer"]["fix"]
    assert "hides it" in checks["TensorRT"]["found"]
    assert f"{sys.prefix}/pyvenv.cfg" in checks["TensorRT"]["fix"]
    assert all(check["fix"] for check in checks.values() if check["status"] == "fail")


@pytest.mark.parametrize(("release", "status"), [("35", "fail"), ("44", "pass")])
@pytest.mark.usefixtures("on_jetson")
def test_an_old_release_fails_and_an_unknown_new_one_does_not(tmp_path, release, status):
    (tmp_path / "root/etc/nv_tegra_release").write_text(f"# R{release} (release), REVISION: 1.0,")
    assert software.jetpack().status == status


def test_it_runs_with_an_opencv_that_cannot_be_imported(tmp_path, monkeypatch):
    Path("cv2.py").write_text("raise ImportError('numpy.core.multiarray failed to import')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    command = sys.executable, "-m", "edgecount", "doctor", "--config", PROJECT / "deploy/unit.toml"
    ran = subprocess.run([*command, "--surveys", "."], capture_output=True, text=True)
    assert (ran.returncode, ran.stderr, "pip install 'numpy<2'" in ran.stdout) == (1, "", True)


def test_cameras_are_really_opened(installed, toy):
    command = installed / "usr/local/bin/edgecount", "doctor", "-m", toy, "--json"
    cameras = "--camera", NOISE, "--camera", "csi://0"
    record = json.loads(subprocess.run([*command, *cameras], capture_output=True).stdout)
    good, bad = (check for check in record["checks"] if check["name"].startswith("camera"))
    assert (good["status"], bad["status"], record["ok"]) == ("pass", "fail", False)
    assert 'no element "nvarguscamerasrc"' in bad["found"]
    assert "nvidia-l4t-gstreamer" in bad["fix"]


CAMERA = "--camera", "csi://0", "--sensor-mode", "256x192"


@pytest.fixture
def sound_unit(fake_unit, trt, monkeypatch, tmp_path):
    """A fake Jetson with nothing wrong, for this process and for those that it starts."""
    fake_unit(argus={})
    monkeypatch.setattr(camera, "has_gstreamer", lambda: True)
    (tool := tmp_path / "bin/gst-inspect-1.0").parent.mkdir()
    tool.symlink_to("/bin/true")
    monkeypatch.setenv("PATH", f"{tool.parent}:{os.environ['PATH']}")
    return fake_unit


def test_it_is_ready_only_when_all_that_a_unit_needs_has_run_and_passed(run, sound_unit, toy):
    run("export", toy)
    assert run("doctor", "-m", toy, *CAMERA, "--json").record["ready"]
    ran = run("doctor", "-m", toy)
    assert (ran.status, ran.out.splitlines()[-1]) == (0, "Not ready for the field: camera.")
    on_the_cpu = run("doctor", "-m", toy, *CAMERA, "--backend", "onnxruntime", "--json")
    assert (on_the_cpu.record["ready"], checks_of(on_the_cpu)["engine"]["status"]) == (
        False,
        "skip",
    )


def test_an_engine_is_held_to_its_known_count_now_and_not_to_its_card(run, sound_unit, toy):
    run("export", toy)
    sound_unit(spoil=0.5)
    assert checks_of(run("doctor", "-m", toy, "--json"))["engine"]["status"] == "fail"


def test_what_nvidia_ships_apart_is_named(run, sound_unit, toy, tmp_path):
    sound_unit(import_error="libnvdla_compiler.so: cannot open shared object file", bindings=12090)
    (tool := tmp_path / "bin/gst-inspect-1.0").unlink()
    tool.symlink_to("/bin/false")
    checks = checks_of(run("doctor", "-m", toy, *CAMERA, "--json"))
    assert "nvidia-l4t-dla-compiler" in checks["TensorRT"]["fix"]
    assert (checks["nvvidconv"]["status"], checks["CUDA"]["status"]) == ("fail", "warn")
    assert "cuda-python==12.6" in checks["CUDA"]["fix"]


@pytest.mark.usefixtures("on_jetson")
@pytest.mark.parametrize(
    ("has_port", "cause"), [(False, "a CH341 adapter"), (True, "No such file")]
)
def test_a_gps_with_no_driver_is_not_blamed_on_its_cable(tmp_path, has_port, cause):
    (device := tmp_path / "root/sys/bus/usb/devices/1-2").mkdir(parents=True)
    (device / "idVendor").write_text("1a86\n")
    (device / "1-2:1.0" / ("ttyUSB0" if has_port else "power")).mkdir(parents=True)
    check = hardware.gps(f"/dev/..{tmp_path}/ttyUSB9")
    assert (cause in check.found, "cable" in check.fix) == (True, has_port)


@pytest.mark.parametrize("budget_ms", [1e6, 1e-6])
def test_acceptance_builds_compares_times_and_writes_one_file(run, sound_unit, toy, budget_ms):
    cv2.imwrite("tree.png", dotted(0))
    run("export", toy, "--images", "tree.png")
    ran = run("accept", "-m", toy, *CAMERA, "--soak", "2s", "--budget-ms", budget_ms)
    record = json.loads(Path("acceptance.json").read_text())
    assert (ran.status, record["ok"], record["ready"]) == (
        (0, True, True) if budget_ms > 1 else (1, False, False)
    )
    assert "on real photos, engine: 30 against 30" in ran.out
    assert (record["bench"]["backend"], "matching" in record["bench"]["stages_ms"]) == (
        "tensorrt",
        True,
    )
    (timed,) = record["live"]["cameras"]
    assert (timed["source"], timed["latency_ms"]["p99"] > 0) == ("csi://0", True)
    statuses = {check["name"]: check["status"] for check in record["checks"]}
    assert statuses["live run"] == statuses["speed"] == ("pass" if budget_ms > 1 else "fail")
    assert not os.listdir("surveys")


def test_nothing_is_accepted_without_a_camera(run, sound_unit, toy):
    ran = run("accept", "-m", toy, "--soak", "0.2s", "--budget-ms", 1e6)
    assert (ran.status, "fail  live run: no camera was tried" in ran.out) == (1, True)
    assert ran.out.count("fail ") == 1


def test_nothing_is_accepted_without_an_engine(run, toy):
    ran = run("accept", "-m", toy, "--soak", "0.2s", "--budget-ms", 1e6)
    assert (ran.status, "no engine has counted" in ran.out) == (1, True)
