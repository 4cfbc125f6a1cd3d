"""LabelMe JSON: one file a photo, which may hold the photo itself."""

import base64
import hashlib
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path
from pydantic import BaseModel, Field, FiniteFloat

from edgecount.common.files import write_whole
from edgecount.modelling.labels.dataset import Dataset, around, checked_sample
from edgecount.modelling.labels.photo_index import MissingPhotoError, PhotoIndex


class _Shape(BaseModel):
    label: str
    points: list[tuple[FiniteFloat, FiniteFloat]] = Field(min_length=1)
    shape_type: str | None = "polygon"
    group_id: int | str | None = None


class _LabelMe(BaseModel):
    shapes: list[_Shape]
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


def read_labelme(path: Path, content: Any, photos: PhotoIndex) -> Dataset:
    """Reads the parsed content of one photo's LabelMe file."""
    labels = _LabelMe.model_validate(content)
    objects: dict[tuple[str, object], list[tuple[float, float]]] = defaultdict(list)
    for index, shape in enumerate(labels.shapes):
        points = shape.points
        if shape.shape_type in ("line", "linestrip"):
            raise ValueError(f"'{shape.label}' is a {shape.shape_type}, which is no object")
        if shape.shape_type == "circle":
            (x, y), radius = points[0], math.dist(points[0], points[-1])
            points = [(x - radius, y - radius), (x + radius, y + radius)]
        # Shapes of one group are the parts of one object that a leaf divides.
        objects[shape.label, (index,) if shape.group_id is None else shape.group_id] += points
    marks = (around(points, name) for (name, _), points in objects.items())
    return [checked_sample(_photo(path, labels, photos), marks, (labels.width, labels.height))]
