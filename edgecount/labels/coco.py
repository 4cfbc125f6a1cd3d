"""COCO JSON with boxes. A box's centre is its point."""

import json
from pathlib import Path

from pydantic import BaseModel, FiniteFloat, ValidationError

from edgecount.errors import EdgecountError, first_problem
from edgecount.labels.dataset import Dataset, checked_sample
from edgecount.labels.photo_index import PhotoIndex


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str | None = None
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    iscrowd: bool = False


class _Coco(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]


def _parse(path: Path) -> _Coco:
    try:
        return _Coco.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        raise EdgecountError(f"{path} is not COCO with boxes: {first_problem(error)}.") from error
    except ValueError as error:
        raise EdgecountError(f"{path} is not JSON: {error}.") from error


def read_coco(path: Path) -> Dataset:
    coco = _parse(path)
    boxes: dict[str, list[tuple[float, ...]]] = {str(image.id): [] for image in coco.images}
    if len(boxes) < len(coco.images):
        raise EdgecountError(f"{path} gives two images one id. Export it again.")
    classes = {str(note.category_id) for note in coco.annotations}
    if len(classes) > 1:
        raise EdgecountError(
            f"{path} uses {len(classes)} categories, and a density model counts one kind of"
            " object. Export only the category to count, or merge them."
        )
    for note in coco.annotations:
        if str(note.image_id) not in boxes:
            raise EdgecountError(f"{path} labels image {note.image_id}, which it does not list.")
        if note.iscrowd:
            raise EdgecountError(
                f"{path} has a crowd region in image {note.image_id}, which has no count."
                " Label each object in it."
            )
        boxes[str(note.image_id)].append(note.bbox)
    photos = PhotoIndex(path)
    return [
        checked_sample(
            photos.find(image.file_name),
            [(x + w / 2, y + h / 2) for x, y, w, h in boxes[str(image.id)]],
            [max(abs(w), abs(h), 1.0) for _, _, w, h in boxes[str(image.id)]],
            (image.width, image.height) if image.width and image.height else None,
        )
        for image in coco.images
    ]
