"""What can be chosen about the row counter. docs/tracker.md says where each acts."""

from dataclasses import dataclass

from edgecount.common.errors import refuse_if


@dataclass(frozen=True)
class TrackerSettings:
    """The defaults are those of every published figure.

    Attributes:
        centre_sd: How far leaves and the detector move a box's centre, as a standard deviation in
            shares of its size. Raise it for loose boxes.
        steady_strength: The mean score, in detector's thresholds, that a fruit needs over all the
            views that could have shown it.
        clear_strength: The same over a few views running, as through a gap in the leaves. Either
            makes it count.
        least_gap: Nothing is left out as the row behind until it is this many times as far off as
            the middle of the front row.
        persists_share: The share of the way that a layer must be the nearest for, to be the front
            row. Lower it where most of the trees are missing.
        memory_widths: How far the camera may back up, in widths of the picture, before fruit is
            counted again.
        row_distance_m: From the camera to the row. Where `update` is also told the camera's
            place, a layer that is much further off is never the front row.
    """

    centre_sd: float = 0.07
    steady_strength: float = 0.7
    clear_strength: float = 1.0
    least_gap: float = 1.65
    persists_share: float = 0.15
    memory_widths: float = 50.0
    row_distance_m: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            refuse_if(value is not None and not value > 0, f"{name} is {value}, and not above 0.")
        refuse_if(self.least_gap <= 1, "least_gap is a multiple of a distance, and so above 1.")
        refuse_if(self.persists_share >= 1, "persists_share is a share, and so under 1.")
