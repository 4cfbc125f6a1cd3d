"""What a scan asks of any tracker, and what a tracker says about one counted fruit."""

from typing import NamedTuple, Protocol

import numpy as np

from edgecount.common.mount_faults import MountFault
from edgecount.runtime.result import Found


class Fruit(NamedTuple):
    """One counted fruit. Frames are counted from 1, and its place and score are `best_frame`'s."""

    track: int
    class_id: int
    first_frame: int
    last_frame: int
    detections: int
    best_frame: int
    time_s: float
    """When the camera passed it. Frames that have no times are a second apart."""
    x_px: float
    y_px: float
    score: float
    size_px: float | None = None
    """Its diameter as it would look from square in front, by the views in which it was whole."""
    relative_depth: float | None = None
    """Its distance from the camera's path, over that of the middle of the front row."""


class Tracker(Protocol):
    """Counts one pass. Each counted fruit goes once to the callback that it was made with."""

    least_score: float
    """It has no use for a detection that scores under this."""
    breaks: list[int]
    """The frames that had nothing in common with the one before."""

    @property
    def count(self) -> int:
        """The fruit that is counted so far."""

    @property
    def behind(self) -> int:
        """How much fruit it has left out as the row behind."""

    @property
    def mount_fault(self) -> MountFault | None:
        """What has kept the row from being counted for much of the way, if anything."""

    @property
    def mount_fault_now(self) -> MountFault | None:
        """The same for the last stretch."""

    @property
    def links(self) -> np.ndarray:
        """For each of the last frame's detections, its index in the frame before, or -1."""

    def counted_tracks(self) -> np.ndarray:
        """Gives the identities in or near the picture that are in `count`."""

    def update(
        self,
        found: Found,
        bgr: np.ndarray | None = None,
        time_s: float | None = None,
        *,
        frame_number: int | None = None,
        after_gap: bool = False,
        place_m: complex | None = None,
    ) -> np.ndarray:
        """Takes the next frame, as `RowCounter.update` does, and gives its identities."""

    def finish(self) -> int:
        """Ends the pass, and gives its count."""


def links_between(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Gives the index in `before` of each identity in `after`, or -1. NaN is no identity."""
    rows = {identity: row for row, identity in enumerate(before.tolist()) if not np.isnan(identity)}
    return np.array([rows.get(identity, -1) for identity in after.tolist()], int)
