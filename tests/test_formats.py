"""One data set, written as each tool writes it."""

import base64
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from edgecount import EdgecountError
from edgecount.modelling.labels.dataset import LabelledPhoto
from edgecount.modelling.labels.discover import read_any, read_labels
from edgecount.modelling.labels.holdout import set_aside
from edgecount.modelling.labels.scale import scale_of
from edgecount.synthetic.orchard import draw_scene
from tests.toys import dots

BOXES = {
    "a": [("ripe", 10, 20, 30, 44), ("green", 100, 50, 140, 70), ("ripe", 180, 80, 200, 100)],
    "b": [("green", 50, 10, 62, 24)],
    "c": [],
}
NAMES = ["ripe", "green"]


def centre(box):
    return (box[1] + box[3]) / 2, (box[2] + box[4]) / 2


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content if isinstance(content, str) else json.dumps(content))


@pytest.fixture(autouse=True)
def _photos(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    Path("data/images").mkdir(parents=True)
    for name in BOXES:
        Image.new("RGB", (200, 100)).save(f"data/images/{name}.JPG")


def coco(shape=lambda b: {"bbox": [b[1], b[2], b[3] - b[1], b[4] - b[2]]}):
    ids = {name: 2**40 + n for n, name in enumerate(BOXES)}
    write(
        "data/annotations/instances_default.json",
        {
            "images": [
                {"id": n, "file_name": f"{s}.jpg", "width": 200, "height": 100}
                for s, n in ids.items()
            ],
            "categories": [{"id": n, "name": s} for n, s in enumerate(["parent", *NAMES])],
            "annotations": [
                {"image_id": ids[name], "category_id": 1 + NAMES.index(b[0])} | shape(b)
                for name, boxes in BOXES.items()
                for b in boxes
            ],
        },
    )


def coco_keypoints():
    coco(lambda b: {"keypoints": [*centre(b), 2], "bbox": []})


def coco_outlines():
    coco(lambda b: {"segmentation": [[b[1], b[2], b[3], b[2], b[3], b[4]]]})


def yolo(
    row=lambda b: [*centre(b), b[3] - b[1], b[4] - b[2]], folder="labels", names="classes.txt"
):
    for name in "ab":
        rows = [
            [NAMES.index(b[0]), *(np.reshape(row(b), (-1, 2)) / [200, 100]).flat]
            for b in BOXES[name]
        ]
        write(
            f"data/{folder}/{name}.txt", "\r\n".join(" ".join(map(str, r)) for r in rows) + "\n\n"
        )
    write(f"data/{folder}/{names}", "ripe\ngreen\n")
    write("data/README.roboflow.txt", "Exported on 3 May\n")


def yolo_outlines_beside_the_photos():
    yolo(lambda b: [b[1], b[2], b[3], b[2], b[3], b[4], b[1], b[4]], "images", "labels.txt")


def yolo_with_yaml():
    yolo()
    Path("data/labels/classes.txt").unlink()
    write(
        "data/data.yaml",
        "path: C:/old\ntrain: ../images\nval: ../images\nnames: {0: ripe, 1: green}",
    )


def voc():
    for name, boxes in BOXES.items():
        box = "<object><name>{}</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"  # noqa: E501
        head = r"<filename>b.JPG</filename><path>C:\x\b.JPG</path><size><width>200</width><height>100</height></size>"  # noqa: E501
        objects = "".join(box.format(*b) for b in boxes)
        write(f"data/Annotations/{name}.xml", f"<annotation>{head}{objects}</annotation>")


def cvat(shape=lambda b: '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'.format(*b)):
    image = '<image name="{}.JPG" width="200" height="100"><tag label="x"/>{}</image>'
    images = "".join(image.format(n, "".join(map(shape, boxes))) for n, boxes in BOXES.items())
    write("data/annotations.xml", f"<annotations><version>1.1</version>{images}</annotations>")


def cvat_points():
    cvat(lambda b: '<points label="{}" points="{},{}"/>'.format(b[0], *centre(b)))


def labelme(shape=lambda b: {"shape_type": "rectangle", "points": [b[3:], b[1:3]]}, embed=False):
    for name, boxes in BOXES.items():
        photo = Path(f"data/images/{name}.JPG")
        about = {"imagePath": f"..\\images\\{name}.JPG", "imageWidth": 200, "imageHeight": 100}
        about["imageData"] = base64.b64encode(photo.read_bytes()).decode() if embed else None
        write(
            f"data/json/{name}.json",
            about | {"shapes": [{"label": b[0]} | shape(b) for b in boxes]},
        )
        if embed:
            photo.unlink()


def labelme_circles_with_the_photo_inside():
    labelme(lambda b: {"shape_type": "circle", "points": [centre(b), b[1:3]]}, embed=True)


def cell_counter():
    marker = (
        "<Marker><MarkerX>{:.0f}</MarkerX><MarkerY>{:.0f}</MarkerY><MarkerZ>1</MarkerZ></Marker>"
    )
    for name, boxes in BOXES.items():
        kinds = "".join(
            f"<Marker_Type><Type>{n}</Type><Name>{kind}</Name>"
            + "".join(marker.format(*centre(b)) for b in boxes if b[0] == kind)
            + "</Marker_Type>"
            for n, kind in enumerate([*NAMES, "Type 3"], 1)
        )
        whole = (
            f"<CellCounter_Marker_File><Marker_Data>{kinds}</Marker_Data></CellCounter_Marker_File>"
        )
        write(f"data/CellCounter_{name}.xml", whole)


def table(header="image,label,x,y", row=lambda b: [b[0], *centre(b)]):
    lines = [",".join(map(str, [f"{n}.jpg", *row(b)])) for n, boxes in BOXES.items() for b in boxes]
    write("data/labels.csv", "\n".join([header, *lines, "c.jpg"]))
    write("data/weather.csv", "day,rain\n1,0")


def table_of_corners():
    table("filename,width,height,class,xmin,ymin,xmax,ymax", lambda b: [200, 100, *b])


def table_of_sizes():
    table(
        "image_name,label_name,bbox_x,bbox_y,bbox_width,bbox_height",
        lambda b: [*b[:3], b[3] - b[1], b[4] - b[2]],
    )


WRITERS = [
    coco, coco_keypoints, coco_outlines, yolo, yolo_outlines_beside_the_photos, yolo_with_yaml, voc,
    cvat, cvat_points, labelme, labelme_circles_with_the_photo_inside, cell_counter, table,
    table_of_corners, table_of_sizes,
]  # fmt: skip


def loaded(path="data", classes=()):
    return {
        s.path.stem: sorted(
            (str(n), *xy) for n, xy in zip(s.classes, s.points_xy.round(3).tolist(), strict=True)
        )
        for s in read_labels(Path(path), classes)
    }


@pytest.mark.parametrize("writer", WRITERS)
def test_every_format_loads_to_the_same_points(writer):
    writer()
    assert loaded() == {
        name: sorted((b[0], *centre(b)) for b in boxes) for name, boxes in BOXES.items()
    }


@pytest.mark.parametrize("writer", [coco, yolo, voc, cvat, labelme, cell_counter, table])
def test_labels_that_match_no_photo_are_an_error(writer):
    writer()
    shutil.rmtree("data/images")
    with pytest.raises(EdgecountError, match=r"no (such )?photo"):
        loaded()


@pytest.mark.parametrize(
    "writer", [coco, voc, cvat, labelme, cell_counter, table, table_of_corners]
)
def test_labels_of_a_turned_photo_name_both_sizes(writer):
    writer()
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (200, 100)).save("data/images/a.JPG", exif=exif)
    with pytest.raises(EdgecountError, match=r"100x200.*200x100"):
        loaded()


