"""LabelMe JSON: one file a photo, which may hold the photo itself."""

import base64
import hashlib
import math
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path
from pydantic import BaseModel, Field, FiniteFloat

from edgecount.common.files import write_whole
from edgecount.modelling.labels.dataset import Dataset, Label, around, checked_sample
from edgecount.modelling.labels.masks import mask_from_png
from edgecount.modelling.labels.photo_index import MissingPhotoError, PhotoIndex
from edgecount.modelling.labels.shapes import around_ellipse, one_for_each_group


class _Shape(BaseModel):
    label: str
    points: list[tuple[FiniteFloat, FiniteFloat]] = Field(min_length=1)
    shape_type: str | None = "polygon"
    group_id: int | str | None = None
    mask: str | None = None


class _LabelMe(BaseModel):
    shapes: list[_Shape]
    flags: dict[str, Any] | None = None
    image_path: str = Field("", alias="imagePath")
    image_data: str | None = Field(None, alias="imageData")
    width: int | None = Field(None, alias="imageWidth")
    height: int | None = Field(None, alias="imageHeight")


def _photo(path: Path, labels: _LabelMe, photos: PhotoIndex) -> Path:
    if twin := photos.twin_of(path):  # a renamed pair keeps its old imagePath
        return twin
    try:
        return photos.find(labels.image_path, path)
    except MissingPhotoError:
        if not labels.image_data:
            raise
    data = base64.b64decode(labels.image_data)
    key = hashlib.sha256(str(path.resolve()).encode() + data).hexdigest()[:16]
    unpacked = user_cache_path("edgecount") / "embedded" / key / f"{path.stem}.jpg"
    if not unpacked.exists():
        write_whole(unpacked, data)
    return unpacked


def _label(shape: _Shape) -> Label:
    if shape.shape_type in ("line", "linestrip"):
        raise ValueError(f"'{shape.label}' is a {shape.shape_type}, which is no object")
    if shape.shape_type == "circle":
        centre, edge = shape.points[0], shape.points[-1]
        return around_ellipse(centre, math.dist(centre, edge))._replace(name=shape.label)
    mask = mask_from_png(base64.b64decode(shape.mask), *shape.points[0]) if shape.mask else None
    may_be_several = mask is not None and mask.label().may_be_several
    return around(shape.points, shape.label)._replace(may_be_several=may_be_several)


def read_labelme(path: Path, content: Any, photos: PhotoIndex) -> Dataset:
    """Reads the parsed content of one photo's LabelMe file."""
    labels = _LabelMe.model_validate(content)
    marks = one_for_each_group((shape.group_id, _label(shape)) for shape in labels.shapes)
    size = (labels.width, labels.height)
    is_tagged = any((labels.flags or {}).values())
    return [checked_sample(_photo(path, labels, photos), marks, size, is_tagged=is_tagged)]
