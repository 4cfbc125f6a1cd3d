"""What a scan says about one counted fruit."""

from typing import NamedTuple


class Fruit(NamedTuple):
    """Frames are counted from 1. The place and the score are from `best_frame`."""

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
