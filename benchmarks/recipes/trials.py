"""The changes that were tried on the edge density network, one to a trial."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from timm.models.mobilenetv3 import _gen_mobilenet_v4
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks.recipes.losses import bayesian, dm_count
from edgecount.modelling.labels.scale import BEST_PX
from edgecount.modelling.networks.agregnet_edge import AgRegNetEdge
from edgecount.modelling.networks.base import Maps, conv_block
from edgecount.modelling.networks.centernet import BoxMaps
from edgecount.modelling.networks.edge_trunk import FEATURES, RARE_LOGIT
from edgecount.modelling.training.box_objective import BoxObjective
from edgecount.modelling.training.crop import Crop
from edgecount.modelling.training.crops import Crops
from edgecount.modelling.training.density_objective import DensityObjective
from edgecount.modelling.training.losses import density_loss
from edgecount.modelling.training.recipes import density_recipe
from edgecount.modelling.training.settings import TrainingSettings

Change = Callable[[Crop, Crop, np.random.Generator], Crop]

_MOST_POINTS = 256
_BLOCKS_A_CROP = 16
_BOX_WEIGHT = 0.005


@dataclass(frozen=True)
class Trial:
    start: str | None = "both"
    """The trial whose weights this one goes on from, or None for ImageNet's."""
    minutes: float = 2
    settings: TrainingSettings = TrainingSettings()  # noqa: RUF009
    wide: bool = False
    frozen_stem: bool = False
    boxes: bool = False
    teacher: str | None = None
    blocks: bool = True
    cross_entropy: bool = False
    count_loss: Callable[[Tensor, Tensor], Tensor] | None = None
    change: Change | None = None
    constants: tuple[tuple[str, Any], ...] = ()
    """Of `training.crops`, and their values in this trial."""


def recolour(crop: Crop, _: Crop, rng: np.random.Generator) -> Crop:
    gains = np.exp(rng.normal(0, 0.3) + rng.normal(0, 0.08, 3))
    return crop._replace(bgr=cv2.transform(crop.bgr, np.diag(gains)))


def blur(crop: Crop, _: Crop, rng: np.random.Generator) -> Crop:
    return crop._replace(bgr=cv2.blur(crop.bgr, (int(rng.choice([1, 1, 1, 3, 5, 7])), 1)))


def paste(crop: Crop, other: Crop, rng: np.random.Generator) -> Crop:
    """Another crop's fruit, where that has fruit of about this size."""
    if abs(crop.scene_size - other.scene_size) > 0.25:
        return crop
    mask: np.ndarray = np.zeros(crop.bgr.shape[:2], np.float32)
    for centre, size in zip(other.points_xy, other.boxes_wh, strict=True):
        cv2.ellipse(mask, (centre.tolist(), size.tolist(), 0), 1.0, -1)
    x, y = crop.points_xy.astype(int).clip(0, len(mask) - 1).T
    shows, mask = mask[y, x] == 0, cv2.blur(mask, (3, 3))
    points, boxes, sizes, classes = (
        np.concatenate([a[shows], b]) for a, b in zip(crop[1:5], other[1:5], strict=True)
    )
    bgr = cv2.blendLinear(other.bgr, crop.bgr, mask, 1 - mask)
    return Crop(bgr, points, boxes, sizes, classes, *crop[5:])


TRIALS = {
    "both": Trial(None, 3),
    "both, another seed": Trial(None, 3, TrainingSettings(seed=1)),
    "plain": Trial(None, 3, TrainingSettings(attention=False, gate=False)),
    "attention": Trial(None, 3, TrainingSettings(gate=False)),
    "gate": Trial(None, 3, TrainingSettings(attention=False)),
    "the paper's recipe": Trial(None, 3, TrainingSettings(recipe="paper")),
    "wider": Trial(None, 3, wide=True),
    "first layer frozen": Trial(None, 3, frozen_stem=True),
    "control": Trial(),
    "cross-entropy": Trial(cross_entropy=True),
    "box heads too": Trial(boxes=True),
    "batches of 6": Trial(settings=TrainingSettings(batch=6)),
    "no block sums": Trial(blocks=False),
    "DM-Count": Trial(blocks=False, count_loss=dm_count),
    "Bayesian": Trial(blocks=False, count_loss=bayesian),
    "more scale": Trial(constants=(("_ZOOM_SHARES", (0.27, 0.7, 0.03)),)),
    "more colour": Trial(change=recolour),
    "more blur": Trial(change=blur),
    "copy-paste": Trial(change=paste),
    "more empty views": Trial(constants=(("_EMPTY_SHARE", 0.15),)),
    "teacher": Trial("wider", 4, wide=True),
    "distillation": Trial(teacher="teacher"),
}


