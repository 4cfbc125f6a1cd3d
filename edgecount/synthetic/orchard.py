"""A synthetic, procedurally drawn orchard. It says nothing about accuracy on real trees."""

from typing import NamedTuple

import cv2
import numpy as np

_SHIFT = 3  # OpenCV draws with this many fractional bits
_SKINS_BGR = ((45, 40, 200), (60, 70, 215), (55, 45, 175), (80, 125, 225))


class Scene(NamedTuple):
    """A drawn picture, with where its fruit is."""

    bgr: np.ndarray
    boxes_xyxy: np.ndarray
    """(N, 4): the fruit of the front row."""

    @property
    def points_xy(self) -> np.ndarray:
        """The boxes' centres."""
        return (self.boxes_xyxy[:, :2] + self.boxes_xyxy[:, 2:]) / 2


def _fixed(values: np.ndarray) -> tuple[int, int]:
    return int(values[0] * 2**_SHIFT), int(values[1] * 2**_SHIFT)


def backdrop(size_wh: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Draws sky, distant foliage and grass."""
    width, height = size_wh
    bands = np.array([(240, 190, 130), (245, 220, 190), (70, 120, 90), (60, 150, 105)], np.uint8)
    bgr = cv2.resize(bands[:, None], size_wh)
    distant = rng.uniform((0, 0.3 * height), size_wh, (width * height // 250, 2))
    draw_leaves(bgr, distant, 5.0, rng)
    return cv2.GaussianBlur(bgr, (0, 0), 1.2)


def draw_leaves(
    bgr: np.ndarray, centres_xy: np.ndarray, length_px: float, rng: np.random.Generator
) -> None:
    """Draws a leaf of about that length on `bgr` at each centre."""
    count = len(centres_xy)
    colours = rng.uniform(0.3, 1.5, (count, 1)) * rng.normal((55, 125, 85), 9, (count, 3))
    angles, lengths = rng.uniform(0, np.pi, count), length_px * rng.uniform(0.6, 1.3, count)
    along = np.column_stack([np.cos(angles), np.sin(angles)]) * lengths[:, None]
    across = along[:, ::-1] * (-1, 1) * rng.uniform(0.2, 0.5, (count, 1))
    outline = np.array([(-1, 0), (-0.5, 0.8), (0.1, 1), (1.1, 0), (0.1, -1), (-0.5, -0.8)])
    corners = centres_xy[:, None] + outline @ np.stack([along, across], 1)
    for leaf, colour in zip((corners * 2**_SHIFT).astype(np.int32), colours, strict=True):
        cv2.fillConvexPoly(bgr, leaf, colour.tolist(), cv2.LINE_AA, _SHIFT)
        cv2.fillConvexPoly(bgr, leaf[:4], (0.8 * colour).tolist(), cv2.LINE_AA, _SHIFT)


def _apple(bgr: np.ndarray, centre: np.ndarray, radius: float, rng: np.random.Generator) -> None:
    skin = np.array(_SKINS_BGR[rng.integers(len(_SKINS_BGR))]) * rng.uniform(0.85, 1.1)
    for inward in np.linspace(0, 0.9, 10):  # smaller and brighter discs, towards the sun
        colour = skin * (0.65 + 0.5 * inward) + 130 * inward**4
        towards_sun = centre - 0.35 * radius * inward
        size = int(radius * (1 - inward) * 2**_SHIFT)
        cv2.circle(bgr, _fixed(towards_sun), size, colour.tolist(), -1, cv2.LINE_AA, _SHIFT)
    calyx = centre + rng.uniform((-0.4, 0.2), (0.4, 0.7)) * radius
    cv2.circle(bgr, _fixed(calyx), int(0.7 * radius), (30, 45, 60), -1, cv2.LINE_AA, _SHIFT)


def _spaced(candidates: np.ndarray, gap_px: float, wanted: int) -> np.ndarray:
    kept = candidates[:0]
    for point in candidates:
        if len(kept) < wanted and (np.hypot(*(kept - point).T) > gap_px).all():
            kept = np.vstack([kept, point])
    return kept


def draw_trees(
    bgr: np.ndarray, rng: np.random.Generator, fruit: int, radius_px: float
) -> np.ndarray:
    """Draws trees on `bgr`, and gives the (N, 4) boxes of up to `fruit` apples that have room."""
    height, width = bgr.shape[:2]
    trees = max(1, round(2.2 * width / height))
    trunks = (np.arange(trees) + rng.uniform(0.4, 0.6, trees)) * width / trees

    def in_canopy(count: int) -> np.ndarray:
        down = rng.triangular(0.04, 0.7, 0.9, count)
        across = rng.uniform(-1, 1, count) * (0.15 + 0.45 * down) * width / trees
        return np.column_stack([rng.choice(trunks, count) + across, down * height])

    for x in trunks.astype(int):
        cv2.line(
            bgr, (x, height), (x + 6, height // 16), (70, 90, 115), int(radius_px), cv2.LINE_AA
        )
    draw_leaves(bgr, in_canopy(int(0.9 * width * height / radius_px**2)), 1.1 * radius_px, rng)
    places = in_canopy(20 * fruit)
    inside = ((places > 2 * radius_px) & (places < np.array([width, height]) - 2 * radius_px)).all(
        1
    )
    centres = _spaced(places[inside], 2.3 * radius_px, fruit)
    radii = radius_px * rng.uniform(0.88, 1.12, (len(centres), 1))
    for centre, radius in zip(centres, radii[:, 0], strict=True):
        _apple(bgr, centre, radius, rng)
    turns = rng.uniform(0, 2 * np.pi, len(centres))
    rims = centres + 1.25 * radii * np.column_stack([np.cos(turns), np.sin(turns)])
    draw_leaves(bgr, rims, 0.8 * radius_px, rng)
    return np.hstack([centres - radii, centres + radii])


def draw_scene(
    seed: int = 0,
    size_wh: tuple[int, int] = (1024, 768),
    fruit: int = 48,
    radius_px: float = 14.0,
    height_share: float = 1.0,
) -> Scene:
    """Draws trees before sky and grass. A `height_share` under 1 stands them further off."""
    rng = np.random.default_rng(seed)
    bgr = backdrop(size_wh, rng)
    top = round(size_wh[1] * (1 - height_share) / 2)
    boxes = draw_trees(bgr[top : size_wh[1] - top], rng, fruit, radius_px)
    grainy = cv2.GaussianBlur(bgr, (0, 0), 0.6) + 3 * rng.standard_normal(bgr.shape, np.float32)
    return Scene(grainy.clip(0, 255).astype(np.uint8), boxes + np.array([0, top, 0, top]))
