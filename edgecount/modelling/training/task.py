"""What differs between training one kind of model and another."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import onnx
from torch import nn

from edgecount.modelling.evaluation.scores import Metrics
from edgecount.modelling.networks.base import Network
from edgecount.modelling.training.loop import Objective
from edgecount.runtime.card import Card, Familiar, Readout


class Validation(NamedTuple):
    """A model's metrics on each validation set, and on all together."""

    by_set: dict[str, Metrics]
    overall: Metrics


class Task(Protocol):
    """A network, with what it learns from and how it becomes a model."""

    network: Network
    objective: Objective
    set_aside_objective: Objective
    digests: dict[str, str]
    """Of the training data. A run resumes only while they stay the same."""
    record: dict[str, Any]
    """How much data there is, for the card."""
    card_fields: dict[str, Any]

    def deployed(self, network: nn.Module) -> nn.Module:
        """Gives what the graph computes, as a module from uint8 input to outputs by name."""

    def examples(self, card: Card) -> Iterator[np.ndarray]:
        """Gives real inputs for the graph, those with the most objects first."""

    def fit(self, network: onnx.ModelProto, card: Card) -> tuple[Readout, onnx.ModelProto]:
        """Fits the read-out, and gives it and the whole graph with it."""

    def familiar(self, graph: bytes, card: Card) -> Familiar | None:
        """Measures what the training data looks like to the graph, if it can tell."""

    def score_start(self, start: str) -> Metrics | None:
        """Scores the model that the run started from, as far as it compares with the new one."""

    def validate(self, graph: bytes, card: Card, out: Path) -> Validation:
        """Scores the finished graph on the validation data. Any pictures go into `out`."""