class TrialNetwork(AgRegNetEdge):
    def __init__(self, trial: Trial) -> None:
        super().__init__(BEST_PX, trial.settings.attention, trial.settings.gate)
        self.load_pretrained()
        if trial.frozen_stem:
            self.trunk.freeze_first_layer()
        if trial.wide:
            self._widen()
        if trial.boxes:
            self.boxes = nn.Conv2d(FEATURES, 5, 3, padding=1)
            self.boxes.get_parameter("bias").data = torch.tensor([RARE_LOGIT, 0, 0, 0, 0])
            self.trunk.register_forward_hook(lambda _, __, out: setattr(self, "seen", out.stride4))

    def _widen(self) -> None:
        """Half as wide again. The new channels start with no say in ImageNet's."""
        net: Any = _gen_mobilenet_v4("mobilenetv4_conv_small", 1.5)
        trunk = self.trunk
        first = nn.Sequential(net.conv_stem, net.bn1, net.blocks[0])
        wide = nn.ModuleList([first, net.blocks[1], net.blocks[2][:4], net.blocks[3][:2]])
        for name, narrow in trunk.backbone.state_dict().items():
            if narrow.ndim:
                weight = wide.state_dict()[name]
                weight[: len(narrow)] = 0
                weight[tuple(map(slice, narrow.shape))] = narrow
        trunk.backbone = wide
        trunk.lateral4, trunk.lateral8 = conv_block(48, FEATURES), conv_block(96, 48)
        trunk.lateral16, trunk.lateral32 = conv_block(144, 48), conv_block(192, 48)
        trunk.foliage = nn.Conv2d(192, 2, 3, padding=1)


class Batch(NamedTuple):
    bgr: Any
    density: Any
    discs: Any
    sizes: Any
    scene_size: Any
    points_xy: Any
    """In cells, padded with NaN."""
    heat: Any
    boxes: Any
    box_weights: Any


class TrialObjective(DensityObjective):
    def __init__(self, crops: Crops, trial: Trial, teacher: nn.Module | None) -> None:
        recipe = density_recipe(trial.settings, crops.usual_size_px)
        recipe = recipe if trial.blocks else replace(recipe, block_weight=0)
        super().__init__(crops, trial.settings, recipe, 4)
        self._trial, self._teacher = trial, teacher
        self._boxes = BoxObjective(crops, trial.settings, ["apple"])
        self._count_weight = density_recipe(trial.settings, 1).block_weight / _BLOCKS_A_CROP

    def __getitem__(self, step: int) -> Any:
        step += 10**6 * (self._trial.start is not None)  # crops that its start has not seen
        crops, rng, parts = self._crops.batch(step), np.random.default_rng(step), []
        if change := self._trial.change:
            crops = [change(crop, crops[i - 1], rng) for i, crop in enumerate(crops)]
        for crop in crops:
            points = np.full((_MOST_POINTS, 2), np.nan, np.float32)
            points[: len(crop.points_xy)] = crop.points_xy[:_MOST_POINTS] / 4
            boxes = self._boxes.targets(crop)[1:4] if self._trial.boxes else (0, 0, 0)
            parts.append((*self._targets(crop), points, *boxes))
        return Batch(*map(np.stack, zip(*parts, strict=True)))

    def loss(self, network: Any, batch: Any) -> Tensor:
        trial, planes = self._trial, batch.bgr.permute(0, 3, 1, 2).float()
        maps: Maps = network(planes, batch.scene_size)
        target = batch.density
        if self._teacher:
            target = (target + self._teacher(planes, batch.scene_size).density) / 2
        loss = density_loss(maps, target, batch.discs, batch.sizes, self._recipe, 4)
        if trial.cross_entropy:
            loss = loss + 2 * F.binary_cross_entropy(maps.density, target.clamp(max=1))
        if trial.count_loss:
            for density, padded in zip(maps.density[:, 0], batch.points_xy, strict=True):
                points = padded[~padded[:, 0].isnan()]
                error = trial.count_loss(density, points) if len(points) else density.sum()
                loss = loss + self._count_weight * error / len(planes)
        if trial.boxes:
            boxes = BoxMaps(*network.boxes(network.seen).split([1, 2, 2], 1))
            box_heads: Any = lambda *_: boxes  # noqa: E731
            loss = loss + _BOX_WEIGHT * self._boxes.loss(box_heads, batch)
        return loss
