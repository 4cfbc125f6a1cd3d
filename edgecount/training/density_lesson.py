"""What a density network learns from, and how."""

from torch import Tensor

from edgecount.labels.dataset import Dataset
from edgecount.labels.density import SIGMA_SHARES
from edgecount.networks.base import DensityNetwork
from edgecount.training.crops import Crops, CropSettings
from edgecount.training.losses import density_loss
from edgecount.training.recipes import RECIPES
from edgecount.training.settings import Settings


class DensityLesson(Crops):
    def __init__(self, samples: Dataset, settings: Settings, stride: int) -> None:
        self.recipe = RECIPES[settings.recipe]
        super().__init__(samples, CropSettings(settings.size, settings.crop, settings.batch, stride, SIGMA_SHARES[settings.kind], self.recipe.sigma_bounds_px, settings.seed))

    def loss(self, network: DensityNetwork, batch) -> Tensor:
        maps = network(batch.bgr.permute(0, 3, 1, 2).float(), batch.scene_size)
        return density_loss(maps, batch.density, batch.discs, batch.sizes, self.recipe, network.stride)
