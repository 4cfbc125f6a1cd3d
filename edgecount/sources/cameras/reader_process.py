"""Reads one camera, in a process of its own, and sends its frames to `camera.Camera`.

A read that hangs cannot be interrupted, and a client of a restarted nvargus-daemon never recovers.
A process can be killed and started afresh, and what it prints can be cleared of passwords.
"""

import json
import os
import re
import signal
import socket
import struct
import sys
import threading
import time
from contextlib import ExitStack

import cv2
import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.common.machine import is_jetson
from edgecount.common.pictures import resize
from edgecount.sources.cameras import pipelines
from edgecount.sources.cameras.pipelines import CameraSettings
from edgecount.sources.cameras.sensor_modes import ModesUnknownError, SensorMode, csi_devices
from edgecount.sources.cameras.usb_exposure import UsbExposure

HEADER = struct.Struct("=dII")
"""Before each frame's BGR bytes: its time by `time.monotonic`, its height and its width.

The first header has no frame, and says that the camera is about to be opened.
"""
ENDED = 3
"""The exit status after the last frame."""
RELEASE_S = 4.0
"""How long closing a CSI camera may take. A client that just ends can leave Argus stuck."""
OWN_WORDS = "edgecount: "

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_ASKED_OF_V4L2 = SensorMode(1920, 1080, None, True)  # OpenCV's own reader takes the nearest


def has_gstreamer() -> bool:
    """Says whether this OpenCV was built with GStreamer."""
    return bool(re.search(r"GStreamer:\s+YES", cv2.getBuildInformation()))


def _open(
    settings: CameraSettings, mode: SensorMode | None, size_wh: tuple[int, int] | None
) -> cv2.VideoCapture:
    if has_gstreamer():
        text = pipelines.pipeline(settings, is_jetson(), mode, size_wh)
        return cv2.VideoCapture(text, cv2.CAP_GSTREAMER)
    if settings.kind == "rtsp":
        os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "rtsp_transport;tcp"
        return cv2.VideoCapture(settings.source, cv2.CAP_FFMPEG)
    capture, mode = cv2.VideoCapture(settings.source, cv2.CAP_V4L2), mode or _ASKED_OF_V4L2
    if mode.is_jpeg:
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, mode.width)
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, mode.height)
    if mode.fps:
        capture.set(cv2.CAP_PROP_FPS, mode.fps)
    return capture


def _first_frame(capture: cv2.VideoCapture, owned: ExitStack) -> np.ndarray:
    owned.callback(capture.release)
    good, bgr = capture.read()
    if not good:
        raise EdgecountError("it gives no picture")
    return bgr


def _mode(settings: CameraSettings, owned: ExitStack) -> SensorMode | None:
    try:
        return settings.choose_mode()
    except ModesUnknownError:
        if not has_gstreamer():
            return None
        if settings.kind == "csi" and not csi_devices():  # Argus will say what is missing
            _first_frame(_open(settings, None, None), owned)
        raise


def _scaled_wh(size_wh: tuple[int, int], longer_side: int) -> tuple[int, int]:
    scale = longer_side / max(size_wh)
    if scale >= 1:
        return size_wh
    return 2 * round(size_wh[0] * scale / 2), 2 * round(size_wh[1] * scale / 2)


def _send_frames(settings: CameraSettings, link: socket.socket, owned: ExitStack) -> None:
    if has_gstreamer():  # the first time, it scans its plugins, for longer than a camera may take
        cv2.VideoCapture("videotestsrc num-buffers=1 ! appsink", cv2.CAP_GSTREAMER).release()
    link.sendall(HEADER.pack(0, 0, 0))
    mode = _mode(settings, owned)
    capture = _open(settings, mode, _scaled_wh(mode[:2], settings.width) if mode else None)
    bgr = _first_frame(capture, owned)
    size_wh = _scaled_wh((bgr.shape[1], bgr.shape[0]), settings.width)
    if settings.kind == "rtsp" and is_jetson() and bgr.shape[1::-1] != size_wh:
        capture.release()  # only its first frame tells a stream's shape, for scaling in hardware
        capture = _open(settings, None, size_wh)
        bgr = _first_frame(capture, owned)
    exposure = UsbExposure(settings) if settings.kind == "usb" else None
    delay_s = pipelines.RTSP_LATENCY_MS / 1000 if settings.kind == "rtsp" and has_gstreamer() else 0
    good = True
    while good:
        taken_s = time.monotonic() - delay_s
        if bgr.ndim == 2:
            bgr = cv2.cvtColor(bgr, cv2.COLOR_GRAY2BGR)
        if bgr.shape[1::-1] != size_wh:
            bgr = resize(bgr, size_wh)
        if settings.rotate:
            bgr = cv2.rotate(bgr, _TURNS[settings.rotate])
        if exposure:
            exposure.see(bgr)
        link.sendall(HEADER.pack(taken_s, *bgr.shape[:2]))
        link.sendall(np.ascontiguousarray(bgr[..., :3]).data)
        good, bgr = capture.read()


def _end_with_parent() -> None:
    """The next frame finds the link closed, and the camera is released. It may never come."""
    sys.stdin.read()
    time.sleep(2 * RELEASE_S)
    os._exit(1)


def main() -> None:
    """Sends frames down the socket that the first argument numbers.

    The settings come on stdin, where `ps` does not show them.
    """
    settings = CameraSettings(**json.loads(sys.stdin.readline()))
    threading.Thread(target=_end_with_parent, daemon=True).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    link, status = socket.socket(fileno=int(sys.argv[1])), 1
    with ExitStack() as owned:
        try:
            _send_frames(settings, link, owned)
            status = ENDED
        except (ConnectionError, KeyboardInterrupt):
            pass
        except (EdgecountError, OSError, cv2.error) as error:
            print(OWN_WORDS + " ".join(str(error).split()), flush=True)
    os._exit(status)


if __name__ == "__main__":
    main()
