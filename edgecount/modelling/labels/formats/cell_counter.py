"""ImageJ's Cell Counter XML: one file of points for each photo."""

from pathlib import Path
from xml.etree.ElementTree import Element

from edgecount.modelling.labels.dataset import Dataset, around, checked_sample
from edgecount.modelling.labels.formats.xml_files import numbers_of
from edgecount.modelling.labels.photo_index import PhotoIndex
from edgecount.sources.photos import is_turned, photo_size


def read_cell_counter(path: Path, root: Element, photos: PhotoIndex) -> Dataset:
    """Reads one photo's ImageJ Cell Counter file."""
    name = root.findtext("Image_Properties/Image_Filename") or path.stem
    photo = photos.twin_of(path, path.stem.removeprefix("CellCounter_")) or photos.find(name, path)
    if len({slice_.text for slice_ in root.iter("MarkerZ")}) > 1:
        raise ValueError("it marks several slices of a stack. Save each as a photo of its own")
    marks = [
        around(
            numbers_of(marker, "MarkerX", "MarkerY"),
            kind.findtext("Name") or f"type {kind.findtext('Type')}",
        )
        for kind in root.iter("Marker_Type")
        for marker in kind.findall("Marker")
    ]
    # ImageJ shows a photo as it is stored, and writes no size.
    return [checked_sample(photo, marks, photo_size(photo)[::-1] if is_turned(photo) else ())]
