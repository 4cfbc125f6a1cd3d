import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from edgecount.common.errors import EdgecountError
from edgecount.modelling.labels.dataset import LabelledPhoto
from edgecount.modelling.labels.discover import read_labels
from edgecount.modelling.labels.holdout import set_aside

POINTS = {"a.jpg": [[10.5, 20.0], [1200.0, 40.25]], "b.jpg": []}


@pytest.fixture(autouse=True)
def _photos(tmp_path):
    (tmp_path / "images").mkdir()
    for name in POINTS:
        Image.new("RGB", (1300, 100)).save(tmp_path / "images" / name)


def read(name, text):
    Path(name).write_bytes(text.encode())
    return {sample.path.name: sample.points_xy.tolist() for sample in read_labels(Path())}


@pytest.mark.parametrize(
    "text",
    [
        'image,x,y\na.jpg,10.5,20\na.jpg,"1,200.0",40.25\nb.jpg,,\n',
        "image;x;y\na.jpg;10,5;20\na.jpg;1.200,0;40,25\nb.jpg;;\n",
        "image,x,y\na.jpg,10.5,20\na.jpg,1200,40.25\nb.jpg,,\n",
        "\ufeffImage;X;Y\r\na.jpg;10,5;20\r\na.jpg;1200;40,25\r\nb.jpg;;\r\n",
        "Row 4, east\n\ny (px)\tx (px)\tFile name\n"
        "20\t10.5\tA.JPG\n\t\t\n40.25\t1200\ta.jpg\n\t\tb.jpg",
        'image, x, y, note\nC:\\images\\a.jpg, 10.5, 20, "x, y"\n'
        "image,x,y\na.jpg,1 200,40.25\nb.jpg\n",
    ],
)
def test_csv_as_people_save_it(text):
    assert read("points.csv", text) == POINTS


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.jpg,ten,20", "line 2: 'ten' is not a number"),
        ("a.jpg,nan,20", "not a number"),
        ("a.jpg,10,", "not a number"),
        ('a.jpg,"1,200",20', "decimal mark"),
        ("a.jpg,10,5,20,5", "5 cells under 3 headings"),
        ("a.jpg,10,20\n,11,21", "line 3: no photo"),
        ("c.jpg,10,20", "no such photo"),
        ("a.jpg,10,900", r"label at \(10, 900\)"),
        ("a.jpg,0.1,0.5\na.jpg,0.7,0.9", "shares of"),
        ("", "names no photo"),
    ],
)
def test_a_doubtful_csv_names_the_cause(rows, cause):
    with pytest.raises(EdgecountError, match=cause):
        read("points.csv", f"image,x,y\n{rows}\n")


def coco(image=None, box=None):
    return json.dumps(
        {
            "images": [
                {"id": 2**40, "file_name": "a.jpg", "width": 1300, "height": 100} | (image or {}),
                {"id": 2, "file_name": "images/b.jpg"},
            ],
            "annotations": [
                {"image_id": 2**40, "category_id": 1, "bbox": [5, 10, 11, 20]},
                {"image_id": 2**40, "category_id": 1, "bbox": [1190, 35, 20, 10.5]} | (box or {}),
            ],
        }
    )


def test_coco_boxes_give_their_centres():
    assert read("annotations.json", coco()) == POINTS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (coco()[:50], "not JSON"),
        ("[]", "not COCO"),
        (coco(image={"width": 100, "height": 1300}), "1300x100, but was labelled as 100x1300"),
        (coco(image={"id": 2}), "two images one id"),
        (coco(box={"image_id": 7}), "does not list"),
        (coco(box={"bbox": [1, 2]}), "annotations.1.bbox"),
        (coco(box={"iscrowd": 1}), "crowd"),
    ],
)
def test_doubtful_coco_names_the_cause(text, cause):
    with pytest.raises(EdgecountError, match=cause):
        read("annotations.json", text)


@pytest.mark.parametrize("photos", [2, 3, 9, 100])
def test_setting_aside_loses_nothing_and_leaves_both_parts_filled(photos):
    samples = [LabelledPhoto(Path(f"IMG_{i}.jpg"), (9, 9), np.zeros((0, 2))) for i in range(photos)]
    kept, aside = set_aside(samples, 0.12)
    assert 1 <= len(aside) <= max(1, 0.2 * photos)
    assert sorted(map(id, kept + aside)) == sorted(map(id, samples))


def test_parts_of_one_photo_are_set_aside_together():
    names = [f"{photo}_{part}.jpg" for photo in range(20) for part in "ABCD"]
    parts = set_aside([LabelledPhoto(Path(name), (9, 9), np.zeros((0, 2))) for name in names], 0.12)
    kept, aside = ({sample.path.name[:-6] for sample in part} for part in parts)
    assert aside
    assert not kept & aside
