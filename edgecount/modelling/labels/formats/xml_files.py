"""The XML formats: Pascal VOC, CVAT for images, and ImageJ's Cell Counter."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from edgecount.modelling.labels.dataset import Dataset, Label, Split, around, checked_sample
from edgecount.modelling.labels.photo_index import PhotoIndex, split_named
from edgecount.sources.photos import is_turned, photo_size

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def _numbers(element: Element, *names: str) -> list[float]:
    """From its attributes, or its children."""
    texts = [element.get(name) or element.findtext(name) for name in names]
    if None in texts:
        raise ValueError(f"a <{element.tag}> has no {names[texts.index(None)]}")
    return [float(str(text).replace(",", ".")) for text in texts]


@cache
def _listed_splits(folder: Path, changed_ns: int) -> dict[str, Split]:
    """ImageSets/Main's lists of names."""
    lists = {path.stem: path for path in folder.glob("*.txt")}
    return {
        line.strip(): split
        for split in ("train", "test", "val")
        if split in lists
        for line in lists[split].read_text("utf-8-sig", "replace").splitlines()
    }  # type: ignore[misc]


def read_voc(path: Path, root: Element, photos: PhotoIndex) -> Dataset:
    """Reads one photo's Pascal VOC file."""
    # Renamed and copied files keep the filename and path of the machine that they were made on.
    photo = photos.twin_of(path) or photos.find(root.findtext("filename") or path.stem, path)
    marks = []
    for one in root.findall("object"):
        if (box := one.find("bndbox")) is None:
            raise ValueError("an <object> has no <bndbox>")
        marks.append(around(_numbers(box, *_CORNERS), one.findtext("name")))
    size = [float(root.findtext(f"size/{side}") or 0) for side in ("width", "height")]
    lists = path.parent.parent / "ImageSets/Main"
    splits = _listed_splits(lists, lists.stat().st_mtime_ns) if lists.is_dir() else {}
    return [checked_sample(photo, marks, size, splits.get(path.stem))]


def _cvat_marks(shape: Element) -> Iterator[Label]:
    about = shape.get("label"), shape.get("source") == "auto"
    # Boxes and ellipses are stored upright, with a rotation about their centres.
    angle = np.radians(float(shape.get("rotation", 0)))
    turn = np.abs([[np.cos(angle), np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    if shape.tag == "box":
        corners = np.reshape(_numbers(shape, "xtl", "ytl", "xbr", "ybr"), (2, 2))
        reach = turn @ np.ptp(corners, axis=0) / 2
        yield around([corners.mean(0) - reach, corners.mean(0) + reach], *about)
    elif shape.tag == "ellipse":
        x, y, across, down = _numbers(shape, "cx", "cy", "rx", "ry")
        width, height = 2 * np.hypot(*(turn * [across, down]).T)
        yield Label(x, y, (width, height), *about)
    elif shape.tag == "mask":
        left, top, width, height = _numbers(shape, "left", "top", "width", "height")
        yield around([left, top, left + width, top + height], *about)
    elif shape.tag in ("points", "polygon"):
        corners = np.array([pair.split(",") for pair in shape.get("points", "").split(";")], float)
        yield from (
            around(part, *about) for part in (corners if shape.tag == "points" else [corners])
        )
    elif shape.tag != "tag":
        raise ValueError(f"a <{shape.tag}> is no object that can be counted")


def read_cvat(path: Path, root: Element, photos: PhotoIndex) -> Dataset:
    """Reads a CVAT for images file."""
    if root.find("track") is not None:
        raise ValueError("it has video tracks. Export it as 'CVAT for images'")
    samples = []
    for image in root.findall("image"):
        subset = image.get("subset", "")
        photo = photos.find(f"{subset}/{image.get('name')}".lstrip("/"), path)
        marks = [mark for shape in image for mark in _cvat_marks(shape)]
        size = [float(image.get(side, 0)) for side in ("width", "height")]
        samples.append(checked_sample(photo, marks, size, split_named(subset)))
    return samples


def read_cell_counter(path: Path, root: Element, photos: PhotoIndex) -> Dataset:
    """Reads one photo's ImageJ Cell Counter file."""
    name = root.findtext("Image_Properties/Image_Filename") or path.stem
    photo = photos.twin_of(path, path.stem.removeprefix("CellCounter_")) or photos.find(name, path)
    if len({slice_.text for slice_ in root.iter("MarkerZ")}) > 1:
        raise ValueError("it marks several slices of a stack. Save each as a photo of its own")
    marks = [
        around(
            _numbers(marker, "MarkerX", "MarkerY"),
            kind.findtext("Name") or f"type {kind.findtext('Type')}",
        )
        for kind in root.iter("Marker_Type")
        for marker in kind.findall("Marker")
    ]
    # ImageJ shows a photo as it is stored, and writes no size.
    return [checked_sample(photo, marks, photo_size(photo)[::-1] if is_turned(photo) else ())]
