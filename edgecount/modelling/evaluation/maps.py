"""How like the true density map the predicted one is."""

import math

import numpy as np
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from edgecount.modelling.labels.dataset import LabelledPhoto
from edgecount.modelling.labels.density import adaptive_sigmas, density_map
from edgecount.runtime.card import Card
from edgecount.runtime.result import Density

_SSIM_WINDOW = 7


def map_quality(density: Density, sample: LabelledPhoto, card: Card) -> tuple[float, float] | None:
    """Gives PSNR in dB and SSIM, on the model's cells and without the padding.

    The range is the true map's peak, so a photo with no objects has neither figure.
    """
    width, height = (math.ceil(side / density.cell_px) for side in sample.size_wh)
    predicted = density.cells[:height, :width]
    if not (len(sample.points_xy) and card.sigma_bounds_px) or min(predicted.shape) < _SSIM_WINDOW:
        return None
    points = sample.points_xy * card.stride / density.cell_px
    sigmas = adaptive_sigmas(points, card.sigma_share, card.sigma_bounds_px)
    true = density_map(points, sigmas, (predicted.shape[0], predicted.shape[1]), card.stride)
    peak = float(np.max(true))
    return (
        float(peak_signal_noise_ratio(true, predicted, data_range=peak)),
        float(structural_similarity(true, predicted, data_range=peak, win_size=_SSIM_WINDOW)),
    )
