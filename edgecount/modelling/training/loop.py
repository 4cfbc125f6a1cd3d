"""The optimisation loop: time-boxed, resumable, and in mixed precision."""

import copy
import itertools
import logging
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.utils.data import DataLoader

from edgecount.common.errors import EdgecountError
from edgecount.modelling.training.checkpoint import CHECKPOINT_NAME, Checkpoint, TrainingState
from edgecount.modelling.training.muon import Muon, suits_muon
from edgecount.modelling.training.precision import half_type, mixed_precision
from edgecount.modelling.training.process_group import ProcessGroup
from edgecount.modelling.training.recipes import Optimisation
from edgecount.modelling.training.settings import Budget

_log = logging.getLogger(__name__)

_SAVE_EVERY_S = 20.0
_CURVE_POINTS, _LEAST_STEPS_A_POINT = 50, 5
_WARM_UP_STEPS = 30
_AVERAGE_DECAY = 0.998
_LARGEST_GRADIENT = 5.0


class Objective(Protocol):
    """What one kind of network learns from, and how."""

    @property
    def steps_per_epoch(self) -> float:
        """How many batches cover the training data once."""

    def __getitem__(self, step: int) -> Any:
        """A batch, as a named tuple of arrays."""

    def loss(self, network: Any, batch: Any) -> Tensor:
        """Runs the network on the batch, and gives what is to be made small."""


def _optimisers(network: nn.Module, how: Optimisation) -> dict[str, Optimizer]:
    rate, decay = how.learning_rate, how.weight_decay
    wide = [w for w in network.parameters() if how.muon and suits_muon(w)]
    rest = [w for w in network.parameters() if not (how.muon and suits_muon(w))]
    groups = [
        {"params": [w for w in rest if w.ndim > 1], "weight_decay": decay},
        {"params": [w for w in rest if w.ndim <= 1], "weight_decay": 0.0},
    ]
    adam: dict[str, Optimizer] = {
        "adam": (torch.optim.AdamW if how.muon else torch.optim.Adam)(groups, rate)
    }
    return adam | {"muon": Muon(wide, rate, decay)} if wide else adam


def learning_rate(how: Optimisation, step: int, epoch: int, spent: float) -> float:
    """Gives the rate at that step and epoch, with that share of the budget spent."""
    if how.decay_per_epoch is not None:
        return how.learning_rate * how.decay_per_epoch**epoch
    return how.learning_rate * min((step + 1) / _WARM_UP_STEPS, 1 - spent)


class Trainer:
    """Trains `network` in place, and keeps the running average of its weights in `averaged`."""

    def __init__(
        self,
        network: nn.Module,
        how: Optimisation,
        folder: Path,
        run: dict[str, Any],
        group: ProcessGroup,
    ) -> None:
        self.device, self._group = group.device, group
        self._network = network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.averaged = copy.deepcopy(network).eval().requires_grad_(False)
        self._how, self._optimisers = how, _optimisers(network, how)
        modules = {"network": network, "averaged": self.averaged}
        self._checkpoint = Checkpoint(folder / CHECKPOINT_NAME, run, modules, self._optimisers)
        path = self._checkpoint.path
        saved = group.leaders(path.read_bytes() if group.leads and path.exists() else None)
        self.progress = TrainingState() if saved is None else self._checkpoint.load(saved)
        self._shared = group.shared(network)
        self._half = half_type(self.device)
        self._scaler = torch.amp.GradScaler(enabled=self._half == torch.float16)

    def train(
        self,
        objective: Objective,
        budget: Budget,
        measure: Callable[[], dict[str, float]],
        on_step: Callable[[float, float], None],
    ) -> None:
        """Takes steps until the budget is spent.

        `measure` adds to each row of the curves; `on_step` gets the share done and the loss.
        """
        progress, group = self.progress, self._group
        if progress.steps:
            _log.info("Resuming at step %d, after %.0f s.", progress.steps, progress.seconds)
        if budget == Budget():
            budget = Budget(
                steps=max(1, round(self._how.epochs * objective.steps_per_epoch / group.size))
            )
        workers = min(12, (os.cpu_count() or 1) // group.size) if self.device.type == "cuda" else 0
        steps = itertools.count(progress.steps * group.size + group.rank, group.size)
        batches = iter(DataLoader(objective, None, sampler=steps, num_workers=workers))  # type: ignore[arg-type, var-annotated]
        started, saved_s, losses = time.monotonic() - progress.seconds, progress.seconds, []
        spent = budget.spent(progress.steps, progress.seconds)
        while spent < 1:
            epoch = int(progress.steps * group.size / objective.steps_per_epoch)
            rate = learning_rate(self._how, progress.steps, epoch, spent)
            losses.append(self._step(objective, next(batches), rate))
            progress.steps, progress.seconds = (
                progress.steps + 1,
                group.leaders(time.monotonic() - started),
            )
            before, spent = spent, budget.spent(progress.steps, progress.seconds)
            if not group.leads:
                continue
            on_step(spent, losses[-1])
            due = int(spent * _CURVE_POINTS) > int(before * _CURVE_POINTS)
            if spent == 1 or (due and len(losses) >= _LEAST_STEPS_A_POINT):
                row = {"step": progress.steps, "loss": sum(losses) / len(losses), "rate": rate}
                progress.history.append(row | measure())
                losses.clear()
            if spent == 1 or progress.seconds - saved_s > _SAVE_EVERY_S:
                self._checkpoint.save(progress)
                saved_s = progress.seconds

    def on_device(self, batch: Any) -> Any:
        """Gives the batch on the device that trains."""
        return type(batch)(*(part.to(self.device) for part in batch))

    def _step(self, objective: Objective, batch: Any, rate: float) -> float:
        self._network.train().zero_grad()
        with mixed_precision(self.device, self._half):
            loss = objective.loss(self._shared, self.on_device(batch))
        if not loss.isfinite():
            raise EdgecountError(
                f"training diverged at step {self.progress.steps}. Try another --seed and --out."
            )
        self._scaler.scale(loss).backward()
        for optimiser in self._optimisers.values():
            self._scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(self._network.parameters(), _LARGEST_GRADIENT)
        for optimiser in self._optimisers.values():
            for group in optimiser.param_groups:
                group["lr"] = rate
            # Muon's matrix products need no more than bfloat16, and would overflow float16.
            with torch.autocast(
                self.device.type, enabled=self._half == torch.bfloat16, dtype=self._half
            ):
                self._scaler.step(optimiser)
        self._scaler.update()
        self._average()
        return loss.item()

    def _average(self) -> None:
        # Early on it forgets quickly, so that a short run is not held back by its first weights.
        weight = max(1 - _AVERAGE_DECAY, 20 / (self.progress.steps + 20))
        pairs = zip(
            self.averaged.state_dict().values(), self._network.state_dict().values(), strict=True
        )
        for average, latest in pairs:
            if average.is_floating_point():
                average.lerp_(latest, weight)
