"""Everything that decides a pass's count, as one value that a survey stores and compares whole."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from edgecount.common import defaults
from edgecount.common.choices import Precision, TrackerName
from edgecount.common.mask import Mask
from edgecount.scanning.detectors import ModelRecord
from edgecount.sources.masks import read_mask
from edgecount.survey.records import Mount
from edgecount.survey.store import SurveyError

GpsPlacedBy = Literal["offset", "same length", "clock", "own track"]

_WORDS = {
    "ahead_m": "--ahead",
    "aside_m": "--aside",
    "distance_m": "--distance",
    "row_distance_m": "--distance",
    "gps_offset_s": "--gps-offset",
    "clock_offset_s": "--clock-offset, in seconds,",
    "gps_track": "GPS track",
    "gps_placed_by": "way of being placed on the GPS track",
    "frame_rate": "frame rate",
}


@dataclass(frozen=True)
class ScanSettings:
    """A pass in a survey carries on, or stands for its recording, only under equal settings."""

    # What the user chooses.
    method: TrackerName = defaults.TRACKER
    colour: bool = False
    zoom: float | None = None
    mask: Mask | None = None
    mount: Mount = Mount()  # noqa: RUF009
    row_distance_m: float | None = None
    """The mount's distance, if the user gave it."""
    gps_offset_s: float | None = None
    clock_offset_s: float | None = None
    """How far the camera's clock is ahead of UTC, given or found, if that clock places the pass."""

    # What is known once the pass has been opened.
    model: str | None = None
    """The hash of the model, or of the given detections."""
    threshold: float | None = None
    precision: Precision | None = None
    frame_rate: float | None = None
    gps_track: str | None = None
    """The hash of the positions that the log gave."""
    gps_placed_by: GpsPlacedBy | None = None
    """How the pictures were laid on that track, which says how far out they may be."""
    camera: Mapping[str, object] | None = None
    """A live camera's own settings, with no password."""

    def with_model(self, model: ModelRecord) -> "ScanSettings":
        """Gives these settings for a pass that this model counts."""
        return replace(
            self, model=model["sha256"], threshold=model["threshold"], precision=model["precision"]
        )

    def as_record(self) -> dict[str, Any]:
        """Gives them as JSON values, with the mask's cells and not only its name."""
        mask = self.mask and {"text": self.mask.text, "runs": self.mask.runs}
        return vars(self) | {"mask": mask, "mount": self.mount._asdict()}

    def with_record(self, record: Mapping[str, Any]) -> "ScanSettings":
        """Gives the settings that `record` holds, and these where it holds none.

        A survey of format 1 holds only some, and of a mask only its text.
        """
        values = {name: value for name, value in record.items() if name in vars(self)}
        if mask := values.get("mask"):
            values["mask"] = read_mask(mask) if isinstance(mask, str) else Mask.from_runs(**mask)
        if mount := values.get("mount"):
            values["mount"] = Mount(**mount)
        return replace(self, **values)

    def check_same(self, record: Mapping[str, Any], survey: Path) -> None:
        """Raises an error that names the first setting that differs from those in `record`."""
        before = self.with_record(record)
        if self.gps_placed_by == "own track" and "gps_placed_by" not in record:
            # That release did not read a video's own track, so it has none to differ.
            before = replace(before, gps_track=before.gps_track or self.gps_track)
        if before == self:
            return
        then, now = (vars(one) | one.mount._asdict() for one in (before, self))
        name = next(name for name in now if name != "mount" and then[name] != now[name])
        change = f"was {then[name]}, and is now {now[name]}"
        if str(then[name]) == str(now[name]):
            change = f"{now[name]} has been edited since"
        raise SurveyError(
            f"it holds a scan of this whose {_WORDS.get(name, name)} {change}."
            " Repeat that command to carry on, or give a new --out.",
            survey,
        )
