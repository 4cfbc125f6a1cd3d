"""What a training run is asked to do. This module needs no torch."""

from dataclasses import dataclass, replace

from edgecount.common import defaults
from edgecount.common.choices import Architecture, ObjectKind, RecipeName

_PAPER_MATCHER_BATCH = 16


@dataclass(frozen=True)
class TrainingSettings:
    """All of these must be the same for a run to resume. `usual_settings` gives a network's own."""

    arch: Architecture = defaults.ARCHITECTURE
    recipe: RecipeName = "edge"
    attention: bool = True
    gate: bool = True
    pretrained: bool = False
    """Whether it starts from learnt weights: those of `start`, or else ImageNet's."""
    start: str | None = None
    kind: ObjectKind = defaults.OBJECT_KIND
    size: tuple[int, int] = defaults.INPUT_WH
    crop: int = 256
    batch: int = 12
    learning_rate: float | None = None
    """In place of the recipe's."""
    seed: int = defaults.SEED
    zoom: float | None = None
    classes: tuple[str, ...] = ()


_BY_ARCHITECTURE = {
    settings.arch: settings
    for settings in (
        TrainingSettings("agregnet-edge", pretrained=True, start=defaults.COUNT_MODEL),
        TrainingSettings("agregnet", "paper", crop=128, batch=4),
        TrainingSettings("centernet-edge", pretrained=True, start=defaults.COUNT_MODEL),
        TrainingSettings("centernet", "paper", size=(512, 512), crop=512, batch=16),
        TrainingSettings("matcher", batch=64),
    )
}


def usual_settings(arch: Architecture, recipe: RecipeName | None = None) -> TrainingSettings:
    """Gives the settings that a network trains with, by that recipe or its own, unless told."""
    usual = _BY_ARCHITECTURE[arch]
    batch = _PAPER_MATCHER_BATCH if (arch, recipe) == ("matcher", "paper") else usual.batch
    return replace(usual, recipe=recipe or usual.recipe, batch=batch)


@dataclass(frozen=True)
class Budget:
    """Training ends at whichever comes first, counted over all the starts of one run."""

    steps: int | None = None
    minutes: float | None = None

    def spent(self, steps: int, seconds: float) -> float:
        """Gives the share of the budget that these steps and seconds have used, from 0 to 1."""
        by_steps = steps / self.steps if self.steps else 0.0
        by_time = seconds / (60 * self.minutes) if self.minutes else 0.0
        return min(1.0, max(by_steps, by_time))


@dataclass(frozen=True)
class Attribution:
    """What the card says about the model."""

    name: str | None = None
    licence: str | None = None
    credit: str | None = None
