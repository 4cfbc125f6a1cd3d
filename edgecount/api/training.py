"""`api.train`"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from edgecount.api.arguments import AnyPath, InputSide, Many, Positive, as_paths, input_size, many
from edgecount.api.command import command
from edgecount.common import defaults
from edgecount.common.choices import Architecture, ObjectKind, RecipeName
from edgecount.common.errors import refuse_if
from edgecount.common.progress import Progress, ignore
from edgecount.modelling.evaluation.scores import Scores
from edgecount.modelling.training.settings import Attribution, Budget, usual_settings


@command
def train(
    data: AnyPath | Sequence[AnyPath],
    out: AnyPath,
    *,
    classes: Many[str] = None,
    arch: Architecture = defaults.ARCHITECTURE,
    minutes: Positive | None = None,
    steps: Annotated[int, Field(ge=1)] | None = None,
    recipe: RecipeName | None = None,
    kind: ObjectKind = defaults.OBJECT_KIND,
    size: str | None = None,
    zoom: Annotated[float, Field(ge=0.25, le=8)] | None = None,
    crop: InputSide | None = None,
    batch: Annotated[int, Field(ge=2, le=1024)] | None = None,
    learning_rate: Annotated[float, Field(gt=0, le=0.1)] | None = None,
    attention: bool = True,
    gate: bool = True,
    pretrained: bool | None = None,
    from_: AnyPath | None = None,
    seed: Annotated[int, Field(ge=0, lt=2**32)] = defaults.SEED,
    name: str | None = None,
    licence: str | None = None,
    credit: str | None = None,
    progress: Progress = ignore,
) -> Scores | None:
    """Trains a model on labelled photos, and validates it. It needs the `train` extra.

    Call it again with the same settings to resume, or with more `minutes` or `steps` to go on. With
    neither, the recipe's epochs apply.

    Args:
        data: Labelled photos: folders or label files.
        out: The run's folder, which is then a model.
        classes: Picks or merges classes, as in `apple,pear`, `fruit=ripe+green` or `fruit=*`.
        arch: The network.
        minutes: How long to train, over all of the run's starts.
        steps: How many batches to train on, over all of its starts.
        recipe: The default is `paper` for `agregnet` and `centernet`, and otherwise `edge`.
            `world` adds the light and clutter of other orchards, and takes far more steps.
        kind: Flowers get narrower density peaks.
        size: The model's input, such as `1024x768`.
        zoom: How much to enlarge the photos. The default follows from the objects' size.
        crop: A training crop's side, in pixels.
        batch: Crops a step.
        learning_rate: In place of the recipe's. A lower one keeps more of the starting weights.
        attention: Whether fruit is judged against the rest of the scene.
        gate: Whether the density is masked by the foreground.
        pretrained: True downloads ImageNet weights to start from, and False starts from random
            ones. By default the edge networks start from the shipped `apple`.
        from_: A model whose weights to start from, with no download.
        seed: For the weights and the crops.
        name: The model's name in its card. The default is the folder's.
        licence: For the card.
        credit: For the card: whose data it is.
        progress: Gets the share that is done, and a note.

    Returns:
        The scores on the validation photos. Under torchrun, only the first process gets them.
    """
    refuse_if(not many(data), "give labelled photos to train on.")
    refuse_if(
        from_ and pretrained is not None,
        "--from sets the starting weights; leave out --[no-]pretrained.",
    )
    usual = usual_settings(arch, recipe)
    start = str(from_) if from_ else usual.start if pretrained is None else None
    settings = replace(
        usual,
        attention=attention,
        gate=gate,
        pretrained=bool(pretrained or start),
        start=start,
        kind=kind,
        size=input_size(size) if size else usual.size,
        crop=crop or usual.crop,
        batch=batch or usual.batch,
        learning_rate=learning_rate,
        seed=seed,
        zoom=zoom,
        classes=tuple(many(classes)),
    )
    from edgecount.modelling.training.job import train_model  # needs the extra

    budget, attribution = Budget(steps, minutes), Attribution(name, licence, credit)
    metrics = train_model(as_paths(data), Path(out), settings, budget, attribution, progress)
    return None if metrics is None else Scores.of(metrics)
