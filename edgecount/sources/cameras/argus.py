"""Argus, which runs a Jetson's CSI cameras: its limits, its errors, and restarting its daemon."""

import logging
import os
import re
import time
from pathlib import Path

_log = logging.getLogger(__name__)

# nvarguscamerasrc passes over a range that is outside these, and says so only on its stdout.
SHORTEST_SHUTTER_MS = 0.034
GAINS = (1, 16)

ERROR = re.compile(r"Error generated\. \S+, \w+:\d+ (.+)")
NO_CAMERA = re.compile("No cameras available|Invalid camera device")
NO_CAMERA_ADVICE = (
    "on an Orin Nano or NX, choose the camera with `sudo /opt/nvidia/jetson-io/jetson-io.py` and"
    " reboot. If that is done, switch off and check the ribbon cable"
)

_REQUEST_NAME = "restart-argus"  # deploy/edgecount-argus.path watches it
_BETWEEN_RESTARTS_S = (20.0, 900.0)


class DaemonRestarts:
    """Asks for restarts of nvargus-daemon, ever more seldom, since each stops the other camera."""

    def __init__(self) -> None:
        self.recovered()

    def recovered(self) -> None:
        """Notes that the camera works, so that the next restart need not wait."""
        self._allowed_s, self._wait_s = 0.0, _BETWEEN_RESTARTS_S[0]

    def ask(self) -> None:
        """Asks for a restart, unless the last was too lately.

        Only the service can: systemd gives it the folder, and restarts the daemon as root.
        """
        folder = os.environ.get("EDGECOUNT_REQUESTS")
        if not folder or time.monotonic() < self._allowed_s:
            return
        self._allowed_s = time.monotonic() + self._wait_s
        self._wait_s = min(2 * self._wait_s, _BETWEEN_RESTARTS_S[1])
        try:
            Path(folder, _REQUEST_NAME).write_bytes(b"")
            _log.warning("nvargus-daemon may be stuck, so it is being restarted.")
        except OSError as error:
            _log.warning("A restart of nvargus-daemon cannot be asked for: %s.", error)
