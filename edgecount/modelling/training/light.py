"""The light, the skins and the cameras of other orchards, for the `world` recipe.

Each change acts on the whole crop, and knows nothing of the labels. One that followed the boxes
would leave edges that give the fruit away.
"""

import cv2
import numpy as np

_GAMMA = 2.2
_TO_OPPONENT = np.array([[0.114, 0.587, 0.299], [0.0, -1.0, 1.0], [1.0, -0.5, -0.5]])
"""From BGR to luma, red against green, and blue against yellow."""
_FROM_OPPONENT = np.linalg.inv(_TO_OPPONENT)
_SKINS_BGR = {
    "yellow": (0.1, 0.9, 0.1),
    "pale": (0.65, 0.7, 0.05),
    "dark red": (0.0, -0.15, -0.5),
    "purple": (0.35, 0.0, -0.35),
}
"""What is added to each channel of a red thing, as a share of its red over its green."""
_FIELD_SHRINK = 4  # fields of light are drawn this much smaller than the crop


def other_light(bgr: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Gives the picture as it might be in another orchard, at another hour."""
    if rng.random() < 0.35:
        bgr = _other_skins(bgr, rng)
    if rng.random() < 0.7:
        bgr = _other_colours(bgr, rng)
    if rng.random() < 0.55:
        bgr = _in_patchy_light(bgr, rng)
    bgr = _exposed(bgr, rng)
    if rng.random() < 0.3:
        bgr = _through_a_poor_camera(bgr, rng)
    return bgr


def smooth_noise(side_px: int, grain_px: float, rng: np.random.Generator) -> np.ndarray:
    """Gives a square of noise with a spread of about 1, in blobs of about that size."""
    grains = max(2, round(side_px / grain_px) + 1)
    noise = rng.standard_normal((grains, grains), np.float32)
    return cv2.resize(noise, (side_px, side_px), interpolation=cv2.INTER_CUBIC)


def _other_skins(bgr: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    blue, green, red = cv2.split(bgr)
    redness = cv2.subtract(red, green)
    skin = rng.uniform(0.4, 1.0) * rng.choice(list(_SKINS_BGR.values()))
    return cv2.merge(
        [
            cv2.addWeighted(plane, 1, redness, share, 0)
            for plane, share in zip((blue, green, red), skin, strict=True)
        ]
    )


def _other_colours(bgr: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Cameras differ most in how yellow they make leaves, so that axis changes most."""
    turn = rng.normal(0, 0.2)
    mixing = np.eye(3)
    mixing[1:, 1:] = [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]
    mixing[1] *= rng.uniform(0.45, 1.3)
    mixing[2] *= rng.uniform(0.05, 1.2)
    return cv2.transform(bgr, _FROM_OPPONENT @ mixing @ _TO_OPPONENT)


def _in_patchy_light(bgr: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shade is lit by the sky, and so is bluer than sunlight."""
    side = len(bgr) // _FIELD_SHRINK
    field = smooth_noise(side, rng.uniform(12, 50), rng)
    field += rng.uniform(0, 0.7) * smooth_noise(side, rng.uniform(2, 6), rng)
    sunlit = (0.5 + rng.uniform(0.4, 3) * (field + rng.normal(-0.2, 0.6))).clip(0, 1)
    blueness = rng.uniform(0, 0.3)
    shade = rng.uniform(0.25, 0.8) * np.exp([blueness, 0, -blueness])
    sun = rng.uniform(1.0, 1.6)
    gain = 128 * (shade + sunlit[..., None] * (sun - shade))
    gains = cv2.resize(gain.astype(np.uint8), bgr.shape[1::-1])
    return cv2.multiply(bgr, gains, scale=1 / 128)


def _exposed(bgr: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Exposure, white balance, contrast, and haze or crushed blacks, as one curve a channel."""
    warmth, tint = rng.normal(0, 0.14), rng.normal(0, 0.05)
    gain = 2 ** (rng.uniform(-2.3, 2) / _GAMMA) * np.exp([-warmth, tint, warmth])
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0.1, 0.28)) * gain
    if rng.random() < 0.4:
        veil = rng.uniform(-0.08, 0.3) * np.exp(rng.normal([0.15, 0, -0.1], 0.15))
        levels = veil + (1 - veil) * levels
    return cv2.LUT(bgr, (255 * levels).clip(0, 255).astype(np.uint8)[:, None])


def _through_a_poor_camera(bgr: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Too few pixels, or too much sharpening."""
    if rng.random() < 0.3:
        amount = rng.uniform(0.3, 1.2)
        return cv2.addWeighted(bgr, 1 + amount, cv2.GaussianBlur(bgr, (5, 5), 0), -amount, 0)
    side = round(len(bgr) / rng.uniform(1.2, 2.4))
    return cv2.resize(cv2.resize(bgr, (side, side)), bgr.shape[1::-1])
