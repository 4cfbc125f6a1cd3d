"""The cameras on a vehicle as the user describes them, with one value for all or one for each.

`doctor` imports this, so it must not need NumPy or OpenCV.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from edgecount.common import defaults
from edgecount.common.errors import refuse_if
from edgecount.common.flags import one_each
from edgecount.sources.cameras.pipelines import CameraSettings
from edgecount.survey.records import Mount

if TYPE_CHECKING:
    from edgecount.scanning.settings import ScanSettings


@dataclass(frozen=True, kw_only=True)
class Rig:
    """The flags of these names."""

    side: Sequence[str] = ()
    ahead: Sequence[float] = ()
    aside: Sequence[float] = ()
    distance: Sequence[float] = ()
    mask: Sequence[str | Path] = ()
    rotate: Sequence[int] = ()
    width: int = defaults.CAMERA_WIDTH_PX
    shutter_ms: float | None = None
    gain: float | None = None
    sensor_mode: Sequence[str] = ()

    @property
    def has_mount(self) -> bool:
        """Whether anything is said of where a camera is."""
        return bool(self.side or self.ahead or self.aside or self.distance)

    @property
    def is_for_live_cameras(self) -> bool:
        """Whether anything is set that only a live camera has."""
        return bool(self.rotate or self.shutter_ms or self.gain or self.sensor_mode)

    def _mounts(self, sources: int, needs_side: bool) -> list[Mount]:
        usual = Mount()
        sides = [side.strip().lower() for side in one_each("side", self.side, sources, usual.side)]
        refuse_if(
            (needs_side or self.side) and not {"left", "right"}.issuperset(sides),
            "--side must be left or right. A live camera with GPS needs it, to place its fruit.",
        )
        aheads = one_each("ahead", self.ahead, sources, usual.ahead_m)
        asides = one_each("aside", self.aside, sources, usual.aside_m)
        distances = one_each("distance", self.distance, sources, usual.distance_m)
        return list(map(Mount._make, zip(sides, aheads, asides, distances, strict=True)))

    def settings(
        self, shared: "ScanSettings", sources: int, needs_side: bool
    ) -> list["ScanSettings"]:
        """Gives `shared` with each source's mount and mask."""
        from edgecount.sources.masks import read_mask

        masks = [read_mask(str(text)) for text in self.mask]
        return [
            replace(
                shared,
                mount=mount,
                mask=mask,
                row_distance_m=mount.distance_m if self.distance else None,
            )
            for mount, mask in zip(
                self._mounts(sources, needs_side),
                one_each("mask", masks, sources, None),
                strict=True,
            )
        ]

    def cameras(self, sources: Sequence[str]) -> list[CameraSettings]:
        """Gives the settings that each of these live cameras is opened with."""
        turns = [turn % 360 for turn in one_each("rotate", self.rotate, len(sources), 0)]
        refuse_if(any(turn % 90 for turn in turns), "--rotate must be 0, 90, 180 or 270.")
        refuse_if(
            len(set(sources)) < len(sources),
            "one camera is named twice, and would be counted twice.",
        )
        refuse_if(len(sources) > 1 and len(self.side) == 1, "give --side for each camera.")
        modes = one_each("sensor-mode", self.sensor_mode, len(sources), "")
        return [
            CameraSettings(source, self.width, turn, self.shutter_ms, self.gain, mode or None)
            for source, turn, mode in zip(sources, turns, modes, strict=True)
        ]
