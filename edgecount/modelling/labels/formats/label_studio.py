"""Label Studio's JSON and JSON-MIN exports, which give places in per cent of the photo."""

import logging
import math
import re
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np
from pydantic import AliasChoices, BaseModel, Field, FiniteFloat, TypeAdapter
from scipy.cluster.hierarchy import DisjointSet

from edgecount.modelling.labels.dataset import Dataset, Label, LabelledPhoto, around, checked_sample
from edgecount.modelling.labels.photo_index import MissingPhotoError, PhotoIndex
from edgecount.modelling.labels.shapes import around_ellipse, around_turned, one_for_each_group
from edgecount.sources.photos import PHOTO_LIKE_SUFFIXES, photo_size

_log = logging.getLogger(__name__)

_TASK_KEYS = frozenset({"annotations", "completions", "predictions"})
_MIN_KEYS = frozenset({"annotation_id", "annotator"})
_UPLOAD_PREFIX = re.compile(r"^(\d+-)?[0-9a-f]{8}-")
_SAME_OBJECT = re.compile(r"part|same|piece|group|merge", re.IGNORECASE)
_SHAPE_TOLERANCE = 0.02  # of the ratio of width to height
_UNREAD_VALUES = {
    "rle": "brush masks. Draw polygons, boxes or points, or export the masks as COCO",
    "imageDataURL": "bitmasks. Draw polygons, boxes or points",
    "vertices": "vectors. Draw polygons, boxes or points",
    "sequence": "video tracks. Label single frames",
}


class _Value(BaseModel, extra="allow"):
    x: FiniteFloat | None = None
    y: FiniteFloat | None = None
    width: FiniteFloat | None = None
    height: FiniteFloat | None = None
    radius_x: FiniteFloat | None = Field(default=None, alias="radiusX")
    radius_y: FiniteFloat | None = Field(default=None, alias="radiusY")
    rotation: FiniteFloat | None = None
    points: list[tuple[FiniteFloat, FiniteFloat]] = []

    @property
    def name(self) -> str | None:
        """Its class, which is under a key such as `rectanglelabels` or `labels`."""
        for key, names in (self.model_extra or {}).items():
            if key.endswith("labels") and isinstance(names, list) and names:
                return " ".join(map(str, names))
        return None


class _Result(BaseModel):
    """A region, something that is said of one or of the picture, or a relation of two regions."""

    id: int | str | None = None
    value: _Value = _Value()
    original_width: FiniteFloat | None = None
    original_height: FiniteFloat | None = None
    origin: str | None = None
    item_index: int | None = None
    parent_id: int | str | None = Field(None, alias="parentID")
    from_id: int | str | None = None
    to_id: int | str | None = None
    labels: list[str] | None = None


class _Annotation(BaseModel):
    result: list[_Result] = []
    was_cancelled: bool | None = None
    ground_truth: bool | None = None
    updated_at: str | None = None


class _Task(BaseModel):
    data: dict[str, Any]
    annotations: list[_Annotation] = Field(
        [], validation_alias=AliasChoices("annotations", "completions")
    )
    predictions: list[_Annotation | int] = []
    """An export may give only their ids."""


