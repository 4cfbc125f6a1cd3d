"""What a report is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edgecount.report.units import UnitSystem


@dataclass(frozen=True)
class Corrections:
    """What stands in for the flags that the surveys were scanned with: one for all, or one each."""

    side: Sequence[str] = ()
    ahead_m: Sequence[float] = ()
    aside_m: Sequence[float] = ()
    distance_m: Sequence[float] = ()
    gps: Sequence[Path] = ()
    gps_offset_s: Sequence[float] = ()
    gps_rate: float | None = None


@dataclass(frozen=True, kw_only=True)
class ReportRequest:
    """`api.report`'s arguments, in metres and kilograms."""

    surveys: list[Path]
    before: list[Path]
    corrections: Corrections
    passes: Path | None
    rows: str
    row_field: str | None
    row_names: str | None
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
