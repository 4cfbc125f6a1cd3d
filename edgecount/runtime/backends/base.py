"""The one interface that every way of running a graph has."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from edgecount.common.choices import Precision
from edgecount.runtime.card import RungName
from edgecount.runtime.rungs import RUNGS

INPUT_NAME = "pixels"

Outputs = dict[str, np.ndarray]


class Backend(ABC):
    """A loaded graph, with the buffer for its input."""

    name: ClassVar[str]
    precision: Precision
    """Of the graph that really runs."""
    rung: RungName | None = None
    """The way that the engine was built, if one runs."""
    details: dict[str, str]
    """Versions and settings, for a bench report."""
    input: np.ndarray
    """uint8 NHWC: one BGR picture, or pairs of grey patches. Fill it in place, then `run`."""

    @property
    def described(self) -> str:
        """What really runs, in words."""
        return RUNGS[self.rung].described if self.rung else f"{self.precision.upper()}, on the CPU"

    @abstractmethod
    def run(self) -> Outputs:
        """Runs `input`, and gives the outputs by name, valid until the next `run` or `close`."""

    def transfer(self) -> None:  # noqa: B027
        """Makes only `run`'s copies to and from the device, so that they can be timed."""

    @abstractmethod
    def close(self) -> None:
        """Frees the graph and its buffers."""
