"""What a report is asked for."""

from dataclasses import dataclass
from pathlib import Path

from edgecount.report.units import UnitSystem


@dataclass(frozen=True, kw_only=True)
class ReportRequest:
    """`api.report`'s arguments, in metres and kilograms."""

    surveys: list[Path]
    before: list[Path]
    rows: str
    row_spacing_m: float | None
    stretch_m: float
    """Or seconds, where there is no GPS."""
    tree_m: float | None
    hand_counts: Path | None
    fruit_kg: float | None
    bin_kg: float
    only_class: str | None
    units: UnitSystem
    title: str | None
