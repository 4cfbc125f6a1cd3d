"""The parts of `report.json`. What was never seen has a count of None, and not of 0."""

from typing_extensions import NotRequired, TypedDict


class RowTotals(TypedDict):
    """What any set of rows has. The last three come with hand counts, or with an earlier date."""

    count: int | None
    seen_share: float
    length_m: float | None
    per_m: float | None
    estimate: NotRequired[int]
    before: NotRequired[int | None]
    change: NotRequired[float | None]


class BlockFigures(RowTotals):
    """One block."""

    block: str
    row_spacing_m: float | None
    area_ha: float | None


class SideFigures(TypedDict):
    """One side of a row."""

    count: int
    seen_share: float


class RowFigures(RowTotals):
    """One row. Its sides are named by the compass, or with no GPS as the camera looked."""

    block: str
    row: str
    sides: dict[str, SideFigures]


class PassFigures(TypedDict):
    """One camera's pass, as the report has taken it."""

    source: str
    side: str
    gps_shift_s: float
    """What has been added to its GPS offset since the scan."""


class Interval(TypedDict):
    """An estimate, and the ends of its 95% interval."""

    total: float
    low: float
    high: float


class YieldFigures(TypedDict):
    """The crop. Weights need a fruit's weight, and the last also needs the area."""

    factor: float
    """Fruit on the trees for each one that the camera counted."""
    hand_counts: int
    filled_share: float
    """Of the total, what stands for stretches that were not seen."""
    fruit: Interval
    tonnes: NotRequired[Interval]
    bins: NotRequired[Interval]
    tonnes_per_ha: NotRequired[Interval]


class SuggestedStretch(TypedDict):
    """A stretch to count by hand."""

    block: str
    row: str
    stretch: int
