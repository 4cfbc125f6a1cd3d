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
from collections import deque
from contextlib import suppress
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.common.machine import is_jetson
from edgecount.common.passwords import without_passwords
from edgecount.sources.cameras import argus
from edgecount.sources.cameras.freeze import FROZEN, FreezeWatch
from edgecount.sources.cameras.pipelines import CameraSettings
from edgecount.sources.cameras.reader_process import (
    ENDED,
    HEADER,
    OWN_WORDS,
    RELEASE_S,
    has_gstreamer,
)
from edgecount.sources.cameras.sensor_modes import ABOUT_MODES

_log = logging.getLogger(__name__)

FIRST_FRAME_S = 20.0
STARTING_S = 120.0
"""For the camera's process to load GStreamer, which after a flash first scans all its plugins."""
STALE_S = 2.0
"""With no new picture for this long, a camera is dead or frozen."""
STILL_S = 15.0
"""A parked H.264 camera may repeat a picture for this long, until its next key frame."""
STARTING = "it is starting"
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
_NOT_INHERITED = ("DISPLAY", "NOTIFY_SOCKET")  # Argus fails on the display of `ssh -X`
_ENDING_S = 0.5
_LONGEST_FAULT = 400
_FAILURES_OF_A_STUCK_DAEMON = 2
_LINES_KEPT = 200  # Argus follows its error with a list of modes and a page of others
_NOT_ARGUS = re.compile(f"GStreamer says|v4l2-ctl|{ABOUT_MODES.pattern}|{argus.NO_CAMERA.pattern}")
_FIRST_TRIES = 3
_UNBUILT = re.compile(r'no (element|property) ".*|could not link .*')
_CAUSE = re.compile(r"(?:reported|Error opening bin|failed): (.*[^.])")


class CapturedFrame(NamedTuple):
    """A camera's picture, with when it was taken."""

    bgr: np.ndarray
    time_s: float
    """By `time.monotonic`, which a clock that is set does not disturb."""


class _Lost(Exception):
    pass


