"""The frames of a video file, upright, with their times."""

import os
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from edgecount.common.errors import EdgecountError

VIDEO_SUFFIXES = frozenset({
    ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".3gp"
})  # fmt: skip


def opencv_name(path: Path) -> str:
    """Gives the absolute path, which OpenCV never takes for an address or a pipeline."""
    name = str(path.absolute())
    if name.encode(errors="replace").decode() != name:  # it would crash OpenCV
        raise EdgecountError("the name is not valid text. Rename it.", path)
    return name


class Video:
    """A video file that has been found to open."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in VIDEO_SUFFIXES:
            raise EdgecountError(f"not a video ({' '.join(sorted(VIDEO_SUFFIXES))}).", path)
        path.open("rb").close()  # OpenCV does not say why it cannot open a file
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
        self._path = path
        capture = self._open()
        self.fps = capture.get(cv2.CAP_PROP_FPS)
        self.length: int | None = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None
        """In frames, as the file declares it. For some kinds that is its duration times `fps`."""
        self.cut_off: str | None = None
        """After `frames`, how the file shows that it ends early."""
        capture.release()

    def _open(self) -> cv2.VideoCapture:
        capture = cv2.VideoCapture(opencv_name(self._path), cv2.CAP_FFMPEG)
        if not capture.isOpened():
            raise EdgecountError(
                "cannot be opened as a video. An MP4 or MOV that was cut off has no"
                " index and cannot be read at all; record to MKV, which can.",
                self._path,
            )
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # OpenCV 4.11 has it off
        return capture

    def frames(self) -> Iterator[tuple[np.ndarray, float]]:
        """Gives each (H, W, 3) BGR frame, and its time in seconds."""
        capture, count, time_s, longest_step_s = self._open(), 0, 0.0, 0.0
        try:
            while (read := capture.read())[0]:
                before, time_s = time_s, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                count, longest_step_s = count + 1, max(longest_step_s, time_s - before)
                yield read[1], time_s
        finally:
            capture.release()
        if not count:
            raise EdgecountError("no frame of it can be decoded.", self._path)
        if self.length is None:
            self.cut_off = f"its length was never written, and it ends at {time_s:.1f} s"
        elif count < self.length and self.fps > 0:
            # With a variable rate the declared frames may be wrong, but not the duration.
            duration_s = self.length / self.fps
            if time_s + 2 * max(min(longest_step_s, 1.0), 1 / self.fps) < duration_s:
                self.cut_off = f"it ends at {time_s:.1f} s of {duration_s:.1f} s"
