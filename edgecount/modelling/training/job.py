"""The whole of `train`: from labels to a folder that is a model."""

import logging
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

import safetensors.torch
import torch
from torch.utils.data import default_convert

from edgecount.common.errors import EdgecountError
from edgecount.common.progress import Progress
from edgecount.modelling.evaluation.plots import plot_curves
from edgecount.modelling.evaluation.scores import Metrics
from edgecount.modelling.networks.base import Network
from edgecount.modelling.networks.edge_trunk import DEEP_BLOCKS, EdgeTrunk
from edgecount.modelling.training.checkpoint import CHECKPOINT_NAME
from edgecount.modelling.training.finish import finish
from edgecount.modelling.training.loop import Objective, Trainer
from edgecount.modelling.training.matcher_task import MatcherTask
from edgecount.modelling.training.photo_task import PhotoTask
from edgecount.modelling.training.process_group import joined_group
from edgecount.modelling.training.recipes import optimisation
from edgecount.modelling.training.settings import Attribution, Budget, TrainingSettings
from edgecount.modelling.training.task import Task
from edgecount.runtime.model import CARD_NAME, open_model

_log = logging.getLogger(__name__)

_CURVE_BATCHES = 2
_MAY_BE_NEW = ("head.", "heat.", "box.", "coarse_box.", "trunk.foliage.", *DEEP_BLOCKS)


def train_model(
    sources: list[Path],
    out: Path,
    settings: TrainingSettings,
    budget: Budget,
    attribution: Attribution,
    progress: Progress,
) -> Metrics | None:
    """Returns the metrics on all the validation photos, but under torchrun only to the leader.

    Run it again to resume.
    """
    with joined_group() as group:
        if not group.leads:
            logging.getLogger("edgecount").setLevel(logging.ERROR)
        resuming, has_model = group.leaders(
            [(out / n).exists() for n in (CHECKPOINT_NAME, CARD_NAME)]
        )
        if has_model and not resuming:
            raise EdgecountError(
                "it holds a model that this would replace. Choose another --out.", out
            )
        torch.manual_seed(settings.seed)
        task: Task = (MatcherTask if settings.arch == "matcher" else PhotoTask)(sources, settings)
        run = asdict(settings) | task.digests
        if not group.agree_on((run, budget)):
            raise EdgecountError("the processes of this run have different data or settings.")
        if group.leads:
            out.mkdir(parents=True, exist_ok=True)
            if not resuming:
                _start(task.network, settings)
        for part in task.network.children():
            if settings.pretrained and isinstance(part, EdgeTrunk):
                part.freeze_first_layer()
        trainer = Trainer(task.network, optimisation(settings), out, run, group)
        where = f"{group.size} processes on the" if group.size > 1 else "the"
        device = "GPU" if group.device.type == "cuda" else "CPU"
        _log.info("Training on %d objects, with %s %s.", task.record["objects"], where, device)
        trainer.train(
            task.objective,
            budget,
            _loss_on(task.set_aside_objective, trainer),
            lambda spent, loss: progress(spent, f"loss {loss:.4g}"),
        )
    if not group.leads:
        return None
    if settings.start and not attribution.credit:  # what the first model owes, this one owes too
        attribution = replace(attribution, credit=open_model(settings.start).card.credit)
    plot_curves(trainer.progress.history, out / "curves.png")
    return finish(task, trainer, settings, attribution, out)


def _start(network: Network, settings: TrainingSettings) -> None:
    if settings.start:
        _log.info("Starting from the weights of %s.", settings.start)
        _load_model(network, settings)
    elif settings.pretrained and network.pretrained_source:
        _load_pretrained(network)
    elif network.pretrained_source:
        _log.info("Starting from random weights. --pretrained downloads better ones.")


def _load_model(network: Network, settings: TrainingSettings) -> None:
    """All of another model's weights, or those that both have if its task or classes differ."""
    model = open_model(settings.start or "")
    if "weights" not in model.card.files:
        raise EdgecountError("it has no weights. Give the folder that train wrote.", settings.start)
    theirs, ours = safetensors.torch.load(model.read("weights")), network.state_dict()
    fitting = {k: v for k, v in theirs.items() if k in ours and v.shape == ours[k].shape}
    if any(not name.startswith(_MAY_BE_NEW) for name in ours.keys() - fitting.keys()):
        raise EdgecountError(
            f"it is {model.card.architecture}, and its weights do not fit this"
            f" {settings.arch}. The two edge networks can start from each other.",
            settings.start,
        )
    network.load_state_dict(ours | fitting)


def _load_pretrained(network: Network) -> None:
    _log.info("Starting from timm's %s, which is downloaded once.", network.pretrained_source)
    try:
        network.load_pretrained()
    except Exception as error:  # the hub's client raises many kinds, which change between versions
        raise EdgecountError(
            f"the ImageNet weights {network.pretrained_source} could not be fetched"
            f" ({type(error).__name__}). Run this once with a network, or leave out --pretrained."
        ) from error


def _loss_on(objective: Objective, trainer: Trainer) -> Callable[[], dict[str, float]]:
    batches = [trainer.on_device(default_convert(objective[i])) for i in range(_CURVE_BATCHES)]

    def measure() -> dict[str, float]:
        losses = [objective.loss(trainer.averaged, batch).item() for batch in batches]
        return {"set_aside_loss": sum(losses) / len(losses)}

    return measure
