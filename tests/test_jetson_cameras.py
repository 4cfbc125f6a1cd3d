"""CSI and USB cameras, on a fake Argus and a fake v4l2-ctl."""

import os
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from benchmarks.programs import until
from edgecount import EdgecountError
from edgecount.sources.cameras import camera as camera_module
from edgecount.sources.cameras import usb_exposure
from edgecount.sources.cameras.camera import Camera
from edgecount.sources.cameras.pipelines import CameraSettings, pipeline
from edgecount.sources.cameras.sensor_modes import SensorMode
from edgecount.unit.doctor import hardware
from tests.fakes.argus import IMX219, listing

WEBCAM = listing(
    YUYV=[(640, 480, 60, 30), (1920, 1080, 5)],
    MJPG=[(640, 480, 60, 30), (1280, 720, 60), (1920, 1080, 30, 15)],
    H264=[(3840, 2160, 30)],
)


@pytest.fixture
def v4l2(monkeypatch, tmp_path, on_jetson):
    """Plugs in cameras, as `video0=listing`. Those that are not `usb` are CSI."""
    tool = tmp_path / "bin/v4l2-ctl"
    tool.parent.mkdir()
    tool.write_text(
        f'#!/bin/sh\n[ "$3" = -c ] && echo "$4" >>{tmp_path}/controls && exit\n'
        f'cat {tmp_path}/$(basename "$2").txt 2>/dev/null || {{ echo Cannot open device; exit 1; }}'
    )
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tool.parent}:{os.environ['PATH']}")

    def plug_in(usb=False, **listings):
        for name, text in listings.items():
            (node := tmp_path / "root/sys/class/video4linux" / name).mkdir(parents=True)
            (node / "name").write_text("Webcam" if usb else "vi-output, imx219 9-0010")
            (tmp_path / f"{name}.txt").write_text(text)

    return plug_in


@pytest.fixture
def csi(fake_unit, v4l2, monkeypatch):
    fake_unit(argus={})
    monkeypatch.setattr(camera_module, "has_gstreamer", lambda: True)
    return lambda: Path("argus.log").read_text().splitlines()


@pytest.mark.parametrize(
    ("modes", "options", "chosen"),
    [
        (IMX219, {}, "1640x1232@30"),
        (IMX219, {"width": 2048}, "3280x2464@21"),
        (IMX219, {"sensor_mode": "1920 X 1080"}, "1920x1080@30"),
        (IMX219, {"sensor_mode": "1280x720@45"}, "1280x720@45"),
        ([(3264, 2464, 21), (1920, 1080, 30), (1640, 1232, 29.999)], {}, "1640x1232@30"),
        ([(3840, 2160, 30), (1920, 1080, 60)], {}, "1920x1080@30"),
        ([(4608, 2592, 14), (2304, 1296, 55), (1536, 864, 90)], {}, "2304x1296@30"),
        ([(1920, 1200, 60), (1920, 1080, 60), (960, 600, 120)], {}, "1920x1200@30"),
    ],
)
def test_the_widest_sensor_mode_is_the_default(v4l2, modes, options, chosen):
    v4l2(video0=listing(RG10=modes))
    assert str(CameraSettings("csi://0", **options).choose_mode()) == chosen


def test_a_mode_is_never_guessed(v4l2):
    v4l2(video0=listing(RG10=IMX219))
    with pytest.raises(EdgecountError, match=r"no mode 1000x1000\. It has 3280x2464@21, "):
        CameraSettings("csi://0", sensor_mode="1000x1000").choose_mode()
    v4l2(video1=listing(RG10=[(3840, 2160, 30)]))
    with pytest.raises(EdgecountError, match="several kinds of sensor"):
        CameraSettings("csi://0").choose_mode()
    assert str(CameraSettings("csi://1", sensor_mode="3840x2160").choose_mode()) == "3840x2160"


def test_a_usb_camera_is_asked_for_one_size_and_not_left_to_pick_the_fastest(v4l2):
    v4l2(usb=True, video0=WEBCAM, video1=listing(GREY=[(1280, 800, 60, 30)]))
    settings = CameraSettings("/dev/video0")
    text = pipeline(settings, True, settings.choose_mode(), (1024, 576))
    assert '"image/jpeg,width=1920,height=1080,framerate=[149/5,151/5]" ! jpegdec' in text
    grey = CameraSettings("/dev/video1")
    before_scaler = pipeline(grey, True, grey.choose_mode(), None).partition("nvvidconv")[0]
    assert '"video/x-raw,width=1280,height=800' in before_scaler
    assert 'videoconvert ! capsfilter caps="video/x-raw,format={I420,' in before_scaler


