"""`api.inspect`"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgecount.api.arguments import AnyPath, Many, as_path, input_size, many
from edgecount.api.command import command
from edgecount.common import defaults
from edgecount.common.errors import EdgecountError
from edgecount.common.output_paths import check_output_path, unused_name
from edgecount.common.results import Result
from edgecount.modelling.labels.classes import choose_classes
from edgecount.modelling.labels.discover import read_any
from edgecount.modelling.labels.inspection import draw_sheet, inspect_labels
from edgecount.sources.folders import MARKED_ENDING


@dataclass(frozen=True)
class LabelFacts(Result):
    """What a labelled data set holds, and what is wrong with it.

    Attributes:
        format: The labelling tool's.
        images: How many photos are labelled.
        empty_images: How many of them have no object.
        splits: The photos in each split.
        image_sizes: The photos of each size.
        objects: How many objects are labelled.
        model_labelled: How many of those labels a model made.
        classes: The objects of each class.
        objects_an_image: The least, the median and the most.
        object_px: The objects' sizes, if they have boxes.
        object_px_at_input: Their sizes in the model's input.
        zoom: How much `train` would enlarge the photos.
        usual_size_px: The objects' usual size in the input then.
        too_small: How many objects would still be too small, if they have boxes.
        outside: The labels that lie outside their photo, which `train` refuses.
        duplicate_labels: The labels that lie on another.
        near_identical: The pairs of photos that are nearly the same.
        sheet: The path of the contact sheet.
    """

    format: str
    images: int
    empty_images: int
    splits: dict[str, int]
    image_sizes: dict[str, int]
    objects: int
    model_labelled: int
    classes: dict[str, int]
    objects_an_image: dict[str, float]
    object_px: dict[str, float] | None
    object_px_at_input: dict[str, float] | None
    zoom: float
    usual_size_px: float
    too_small: int | None
    outside: list[dict[str, Any]]
    duplicate_labels: list[dict[str, Any]]
    near_identical: list[dict[str, Any]]
    sheet: str


@command
def inspect(
    data: AnyPath,
    *,
    out: AnyPath | None = None,
    classes: Many[str] = None,
    size: str = defaults.INPUT_SIZE,
) -> LabelFacts:
    """Checks a labelled data set before it is trained on, and draws a contact sheet of it.

    Args:
        data: Labelled photos: a folder or a label file.
        out: The contact sheet, or a folder for it. The default is a new file in the working folder.
        classes: Picks or merges classes, as in `apple,pear`, `fruit=ripe+green` or `fruit=*`.
        size: The model's input.
    """
    input_wh = input_size(size)
    sheet = as_path(out) or unused_name("contact-sheet", MARKED_ENDING)  # so that it is no photo
    if sheet.is_dir() or not sheet.suffix:
        sheet /= f"contact-sheet{MARKED_ENDING}"
    check_output_path(sheet, ".jpg", ".png")
    kind, photos = read_any(Path(data))
    if sheet.resolve() in {photo.path.resolve() for photo in photos}:
        raise EdgecountError("it is one of the photos. Give a new name.", sheet)
    photos = choose_classes(photos, many(classes))
    facts = LabelFacts(format=kind, **inspect_labels(photos, input_wh), sheet=str(sheet))
    draw_sheet(photos, sheet)
    return facts
