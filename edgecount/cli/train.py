"""`edgecount train`"""

from pathlib import Path
from typing import Annotated

import typer

from edgecount import api
from edgecount.cli import options
from edgecount.cli.config import Config
from edgecount.cli.options import flags_of
from edgecount.cli.output import print_metrics, progress_bar
from edgecount.common import defaults
from edgecount.common.choices import Architecture, ObjectKind, RecipeName


def train(
    context: typer.Context,
    data: Annotated[list[Path], typer.Argument(help="Labelled photos: folders or label files.")],
    out: Annotated[Path, typer.Option(help="The run's folder. Repeat the command to resume.")],
    classes: options.Classes = None,
    arch: Annotated[
        Architecture, typer.Option(case_sensitive=False, help="The network.")
    ] = defaults.ARCHITECTURE,
    minutes: Annotated[float | None, typer.Option(help="Train for this long in all.")] = None,
    steps: Annotated[int | None, typer.Option(help="Train for this many batches.")] = None,
    recipe: Annotated[
        RecipeName | None, typer.Option(help="Default: edge, or paper for the full-size networks.")
    ] = None,
    kind: Annotated[
        ObjectKind, typer.Option(help="Flowers get narrower density peaks.")
    ] = defaults.OBJECT_KIND,
    size: Annotated[str | None, typer.Option(help="The model's input, as in 1024x768.")] = None,
    zoom: Annotated[
        float | None,
        typer.Option(help="Default: by object size."),
    ] = None,
    crop: Annotated[int | None, typer.Option(help="A training crop's side.")] = None,
    batch: Annotated[int | None, typer.Option(help="Crops a step.")] = None,
    learning_rate: Annotated[float | None, typer.Option(help="In place of the recipe's.")] = None,
    attention: Annotated[bool, typer.Option(help="Judge fruit against the scene.")] = True,
    gate: Annotated[bool, typer.Option(help="Mask the density by foreground.")] = True,
    pretrained: Annotated[
        bool | None,
        typer.Option(
            help="Download ImageNet weights to start from, or start from random ones."
            " Default: the edge networks start from the shipped apple."
        ),
    ] = None,
    from_: Annotated[
        str | None,
        typer.Option("--from", help="Start from this model's weights, with no download."),
    ] = None,
    seed: Annotated[int, typer.Option(help="For weights and crops.")] = defaults.SEED,
    name: Annotated[str | None, typer.Option(help="For the card: the model's name.")] = None,
    licence: Annotated[str | None, typer.Option(help="For the card.")] = None,
    credit: Annotated[str | None, typer.Option(help="For the card: whose data it is.")] = None,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Train a model on labelled photos, and validate it."""
    with progress_bar("Training") as progress:
        scores = api.train(**flags_of(context), progress=progress)
    if scores:
        print_metrics(scores.as_json(), as_json)