def test_shutter_and_gain_are_ceilings_and_scaling_is_filtered():
    settings = CameraSettings("csi://1", shutter_ms=0.5, gain=4)
    text = pipeline(settings, True, SensorMode(1640, 1232, 30), (1024, 770))
    assert text.startswith('nvarguscamerasrc sensor-id=1 exposuretimerange="34000 500000"')
    assert 'gainrange="1 4"' in text
    assert (
        "nvvidconv interpolation-method=4 ! video/x-raw,format=BGRx,width=1024,height=770" in text
    )


@pytest.mark.parametrize(
    "options", [{"gain": 20}, {"gain": 0.5}, {"shutter_ms": 0.01}, {"sensor_mode": "3"}]
)
def test_what_argus_would_pass_over_is_refused(options):
    with pytest.raises(EdgecountError, match=r"gain is|shutter is|sensor mode is"):
        CameraSettings("csi://0", **options)


@pytest.mark.parametrize(("right_ms", "ends_at"), [(0.16, (1, 2)), (8, (10,))])
def test_a_usb_shutter_follows_the_light_up_to_its_ceiling(v4l2, monkeypatch, right_ms, ends_at):
    monkeypatch.setattr(usb_exposure, "_SETTLE_S", 0.02)
    exposure = usb_exposure.UsbExposure(CameraSettings("/dev/video0", shutter_ms=1, gain=3))
    controls = Path("controls").absolute()
    for _ in range(40):
        steps = int(controls.read_text().rpartition("=")[2])
        level = min(255, 110 * (steps / 10 / right_ms) ** (1 / 2.2))
        exposure.see(np.full((16, 16, 3), level, np.uint8))
        time.sleep(0.02)
    exposure.see(np.zeros(0))
    assert controls.read_text().split()[:2] == ["gain=3", "auto_exposure=1"]
    assert steps in ends_at


def test_a_camera_is_opened_once_unsqueezed_and_released(csi, v4l2, monkeypatch):
    v4l2(video0=listing(RG10=IMX219))
    monkeypatch.setenv("DISPLAY", "localhost:10.0")
    with closing(Camera(CameraSettings("csi://0"))) as camera:
        assert until(lambda: camera.take(0.1)).bgr.shape == (770, 1024, 3)
    opened, released = csi()
    assert ("width=1640,height=1232,framerate=30/1" in opened, released) == (True, "release")


def test_a_stuck_daemon_is_restarted_through_the_helper(csi, v4l2, monkeypatch, tmp_path):
    v4l2(video0=listing(RG10=IMX219))
    monkeypatch.setenv("EDGECOUNT_REQUESTS", str(tmp_path))
    Path("stuck").touch()
    with closing(Camera(CameraSettings("csi://0"))) as camera:
        until(Path("restart-argus").exists)
        assert "Argus says: Failed to create CaptureSession" in camera.fault
        Path("stuck").unlink()
        until(lambda: camera.take(0.1))


def test_no_camera_is_argus_own_error_with_the_jetson_io_step(
    csi, fake_unit, monkeypatch, tmp_path
):
    fake_unit(argus={"error": "No cameras available"})
    check = hardware.camera(CameraSettings("csi://0"))
    assert ("No cameras available" in check.found, "jetson-io.py" in check.fix) == (True, True)
    monkeypatch.setenv("EDGECOUNT_REQUESTS", str(tmp_path))
    with closing(Camera(CameraSettings("csi://0"))) as camera:
        until(lambda: camera.failures >= 3)
    assert not Path("restart-argus").exists()  # it would not help, and stops the other camera


def test_a_slow_plugin_scan_is_not_a_dead_camera(csi, fake_unit, v4l2, monkeypatch):
    v4l2(video0=listing(RG10=IMX219))
    fake_unit(argus={"plugin_scan_s": 4})
    monkeypatch.setattr(camera_module, "FIRST_FRAME_S", 3)
    check = hardware.camera(CameraSettings("csi://0"))
    assert (check.status, "in mode 1640x1232@30 of 3280x2464@21" in check.found) == ("pass", True)
