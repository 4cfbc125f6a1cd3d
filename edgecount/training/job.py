"""The whole of `train`: from labels to a folder that is a model."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import torch
from torch.utils.data import default_convert

from edgecount.errors import EdgecountError
from edgecount.evaluation.photos import Metrics
from edgecount.evaluation.plots import plot_curves
from edgecount.networks.base import DensityNetwork
from edgecount.networks.registry import create_network
from edgecount.runtime.model import CARD_NAME
from edgecount.training.checkpoint import CHECKPOINT_NAME
from edgecount.training.crops import Crops
from edgecount.training.density_lesson import DensityLesson
from edgecount.training.finish import finish
from edgecount.training.loop import Lesson, Trainer
from edgecount.training.recipes import RECIPES
from edgecount.training.settings import Budget, Naming, Settings
from edgecount.training.splits import split

_log = logging.getLogger(__name__)

_CURVE_BATCHES = 2


def train_model(
    sources: list[Path],
    out: Path,
    settings: Settings,
    budget: Budget,
    naming: Naming,
    on_step: Callable[[float, float], None] = lambda spent, loss: None,
) -> Metrics:
    """Returns the metrics on all the validation photos. Run it again to resume."""
    resuming = (out / CHECKPOINT_NAME).exists()
    if (out / CARD_NAME).exists() and not resuming:
        raise EdgecountError(f"{out} holds a model that this would replace. Choose another --out.")
    splits = split(sources)
    out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(settings.seed)
    network = create_network(settings.arch, settings.attention, settings.gate)
    if settings.pretrained and not resuming:
        _load_pretrained(network)
    crops = Crops(splits.train, settings)
    run = asdict(settings) | {"data": splits.digest}
    trainer = Trainer(network, RECIPES[settings.recipe].optimisation, out, run)
    _log.info(
        "Training on %d photos on the %s; %d more will fit the count.",
        len(splits.train),
        "GPU" if trainer.device.type == "cuda" else "CPU",
        len(splits.fit),
    )
    set_aside = Crops(splits.fit, settings, crops.usual_size_px)
    measure = _loss_on(DensityLesson(set_aside, settings, network.stride), trainer)
    trainer.train(DensityLesson(crops, settings, network.stride), budget, measure, on_step)
    plot_curves(trainer.progress.history, out / "curves.png")
    return finish(trainer, settings, naming, splits, crops.usual_size_px, out)


def _load_pretrained(network: DensityNetwork) -> None:
    _log.info("Starting from timm's %s, which is downloaded once.", network.pretrained_source)
    try:
        network.load_pretrained()
    except Exception as error:  # the hub's client raises many kinds, which change between versions
        raise EdgecountError(
            f"the ImageNet weights {network.pretrained_source} could not be fetched"
            f" ({type(error).__name__}). Run this once with a network, or pass --no-pretrained."
        ) from error


def _loss_on(lesson: Lesson, trainer: Trainer) -> Callable[[], dict[str, float]]:
    batches = [trainer.on_device(default_convert(lesson[i])) for i in range(_CURVE_BATCHES)]

    def measure() -> dict[str, float]:
        losses = [lesson.loss(trainer.averaged, batch).item() for batch in batches]
        return {"set_aside_loss": sum(losses) / len(losses)}

    return measure
