"""Tone mapping HLG and PQ video to the SDR pictures that models learn from.

The curves are those of ITU-R BT.2100, the white is that of BT.2408, and the matrix of BT.2087.
"""

import functools

import numpy as np

# As ITU-T H.273 and FFmpeg number them.
_PQ, _HLG = 16, 18
_BT709_PRIMARIES = 1
HDR_TRANSFERS = (_PQ, _HLG)

_WHITE_NITS = 203
_KNEE = 0.75  # of white; brighter light is rolled off, and not clipped
_SDR_GAMMA = 2.4
_CUBE_SIDE = 33
_HLG_PEAK_NITS, _HLG_SYSTEM_GAMMA = 1000, 1.2
_PQ_PEAK_NITS = 10_000
_BT2020_LUMA = np.array([0.2627, 0.6780, 0.0593])
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)


def _pq_nits(signal: np.ndarray) -> np.ndarray:
    m1, m2, c1, c2, c3 = 2610 / 16384, 2523 / 32, 107 / 128, 2413 / 128, 2392 / 128
    power = signal ** (1 / m2)
    return _PQ_PEAK_NITS * (np.maximum(power - c1, 0) / (c2 - c3 * power)) ** (1 / m1)


def _hlg_nits(signal: np.ndarray) -> np.ndarray:
    a, b, c = 0.17883277, 0.28466892, 0.55991073
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)
    return _HLG_PEAK_NITS * scene * (scene @ _BT2020_LUMA)[:, None] ** (_HLG_SYSTEM_GAMMA - 1)


def _rolled_off(light: np.ndarray) -> np.ndarray:
    """Brings the brightest channel under 1, and the others with it, which keeps the hue."""
    brightest = np.maximum(light.max(1, keepdims=True), _KNEE)
    over = brightest - _KNEE
    return light * (_KNEE + (1 - _KNEE) * over / (over + 1 - _KNEE)) / brightest


@functools.cache
def tone_map_cube(transfer: int, primaries: int) -> str:
    """Gives the look-up table from that kind of HDR to BT.709 SDR, as a .cube file's text."""
    levels = np.linspace(0, 1, _CUBE_SIDE)
    blue, green, red = np.meshgrid(levels, levels, levels, indexing="ij")
    signal = np.column_stack([red.ravel(), green.ravel(), blue.ravel()])
    light = (_pq_nits if transfer == _PQ else _hlg_nits)(signal) / _WHITE_NITS
    if primaries != _BT709_PRIMARIES:
        light = np.maximum(light @ _BT2020_TO_BT709.T, 0)
    shown = _rolled_off(light) ** (1 / _SDR_GAMMA)
    lines = (f"{r:.4f} {g:.4f} {b:.4f}\n" for r, g, b in shown.tolist())
    return f"LUT_3D_SIZE {_CUBE_SIDE}\n{''.join(lines)}"
