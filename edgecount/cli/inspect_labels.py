"""`edgecount inspect`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from edgecount import api
from edgecount.cli import options
from edgecount.cli.config import Config
from edgecount.cli.options import flags_of
from edgecount.cli.output import print_fields, print_json, printable
from edgecount.common import defaults

_LISTED = 8


def inspect(
    context: typer.Context,
    data: Annotated[Path, typer.Argument(help="Labelled photos: a folder or a label file.")],
    out: Annotated[
        Path | None, typer.Option(help="The contact sheet, or a folder for it. Default: here.")
    ] = None,
    classes: options.Classes = None,
    size: Annotated[str, typer.Option(help="The model's input.")] = defaults.INPUT_SIZE,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Check a labelled data set before training on it."""
    facts = api.inspect(**flags_of(context))
    if as_json:
        print_json(facts.as_json())
    else:
        _print(facts.as_json(), size)
    if facts.outside:  # train would refuse them
        raise typer.Exit(1)


def _print(facts: dict[str, Any], size: str) -> None:
    def listed(name: str) -> str:
        return (
            ", ".join(f"{key} {value:g}" for key, value in (facts[name] or {}).items()) or "unknown"
        )

    zoom = facts["zoom"]
    scale = "large enough as they are" if zoom == 1 else f"train will zoom photos {zoom:g} times"
    if facts["too_small"] is None:
        scale += ", judging by how close the points come"
    elif facts["too_small"]:
        scale += f", but {facts['too_small']} are too small to be found reliably"
    print_fields(
        {
            "format": facts["format"],
            "photos": f"{facts['images']}, of which {facts['empty_images']} have no object",
            "split": listed("splits").replace("none", "none given for"),
            "photo sizes": ", ".join(f"{size} ({n})" for size, n in facts["image_sizes"].items()),
            "objects": f"{facts['objects']}, of which {facts['model_labelled']} are model-labelled",
            "classes": listed("classes"),
            "objects a photo": listed("objects_an_image"),
            "object size, px": listed("object_px"),
            f"at {size}": f"{listed('object_px_at_input')}; {scale}",
            "contact sheet": facts["sheet"],
        }
    )
    pairs = [(" and ".join(p["photos"]), p["across_splits"]) for p in facts["near_identical"]]
    for title, lines in {
        "Labels outside their photo": [f"{o['photo']} at {o['at']}" for o in facts["outside"]],
        "Labels that lie on another": [
            f"{o['photo']} at {o['at']}" for o in facts["duplicate_labels"]
        ],
        "Near-identical photos across splits, which flatter the score": [t for t, x in pairs if x],
        "Near-identical photos in one split": [text for text, across in pairs if not across],
    }.items():
        print(f"\n{title}: {len(lines) or 'none'}")
        for line in lines[:_LISTED] + ["… --json lists them all"] * (len(lines) > _LISTED):
            print(f"  {printable(line)}")
