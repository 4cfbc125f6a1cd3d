"""What differs between training one kind of model and another."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import onnx
from torch import nn

from edgecount.evaluation.photos import Metrics
from edgecount.networks.base import Network
from edgecount.runtime.card import Card, Readout
from edgecount.training.loop import Lesson


class Validation(NamedTuple):
    by_set: dict[str, Metrics]
    overall: Metrics


class Task(Protocol):
    network: Network
    lesson: Lesson
    set_aside_lesson: Lesson
    digest: str
    """Of the training data."""
    record: dict[str, Any]
    """How much data there is, for the card."""
    card_fields: dict[str, Any]

    def deployed(self, network: nn.Module) -> nn.Module:
        """What the graph computes, as a module from uint8 input to outputs by name."""

    def examples(self, card: Card) -> Iterator[np.ndarray]:
        """Real inputs for the graph, those with the most objects first."""

    def fit(self, network: onnx.ModelProto, card: Card) -> tuple[Readout, onnx.ModelProto]:
        """The read-out, and the whole graph with it."""

    def validate(self, graph: bytes, card: Card, out: Path) -> Validation: ...
