"""Supervisely JSON: one file for each photo, in ann/ or beside it."""

import base64
import zlib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, FiniteFloat

from edgecount.modelling.labels.dataset import Dataset, Label, around, checked_sample
from edgecount.modelling.labels.masks import mask_from_png
from edgecount.modelling.labels.photo_index import PhotoIndex
from edgecount.modelling.labels.shapes import one_for_each_group
from edgecount.sources.photos import MAX_PIXELS

_OUTLINED = ("rectangle", "point", "polygon", None)  # early files name no geometry
_PNG_START = b"\x89PNG"


class _Points(BaseModel):
    exterior: list[tuple[FiniteFloat, FiniteFloat]] = []


class _Bitmap(BaseModel):
    data: str
    origin: tuple[FiniteFloat, FiniteFloat]


class _Object(BaseModel):
    name: str = Field(alias="classTitle")
    geometry: str | None = Field(None, alias="geometryType")
    points: _Points | None = None
    bitmap: _Bitmap | None = None
    instance: int | str | None = None
    """The key that objects share when they are bound together."""


class _Size(BaseModel):
    width: int
    height: int


class _Supervisely(BaseModel):
    size: _Size
    objects: list[_Object]
    tags: list[Any] = []


def is_supervisely(content: Any) -> bool:
    """Says whether parsed JSON is this tool's, of a picture and not of a video."""
    keys = content.keys() if isinstance(content, dict) else set()
    return keys >= {"size", "objects"} and "figures" not in keys


def _png(bitmap: _Bitmap) -> bytes:
    data = base64.b64decode(bitmap.data)
    try:
        is_plain = data.startswith(_PNG_START)
        return data if is_plain else zlib.decompressobj().decompress(data, MAX_PIXELS)
    except zlib.error as error:
        raise ValueError("a bitmap is damaged") from error


def _label(shape: _Object) -> Label:
    if shape.bitmap:
        if (mask := mask_from_png(_png(shape.bitmap), *shape.bitmap.origin)) is None:
            raise ValueError(f"a bitmap of '{shape.name}' is empty")
        return mask.label()._replace(name=shape.name)
    if shape.geometry in _OUTLINED and shape.points and shape.points.exterior:
        return around(shape.points.exterior, shape.name)
    raise ValueError(
        f"'{shape.name}' is a {shape.geometry}, which is no object that can be counted."
        " Use rectangles, points, polygons or bitmaps"
    )


def read_supervisely(path: Path, content: Any, photos: PhotoIndex) -> Dataset:
    """Reads the parsed content of one photo's file."""
    labels = _Supervisely.model_validate(content)
    marks = one_for_each_group((shape.instance, _label(shape)) for shape in labels.objects)
    size = (labels.size.width, labels.size.height)
    return [checked_sample(photos.find(path.stem, path), marks, size, is_tagged=bool(labels.tags))]
