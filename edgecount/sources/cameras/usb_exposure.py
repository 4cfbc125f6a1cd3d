"""Exposure for a USB camera, whose own has no ceiling: it is either free or locked."""

import subprocess
import threading
import time

import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.sources.cameras.pipelines import CameraSettings

_STEPS_A_MS = 10  # V4L2's unit is 100 microseconds
_WANTED_LEVEL, _GOOD_LEVELS = 110, (80, 145)  # of the picture's mean green
_GAMMA = 2.2
_STEP_LIMITS = (0.25, 2.0)
_SETTLE_S = 0.4


def _set(device: str, control: str) -> None:
    """With v4l2-ctl, since v4l2src passes over a control that the camera refuses."""
    try:
        subprocess.run(["v4l2-ctl", "-d", device, "-c", control], check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise EdgecountError(f"v4l2-ctl (from v4l-utils) cannot set {control}") from error


def next_shutter(steps: int, level: float, ceiling: int) -> int:
    """Gives the exposure time that brings a picture of this mean level towards the wanted one."""
    if _GOOD_LEVELS[0] <= level <= _GOOD_LEVELS[1]:
        return steps
    change = np.clip((_WANTED_LEVEL / max(level, 1)) ** _GAMMA, *_STEP_LIMITS)
    return int(np.clip(round(steps * change), 1, ceiling))


class UsbExposure:
    """Sets the gain once, and keeps the shutter as long as the light needs, up to its ceiling."""

    def __init__(self, settings: CameraSettings) -> None:
        self._device, self._latest = settings.source, np.zeros(0)
        self._failure: EdgecountError | None = None
        if settings.gain is not None:
            _set(self._device, f"gain={round(settings.gain)}")
        if settings.shutter_ms is not None:
            ceiling = max(1, round(_STEPS_A_MS * settings.shutter_ms))
            _set(self._device, "auto_exposure=1")
            _set(self._device, f"exposure_time_absolute={ceiling}")
            threading.Thread(target=self._follow, args=(ceiling,), daemon=True).start()

    def see(self, bgr: np.ndarray) -> None:
        """Takes the newest picture to judge the light by. If a setting has failed, it raises."""
        if self._failure:
            raise self._failure
        self._latest = bgr

    def _follow(self, ceiling: int) -> None:
        steps = ceiling
        try:
            while True:
                time.sleep(_SETTLE_S)
                if self._latest.size:
                    wanted = next_shutter(steps, self._latest[::8, ::8, 1].mean(), ceiling)
                    if wanted != steps:
                        _set(self._device, f"exposure_time_absolute={(steps := wanted)}")
        except EdgecountError as error:
            self._failure = error
