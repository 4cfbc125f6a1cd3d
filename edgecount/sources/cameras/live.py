"""A camera's frames as one pass along a row."""

import threading
import time
from collections.abc import Callable, Iterator

from edgecount.sources.cameras.camera import Camera
from edgecount.sources.cameras.freeze import FROZEN
from edgecount.sources.frames import Frame, FrameSource, Gap, frame_of
from edgecount.sources.mot import SequenceInfo

_POLL_S = 0.2
_LONGEST_STEP_S = 1.0


class LiveSource(FrameSource):
    """It runs until `stop` is set. Times count from `origin_s`, by `time.monotonic`."""

    has_pictures = True
    is_live = True

    def __init__(
        self,
        camera: Camera,
        stop: threading.Event,
        origin_s: float,
        on_idle: Callable[[Gap | None], None],
    ) -> None:
        """`on_idle` is called while no frame comes, with any gap so far, and at the end."""
        super().__init__(camera.settings.name, SequenceInfo())
        self._camera, self._stop, self._origin_s = camera, stop, origin_s
        self._dropped_before = camera.dropped
        self.taken_s = 0.0
        """When the frame that is being counted was taken from the camera, by `time.monotonic`."""
        self._on_idle = on_idle

    def frames(self) -> Iterator[Frame]:
        """Gives the camera's newest frame each time, and notes the gaps between them."""
        camera, number, in_gap = self._camera, 0, False
        last_s = began_s = time.monotonic() - self._origin_s
        frozen_since_s = camera.frozen_since_s
        while not self._stop.is_set():
            ended, fault, asked_s = camera.ended, camera.fault, time.monotonic()
            shot = camera.take(_POLL_S)
            if shot is None and ended:
                break
            now_s = (shot.time_s if shot else asked_s) - self._origin_s
            self.dropped = camera.dropped - self._dropped_before
            was_frozen = camera.frozen_since_s != frozen_since_s
            if was_frozen:  # so the frames since then, which were taken as seen, were not
                frozen_since_s, fault = camera.frozen_since_s, FROZEN
                last_s = min(last_s, max((frozen_since_s or 0) - self._origin_s, began_s))
            if now_s - last_s > _LONGEST_STEP_S and (in_gap or was_frozen or shot is None):
                cause = fault or (self.gaps[-1].cause if in_gap else "it sent no new picture")
                self.gaps[len(self.gaps) - in_gap :] = [Gap(last_s, now_s, cause)]
                in_gap = True
            if shot is None or in_gap:
                self._on_idle(self.gaps[-1] if in_gap else None)
            if shot and (now_s > last_s or not number):
                number, self.taken_s = number + 1, time.monotonic()
                yield frame_of(number, shot.bgr, now_s)._replace(after_gap=in_gap or number == 1)
                last_s, in_gap = now_s, False
        self._on_idle(None)
