"""Other light, lenses and cameras for a crop, and crops with nothing in them."""

import cv2
import numpy as np


def change_look(bgr: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Gives the picture as other light and another camera might show it."""
    saturation = 0.0 if rng.random() < 0.04 else rng.uniform(0.7, 1.3)
    luma = np.array([0.114, 0.587, 0.299])
    mixing = saturation * np.eye(3) + (1 - saturation) * luma
    if saturation:
        mixing *= np.exp(rng.normal(0, 0.05, (3, 1)))
    levels = np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.18))
    levels = levels * 255 * np.exp(rng.normal(0, 0.16)) + rng.normal(0, 6)
    bgr = cv2.LUT(cv2.transform(bgr, mixing), levels.clip(0, 255).astype(np.uint8))
    if rng.random() < 0.12:
        bgr = cv2.GaussianBlur(bgr, (0, 0), rng.uniform(0.4, 1.3), sigmaY=rng.uniform(0.3, 1.0))
    elif rng.random() < 0.25:  # from driving past, from a bump, or with the camera on its side
        degrees = rng.choice([0, 90, rng.uniform(0, 180)], p=[0.4, 0.3, 0.3])
        bgr = smeared(bgr, rng.uniform(2.5, 8), degrees)
    if rng.random() < 0.08:
        bgr = _noisy(bgr, rng.uniform(2, 10), rng)
    if rng.random() < 0.2:
        _, data = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 90))])
        bgr = np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))
    return bgr


def smeared(bgr: np.ndarray, length_px: float, degrees: float) -> np.ndarray:
    """Adds motion blur that moves no object's centre."""
    reach = int(length_px / 2) + 1
    y, x = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    turned = (x + 1j * y) * np.exp(-1j * np.radians(degrees))
    line = ((length_px + 1) / 2 - abs(turned.real)).clip(0, 1) * (1 - abs(turned.imag)).clip(0, 1)
    return cv2.filter2D(bgr, -1, line / line.sum())


def _noisy(bgr: np.ndarray, spread: float, rng: np.random.Generator) -> np.ndarray:
    noise = spread * rng.standard_normal(bgr.shape, np.float32)
    return (bgr + noise).clip(0, 255).astype(np.uint8)


def empty_view(side_px: int, rng: np.random.Generator) -> np.ndarray:
    """Draws sky, a wall, a lens cap, static or clutter, which orchard photos never show on their
    own.
    """
    view = (_plain, _bricks, _static, _clutter, _clutter)[rng.integers(5)](side_px, rng)
    return _noisy(view, rng.choice([0, 3, 10, 40], p=[0.3, 0.4, 0.2, 0.1]), rng)


def _plain(side_px: int, rng: np.random.Generator) -> np.ndarray:
    patches = int(rng.choice([1, 2, 4, 16, 48]))
    colour = rng.uniform(0, 255, 3) * rng.choice([0.05, 1.0, 1.0, 1.0])
    shades = colour + rng.normal(0, rng.uniform(0, 25), (patches, patches, 1))
    return cv2.resize(shades.astype(np.float32), (side_px,) * 2, interpolation=cv2.INTER_CUBIC)


def _bricks(side_px: int, rng: np.random.Generator) -> np.ndarray:
    view, course, joint = _plain(side_px, rng), int(rng.integers(10, 50)), rng.uniform(0, 255)
    for row, y in enumerate(range(0, side_px, course)):
        view[y : y + 2] = joint
        for x in range(row % 2 * course, side_px, 2 * course):
            view[y : y + course, x : x + 2] = joint
    return view


def _static(side_px: int, rng: np.random.Generator) -> np.ndarray:
    grains = round(side_px * np.exp(rng.uniform(-1.8, 0.5)))
    noise = rng.integers(0, rng.choice([64, 256, 256]), (grains, grains, 3), np.uint8)
    return cv2.resize(noise, (side_px,) * 2)


def _clutter(side_px: int, rng: np.random.Generator) -> np.ndarray:
    """Flat shapes with corners, in shades of one colour."""
    view = _plain(side_px, rng).clip(0, 255).astype(np.uint8)
    colour = np.array([60, 130, 90]) if rng.random() < 0.5 else rng.uniform(30, 200, 3)
    size = np.exp(rng.uniform(np.log(6), np.log(30)))
    for _ in range(int(rng.uniform(0.1, 1.5) * (side_px / size) ** 2)):
        corners = rng.uniform(0, side_px, 2) + rng.normal(0, 0.6 * size, (rng.integers(3, 7), 2))
        shade = rng.normal(colour, 12) * rng.uniform(0.3, 1.6)
        cv2.fillConvexPoly(
            view, cv2.convexHull(corners.astype(np.int32)), shade.tolist(), cv2.LINE_AA
        )
    return view
