"""The live picture with marks, for aiming a camera. The viewer's request draws it, not the scan."""

import threading
import time

import cv2
import numpy as np

from edgecount.runtime import framing, marks
from edgecount.unit.live import Station

_WIDTH_PX, _FRESH_S = 640, 0.3


class Viewfinder:
    """However many are looking, it draws about three pictures a second."""

    def __init__(self, station: Station) -> None:
        self._station, self._lock = station, threading.Lock()
        self._jpeg, self._drawn_s = b"", -_FRESH_S

    def jpeg(self) -> bytes:
        with self._lock:
            if time.monotonic() - self._drawn_s >= _FRESH_S:
                data = cv2.imencode(".jpg", self._draw(), [cv2.IMWRITE_JPEG_QUALITY, 70])[1]
                self._jpeg, self._drawn_s = data.tobytes(), time.monotonic()
            return self._jpeg

    def _draw(self) -> np.ndarray:
        station, step = self._station, self._station.latest
        if station.camera.fault or step is None or step.frame.bgr is None:
            picture: np.ndarray = np.full((_WIDTH_PX * 9 // 16, _WIDTH_PX, 3), 40, np.uint8)
            marks.draw_caption(picture, "no picture")  # the last one would look like a live one
            return picture
        scale = _WIDTH_PX / max(step.frame.size_wh)
        width, height = (round(side * scale) for side in step.frame.size_wh)
        picture = framing.resize(step.frame.bgr, (width, height))
        if station.mask:
            shown = station.mask.grid(width, height).astype(np.uint8)
            picture = cv2.copyTo(picture, shown, picture // 4)
        for share in (1 / 3, 2 / 3):  # to level the camera by
            cv2.line(picture, (0, int(share * height)), (width, int(share * height)), (255,) * 3)
        sure = step.found.scores >= station.counter.card.readout.threshold
        marks.draw_boxes(picture, scale * step.found.boxes_or_squares()[sure])
        return picture
