"""A model's predictions as labels for people to correct, in COCO or CVAT's format."""

import json
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from edgecount.runtime.result import Found


class Predicted(NamedTuple):
    """A photo, and what the model found in it."""

    name: str
    size_wh: tuple[int, int]
    found: Found


def _credit(model: str) -> str:
    return f"Model-labelled by edgecount's {model}, and not checked by a person."


def _objects(found: Found) -> list[tuple[Any, ...]]:
    """Class, point, box and score."""
    ids = [0] * found.count if found.class_ids is None else found.class_ids.tolist()
    columns = found.points_xy, found.boxes_or_squares(), found.scores
    return list(zip(ids, *(c.astype(float).round(3).tolist() for c in columns), strict=True))


def as_coco(photos: list[Predicted], classes: list[str], model: str) -> bytes:
    """Gives the model's labels as a COCO file.

    A point is a keypoint, with a square of the usual size for tools that show only boxes.
    """
    notes: list[dict[str, Any]] = []
    for number, photo in enumerate(photos, 1):
        for kind, point, (left, top, right, bottom), score in _objects(photo.found):
            width, height = round(right - left, 3), round(bottom - top, 3)
            note = {"id": len(notes) + 1, "image_id": number, "category_id": kind + 1}
            note |= {"bbox": [left, top, width, height], "area": round(width * height, 1)}
            note |= {"segmentation": [], "iscrowd": 0, "score": score, "source": "auto"}
            is_point = photo.found.boxes_xyxy is None
            notes.append(
                note | {"keypoints": [*point, 2], "num_keypoints": 1} if is_point else note
            )
    images = [
        {"id": number, "file_name": name, "width": width, "height": height}
        for number, (name, (width, height), _) in enumerate(photos, 1)
    ]
    categories = [{"id": n, "name": name, "supercategory": ""} for n, name in enumerate(classes, 1)]
    whole = {"images": images, "annotations": notes, "categories": categories}
    return json.dumps({"info": {"description": _credit(model)}, "licenses": []} | whole).encode()


def as_cvat(photos: list[Predicted], classes: list[str], model: str) -> bytes:
    """Gives the model's labels as a CVAT for images file."""
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    task = SubElement(SubElement(root, "meta"), "task")
    SubElement(task, "name").text = _credit(model)
    labels = SubElement(task, "labels")
    for name in classes:
        SubElement(SubElement(labels, "label"), "name").text = name
    for number, (name, (width, height), found) in enumerate(photos):
        image = SubElement(
            root, "image", id=str(number), name=name, width=str(width), height=str(height)
        )
        for kind, (x, y), box, _ in _objects(found):
            about = {"label": classes[kind], "source": "auto", "occluded": "0", "z_order": "0"}
            if found.boxes_xyxy is None:
                SubElement(image, "points", about, points=f"{x},{y}")
            else:
                SubElement(
                    image,
                    "box",
                    about | dict(zip(("xtl", "ytl", "xbr", "ybr"), map(str, box), strict=True)),
                )
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))