def test_classes_are_picked_and_merged():
    coco()
    assert [name for name, *_ in loaded(classes=["Ripe"])["a"]] == ["ripe", "ripe"]
    assert loaded(classes=["fruit=ripe + green"]) == loaded(classes=["fruit=*"])
    assert loaded(classes=["fruit=*"])["b"] == [("fruit", 56, 17)]
    with pytest.raises(EdgecountError, match="They have: green, ripe"):
        loaded(classes=["pear"])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda: (coco(), voc()), "holds .* and "),
        (lambda: (yolo(), write("data/labels/a.txt", "0 0.5 0.5 0.1 0.1\n0 0.5")), "line 2"),
        (lambda: (yolo(), write("data/labels/a.txt", "0 50 50 10 10")), "not pixels"),
        (
            lambda: (voc(), write("data/Annotations/a.xml", "<annotation><obj")),
            "a.xml: it is not XML",
        ),
        (lambda: cvat(lambda b: '<polyline label="x" points="1,1;2,2"/>'), "no object"),
        (lambda: labelme(lambda b: {"shape_type": "line", "points": [b[1:3], b[3:]]}), "no object"),
        (lambda: table("image,x,y,w,h", lambda b: b[1:]), "corner or its centre"),
        (lambda: None, "holds no labels"),
    ],
)
def test_what_is_unclear_is_named(spoil, cause):
    spoil()
    with pytest.raises(EdgecountError, match=cause):
        loaded()


def test_many_keypoints_are_many_objects_unless_they_are_named_parts():
    coco(lambda b: {"keypoints": [b[1], b[2], 2, b[3], b[4], 1, 0, 0, 0]})
    assert len(loaded()["a"]) == 6
    content = json.loads((path := Path("data/annotations/instances_default.json")).read_text())
    for category in content["categories"]:
        category["keypoints"] = ["stem", "calyx", "cheek"]
    write(path, content)
    assert len(loaded()["a"]) == 3


@pytest.mark.parametrize("layout", ["{split}/{kind}", "{kind}/{split}"])
def test_splits_follow_the_folders_even_with_equal_names(layout):
    for split, x in (("train", 0.25), ("valid", 0.5), ("test", 0.75)):
        images, labels = (
            Path("set", layout.format(split=split, kind=k)) for k in ("images", "labels")
        )
        write(labels / "1.txt", f"0 {x} 0.5 0.1 0.1")
        images.mkdir(parents=True)
        shutil.copy("data/images/a.JPG", images / "1.jpg")
    found = {sample.split: sample.points_xy[0, 0] for sample in read_labels(Path("set"))}
    assert found == {"train": 50, "val": 100, "test": 150}


