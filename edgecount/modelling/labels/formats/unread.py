"""The kinds of label file that are not read, so that each can be named with what to do."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from edgecount.common.errors import EdgecountError
from edgecount.common.tables import NoHeaderError, Table, TableLayout
from edgecount.sources.folders import files_below

_AS_COCO = "which is not read. Export the labels as COCO."
_NO_COUNT = "which gives no count. Mark each object with a point or a box, and export as COCO."

_JSON_KINDS = {
    ("project", "file", "metadata"): f"a VGG Image Annotator 3 project, {_AS_COCO}",
    ("figures", "objects"): f"Supervisely's labels of a video or a volume, {_AS_COCO}",
    ("categories", "items"): f"Datumaro JSON, {_AS_COCO}",
    ("item", "annotations"): f"V7 Darwin JSON, {_AS_COCO}",
    ("image", "annotations"): f"Create ML or V7 Darwin JSON, {_AS_COCO}",
    ("imagefilename",): f"Create ML JSON, {_AS_COCO}",
    ("metadata", "instances"): f"SuperAnnotate JSON, {_AS_COCO}",
    ("asset", "regions"): "VoTT JSON, which is not read. Export the labels as Pascal VOC.",
    ("assets", "tags"): "a VoTT project, which is not read. Export the labels as Pascal VOC.",
    ("data_row",): f"a Labelbox export, {_AS_COCO}",
    ("External ID",): f"a Labelbox export, {_AS_COCO}",
    ("image_id", "score"): "a model's COCO results, which name no photos. Give the annotations.",
    ("type", "features"): f"GeoJSON, {_AS_COCO}",
}
_COCO_KINDS = {
    "segments_info": "COCO panoptic, which is not read. Export COCO instances.",
    "caption": f"a file of COCO captions, {_NO_COUNT}",
}
_TABLE_KINDS = {
    ("annotator", "annotationid"): "Label Studio's CSV, which is not read. Export JSON.",
    ("metadataid", "spatialcoordinates"): f"VGG Image Annotator 3's CSV, {_AS_COCO}",
    ("image(name|path|id)?|file(name|path)?|photo", "(class|label|category)(name|s)?"): (
        f"a table of classes with no places, {_NO_COUNT} Columns for places are x and y."
    ),
}
_SUFFIX_KINDS = {
    (".zip", ".tar", ".tgz", ".gz", ".7z", ".rar"): "an archive. Unpack it, and give the folder.",
    (".xlsx", ".xls", ".ods"): "a workbook, which is not read as labels. Save the sheet as CSV.",
    (".tfrecord", ".record"): f"a TFRecord file, {_AS_COCO}",
    (".jsonl", ".ndjson", ".manifest"): f"JSON Lines, {_AS_COCO}",
    (
        ".mat",
        ".npy",
        ".npz",
        ".h5",
    ): "a file of arrays, which is not read. Write a CSV of image,x,y.",
    (".roi",): "an ImageJ ROI, which is not read. Save its points as a CSV named as the photo.",
}
_MASK_FOLDERS = frozenset(
    {"mask", "masks", "segmentations", "segmentationclass", "segmentationobject", "labels"}
)


def _first(entries: Any) -> Any:
    return entries[0] if isinstance(entries, list) and entries else entries


def _keys(entry: Any) -> set[str]:
    return set(entry) if isinstance(entry, dict) else set()


def _error(path: Path, kinds: Iterator[str]) -> EdgecountError | None:
    return next((EdgecountError(f"it is {kind}", path) for kind in kinds), None)


def unread_json(path: Path, content: Any) -> EdgecountError | None:
    """Names parsed JSON if it is of a known kind that is not read."""
    keys = _keys(_first(content))
    if keys >= {"images", "annotations"}:
        note_keys = _keys(_first(_first(content)["annotations"]))
        return _error(path, (kind for key, kind in _COCO_KINDS.items() if key in note_keys))
    return _error(path, (kind for needed, kind in _JSON_KINDS.items() if keys >= set(needed)))


def unread_xml(path: Path, root: Element) -> EdgecountError | None:
    """Names parsed XML if it is of a known kind that is not read."""
    if root.find("object/polygon/pt") is not None and root.find("object/bndbox") is None:
        return EdgecountError(f"it is the LabelMe web tool's XML, {_AS_COCO}", path)
    if root.find("images/image") is not None:
        return EdgecountError(f"it is dlib's XML, {_AS_COCO}", path)
    return None


def _has_headings(path: Path, headings: tuple[str, ...]) -> bool:
    try:
        Table(path, TableLayout({heading: heading for heading in headings}, [headings], ()))
    except NoHeaderError:
        return False
    return True


def unread_table(path: Path) -> EdgecountError | None:
    """Names a table if it is of a known kind that is not read."""
    return _error(
        path, (k for headings, k in _TABLE_KINDS.items() if _has_headings(path, headings))
    )


def unread_file(path: Path) -> EdgecountError | None:
    """Names a file if its suffix is of a known kind that is not read."""
    suffix = path.suffix.lower()
    return _error(path, (kind for suffixes, kind in _SUFFIX_KINDS.items() if suffix in suffixes))


def unread_in_folder(folder: Path) -> EdgecountError | None:
    """Names what a folder with no labels that are read has in their place, if anything."""
    for picture in files_below(folder, {".png", ".bmp", ".tif", ".tiff"}):
        if picture.parent.name.lower() in _MASK_FOLDERS or picture.stem.lower().endswith("_mask"):
            return EdgecountError(
                "it is a picture of masks, which is not read: a semantic mask has no count."
                " Export one outline or box for each object, as COCO.",
                picture,
            )
    others = files_below(folder, {suffix for suffixes in _SUFFIX_KINDS for suffix in suffixes})
    return unread_file(others[0]) if others else None
