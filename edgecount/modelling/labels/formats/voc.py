"""Pascal VOC XML: one file of boxes for each photo."""

from pathlib import Path
from xml.etree.ElementTree import Element

from edgecount.modelling.labels.dataset import Dataset, Label, around, checked_sample
from edgecount.modelling.labels.formats.xml_files import numbers_of
from edgecount.modelling.labels.photo_index import PhotoIndex, listed_split
from edgecount.modelling.labels.shapes import joined

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def _label(element: Element) -> Label:
    """Makes an object's label from its own boxes, or else from those of its parts."""
    boxes = element.findall("bndbox") or element.findall("part/bndbox")
    if not boxes:
        raise ValueError("an <object> has no <bndbox>. Give each a box, or export as COCO")
    return joined([around(numbers_of(box, *_CORNERS), element.findtext("name")) for box in boxes])


def read_voc(path: Path, root: Element, photos: PhotoIndex) -> Dataset:
    """Reads one photo's Pascal VOC file."""
    # Renamed and copied files keep the filename and path of the machine that they were made on.
    photo = photos.twin_of(path) or photos.find(root.findtext("filename") or path.stem, path)
    marks = [_label(element) for element in root.findall("object")]
    size = [float(root.findtext(f"size/{side}") or 0) for side in ("width", "height")]
    split = listed_split(path.parent.parent / "ImageSets/Main", path.stem)
    return [checked_sample(photo, marks, size, split)]
