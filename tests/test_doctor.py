import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.programs import PROJECT
from edgecount.unit import doctor
from tests.test_camera import NOISE
from tests.test_gps import serial_gps


def checks_of(ran):
    (record,) = ran.records
    assert record["ok"] == (ran.status == 0)
    return {check["name"].split()[0]: check for check in record["checks"]}


def test_a_workstation_is_well(run, toy):
    with serial_gps() as (device, _):
        ran = run("doctor", "-m", toy, "--gps", device, "--json")
    statuses = {name: check["status"] for name, check in checks_of(ran).items()}
    assert statuses.items() >= {"engine": "pass", "GPS": "pass", "JetPack": "skip"}.items()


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
    assert next(doctor._jetpack()).status == status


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


@pytest.mark.parametrize("budget_ms", [1e6, 1e-6])
def test_acceptance_builds_compares_times_and_writes_one_file(run, trt, toy, budget_ms):
    ran = run("accept", "-m", toy, "--soak", "0.2s", "--budget-ms", budget_ms)
    record = json.loads(Path("acceptance.json").read_text())
    assert (ran.status, record["ok"]) == ((0, True) if budget_ms > 1 else (1, False))
    assert record["export"]["gate"]["checks"][-1]["name"] == "engine"
    assert (record["bench"]["backend"], "matching" in record["bench"]["stages_ms"]) == (
        "tensorrt",
        True,
    )


def test_nothing_is_accepted_without_an_engine(run, toy):
    ran = run("accept", "-m", toy, "--soak", "0.2s", "--budget-ms", 1e6)
    assert (ran.status, "no engine has counted" in ran.out) == (1, True)
