"""The live picture with marks, for aiming a camera. The viewer's request draws it, not the scan."""

import threading
import time

import cv2
import numpy as np

from edgecount.common import drawing, pictures
from edgecount.scanning.live import LiveCamera

_WIDTH_PX, _FRESH_S = 640, 0.3


class Viewfinder:
    """However many are looking, it draws about three pictures a second."""

    def __init__(self, live: LiveCamera) -> None:
        self._live, self._lock = live, threading.Lock()
        self._jpeg, self._drawn_s = b"", -_FRESH_S

    def jpeg(self) -> bytes:
        """Gives the camera's latest picture with its marks."""
        with self._lock:
            if time.monotonic() - self._drawn_s >= _FRESH_S:
                data = cv2.imencode(".jpg", self._draw(), [cv2.IMWRITE_JPEG_QUALITY, 70])[1]
                self._jpeg, self._drawn_s = data.tobytes(), time.monotonic()
            return self._jpeg

    def _draw(self) -> np.ndarray:
        live, step = self._live, self._live.latest
        if live.camera.fault or step is None or step.frame.bgr is None:
            picture: np.ndarray = np.full((_WIDTH_PX * 9 // 16, _WIDTH_PX, 3), 40, np.uint8)
            drawing.draw_caption(picture, "no picture")  # the last one would look like a live one
            return picture
        scale = _WIDTH_PX / max(step.frame.size_wh)
        width, height = (round(side * scale) for side in step.frame.size_wh)
        picture = pictures.resize(step.frame.bgr, (width, height))
        if live.settings.mask:
            shown = live.settings.mask.grid(width, height).astype(np.uint8)
            picture = cv2.copyTo(picture, shown, picture // 4)
        for share in (1 / 3, 2 / 3):  # to level the camera by
            cv2.line(picture, (0, int(share * height)), (width, int(share * height)), (255,) * 3)
        sure = step.found.scores >= live.counter.card.readout.threshold
        drawing.draw_boxes(picture, scale * step.found.boxes_or_squares()[sure])
        return picture
