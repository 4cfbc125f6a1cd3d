"""Noticing a camera that is mounted, or driven, so that its row cannot be counted."""

from dataclasses import dataclass, field

import numpy as np

from edgecount.common.mount_faults import MOUNT_FAULTS, MountFault
from edgecount.tracking.motion import CameraPath

_ASKEW_WITHIN = 0.08  # widths from the picture's centre, of the point that it travels towards
_ASKEW_OVER_WIDTHS = 1.0  # of travel, that the running share spans
_BREAK_WEIGHT = 0.15  # of each frame in the running share
_OF_THE_PASS = 0.3  # of its frames on the move


@dataclass
class MountWatch:
    """Running shares of what has lately gone wrong, and the frames that each fault has had."""

    askew: float = 0.0
    broken: float = 0.0
    is_too_far: bool = False
    frames: np.ndarray = field(default_factory=lambda: np.zeros(len(MOUNT_FAULTS) + 1, int))
    """For each of `MOUNT_FAULTS`, and last for none."""

    def add(self, camera: CameraPath, is_break: bool, is_too_far: bool) -> None:
        """Takes a frame that has fruit in it, and was not taken at a stop."""
        self.broken += _BREAK_WEIGHT * (is_break - self.broken)
        self.is_too_far = is_too_far
        if camera.heading is not None and camera.velocity is not None:
            right, down, ahead = (camera.heading @ camera.pose.axes).tolist()
            off_centre = abs(complex(right, down)) * camera.lens.focal_px / camera.lens.width_px
            widths = abs(camera.velocity @ camera.heading) / camera.width
            is_askew = off_centre < _ASKEW_WITHIN * abs(ahead)
            self.askew += min(widths / _ASKEW_OVER_WIDTHS, 1) * (is_askew - self.askew)
        self.frames[[*MOUNT_FAULTS, None].index(self.now)] += 1

    @property
    def now(self) -> MountFault | None:
        """What is wrong at present."""
        if self.broken > 0.5:
            return "too far apart"
        if self.askew > 0.5:
            return "along the row"
        return "too far from the row" if self.is_too_far else None

    @property
    def of_the_pass(self) -> MountFault | None:
        """What has been wrong for much of the way."""
        worst = int(self.frames[:-1].argmax())
        is_much = self.frames[worst] > _OF_THE_PASS * self.frames.sum()
        return list(MOUNT_FAULTS)[worst] if is_much else None
