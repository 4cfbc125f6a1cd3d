"""CVAT for images: one XML file for all the photos."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from edgecount.modelling.labels.dataset import Dataset, Label, around, checked_sample
from edgecount.modelling.labels.formats.xml_files import numbers_of
from edgecount.modelling.labels.masks import mask_from_runs
from edgecount.modelling.labels.photo_index import PhotoIndex, split_named
from edgecount.modelling.labels.shapes import around_ellipse, around_turned, one_for_each_group

_NO_GROUP = "0"


def _mask_label(shape: Element) -> Label:
    left, top, width, height = numbers_of(shape, "left", "top", "width", "height")
    runs = [int(run) for run in shape.get("rle", "").replace(",", " ").split()]
    mask = mask_from_runs(runs, (int(width), int(height))) if runs else None
    box = around([left, top, left + width, top + height])
    return box._replace(may_be_several=mask is not None and mask.label().may_be_several)


def _labels(shape: Element) -> list[Label]:
    # Boxes and ellipses are stored upright, with a rotation about their centres.
    angle_rad = np.radians(float(shape.get("rotation", 0)))
    if shape.tag == "box":
        corners = np.reshape(numbers_of(shape, "xtl", "ytl", "xbr", "ybr"), (2, 2))
        return [around_turned(corners, corners.mean(0), angle_rad)]
    if shape.tag == "ellipse":
        x, y, *radii = numbers_of(shape, "cx", "cy", "rx", "ry")
        return [around_ellipse((x, y), radii, angle_rad)]
    if shape.tag == "mask":
        return [_mask_label(shape)]
    if shape.tag in ("points", "polygon"):
        corners = np.array([pair.split(",") for pair in shape.get("points", "").split(";")], float)
        return list(map(around, corners)) if shape.tag == "points" else [around(corners)]
    raise ValueError(f"a <{shape.tag}> is no object that can be counted")


def _grouped_labels(image: Element) -> Iterator[tuple[str | None, Label]]:
    for shape in (shape for shape in image if shape.tag != "tag"):
        labels = _labels(shape)
        group = shape.get("group_id", _NO_GROUP)
        # One shape of many points is how people mark many fruit.
        is_part = group != _NO_GROUP and len(labels) == 1
        for label in labels:
            named = label._replace(name=shape.get("label"), by_model=shape.get("source") == "auto")
            yield group if is_part else None, named


def read_cvat(path: Path, root: Element, photos: PhotoIndex) -> Dataset:
    """Reads a CVAT for images file."""
    if root.find("track") is not None:
        raise ValueError("it has video tracks. Export it as 'CVAT for images'")
    samples = []
    for image in root.findall("image"):
        subset = image.get("subset", "")
        photo = photos.find(f"{subset}/{image.get('name')}".lstrip("/"), path)
        marks = one_for_each_group(_grouped_labels(image))
        size = [float(image.get(side, 0)) for side in ("width", "height")]
        is_tagged = image.find("tag") is not None
        samples.append(checked_sample(photo, marks, size, split_named(subset), is_tagged))
    return samples
