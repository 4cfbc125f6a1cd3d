"""From the graph's maps to points. There is no top-k, and so no cap on the count."""

import cv2
import numpy as np

_AROUND = np.array([(dx, dy) for dy in (-1, 0, 1) for dx in (-1, 0, 1)])
# The centroid of 3x3 cells of a Gaussian as wide as our targets moves two thirds as far as it does.
_CENTROID_GAIN = 1.5


def peak_cells(peaks: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """Gives (N, 2) cells as x, y and their (N,) scores, from an (H, W) map that is 0 but for its
    maxima.

    Maxima that touch are one flat top, and give the one cell nearest its middle.
    """
    counted = peaks >= threshold
    y, x = np.divmod(np.flatnonzero(counted), peaks.shape[1])
    cells, scores = np.column_stack([x, y]), peaks[y, x]
    if (_around(counted, cells).sum(1) > 1).any():
        _, tops, _, middles = cv2.connectedComponentsWithStats(counted.view(np.uint8))
        top = tops[y, x].astype(int)
        order = np.argsort(np.hypot(*(cells - middles[top]).T), kind="stable")
        kept = order[np.unique(top[order], return_index=True)[1]]
        cells, scores = cells[kept], scores[kept]
    return cells, scores


def skimage_peaks(density: np.ndarray, by_mass: bool) -> np.ndarray:
    """Gives the graph's `peaks` output, made by the paper's own function."""
    from skimage.feature import peak_local_max

    yx = peak_local_max(density, min_distance=1, threshold_abs=0, exclude_border=False)
    peaks = np.zeros_like(density)
    around = _around(density, yx[:, ::-1])
    peaks[yx[:, 0], yx[:, 1]] = around.sum(1) if by_mass else around.max(1)
    return peaks


def _around(values: np.ndarray, cells_xy: np.ndarray) -> np.ndarray:
    """(N, 9) values around each cell, 0 outside the map."""
    x, y = cells_xy[:, :1] + _AROUND[:, 0], cells_xy[:, 1:] + _AROUND[:, 1]
    height, width = values.shape
    inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    return values.take(y * width + x, mode="clip") * inside


def centres(density: np.ndarray, cells_xy: np.ndarray) -> np.ndarray:
    """Gives (N, 2) positions in cells, finer than a cell."""
    around = _around(density, cells_xy)
    shift = around @ _AROUND / around.sum(1, keepdims=True)
    return cells_xy + 0.5 + _CENTROID_GAIN * shift
