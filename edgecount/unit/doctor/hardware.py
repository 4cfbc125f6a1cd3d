"""Checks of the power mode, the cameras and their mounts, the GPS and the disk."""

import os
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

from edgecount.common.errors import EdgecountError
from edgecount.common.files import nearest_existing
from edgecount.common.mount_faults import MOUNT_FAULTS
from edgecount.runtime.device import power
from edgecount.sources.cameras import argus, sensor_modes
from edgecount.sources.cameras.pipelines import CameraSettings
from edgecount.sources.gps import adapters
from edgecount.unit.doctor.check import Check, Status

_GPS_WAIT_S, _GPS_LAST_WAIT_S = 30, 3
_FRAMES = 10
_EXPOSURE_SETTLES_S = 3.0
_SURVEYS_TRIED = 3
_ROOM_FOR_A_DAY_MB = 5000
_CAMERA_FIXES = {
    "csi": "check the ribbon cable, then: sudo systemctl restart nvargus-daemon",
    "usb": "check `v4l2-ctl --list-devices`, and that this user is in group video",
    "rtsp": "check the address, the password and the network cable",
    "pipeline": "try the pipeline with gst-launch-1.0",
}


def power_mode() -> Check:
    """Checks that the fastest power mode is in use.

    A slow mode counts as rightly as a fast one, so a unit does not need this to pass.
    """
    name = "power mode"
    if not (mode := power.power_mode()):
        return Check(name, "warn", "nvpmodel does not answer", "run: sudo nvpmodel -q", False)
    if mode.fastest_name is None:
        found = f"{mode.name}, with no /etc/nvpmodel.conf to compare it with"
        return Check(name, "skip", found, needed=False)
    return Check(name, "warn" if mode.advice else "pass", mode.name, mode.advice, False)


def _camera_fix(settings: CameraSettings, fault: str) -> str:
    if argus.NO_CAMERA.search(fault):
        return argus.NO_CAMERA_ADVICE
    if 'no element "nv' in fault:
        return "on a Jetson: sudo apt install nvidia-l4t-gstreamer"
    if sensor_modes.ABOUT_MODES.match(fault):
        return "sudo apt install v4l-utils, or set sensor-mode to a size that the camera has"
    busy = "If the service has the camera: sudo systemctl stop edgecount"
    return f"{_CAMERA_FIXES[str(settings.kind)]}. {busy}"


def _modes(settings: CameraSettings) -> str:
    with suppress(EdgecountError):
        if mode := settings.choose_mode():
            return f", in mode {mode} of {sensor_modes.described(settings.listed_modes())}"
    return ""


def camera(settings: CameraSettings) -> Check:
    """Opens the camera, and checks that it gives pictures that are fit to count in."""
    from edgecount.common.flaws import flaw_of
    from edgecount.sources.cameras.camera import FIRST_FRAME_S, Camera

    name, shot = f"camera {settings.name}", None
    times_s: list[float] = []
    with closing(Camera(settings)) as opened:
        while not (opened.failures or opened.ended):
            shot = opened.take(0.1) or shot
            if shot and shot.time_s not in times_s[-1:]:
                times_s.append(shot.time_s)
            waited_s = time.monotonic() - times_s[0] if times_s else 0
            is_settled = shot and (waited_s > _EXPOSURE_SETTLES_S or not flaw_of(shot.bgr))
            if (len(times_s) >= _FRAMES and is_settled) or waited_s > FIRST_FRAME_S:
                break
    if shot is None or len(times_s) < _FRAMES or opened.failures:
        fault = opened.fault or "it gives too few pictures"
        return Check(name, "fail", fault, _camera_fix(settings, fault))
    fps, (height, width) = (len(times_s) - 1) / (times_s[-1] - times_s[0]), shot.bgr.shape[:2]
    found = f"{width}x{height} at about {fps:.0f} frames a second{_modes(settings)}"
    if flaw := flaw_of(shot.bgr):
        return Check(name, "warn", f"{found}, but {flaw}", "check the lens cap, focus and exposure")
    return Check(name, "pass", found)


def mount(folder: Path) -> Check:
    """Says what the last drive showed of the cameras' mounts. Only motion can show it."""
    from edgecount.survey.summary import last_mount_faults
    from edgecount.unit.survey_folder import surveys_in

    for path in surveys_in(folder)[:_SURVEYS_TRIED]:
        if faults := last_mount_faults(path):
            break
    else:
        found = "no drive has shown it. Record 10 m along a row, and run this again"
        return Check("mount", "skip", found, needed=False)
    wrong = [f"{source} {MOUNT_FAULTS[fault]}" for source, fault in faults.items() if fault]
    if not wrong:
        return Check("mount", "pass", f"{', '.join(faults)} could count at the end of {path.name}")
    found = f"at the end of {path.name}, {'. '.join(wrong)}"
    return Check("mount", "warn", found, "do that, record 10 m along a row, and run this again")


def gps(source: str) -> Check:
    """Opens the receiver, and waits a while for a fix."""
    from edgecount.sources.gps.receiver import Receiver

    with closing(Receiver(source)) as receiver:
        deadline = time.monotonic() + _GPS_WAIT_S
        while not receiver.fix and time.monotonic() < deadline:
            if receiver.fault is None or receiver.missing:
                deadline = min(deadline, time.monotonic() + _GPS_LAST_WAIT_S)
            time.sleep(0.1)
        fix, fault = receiver.fix, receiver.fault
    if fix:
        return Check("GPS", "pass", f"{source} has a fix ({fix.quality})")
    if not fault:
        return Check(
            "GPS", "warn", "it answers, with no fix", "give the antenna open sky, and wait"
        )
    if chip := adapters.driverless_serial_chip():
        return Check("GPS", "fail", adapters.no_driver(chip), adapters.NO_DRIVER_ADVICE)
    return Check("GPS", "fail", fault, "check the cable, and that this user is in group dialout")


def disk(folder: Path) -> Check:
    """Checks that this user can write surveys to the folder, and that there is room."""
    from edgecount.survey.writer import NO_KEYFRAMES_BELOW_MB, free_mb

    there = nearest_existing(folder)
    try:
        with tempfile.TemporaryFile(dir=there) as file:
            os.fsync(file.fileno())
    except OSError as error:
        return Check("disk", "fail", f"{there}: {error.strerror}", "let this user write there")
    free = free_mb(there)
    found = f"{free / 1000:.1f} GB free in {there}"
    if free < _ROOM_FOR_A_DAY_MB:
        status: Status = "fail" if free < NO_KEYFRAMES_BELOW_MB else "warn"
        return Check("disk", status, found, "download old surveys, and delete them")
    return Check("disk", "pass", found)
