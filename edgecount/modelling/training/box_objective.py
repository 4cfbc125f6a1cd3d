"""What a detector learns from: equation 2's heat under a focal loss, and L1 on the boxes."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from edgecount.modelling.networks.base import Network
from edgecount.modelling.training.crop import Crop
from edgecount.modelling.training.crops import Crops
from edgecount.modelling.training.losses import vote_loss
from edgecount.modelling.training.settings import TrainingSettings

_STRIDE = 4
_SIGMA_SHARE = 0.13  # of a box's side
_LEAST_SIGMA_CELLS = 0.6
_SIZE_WEIGHT, _OFFSET_WEIGHT = 2.0, 0.5


class BoxBatch(NamedTuple):
    """Arrays, which the loader turns into tensors."""

    bgr: Any
    heat: Any
    boxes: Any
    """Offset and size, as in `BoxMaps`, of the object that owns each cell."""
    box_weights: Any
    """Around each centre, so that a peak one cell off still has its box."""
    sizes: Any
    scene_size: Any


def focal_loss(logits: Tensor, heat: Tensor) -> Tensor:
    """Gives CenterNet's loss, summed: a cell near a centre is blamed less for being hot."""
    chance = torch.sigmoid(logits)
    at_centres = (1 - chance).square() * F.logsigmoid(logits)
    elsewhere = (1 - heat).pow(4) * chance.square() * F.logsigmoid(-logits)
    return -torch.where(heat == 1, at_centres, elsewhere).sum()


class BoxObjective:
    """The `Objective` of a detector."""

    def __init__(self, crops: Crops, settings: TrainingSettings, classes: list[str]) -> None:
        self._crops, self._classes, self._side = crops, classes, settings.crop // _STRIDE
        self.steps_per_epoch = crops.steps_per_epoch

    def __getitem__(self, step: int) -> BoxBatch:
        return BoxBatch(
            *map(np.stack, zip(*map(self.targets, self._crops.batch(step)), strict=True))
        )

    def targets(self, crop: Crop) -> BoxBatch:
        """Gives the maps that the network should make of one crop."""
        heat = np.zeros((len(self._classes), self._side, self._side), np.float32)
        boxes = np.zeros((4, self._side, self._side), np.float32)
        weights = np.zeros((1, self._side, self._side), np.float32)
        for centre, size, name in zip(
            crop.points_xy / _STRIDE, crop.boxes_wh, crop.classes, strict=True
        ):
            cell = centre.astype(int).clip(0, self._side - 1)
            sigma = np.maximum(_SIGMA_SHARE * size / _STRIDE, _LEAST_SIGMA_CELLS)
            low = np.maximum(cell - np.ceil(3 * sigma).astype(int), 0)
            high = np.minimum(cell + np.ceil(3 * sigma).astype(int) + 1, self._side)
            area = np.s_[..., low[1] : high[1], low[0] : high[0]]
            y, x = np.mgrid[area[1:]]
            bump = np.exp(
                -0.5 * (((x - cell[0]) / sigma[0]) ** 2 + ((y - cell[1]) / sigma[1]) ** 2)
            )
            own_heat = heat[self._classes.index(name)][area]
            np.maximum(own_heat, bump, out=own_heat)
            weight = np.where(bump > 0.2, bump**2, 0)
            weight /= weight.sum()
            owned = weight > weights[area][0]
            weights[area][0, owned] = weight[owned]
            boxes[area][:2, owned] = centre[:, None] - 0.5 - [x[owned], y[owned]]
            boxes[area][2:, owned] = np.log(size / self._crops.usual_size_px)[:, None]
        return BoxBatch(crop.bgr, heat, boxes, weights, *self._crops.vote_targets(crop))

    def loss(self, network: Network, batch: BoxBatch) -> Tensor:
        """Runs the network on the batch, and gives its loss on heat, boxes and size votes."""
        maps = network(batch.bgr.permute(0, 3, 1, 2).float(), batch.scene_size)
        offset = ((maps.offset - batch.boxes[:, :2]).abs() * batch.box_weights).sum()
        size = ((maps.size - batch.boxes[:, 2:]).abs() * batch.box_weights).sum()
        loss = (
            focal_loss(maps.heat_logit, batch.heat) + _OFFSET_WEIGHT * offset + _SIZE_WEIGHT * size
        )
        loss = loss / (batch.heat == 1).sum().clamp(min=1)
        return loss if maps.votes is None else loss + vote_loss(maps.votes, batch.sizes)
