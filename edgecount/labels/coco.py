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
    category_id: int | str = 1
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    iscrowd: bool = False


class _Category(BaseModel):
    id: int | str
    name: str


class _Coco(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


def _parse(path: Path) -> _Coco:
    try:
        return _Coco.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        raise EdgecountError(f"{path} is not COCO with boxes: {first_problem(error)}.") from error
    except ValueError as error:
        raise EdgecountError(f"{path} is not JSON: {error}.") from error


def read_coco(path: Path) -> Dataset:
    coco = _parse(path)
    boxes: dict[str, list[_Annotation]] = {str(image.id): [] for image in coco.images}
    if len(boxes) < len(coco.images):
        raise EdgecountError(f"{path} gives two images one id. Export it again.")
    names = {str(category.id): category.name.strip().casefold() for category in coco.categories}
    for note in coco.annotations:
        if str(note.image_id) not in boxes:
            raise EdgecountError(f"{path} labels image {note.image_id}, which it does not list.")
        if note.iscrowd:
            raise EdgecountError(
                f"{path} has a crowd region in image {note.image_id}, which has no count."
                " Label each object in it."
            )
        boxes[str(note.image_id)].append(note)
    photos = PhotoIndex(path)
    return [
        checked_sample(
            photos.find(image.file_name),
            [(x + w / 2, y + h / 2) for x, y, w, h in (note.bbox for note in notes)],
            [note.bbox[2:] for note in notes],
            [names.get(str(note.category_id), f"class {note.category_id}") for note in notes],
            (image.width, image.height) if image.width and image.height else None,
        )
        for image, notes in zip(coco.images, boxes.values(), strict=True)
    ]
