"""How fast the tractor may go at a frame rate."""

import math
from typing import NamedTuple

from edgecount.common import defaults

FRAMES_A_FRUIT = 6
"""The tracker is measured down to 3, and this leaves room for a dropped frame."""

_MOST_BLUR = 1 / 200  # of the picture's width: about a fifth of a fruit


class Optics(NamedTuple):
    """What a camera sees of the row, and how often."""

    fov_degrees: float = defaults.FOV_DEGREES
    """Along the row."""
    distance_m: float = defaults.DISTANCE_M
    """From the lens to the nearest fruit."""
    camera_fps: float = defaults.CAMERA_FPS


def driving_limits(sustained_fps: float, optics: Optics) -> dict[str, float]:
    """Gives the fastest drive at that frame rate, and the longest shutter for it."""
    view_m = 2 * optics.distance_m * math.tan(math.radians(optics.fov_degrees) / 2)
    fps = min(sustained_fps, optics.camera_fps)
    speed_m_s = view_m / FRAMES_A_FRUIT * fps
    return optics._asdict() | {
        "view_m": round(view_m, 2),
        "fps": round(fps, 2),
        "km_per_hour": math.floor(36 * speed_m_s) / 10,
        "longest_shutter_ms": round(1000 * _MOST_BLUR * view_m / speed_m_s, 2),
    }
