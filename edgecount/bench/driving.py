"""How fast the tractor may go at a frame rate."""

import math
from typing import NamedTuple

BUDGET_MS = 14.2
"""From a decoded frame to the updated count: the AgRegNet paper's time, on a desktop GPU."""
FRAMES_A_FRUIT = 6
"""The tracker is measured down to 3, and this leaves room for a dropped frame."""

_MOST_BLUR = 1 / 200  # of the picture's width: about a fifth of a fruit


class Mounting(NamedTuple):
    fov_degrees: float = 70.0
    """Along the row."""
    distance_m: float = 1.5
    """From the lens to the nearest fruit."""
    camera_fps: float = 30.0


def driving_limits(sustained_fps: float, mounting: Mounting) -> dict[str, float]:
    view_m = 2 * mounting.distance_m * math.tan(math.radians(mounting.fov_degrees) / 2)
    fps = min(sustained_fps, mounting.camera_fps)
    speed_m_s = view_m / FRAMES_A_FRUIT * fps
    return mounting._asdict() | {
        "view_m": round(view_m, 2),
        "fps": round(fps, 2),
        "km_per_hour": math.floor(36 * speed_m_s) / 10,
        "longest_shutter_ms": round(1000 * _MOST_BLUR * view_m / speed_m_s, 2),
    }
