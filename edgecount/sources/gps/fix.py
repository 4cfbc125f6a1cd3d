"""A position from any receiver, log or camera. This needs none of the `field` extra."""

from typing import NamedTuple


class Fix(NamedTuple):
    """One position that a receiver has given."""

    time_s: float
    """UTC since 1970 if `dated`, and otherwise since the first midnight or the first frame."""
    latitude: float
    longitude: float
    quality: str = "gps"
    dated: bool = True


def if_plausible(fix: Fix) -> Fix | None:
    """Gives the fix back, unless it is off the earth or at 0, 0, as receivers with no fix write."""
    real = abs(fix.latitude) <= 90 and abs(fix.longitude) <= 180 and (fix.latitude or fix.longitude)
    return fix if real else None
