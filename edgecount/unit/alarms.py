"""What the driver is told when a camera is not counting, and what to do about it."""

import time
from typing import NamedTuple

from edgecount.common.flaws import Flaw, flaw_of
from edgecount.common.mount_faults import MOUNT_FAULTS, MountFault
from edgecount.scanning.live import LiveCamera
from edgecount.sources.cameras.camera import STARTING
from edgecount.sources.cameras.freeze import FROZEN

_STALLED_S = 5.0
_BLIND_S = 1.5  # a branch across the lens is over sooner
_NO_PICTURE_ADVICE = "Stop driving. Check its cable. After a minute, switch the unit off and on."
_BLIND_ADVICE: dict[Flaw, str] = {
    "dark": "Stop driving. Uncover the lens, or wait for more light.",
    "blown out": "Stop driving. Shade the lens from the sun.",
    "blank": "Stop driving. Clean the lens, and see that it faces the trees.",
}
_MOUNT_ALARMS: dict[MountFault, tuple[str, str]] = {
    "along the row": ("looks along the alley", "Stop. Turn it to face the trees, and drive on."),
    "too far apart": ("skips part of the row", "Drive more slowly."),
    "too far from the row": ("sees only far trees", "Stop. See that it faces the nearest row."),
}


class Alarm(NamedTuple):
    """Something that keeps fruit from being counted."""

    what: str
    do: str
    passes: bool = False
    """Whether it mends itself, given time."""
    detail: str | None = None
    """For the engineer."""


class CameraWatch:
    """Watches one camera for what keeps it from counting."""

    def __init__(self, live: LiveCamera) -> None:
        self.live = live
        self.label = f"{live.settings.mount.side} camera".removeprefix("unknown ")
        self.flaw: Flaw | None = None
        self._clear_s = time.monotonic()

    def look(self) -> None:
        """Checks its latest picture for a flaw. It is to be called a few times a second."""
        step = None if self.live.camera.fault else self.live.latest
        bgr = step.frame.bgr if step else None
        self.flaw = None if bgr is None else flaw_of(bgr, self.live.settings.mask)
        if self.flaw not in _BLIND_ADVICE:
            self._clear_s = time.monotonic()

    @property
    def sees_unfamiliar(self) -> bool:
        """Whether its last pictures, though fit to count in, are unlike what the model knows."""
        step = None if self.live.camera.fault or self.flaw in _BLIND_ADVICE else self.live.latest
        return bool(step and step.found.unfamiliar)

    def alarm(self) -> Alarm | None:
        """Gives what the driver must be told about it now, if anything."""
        camera, the_camera, flaw = self.live.camera, f"The {self.label}", self.flaw
        if camera.ended:
            return Alarm(f"{the_camera} has ended", "Stop driving. Switch the unit off and on.")
        if (fault := camera.fault) == STARTING:
            return Alarm(f"{the_camera} is starting", "Wait for its picture.", passes=True)
        if fault:
            what = "is frozen" if fault.startswith(FROZEN) else "gives no picture"
            detail = f"{self.label.capitalize()}: {fault}."
            return Alarm(f"{the_camera} {what}", _NO_PICTURE_ADVICE, detail=detail)
        if time.monotonic() - self.live.alive_s > _STALLED_S:
            return Alarm("Counting is stuck", "Stop driving. The unit restarts within a minute.")
        if flaw in _BLIND_ADVICE and time.monotonic() - self._clear_s > _BLIND_S:
            return Alarm(f"{the_camera}'s picture is {flaw}", _BLIND_ADVICE[flaw])
        if mount_fault := self.live.latest and self.live.latest.tracker.mount_fault_now:
            what, do = _MOUNT_ALARMS[mount_fault]
            detail = f"{the_camera} {MOUNT_FAULTS[mount_fault]}."
            return Alarm(f"{the_camera} {what}", do, detail=detail)
        return None