def _records(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [content]


def _is_task(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and not _TASK_KEYS.isdisjoint(record)


def is_label_studio(content: Any) -> bool:
    """Says whether parsed JSON is this tool's."""
    return any(
        isinstance(record, dict) and (_is_task(record) or record.keys() >= _MIN_KEYS)
        for record in _records(content)
    )


def _as_task(record: Any) -> Any:
    """Gives a record of JSON-MIN, which is one annotation with its task's data, as a task."""
    if not isinstance(record, dict) or isinstance(record.get("data"), dict):
        return record
    results = [
        value | {"value": value}
        for values in record.values()
        if isinstance(values, list)
        for value in values
        if isinstance(value, dict)
    ]
    # JSON-MIN gives a choice as a bare word, which cannot be told from the task's data.
    is_annotated = results or record.get("annotation_id")
    return {"data": record, "annotations": [record | {"result": results}] if is_annotated else []}


def _written_path(data: dict[str, Any]) -> str:
    """Gives the path in the task's address of a photo, which may be under any key."""
    for address in (data.get("image"), *data.values()):
        if isinstance(address, str):
            url = urlsplit(address)
            local_file = parse_qs(url.query.replace("+", "%2B")).get("d")
            written = local_file[0] if local_file else unquote(url.path)
            if PurePosixPath(written).suffix.lower() in PHOTO_LIKE_SUFFIXES:
                return written
    raise ValueError("a task names no single photo. Export a project with one photo a task")


def _as_uploaded(name: str) -> str:
    """Gives a file's name as the server stores it, but for the prefix."""
    return re.sub(r"[^-\w.]", "", name.replace(" ", "_")).casefold()


def _photo(written: str, path: Path, photos: PhotoIndex, uploads: dict[str, list[Path]]) -> Path:
    try:
        return photos.find(written, path)
    except MissingPhotoError:
        if "upload" not in PurePosixPath(written).parts:
            raise
    name = _UPLOAD_PREFIX.sub("", PurePosixPath(written).name)
    matches = uploads.get(_as_uploaded(name), [])
    return matches[0] if len(matches) == 1 else photos.find(name, path)


def _label(value: _Value, size_wh: tuple[int, int]) -> Label | None:
    """Makes a region's label, or gives None for a value that has no place."""
    for key in _UNREAD_VALUES.keys() & (value.model_extra or {}).keys():
        raise ValueError(f"it has {_UNREAD_VALUES[key]}")
    pixels = np.divide(size_wh, 100)
    if value.points:
        return around(value.points * pixels)
    if value.x is None or value.y is None:
        return None
    place = pixels * (value.x, value.y)
    angle_rad = math.radians(value.rotation or 0)
    if value.radius_x is not None and value.radius_y is not None:
        return around_ellipse(place, pixels * (value.radius_x, value.radius_y), angle_rad)
    if value.width is None or value.height is None:  # a keypoint's width is only its dot's
        return around(place)
    return around_turned([place, place + pixels * (value.width, value.height)], place, angle_rad)


def _objects(results: list[_Result], size_wh: tuple[int, int], by_model: bool) -> list[Label]:
    """Makes one label of the results that share a region, and of regions that are related."""
    regions: dict[object, Label] = {}
    for result in results:
        if result.item_index:
            raise ValueError("a task has several photos. Export a project with one photo a task")
        if label := _label(result.value, size_wh):
            key = label if result.id is None else result.id  # JSON-MIN has no ids
            name = regions.get(key, label).name or result.value.name
            is_predicted = by_model or result.origin == "prediction"
            regions[key] = label._replace(name=name, by_model=is_predicted)
    related = DisjointSet(regions)
    for result in results:
        joins = not result.labels or _SAME_OBJECT.search(" ".join(result.labels))
        for pair in ((result.from_id, result.to_id), (result.id, result.parent_id)):
            if joins and regions.keys() >= set(pair):
                related.merge(*pair)
    return one_for_each_group((related[key], label) for key, label in regions.items())


def _sample(photo: Path, annotation: _Annotation, by_model: bool) -> LabelledPhoto:
    width, height = size_wh = photo_size(photo)
    labelled_wh: tuple[float, ...] = ()
    for result in annotation.result:
        # Shares fit a resized copy too, but not a turned or cropped one.
        if result.original_width and result.original_height:
            ratio = result.original_width / result.original_height
            if not math.isclose(ratio, width / height, rel_tol=_SHAPE_TOLERANCE):
                labelled_wh = (result.original_width, result.original_height)
    marks = _objects(annotation.result, size_wh, by_model)
    return checked_sample(photo, marks, labelled_wh, is_tagged=bool(annotation.result))


def _best(annotations: list[_Annotation]) -> _Annotation:
    """Gives the one that is marked as ground truth, or else the latest."""
    return max(reversed(annotations), key=lambda a: (bool(a.ground_truth), a.updated_at or ""))


def read_label_studio(path: Path, content: Any, photos: PhotoIndex) -> Dataset:
    """Reads the parsed content of an export, taking one annotation of each photo."""
    tasks: dict[str, list[_Task]] = defaultdict(list)
    for task in TypeAdapter(list[_Task]).validate_python(list(map(_as_task, _records(content)))):
        tasks[_written_path(task.data)].append(task)
    uploads: dict[str, list[Path]] = defaultdict(list)
    for photo in photos.photos:
        uploads[_as_uploaded(photo.name)].append(photo)
    samples = []
    repeated = 0
    for written, own in tasks.items():
        annotations = [annotation for task in own for annotation in task.annotations]
        finished = [annotation for annotation in annotations if not annotation.was_cancelled]
        predictions = [p for task in own for p in task.predictions if isinstance(p, _Annotation)]
        repeated += len(finished) > 1
        if candidates := finished if annotations else predictions:
            photo = _photo(written, path, photos, uploads)
            samples.append(_sample(photo, _best(candidates), by_model=not annotations))
    is_min = not any(isinstance(r, dict) and _is_task(r) for r in _records(content))
    if not samples or (is_min and not any(len(s.points_xy) or s.strays for s in samples)):
        raise ValueError(
            "no task has a finished annotation with regions. A class of a whole picture gives no"
            " count: mark each object with a point or a box"
        )
    if left_out := len(tasks) - len(samples):
        _log.warning("%s: %d skipped or unlabelled task(s) are left out.", path, left_out)
    if repeated:
        _log.warning(
            "%s: %d photo(s) have several annotations. The ground truth or the latest is used.",
            path,
            repeated,
        )
    return samples
