"""Reads one camera, in a process of its own, and sends its frames to `camera.Camera`.

A read that hangs cannot be interrupted, and a client of a restarted nvargus-daemon never recovers.
A process can be killed and started afresh, and what it prints can be cleared of passwords.
"""

import json
import os
import re
import socket
import struct
import subprocess
import sys
import threading
import time

import cv2
import numpy as np

from edgecount.capture import pipelines
from edgecount.capture.pipelines import CameraSettings
from edgecount.device.jetson import is_jetson
from edgecount.errors import EdgecountError
from edgecount.runtime.framing import resize

HEADER = struct.Struct("=dII")
"""Before each frame's BGR bytes: its time by `time.monotonic`, its height and its width."""
ENDED = 3
"""The exit status after the last frame."""

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def has_gstreamer() -> bool:
    return bool(re.search(r"GStreamer:\s+YES", cv2.getBuildInformation()))


def _lock_usb_exposure(settings: CameraSettings) -> None:
    """With v4l2-ctl, since v4l2src passes over a control that the camera refuses."""
    controls = []
    if settings.shutter_ms is not None:
        tenths = max(1, round(10 * settings.shutter_ms))
        controls += ["auto_exposure=1", f"exposure_time_absolute={tenths}"]
    if settings.gain is not None:
        controls.append(f"gain={round(settings.gain)}")
    for control in controls:
        try:
            subprocess.run(["v4l2-ctl", "-d", settings.source, "-c", control], check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise EdgecountError(f"v4l2-ctl (from v4l-utils) cannot set {control}") from error


def _open(settings: CameraSettings, size_wh: tuple[int, int] | None) -> cv2.VideoCapture:
    if has_gstreamer():
        return cv2.VideoCapture(
            pipelines.pipeline(settings, is_jetson(), size_wh), cv2.CAP_GSTREAMER
        )
    if settings.kind == "rtsp":
        os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "rtsp_transport;tcp"
        return cv2.VideoCapture(settings.source, cv2.CAP_FFMPEG)
    capture = cv2.VideoCapture(settings.source, cv2.CAP_V4L2)
    capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, pipelines.SENSOR_WH[0])
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, pipelines.SENSOR_WH[1])
    return capture


def _send_frames(settings: CameraSettings, link: socket.socket) -> None:
    capture = _open(settings, None)
    good, bgr = capture.read()
    if not good:
        raise EdgecountError("it gives no picture")
    scale = min(1.0, settings.width / max(bgr.shape[:2]))
    size_wh = bgr.shape[1], bgr.shape[0]
    if scale < 1:
        size_wh = 2 * round(size_wh[0] * scale / 2), 2 * round(size_wh[1] * scale / 2)
        if is_jetson() and settings.kind != "pipeline":  # now that its shape is known
            capture.release()
            capture = _open(settings, size_wh)
            good, bgr = capture.read()
    if settings.kind == "usb":
        _lock_usb_exposure(settings)
    delay_s = pipelines.RTSP_LATENCY_MS / 1000 if settings.kind == "rtsp" and has_gstreamer() else 0
    while good:
        taken_s = time.monotonic() - delay_s
        if bgr.ndim == 2:
            bgr = cv2.cvtColor(bgr, cv2.COLOR_GRAY2BGR)
        if bgr.shape[1::-1] != size_wh:
            bgr = resize(bgr, size_wh)
        if settings.rotate:
            bgr = cv2.rotate(bgr, _TURNS[settings.rotate])
        link.sendall(HEADER.pack(taken_s, *bgr.shape[:2]))
        link.sendall(np.ascontiguousarray(bgr[..., :3]).data)
        good, bgr = capture.read()


def _end_with_parent() -> None:
    sys.stdin.read()
    os._exit(1)


def main() -> None:
    """The settings come on stdin, where `ps` does not show them."""
    settings = CameraSettings(**json.loads(sys.stdin.readline()))
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        _send_frames(settings, socket.socket(fileno=int(sys.argv[1])))
    except (EdgecountError, OSError, cv2.error) as error:
        print(error, flush=True)
        os._exit(1)
    os._exit(ENDED)


if __name__ == "__main__":
    main()
