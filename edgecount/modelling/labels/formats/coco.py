"""COCO JSON, with boxes, outlines, masks or keypoints."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, FiniteFloat

from edgecount.common.errors import EdgecountError
from edgecount.modelling.labels.dataset import Dataset, Label, around, checked_sample
from edgecount.modelling.labels.masks import PaintedMask, mask_from_runs
from edgecount.modelling.labels.photo_index import PhotoIndex
from edgecount.modelling.labels.shapes import joined

_Box = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]

_CROWD_OF_USUAL = 3  # a crowd is longer than this many of the usual object in its photo
# Compressed run lengths are characters from "0" on, each with five bits and a flag for more.
_BITS = 5
_MORE = 1 << _BITS
_SIGN = _MORE >> 1


class _RunLengths(BaseModel):
    counts: list[int] | str
    size: tuple[int, int]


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
    attributes: Any = None


class _Category(BaseModel):
    id: int | str
    name: str
    keypoints: list[Any] | None = None


class _Coco(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


def _decompressed(text: str) -> list[int]:
    """Gives the run lengths in a string, where each after the third adds to the last but one."""
    runs: list[int] = []
    value = shift = 0
    for code in (ord(character) - ord("0") for character in text):
        value |= (code % _MORE) << shift
        shift += _BITS
        if not code & _MORE:
            value -= (1 << shift) if code & _SIGN else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs


def _mask(note: _Annotation) -> PaintedMask | None:
    if not (isinstance(note.segmentation, dict) and note.segmentation.get("counts")):
        return None
    encoded = _RunLengths.model_validate(note.segmentation)
    runs = _decompressed(encoded.counts) if isinstance(encoded.counts, str) else encoded.counts
    height, width = encoded.size
    return mask_from_runs(runs, (width, height), by_columns=True)


def _box(note: _Annotation) -> Label | None:
    """Gives the annotation's box, or else the one around all of its outlines or its mask."""
    drawn = None
    if mask := _mask(note):
        drawn = mask.label()
    elif isinstance(note.segmentation, list) and any(note.segmentation):
        is_flat = not isinstance(note.segmentation[0], list)
        outlines = [note.segmentation] if is_flat else note.segmentation
        drawn = joined([around(outline) for outline in outlines if outline])
    if note.bbox and (any(note.bbox[2:]) or not (note.keypoints or drawn)):
        box = around(np.reshape(note.bbox, (2, 2)).cumsum(0))
        return box._replace(may_be_several=drawn is not None and drawn.may_be_several)
    return drawn


def _is_crowd(note: _Annotation, others: list[Label]) -> bool:
    """Tells a crowd from one painted object, on which CVAT sets `iscrowd` too.

    CVAT writes `attributes`. Masks that look like several objects are judged later, in any format.
    """
    if (mask := _mask(note)) is None:
        return True
    is_from_cvat = isinstance(note.attributes, dict)
    if is_from_cvat and note.attributes.get("is_crowd") in (True, "true", "1"):
        return True
    sides = sorted(max(other.size_wh) for other in others if other.size_wh)
    usual_side = sides[(len(sides) - 1) // 2] if sides else np.inf
    is_large = max(mask.pixels.shape) > _CROWD_OF_USUAL * usual_side
    return (is_large and not mask.is_round) if is_from_cvat else (is_large or not mask.is_round)


def _marks(note: _Annotation, name: str, is_pose: bool) -> Iterator[Label]:
    """Keypoints are objects, unless the category names them as parts of one."""
    triples = np.reshape(note.keypoints or [], (-1, 3))
    points, by_model = triples[triples[:, 2] > 0, :2], note.source == "auto"
    if box := _box(note):
        box = box._replace(name=name, by_model=by_model)
    if len(points) and not is_pose:
        sized = box and len(points) == 1 and np.allclose(points[0], box[:2], atol=1)
        yield from (
            Label(x, y, box.size_wh if box and sized else None, name, by_model) for x, y in points
        )
    elif box or len(points):
        yield box or around(points, name, by_model)
    elif not note.keypoints:
        raise ValueError(
            f"an annotation of image {note.image_id} has no bbox, outline or keypoints. A class or"
            " caption of a whole picture gives no count: export the instances"
        )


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
        kind = str(note.category_id)
        marks[str(note.image_id)] += _marks(note, names.get(kind, f"class {kind}"), kind in poses)
    for note in (note for note in coco.annotations if note.iscrowd):
        if _is_crowd(note, marks[str(note.image_id)]):
            raise EdgecountError(
                f"it has a crowd region in image {note.image_id}, which has no count."
                " Label each object in it, or set its iscrowd to 0 if it is one object.",
                path,
            )
    return [
        checked_sample(photos.find(image.file_name, path), own, (image.width, image.height))
        for image, own in zip(coco.images, marks.values(), strict=True)
    ]
