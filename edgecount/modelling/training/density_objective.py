"""What a density network learns from, and how."""

from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from edgecount.modelling.labels.density import (
    SIGMA_SHARES,
    adaptive_sigmas,
    density_map,
    segmentation_map,
)
from edgecount.modelling.networks.base import Network
from edgecount.modelling.training.crop import Crop
from edgecount.modelling.training.crops import Crops
from edgecount.modelling.training.losses import density_loss
from edgecount.modelling.training.recipes import DensityLoss
from edgecount.modelling.training.settings import TrainingSettings


class DensityBatch(NamedTuple):
    """Arrays, which the loader turns into tensors."""

    bgr: Any
    density: Any
    discs: Any
    sizes: Any
    scene_size: Any


class DensityObjective:
    """The `Objective` of a density model."""

    def __init__(
        self, crops: Crops, settings: TrainingSettings, recipe: DensityLoss, stride: int
    ) -> None:
        self._crops, self._settings, self._stride = crops, settings, stride
        self._recipe = recipe
        self.steps_per_epoch = crops.steps_per_epoch

    def __getitem__(self, step: int) -> DensityBatch:
        return DensityBatch(
            *map(np.stack, zip(*map(self._targets, self._crops.batch(step)), strict=True))
        )

    def _targets(self, crop: Crop) -> DensityBatch:
        share, shape = SIGMA_SHARES[self._settings.kind], (self._settings.crop // self._stride,) * 2
        sigmas = adaptive_sigmas(crop.points_xy, share, self._recipe.sigma_bounds_px)
        return DensityBatch(
            crop.bgr,
            density_map(crop.points_xy, sigmas, shape, self._stride)[None],
            segmentation_map(crop.points_xy, sigmas, shape, self._stride)[None],
            *self._crops.vote_targets(crop),
        )

    def loss(self, network: Network, batch: DensityBatch) -> Tensor:
        """Runs the network on the batch, and gives the recipe's loss."""
        maps = network(batch.bgr.permute(0, 3, 1, 2).float(), batch.scene_size)
        targets = batch.density, batch.discs, batch.sizes
        return density_loss(maps, *targets, self._recipe, self._stride)
