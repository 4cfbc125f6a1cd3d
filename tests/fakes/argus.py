"""OpenCV on a Jetson with an IMX219, as nvarguscamerasrc's source has it behave.

All that happens to it goes into `argus.log`. While `stuck` exists, its daemon is.
"""

import re
import sys
import time
from pathlib import Path

IMX219 = [(3280, 2464, 21), (3280, 1848, 28), (1920, 1080, 30), (1640, 1232, 30), (1280, 720, 60)]
_SOURCE = "/dvs/git/dirty/git-master_linux/multimedia/nvgstreamer/gst-nvarguscamera/gstnvarguscamerasrc.cpp"  # noqa: E501


def listing(**modes_by_format):
    """What `v4l2-ctl --list-formats-ext` prints."""
    lines = ["ioctl: VIDIOC_ENUM_FMT", "\tType: Video Capture", ""]
    for index, (code, modes) in enumerate(modes_by_format.items()):
        lines.append(f"\t[{index}]: '{code}' (a format)")
        for width, height, *rates in modes:
            lines.append(f"\t\tSize: Discrete {width}x{height}")
            lines += [f"\t\t\tInterval: Discrete {1 / fps:.3f}s ({fps:.3f} fps)" for fps in rates]
    return "\n".join(lines)


def _log(event):
    with open("argus.log", "a") as log:
        print(event, file=log)


def take_over_opencv(settings):
    import os

    import cv2
    import numpy as np

    class Capture:
        def __init__(self, pipeline, backend):
            self._is_open, self._rng = False, np.random.default_rng(os.getpid())
            if not pipeline.startswith("nvargus"):
                time.sleep(settings()["argus"].get("plugin_scan_s", 0))
                return
            _log(f"open {pipeline}")
            error = settings()["argus"].get("error")
            if Path("stuck").exists() or "DISPLAY" in os.environ:
                error = "Failed to create CaptureSession"
            if error:
                print(f"Error generated. {_SOURCE}, execute:751 {error}", file=sys.stderr)
                return
            Path("stuck").touch()  # unless it is released
            *_, size = re.findall(r"width=(\d+),height=(\d+)", pipeline) or [(1920, 1080)]
            self._is_open, self._shape = True, (int(size[1]), int(size[0]), 3)

        def read(self):
            time.sleep(1 / 30)
            grey_noise = self._rng.integers(0, 256, (*self._shape[:2], 1), np.uint8).repeat(3, 2)
            return self._is_open, grey_noise if self._is_open else None

        def release(self):
            if self._is_open:
                time.sleep(0.7)
                _log("release")
                Path("stuck").unlink()
            self._is_open = False

    cv2.VideoCapture, cv2.getBuildInformation = Capture, lambda: "GStreamer: YES"
