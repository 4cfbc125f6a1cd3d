"""COCO JSON, with boxes, outlines or keypoints."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, FiniteFloat

from edgecount.common.errors import EdgecountError
from edgecount.modelling.labels.dataset import Dataset, Label, around, checked_sample
from edgecount.modelling.labels.photo_index import PhotoIndex

_Box = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str = 1
    bbox: Annotated[_Box | None, BeforeValidator(lambda box: box or None)] = None
    keypoints: list[FiniteFloat] | None = None
    segmentation: Any = None
    iscrowd: bool = False
    source: Any = None


class _Category(BaseModel):
    id: int | str
    name: str
    keypoints: list[Any] | None = None


class _Coco(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


def _marks(note: _Annotation, name: str, is_pose: bool) -> Iterator[Label]:
    """Keypoints are objects, unless the category names them as parts of one."""
    triples = np.reshape(note.keypoints or [], (-1, 3))
    points, by_model = triples[triples[:, 2] > 0, :2], note.source == "auto"
    box = None
    if note.bbox and (any(note.bbox[2:]) or not note.keypoints):
        box = around(np.reshape(note.bbox, (2, 2)).cumsum(0), name, by_model)
    elif isinstance(note.segmentation, list) and any(note.segmentation):
        box = around(np.concatenate(note.segmentation, axis=None), name, by_model)
    if len(points) and not is_pose:
        sized = box and len(points) == 1 and np.allclose(points[0], box[:2], atol=1)
        yield from (
            Label(x, y, box.size_wh if box and sized else None, name, by_model) for x, y in points
        )
    elif box or len(points):
        yield box or around(points, name, by_model)
    elif not note.keypoints:
        raise ValueError(f"an annotation of image {note.image_id} has no bbox and no keypoints")


def read_coco(path: Path, content: Any, photos: PhotoIndex) -> Dataset:
    """Reads the parsed content of a COCO file."""
    coco = _Coco.model_validate(content)
    marks: dict[str, list[Label]] = {str(image.id): [] for image in coco.images}
    if len(marks) < len(coco.images):
        raise EdgecountError("it gives two images one id. Export it again.", path)
    names, lengths = {str(c.id): c.name for c in coco.categories}, defaultdict(set)
    for note in coco.annotations:
        lengths[str(note.category_id)].add(len(note.keypoints or ()) // 3)
    poses = {
        str(one.id)
        for one in coco.categories
        if len(one.keypoints or ()) > 1 and lengths[str(one.id)] <= {0, len(one.keypoints or ())}
    }
    for note in coco.annotations:
        if str(note.image_id) not in marks:
            raise EdgecountError(f"it labels image {note.image_id}, which it does not list.", path)
        if note.iscrowd:
            raise EdgecountError(
                f"it has a crowd region in image {note.image_id}, which has no count."
                " Label each object in it.",
                path,
            )
        kind = str(note.category_id)
        marks[str(note.image_id)] += _marks(note, names.get(kind, f"class {kind}"), kind in poses)
    return [
        checked_sample(photos.find(image.file_name, path), own, (image.width, image.height))
        for image, own in zip(coco.images, marks.values(), strict=True)
    ]
