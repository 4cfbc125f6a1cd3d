"""`edgecount train`"""

from pathlib import Path
from typing import Annotated

import typer

from edgecount.cli import options
from edgecount.cli.config import Config
from edgecount.cli.output import print_metrics, progress_bar
from edgecount.training.settings import (
    DEFAULTS,
    PAPER_MATCHER_BATCH,
    Architecture,
    Budget,
    Kind,
    Naming,
    RecipeName,
    Settings,
)


def train(
    data: Annotated[list[Path], typer.Argument(help="Labelled photos: folders or label files.")],
    out: Annotated[Path, typer.Option(help="The run's folder. Repeat the command to resume.")],
    classes: options.Classes = None,
    arch: Annotated[
        Architecture, typer.Option(case_sensitive=False, help="The network.")
    ] = "agregnet-edge",
    minutes: Annotated[
        float | None, typer.Option(callback=options.positive, help="Train for this long in all.")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Train for this many batches.")] = None,
    recipe: Annotated[
        RecipeName | None, typer.Option(help="Default: paper for agregnet and centernet.")
    ] = None,
    kind: Annotated[Kind, typer.Option(help="Flowers get narrower density peaks.")] = "fruit",
    size: Annotated[str | None, typer.Option(help="The model's input, as in 1024x768.")] = None,
    zoom: Annotated[
        float | None,
        typer.Option(min=0.25, max=8, callback=options.positive, help="Default: by object size."),
    ] = None,
    crop: Annotated[
        int | None, typer.Option(callback=options.input_side, help="A training crop's side.")
    ] = None,
    batch: Annotated[int | None, typer.Option(min=2, max=1024, help="Crops a step.")] = None,
    attention: Annotated[bool, typer.Option(help="Judge fruit against the scene.")] = True,
    gate: Annotated[bool, typer.Option(help="Mask the density by foreground.")] = True,
    pretrained: Annotated[
        bool | None,
        typer.Option(
            help="Download ImageNet weights to start from, or start from random ones."
            " Default: the edge networks start from the shipped apple."
        ),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", help="Start from this model's weights, with no download."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="For weights and crops.")] = 0,
    name: Annotated[str | None, typer.Option(help="For the card: the model's name.")] = None,
    licence: Annotated[str | None, typer.Option(help="For the card.")] = None,
    credit: Annotated[str | None, typer.Option(help="For the card: whose data it is.")] = None,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Train a model on labelled photos, and validate it."""
    if arch == "matcher" and recipe == "paper":
        batch = batch or PAPER_MATCHER_BATCH
    if start and pretrained is not None:
        raise typer.BadParameter("--from sets the starting weights; leave out --[no-]pretrained.")
    if pretrained is None and arch.endswith("-edge"):
        start = start or "apple"
    usual = DEFAULTS[arch]
    settings = Settings(
        arch=arch,
        recipe=recipe or usual.recipe,
        attention=attention,
        gate=gate,
        pretrained=bool(pretrained or start),
        start=start,
        kind=kind,
        size=options.input_size(size) if size else usual.size,
        crop=crop or usual.crop,
        batch=batch or usual.batch,
        seed=seed,
        zoom=zoom,
        classes=tuple(classes or ()),
    )
    from edgecount.training.job import train_model

    with progress_bar("Training") as show:
        metrics = train_model(
            data,
            out,
            settings,
            Budget(steps, minutes),
            Naming(name, licence, credit),
            lambda spent, loss: show(spent, f"loss {loss:.4g}"),
        )
    if metrics is not None:
        print_metrics(metrics, as_json)
