"""What a training run is asked to do. This module needs no torch, so that `--help` is quick."""

from dataclasses import dataclass
from typing import Literal

Architecture = Literal["agregnet-edge", "agregnet", "centernet-edge", "centernet", "matcher"]
RecipeName = Literal["edge", "paper"]
Kind = Literal["fruit", "flower"]


@dataclass(frozen=True)
class Settings:
    """All of these must be the same for a run to resume."""

    arch: Architecture = "agregnet-edge"
    recipe: RecipeName = "edge"
    attention: bool = True
    gate: bool = True
    pretrained: bool = False
    start: str | None = None
    """A model to start from, in place of ImageNet weights."""
    kind: Kind = "fruit"
    size: tuple[int, int] = (1024, 768)
    crop: int = 256
    batch: int = 12
    seed: int = 0
    zoom: float | None = None
    classes: tuple[str, ...] = ()


DEFAULTS = {
    "agregnet-edge": Settings(),
    "agregnet": Settings("agregnet", "paper", crop=128, batch=4),
    "centernet-edge": Settings("centernet-edge"),
    "centernet": Settings("centernet", "paper", size=(512, 512), crop=512, batch=16),
    "matcher": Settings("matcher", batch=64),
}
PAPER_MATCHER_BATCH = 16


@dataclass(frozen=True)
class Budget:
    """Training ends at whichever comes first, counted over all the starts of one run."""

    steps: int | None = None
    minutes: float | None = None

    def spent(self, steps: int, seconds: float) -> float:
        """From 0 to 1."""
        by_steps = steps / self.steps if self.steps else 0.0
        by_time = seconds / (60 * self.minutes) if self.minutes else 0.0
        return min(1.0, max(by_steps, by_time))


@dataclass(frozen=True)
class Naming:
    """What the card says about the model."""

    name: str | None = None
    licence: str | None = None
    credit: str | None = None