class Camera:
    """Keeps one camera open, and opens it again whenever it fails."""

    def __init__(self, settings: CameraSettings) -> None:
        if not has_gstreamer() and (is_jetson() or settings.kind in ("csi", "pipeline")):
            raise EdgecountError(NO_GSTREAMER, settings.name)
        self.settings = settings
        self.dropped = self.failures = 0
        self.fault: str | None = STARTING
        """Why there are no pictures now."""
        self.ended = False
        self._freeze = FreezeWatch(STALE_S, STILL_S if settings.may_repeat_frames else None)
        self._newest: CapturedFrame | None = None
        self._last_shot_s = 0.0
        self._changed, self._closing = threading.Condition(), threading.Event()
        self._link: socket.socket | None = None
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    @property
    def frozen_since_s(self) -> float | None:
        """When the last frames that proved to be no new pictures began, by `time.monotonic`."""
        return self._freeze.frozen_since_s

    def take(self, wait_s: float) -> CapturedFrame | None:
        """Gives the newest frame that has not been taken yet, waiting up to `wait_s` for one."""
        with self._changed:
            self._changed.wait_for(lambda: self._newest is not None, wait_s)
            shot, self._newest = self._newest, None
        return shot

    def close(self) -> None:
        """Releases the camera, and ends its process."""
        self._closing.set()
        if link := self._link:
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)
        self._thread.join()

    def _watch(self) -> None:
        pause_s, failures_in_a_row, restarts = _BACK_OFF_S[0], 0, argus.DaemonRestarts()
        while not self._closing.is_set():
            started = time.monotonic()
            fault, may_be_argus = self._connect_once()
            if self.ended or self._closing.is_set():
                return
            self._fail(fault)
            self.failures += 1
            if self._last_shot_s - started > _HEALTHY_S:
                pause_s, failures_in_a_row = _BACK_OFF_S[0], 1
                restarts.recovered()
            else:
                pause_s, failures_in_a_row = min(2 * pause_s, _BACK_OFF_S[1]), failures_in_a_row + 1
            if may_be_argus and failures_in_a_row >= _FAILURES_OF_A_STUCK_DAEMON:
                restarts.ask()
            self._closing.wait(pause_s)

    def _fail(self, fault: str) -> None:
        if fault != self.fault and not self._closing.is_set():
            _log.warning("%s: %s. Reconnecting.", self.settings.name, fault)
        self.fault = fault

    def _connect_once(self) -> tuple[str, bool]:
        """Returns what went wrong, and whether a stuck nvargus-daemon could have been the cause."""
        self._link, theirs = socket.socketpair()
        said: deque[str] = deque(maxlen=_LINES_KEPT)
        with theirs:
            child = _start_reader(theirs)
        listener = threading.Thread(target=_listen, args=(child, said), daemon=True)
        listener.start()
        with child:
            with self._link as link:
                try:
                    assert child.stdin is not None
                    child.stdin.write(json.dumps(asdict(self.settings)).encode() + b"\n")
                    self._receive(link)
                except (_Lost, OSError) as error:
                    fault = "it stopped sending" if isinstance(error, OSError) else str(error)
            if not (self.fault or self.settings.ends):  # now, since ending it can take seconds
                self._fail(fault)
            # With the link closed, it releases the camera and ends.
            with suppress(subprocess.TimeoutExpired):
                status = child.wait(RELEASE_S if self.settings.kind == "csi" else _ENDING_S)
                self.ended = status == ENDED and self.settings.ends
            child.kill()
            listener.join(1)
        explained = _explained(fault, list(said))
        return explained, self.settings.kind == "csi" and not _NOT_ARGUS.search(explained)

    def _receive(self, link: socket.socket) -> None:
        header = bytearray(HEADER.size)
        link.settimeout(STARTING_S)
        _fill(link, memoryview(header))
        link.settimeout(FIRST_FRAME_S)
        self._freeze.reconnected()
        while not self._closing.is_set():
            _fill(link, memoryview(header))
            link.settimeout(STALE_S)
            time_s, height, width = HEADER.unpack(header)
            bgr = np.empty((height, width, 3), np.uint8)
            _fill(link, bgr.data.cast("B"))
            is_live = self.settings.ends or self._freeze.is_live(bgr, time_s)
            if not self.settings.ends and self._freeze.is_frozen(time_s):
                raise _Lost(FROZEN)
            if is_live:
                self._offer(CapturedFrame(bgr, time_s))
        raise _Lost("it is closed")

    def _offer(self, shot: CapturedFrame) -> None:
        if self.fault and self.failures:
            _log.info("%s is back.", self.settings.name)
        with self._changed:
            self.dropped += self._newest is not None
            self._newest, self._last_shot_s, self.fault = shot, shot.time_s, None
            self._changed.notify()


def wait_for_pictures(cameras: list[Camera], stop: threading.Event) -> None:
    """Raises if one gives none. Its first try ends by itself, however slowly GStreamer starts."""
    deadline = time.monotonic() + FIRST_FRAME_S
    for camera in cameras:
        while camera.fault and not camera.ended and not stop.wait(0.02):
            if camera.failures >= (_FIRST_TRIES if time.monotonic() < deadline else 1):
                raise EdgecountError(
                    f"{camera.fault}. Try `edgecount doctor`.", camera.settings.name
                )


def _start_reader(link: socket.socket) -> "subprocess.Popen[bytes]":
    inherited = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    return subprocess.Popen(
        [sys.executable, "-m", "edgecount.sources.cameras.reader_process", str(link.fileno())],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=[link.fileno()],
        start_new_session=True,  # Ctrl-C is for the parent, which ends the row first
        bufsize=0,
        env=inherited | _COMPLAIN,
    )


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
                said.append(f"{OWN_WORDS}GStreamer says: {unbuilt[0]}")
                child.kill()
                return


def _explained(fault: str, said: list[str]) -> str:
    """With the child's own last word, and the first complaint of Argus, GStreamer or FFmpeg."""
    own = [line.removeprefix(OWN_WORDS) for line in said if line.startswith(OWN_WORDS)]
    causes = [f"Argus says: {found[1]}" for found in map(argus.ERROR.search, said) if found]
    causes += [found[1] for found in map(_CAUSE.search, said) if found]
    return ((own[-1] if own else fault) + (f" ({causes[0]})" if causes else ""))[:_LONGEST_FAULT]