def test_splits_follow_lists():
    voc()
    write("data/ImageSets/Main/val.txt", "b\n")
    assert [sample.split for sample in read_labels(Path("data"))] == [None, "val", None]
    shutil.rmtree("data/Annotations")
    shutil.rmtree("data/ImageSets")
    yolo()
    write("data/data.yaml", "train: one.txt\nval: two.txt")
    write("data/one.txt", "./images/a.JPG\nimages/b.JPG")
    write("data/two.txt", "/home/x/images/c.JPG")
    assert [s.split for s in read_labels(Path("data/data.yaml"))] == ["train", "train", "val"]


@pytest.mark.parametrize(
    "form",
    ["IMG_{:04}_{}_{}", "row{}_x{}_y{}", "t{}_tile_{}{}", "DJI_{:04}_jpg.rf.{}{}ab", "{}_{}{}"],
)
@pytest.mark.parametrize("photos", [4, 30])
def test_tiles_of_one_photo_stay_together(form, photos):
    tiles = {
        Path(form.format(photo, x, y) + ".jpg"): photo
        for photo in range(photos)
        for x, y in np.ndindex(3, 2)
    }
    parts = set_aside([LabelledPhoto(path, (9, 9), np.zeros((0, 2))) for path in tiles], 0.15)
    kept, aside = ({tiles[sample.path] for sample in part} for part in parts)
    assert (bool(aside), kept & aside) == (True, set())


@pytest.mark.parametrize(("side_px", "zoom"), [(140, 1), (24, 5.86), (600, 0.35)])
def test_the_zoom_comes_from_the_objects_size(side_px, zoom):
    sample = LabelledPhoto(Path(), (6000, 4000), np.zeros((9, 2)), np.full((9, 2), side_px))
    assert scale_of([sample], (1024, 768)).zoom == zoom


def test_inspect_finds_what_was_planted(run):
    scenes = [draw_scene(seed, (400, 300), 20, 9).bgr for seed in range(3)]
    for name, bgr in {
        "train/1": scenes[0],
        "train/2": scenes[1],
        "val/3": scenes[2],
        "val/4": scenes[0][:, ::-1] // 2,
    }.items():
        Path("set", name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(f"set/{name}.jpg", bgr if "4" not in name else cv2.resize(bgr, (300, 225)))
    write("set/points.csv", "image,x,y\n1.jpg,9,9\n1.jpg,10,9\n2.jpg,900,9\n3.jpg,50,50\n4.jpg,,")
    ran = run("inspect", "set", "--json")
    (facts,) = ran.records
    assert (ran.status, facts["objects"], facts["splits"]) == (1, 3, {"train": 2, "val": 2})
    assert facts["outside"] == [{"photo": "set/train/2.jpg", "at": "900, 9"}]
    assert [one["at"] for one in facts["duplicate_labels"]] == ["10, 9"]
    assert facts["near_identical"] == [
        {"photos": ["set/train/1.jpg", "set/val/4.jpg"], "across_splits": True}
    ]
    assert Image.open(facts["sheet"]).width > 1000
    assert "flatter the score: 1" in run("inspect", "set").out


@pytest.mark.parametrize("name", ["pre.json", "pre.xml"])
@pytest.mark.parametrize("detects", [False, True])
def test_pre_labels_load_again_as_the_models_and_are_never_replaced(run, toy, name, detects):
    Path("new/row 1").mkdir(parents=True)
    bgr = draw_scene(0, (512, 384), 12, 7).bgr if detects else dots([(50, 60), (150, 90)])
    cv2.imwrite("new/row 1/a&b.png", bgr)
    command = "count", "new", "-m", "apple-boxes" if detects else toy, "--labels", f"new/{name}"
    ran = run(*command, "--json")
    (sample,) = read_any(Path("new"))[1]
    np.testing.assert_allclose(sample.points_xy, np.array(ran.record["points"])[:, :2], atol=0.06)
    assert (sample.model_labelled, "Correct these first" in ran.err) == (ran.record["count"], True)
    assert "may hold corrections" in run(*command).err


@pytest.mark.parametrize(
    "shape", ['box xtl="10" ytl="20" xbr="50" ybr="30"', 'ellipse cx="30" cy="25" rx="20" ry="5"']
)
def test_a_shape_that_cvat_has_turned(shape):
    cv2.imwrite("a.png", np.zeros((60, 80, 3), np.uint8))
    image = f'<image name="a.png"><{shape} label="pear" rotation="270"/></image>'
    Path("a.xml").write_text(f"<annotations>{image}</annotations>")
    (sample,) = read_labels(Path("a.xml"))
    assert [*sample.points_xy[0], *sample.boxes_wh[0]] == pytest.approx([30, 25, 10, 40])
