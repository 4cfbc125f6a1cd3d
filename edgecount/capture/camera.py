"""A live camera under a watchdog. The newest frame wins, so lag cannot build up."""

import json
import logging
import os
import re
import socket
import subprocess
import sys
import threading
import time
import zlib
from collections import deque
from contextlib import suppress
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from edgecount.capture.camera_process import ENDED, HEADER, has_gstreamer
from edgecount.capture.passwords import without_passwords
from edgecount.capture.pipelines import CameraSettings
from edgecount.device.jetson import is_jetson
from edgecount.errors import EdgecountError

_log = logging.getLogger(__name__)

FIRST_FRAME_S = 20.0
STALE_S = 2.0
"""With no new picture for this long, a camera is dead or frozen."""
NO_GSTREAMER = (
    "this OpenCV has no GStreamer. Use the system's: `pip uninstall opencv-python"
    " opencv-python-headless`, in an environment made with --system-site-packages."
)

_BACK_OFF_S = (0.25, 8.0)
_HEALTHY_S = 10.0
_COMPLAIN = {
    "OPENCV_LOG_LEVEL": "WARNING",
    "OPENCV_FFMPEG_LOGLEVEL": "16",
    "GST_DEBUG": "GST_PIPELINE:1",
    "GST_DEBUG_NO_COLOR": "1",
}
# A Jetson's own JPEG decoder is reported to fail on some USB cameras: dusty-nv/jetson-utils#66.
_CPU_JPEG = {"GST_PLUGIN_FEATURE_RANK": "jpegdec:MAX"}
_UNBUILT = re.compile(r'no (element|property) ".*|could not link .*')
_CAUSE = re.compile(r"(?:reported|Error opening bin|failed): (.*[^.])")


class Shot(NamedTuple):
    bgr: np.ndarray
    time_s: float
    """By `time.monotonic`, which a clock that is set does not disturb."""


class _Lost(Exception):
    pass


class Camera:
    def __init__(self, settings: CameraSettings) -> None:
        if not has_gstreamer() and (is_jetson() or settings.kind in ("csi", "pipeline")):
            raise EdgecountError(f"{settings.name}: {NO_GSTREAMER}")
        self.settings = settings
        self.dropped = self.failures = 0
        self.fault: str | None = "it is starting"
        """Why there are no pictures now."""
        self.ended = False
        self._newest: Shot | None = None
        self._changed, self._closing = threading.Condition(), threading.Event()
        self._link: socket.socket | None = None
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def take(self, wait_s: float) -> Shot | None:
        """The newest frame that has not been taken yet."""
        with self._changed:
            self._changed.wait_for(lambda: self._newest is not None, wait_s)
            shot, self._newest = self._newest, None
        return shot

    def close(self) -> None:
        self._closing.set()
        if link := self._link:
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)
        self._thread.join()

    def _watch(self) -> None:
        pause_s = _BACK_OFF_S[0]
        while not self._closing.is_set():
            started = time.monotonic()
            fault = self._connect_once()
            if self.ended or self._closing.is_set():
                return
            if fault != self.fault:
                _log.warning("%s: %s. Reconnecting.", self.settings.name, fault)
            worked_s = 0 if self.fault else time.monotonic() - started
            self.fault, self.failures = fault, self.failures + 1
            pause_s = _BACK_OFF_S[0] if worked_s > _HEALTHY_S else min(2 * pause_s, _BACK_OFF_S[1])
            self._closing.wait(pause_s)

    def _connect_once(self) -> str:
        """Returns what went wrong."""
        self._link, theirs = socket.socketpair()
        said: deque[str] = deque(maxlen=20)
        decoding = _CPU_JPEG if self.settings.kind == "usb" else {}
        with self._link as link:
            with theirs:
                child = subprocess.Popen(
                    [
                        sys.executable,
                        "-m",
                        "edgecount.capture.camera_process",
                        str(theirs.fileno()),
                    ],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,  # Ctrl-C is for the parent, which ends the row first
                    bufsize=0,
                    env={**os.environ, **_COMPLAIN, **decoding},
                )
            listener = threading.Thread(target=_listen, args=(child, said), daemon=True)
            listener.start()
            with child:
                try:
                    assert child.stdin is not None
                    child.stdin.write(json.dumps(asdict(self.settings)).encode() + b"\n")
                    self._receive(link)
                except (_Lost, OSError) as error:
                    fault = "it stopped sending" if isinstance(error, OSError) else str(error)
                with suppress(subprocess.TimeoutExpired):
                    self.ended = child.wait(0.2) == ENDED and self.settings.ends
                child.kill()
                listener.join(1)
        return _explained(fault, list(said)) if self.fault else fault

    def _receive(self, link: socket.socket) -> None:
        header, before, changed_s = bytearray(HEADER.size), None, 0.0
        link.settimeout(FIRST_FRAME_S)
        while not self._closing.is_set():
            _fill(link, memoryview(header))
            link.settimeout(STALE_S)
            time_s, height, width = HEADER.unpack(header)
            bgr = np.empty((height, width, 3), np.uint8)
            _fill(link, bgr.data.cast("B"))
            # A sensor's noise changes every real frame, even of a still scene.
            if (digest := zlib.crc32(bgr[::16].tobytes())) != before:
                first, before, changed_s = before is None, digest, time_s
                if not first or self.settings.ends:  # a frozen camera has a first frame too
                    self._offer(Shot(bgr, time_s))
            elif time_s - changed_s > STALE_S and not self.settings.ends:
                raise _Lost("it sends the same picture again and again")
        raise _Lost("it is closed")

    def _offer(self, shot: Shot) -> None:
        if self.fault and self.failures:
            _log.info("%s is back.", self.settings.name)
        with self._changed:
            self.dropped += self._newest is not None
            self._newest, self.fault = shot, None
            self._changed.notify()


def _fill(link: socket.socket, space: memoryview) -> None:
    while space:
        if not (count := link.recv_into(space)):
            raise _Lost("the connection is lost")
        space = space[count:]


def _listen(child: "subprocess.Popen[bytes]", said: deque[str]) -> None:
    with suppress(ValueError):  # closed under it
        for line in child.stdout or ():
            said.append(without_passwords(line.decode(errors="replace").strip()))
            if unbuilt := _UNBUILT.search(said[-1]):  # OpenCV would wait on half a pipeline
                said.append(f"GStreamer says: {unbuilt[0]}")
                child.kill()
                return


def _explained(fault: str, said: list[str]) -> str:
    """With the child's own last word, and the first complaint of GStreamer or FFmpeg."""
    cause = next(filter(None, map(_CAUSE.search, said)), None)
    own = said[-1] if said and said[-1].startswith(("it ", "v4l2-ctl", "GStreamer says")) else fault
    return (f"{own} ({cause[1]})" if cause else own)[:300]
