"""Drawn things that hang in orchards and are not fruit: tape, posts, tags, nets and clothes."""

import cv2
import numpy as np

from edgecount.modelling.training.light import smooth_noise

_SUBPIXEL_BITS = 3
_BEHIND_LEAVES_SHARE = 0.6  # a scrap of red between leaves is what passes for fruit
_WHITE = np.array([235.0, 235.0, 235.0])
_FRUITLIKE_BGR = np.array(
    [(45, 40, 205), (110, 70, 225), (30, 110, 235), (50, 205, 225), (40, 50, 130), (70, 100, 150)],
    float,
)
"""Red, pink, orange, yellow, rust and soil: the colours that a model takes for fruit."""


def draw_clutter(bgr: np.ndarray, size_px: float, rng: np.random.Generator) -> np.ndarray:
    """Draws one kind of thing into a crop whose fruit is that large, and gives what it hides."""
    layer: np.ndarray = np.zeros((*bgr.shape[:2], 4), np.uint8)
    kinds = (
        _tape,
        _tape,
        _tape,
        _tape,
        _post,
        _tags,
        _tags,
        _net,
        _cloth,
        _turned_leaves,
        _turned_leaves,
    )
    kinds[rng.integers(len(kinds))](layer, size_px, rng)
    if rng.random() < _BEHIND_LEAVES_SHARE:
        leaves = smooth_noise(len(bgr), size_px * rng.uniform(0.4, 1.2), rng) > rng.uniform(
            -0.3, 0.7
        )
        layer[leaves] = 0
    layer = cv2.GaussianBlur(layer, (3, 3), rng.uniform(0.4, 1.0))
    folds = smooth_noise(len(bgr), size_px * rng.uniform(0.3, 2), rng)
    shading = cv2.convertScaleAbs(folds, alpha=rng.uniform(2, 28), beta=rng.uniform(85, 140))
    things = cv2.multiply(layer[..., :3], cv2.merge([shading] * 3), scale=1 / 128)
    clear = cv2.merge([255 - layer[..., 3]] * 3)
    cv2.add(cv2.multiply(bgr, clear, scale=1 / 255), things, bgr)
    return layer[..., 3] > 200


def _colour(rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.25:
        return rng.uniform(20, 245, 3)
    return rng.normal(rng.choice(_FRUITLIKE_BGR), 15)


def _fill(layer: np.ndarray, corners: np.ndarray, colour: np.ndarray) -> None:
    """Corners are complex, x + iy."""
    points = np.column_stack([corners.real, corners.imag]) * 2**_SUBPIXEL_BITS
    paint = [*colour.clip(0, 255).tolist(), 255]
    cv2.fillPoly(layer, [points.astype(np.int32)], paint, cv2.LINE_AA, _SUBPIXEL_BITS)


def _place(layer: np.ndarray, rng: np.random.Generator) -> complex:
    return complex(*rng.uniform(0, len(layer), 2))


def _tape(layer: np.ndarray, size_px: float, rng: np.random.Generator) -> None:
    """It hangs and twists, plain or in stripes."""
    for _ in range(rng.integers(1, 5)):
        colour = _colour(rng) if rng.random() < 0.4 else rng.normal(_FRUITLIKE_BGR[0], 20)
        colours = colour, (_WHITE if rng.random() < 0.7 else colour)
        down = np.exp(1j * (rng.normal(np.pi / 2, 0.15) if rng.random() < 0.7 else rng.normal()))
        stripe_px = size_px * rng.uniform(0.5, 2.0)
        along = np.arange(rng.integers(3, 16))
        spine = _place(layer, rng) + down * stripe_px * (along - along.mean())
        twist = abs(np.cos(along * rng.uniform(0, 0.7) + rng.uniform(0, 1))).clip(0.2)
        across = down * (1j + rng.normal(0, 0.6)) * size_px * rng.uniform(0.06, 0.35) * twist
        left, right = spine - across, spine + across
        for i in along[:-1]:
            _fill(layer, np.array([left[i], right[i], right[i + 1], left[i + 1]]), colours[i % 2])


def _post(layer: np.ndarray, size_px: float, rng: np.random.Generator) -> None:
    half = size_px * rng.uniform(0.15, 1.0) * np.array([-1, 1, 1, -1])
    upright = len(layer) * 1j * np.array([-1, -1, 1, 1])
    colour = _colour(rng) if rng.random() < 0.5 else np.full(3, rng.uniform(20, 240))
    _fill(layer, _place(layer, rng) + (half + upright) * np.exp(1j * rng.normal(0, 0.08)), colour)


def _tags(layer: np.ndarray, size_px: float, rng: np.random.Generator) -> None:
    for _ in range(rng.integers(1, 6)):
        width, height = size_px * rng.uniform([0.12, 0.3], [0.45, 1.1])
        corners = width * np.array([-1, 1, 1, -1]) + 1j * height * np.array([-1, -1, 1, 1])
        colour = _colour(rng) if rng.random() < 0.7 else _WHITE
        _fill(layer, _place(layer, rng) + corners * np.exp(1j * rng.normal(0, 1)), colour)


def _net(layer: np.ndarray, size_px: float, rng: np.random.Generator) -> None:
    mesh = max(4, round(size_px * rng.uniform(0.2, 0.9)))
    opacity = rng.uniform(0.3, 0.75)  # it hides nothing
    thread = opacity * np.array([*[rng.choice([20, 230])] * 3, 255])
    layer[rng.integers(mesh) :: mesh] = thread
    layer[:, rng.integers(mesh) :: mesh] = thread


def _cloth(layer: np.ndarray, size_px: float, rng: np.random.Generator) -> None:
    """A jacket, a tractor's wing or bare soil: large, and of no regular shape."""
    angles = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(4, 14)))
    reach = size_px * rng.uniform(1, 4) * rng.uniform(0.6, 1.2, len(angles))
    _fill(layer, _place(layer, rng) + reach * np.exp(1j * angles), _colour(rng))


def _turned_leaves(layer: np.ndarray, size_px: float, rng: np.random.Generator) -> None:
    """Leaves in autumn colours, pointed at both ends."""
    along = np.linspace(-1, 1, 9)
    colour = _colour(rng)
    for _ in range(rng.integers(2, 9)):
        edge = along + 1j * rng.uniform(0.2, 0.55) * (1 - along**2)
        turn = size_px * rng.uniform(0.4, 1.1) * np.exp(1j * rng.uniform(0, np.pi))
        outline = np.concatenate([edge, edge.conj()[::-1]]) * turn
        _fill(layer, _place(layer, rng) + outline, rng.normal(colour, 12))
