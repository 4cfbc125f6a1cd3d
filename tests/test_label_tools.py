"""What each labelling tool can draw, objects in parts, and labels that give no count."""

import base64
import csv
import io
import json
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_masks

from edgecount import EdgecountError
from edgecount.modelling.labels.discover import read_any, read_labels

WIDTH, HEIGHT = 400, 200
APPLES = [(60, 100), (160, 100), (260, 100)]
BOXES = [[x, y, 40, 40] for x, y in APPLES]


@pytest.fixture(autouse=True)
def _photo():
    photo("tree.jpg")


def photo(name):
    Path("data", name).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (WIDTH, HEIGHT)).save(Path("data", name))


def write(name, content):
    Path("data", name).parent.mkdir(parents=True, exist_ok=True)
    Path("data", name).write_text(content if isinstance(content, str) else json.dumps(content))


def only(path="data", classes=()):
    (sample,) = read_labels(Path(path), classes)
    return sample


def assert_boxes(expected, path="data", atol=0.01):
    sample = only(path)
    np.testing.assert_allclose(np.hstack([sample.points_xy, sample.boxes_wh]), expected, atol=atol)


def assert_refused(cause, path="data"):
    with pytest.raises(EdgecountError, match=cause):
        read_labels(Path(path))


def painted(*centres, radii=(20, 20), leaves=()):
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    for centre in centres:
        cv2.ellipse(mask, centre, radii, 0, 0, 360, 1, -1)
    for start, end in leaves:
        cv2.line(mask, start, end, 0, 6)
    return mask


def runs_of(flat):
    return np.diff([0, *np.flatnonzero(np.diff(flat, prepend=0)), len(flat)]).tolist()


def png(mask):
    file = io.BytesIO()
    picture = Image.fromarray(mask).convert("P")
    picture.putpalette([0, 0, 0, 255, 255, 255])
    picture.save(file, "PNG", transparency=0)
    return file.getvalue()


# Label Studio


def region(x, y, kind="rectanglelabels", name="apple", **more):
    value = {"x": (x - 20) / 4, "y": (y - 20) / 2, "width": 10, "height": 20, kind: [name]}
    return {"original_width": WIDTH, "original_height": HEIGHT, "value": value} | more


def annotation(centres=APPLES, **more):
    return {"result": [region(*centre) for centre in centres]} | more


def task(*annotations, image="/data/upload/1/tree.jpg", **more):
    return {"data": {"image": image}, "annotations": list(annotations)} | more


def studio(results):
    write("export.json", [task({"result": results})])


def studio_min(results):
    values = [result["value"] for result in results]
    write("export.json", [{"img": "tree.jpg", "tag": values, "annotator": 1, "annotation_id": 1}])


@pytest.mark.parametrize("export", [studio, studio_min])
@pytest.mark.parametrize(
    ("value", "box"),
    [
        ({"x": 25, "y": 25, "width": 10, "height": 10}, [120, 60, 40, 20]),
        ({"x": 25, "y": 25, "width": 10, "height": 10, "rotation": 90}, [90, 70, 20, 40]),
        ({"x": 25, "y": 25, "radiusX": 5, "radiusY": 5}, [100, 50, 40, 20]),
        ({"x": 25, "y": 25, "radiusX": 5, "radiusY": 5, "rotation": 90}, [100, 50, 20, 40]),
        ({"points": [[25, 25], [35, 25], [30, 35]]}, [120, 60, 40, 20]),
    ],
)
def test_label_studio_shapes(export, value, box):
    export([{"value": value}])
    assert_boxes([box])


@pytest.mark.parametrize("export", [studio, studio_min])
def test_a_label_studio_keypoint_has_no_size(export):
    export([{"value": {"x": 25, "y": 25, "width": 0.4, "keypointlabels": ["Bud"]}}])
    sample = only()
    assert (sample.points_xy.tolist(), sample.boxes_wh, *sample.classes) == (
        [[100, 50]],
        None,
        "bud",
    )


@pytest.mark.parametrize("export", [studio, studio_min])
def test_the_results_of_one_label_studio_region_are_one_object(export):
    export([region(60, 100, kind, "pear", id="a") for kind in ("none", "labels", "choices")])
    assert only().classes.tolist() == ["pear"]


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("/data/upload/7/3f2a9c1e-a.jpg", "a.jpg"),
        ("/data/upload/7/3f2a9c1e-a.jpg", "3f2a9c1e-a.jpg"),
        ("/data/upload/7-3f2a9c1e-a.jpg", "a.jpg"),
        ("/data/upload/7/3f2a9c1e-row_4_2.jpg", "row 4 (2).jpg"),
        ("/data/upload/7/3f2a9c1e-%C3%A4pple.jpg", "äpple.jpg"),
        ("/data/local-files/?d=farm/row%204/tree.jpg", "row 4/tree.jpg"),
        ("s3://bucket/20240901-a+b.jpg?signature=x", "20240901-a+b.jpg"),
    ],
)
def test_label_studio_addresses_find_their_photos(address, name):
    photo(name)
    write("export.json", [task(annotation(), image=address)])
    assert only().path == Path("data", name)


@pytest.mark.parametrize(
    ("tasks", "by_model"),
    [
        ([task(annotation(APPLES[:1]), annotation())], 0),
        ([task(annotation(APPLES[:1])), task(annotation())], 0),
        ([task(annotation(updated_at="2025"), annotation([], updated_at="2024"))], 0),
        ([task(annotation(ground_truth=True), annotation(APPLES[:1]))], 0),
        ([task(annotation(), annotation([], was_cancelled=True))], 0),
        ([task(annotation()), task(annotation([], was_cancelled=True), image="b.jpg")], 0),
        ([task(annotation(), predictions=[4]), task(image="b.jpg")], 0),
        ([task(annotation(), predictions=[annotation()])], 0),
        ([task(predictions=[annotation(), annotation()])], 3),
        ([task({"result": [region(*at, origin="prediction") for at in APPLES]})], 3),
        (task(annotation()), 0),
    ],
)
def test_one_label_studio_annotation_of_a_photo_is_used(tasks, by_model):
    write("export.json", tasks)
    assert_boxes(BOXES)
    assert only().model_labelled == by_model


def test_the_annotators_of_json_min_are_not_added():
    values = [region(*centre)["value"] for centre in APPLES]
    records = [
        {"image": "tree.jpg", "label": values[:n], "annotator": n, "annotation_id": n}
        for n in (2, 3)
    ]
    write("export.json", [*records, {"image": "unlabelled.jpg", "id": 9}])
    assert_boxes(BOXES)


def test_label_studio_shares_fit_a_resized_photo_but_not_a_turned_one():
    studio([region(60, 100, original_width=800, original_height=400)])
    assert_boxes(BOXES[:1])
    studio([region(60, 100, original_width=200, original_height=400)])
    assert_refused("EXIF rotation")


# VGG Image Annotator


def via_file(regions):
    return {"filename": "tree.jpg", "size": 1, "regions": regions, "file_attributes": {}}


def via_1(regions):
    write("via.json", {"tree.jpg1": via_file(dict(enumerate(regions)))})


def via_2(regions):
    write("via.json", {"tree.jpg1": via_file(regions)})


def via_project(regions):
    write("via.json", {"_via_settings": {}, "_via_img_metadata": {"tree.jpg1": via_file(regions)}})


def via_csv(regions):
    with Path("data/via.csv").open("w", newline="") as file:
        file.write("#filename,file_size,file_attributes,region_count,region_id,")
        file.write("region_shape_attributes,region_attributes\n")
        for number, one in enumerate(regions or [{}]):
            cells = (one.get(key, {}) for key in ("shape_attributes", "region_attributes"))
            row = ["tree.jpg", 1, "{}", len(regions), number, *map(json.dumps, cells)]
            csv.writer(file).writerow(row)


@pytest.mark.parametrize("export", [via_1, via_2, via_project, via_csv])
def test_via_shapes(export):
    shapes = [
        {"name": "rect", "x": 40, "y": 80, "width": 40, "height": 40},
        {"name": "circle", "cx": 160, "cy": 100, "r": 20},
        {"name": "polygon", "all_points_x": [240, 280, 260], "all_points_y": [80, 80, 120]},
        {"name": "ellipse", "cx": 50, "cy": 40, "rx": 20, "ry": 10, "theta": np.pi / 2},
    ]
    export([{"shape_attributes": shape} for shape in shapes])
    assert_boxes([*BOXES, [50, 40, 20, 40]])
    export([])
    assert len(only().points_xy) == 0


@pytest.mark.parametrize(
    ("attributes", "classes"),
    [
        ({"Class": "pear", "note": "blurred"}, ["pear"]),
        ({"crop": {"pear": True, "apple": False}, "hidden": "no"}, ["pear"]),
        ({"name": "12", "hidden": "yes"}, None),
    ],
)
def test_the_via_attribute_that_is_the_class(attributes, classes):
    point = {"name": "point", "cx": 9, "cy": 9}
    via_2([{"shape_attributes": point, "region_attributes": attributes}])
    assert np.array(only().classes).tolist() == classes


def test_a_via_row_that_has_lost_its_shape_is_no_empty_photo():
    write("via.csv", "filename,region_shape_attributes\ntree.jpg,")
    assert_refused("line 2: it has no shape")


# Supervisely, and a CSV for each photo


def supervisely(objects, name="tree.jpg.json", **more):
    objects = [{"classTitle": "apple"} | one for one in objects]
    write(name, {"size": {"width": WIDTH, "height": HEIGHT}, "objects": objects} | more)


def bitmap(mask, origin=(0, 0), pack=zlib.compress):
    data = base64.b64encode(pack(png(mask))).decode()
    return {"geometryType": "bitmap", "bitmap": {"origin": origin, "data": data}}


def outlined(geometry, *points):
    return {"geometryType": geometry, "points": {"exterior": points, "interior": []}}


@pytest.mark.parametrize("pack", [zlib.compress, bytes])
def test_supervisely_shapes(pack):
    supervisely(
        [
            outlined("rectangle", (40, 80), (80, 120)),
            outlined("polygon", (140, 80), (180, 80), (160, 120)),
            bitmap(painted((60, 70)), (200, 30), pack),
        ]
    )
    assert_boxes(BOXES, atol=1)


def test_a_supervisely_project_keeps_its_data_sets_apart():
    write("meta.json", {"classes": [], "tags": []})
    for split, x in (("train", 10), ("val", 20)):
        photo(f"{split}/img/a.jpg")
        photo(f"{split}/masks_machine/a.png")
        supervisely([outlined("point", (x, 5))], f"{split}/ann/a.jpg.json")
    found = {str(s.path): (s.split, s.points_xy[0, 0]) for s in read_labels(Path("data"))}
    assert found == {"data/train/img/a.jpg": ("train", 10), "data/val/img/a.jpg": ("val", 20)}
    assert only("data/val/ann").points_xy.tolist() == [[20, 5]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tree.csv", "#item,c-x,c-y,radius,label\n0,60,100,20,1"),
        ("tree.jpg.csv", "x;y;r\n60;100;20,0"),
        ("annotations/tree.csv", "#item,x,y,dx,dy,label\n0,40,80,40,40,1"),
        ("tree.csv", "xmin,ymin,xmax,ymax\n40,80,80,120"),
        ("all.csv", "image,cx,cy,radius\ntree.jpg,60,100,20"),
    ],
)
def test_tables_of_circles_and_of_one_photo(name, text):
    write(name, text)
    write("track.csv", "x,y\n1,2")
    assert_boxes(BOXES[:1])


def test_a_colour_is_no_radius():
    write("all.csv", "image,x,y,r,g,b\ntree.jpg,60,100,200,30,30")
    assert only().boxes_wh is None


def test_acfr_gives_classes_splits_and_empty_photos():
    for stem, rows in (("a", "0,60,100,20,1\n1,9,9,5,1.0"), ("b", "")):
        photo(f"images/{stem}.png")
        write(f"annotations/{stem}.csv", f"#item,c-x,c-y,radius,label\n{rows}")
    write("sets/val.txt", "b\n")
    write("labelmap.json", [{"object_id": 1, "object_name": "apple"}])
    found = [(sample.classes.tolist(), sample.split) for sample in read_labels(Path("data"))]
    assert found == [(["apple", "apple"], None), ([], "val")]
    write("annotations/b.csv", "0,60,100,20,1")
    assert_refused("b.csv: it has no header")


# Masks and parts, in every format that has them


def coco(notes):
    image = {"id": 1, "file_name": "tree.jpg"}
    notes = [{"image_id": 1} | note for note in notes]
    write("coco.json", {"images": [image], "annotations": notes})


def run_lengths(mask):
    return {"segmentation": {"counts": runs_of(mask.T.ravel()), "size": mask.shape}}


def cvat(shapes):
    write(
        "cvat.xml", f'<annotations><image name="tree.jpg">{"".join(shapes)}</image></annotations>'
    )


def labelme(shapes, **more):
    write("tree.json", {"shapes": [{"label": "apple"} | shape for shape in shapes]} | more)


def coco_brush(masks):
    coco([run_lengths(mask) | {"iscrowd": 1, "attributes": {"occluded": False}} for mask in masks])


def coco_compressed(masks):
    encoded = (coco_masks.encode(np.asfortranarray(mask)) for mask in masks)
    coco([{"segmentation": one | {"counts": one["counts"].decode()}} for one in encoded])


def cut_out(masks):
    for mask in masks:
        x, y, width, height = cv2.boundingRect(mask)
        yield x, y, width, height, mask[y : y + height, x : x + width]


def cvat_masks(masks):
    cvat(
        f'<mask left="{x}" top="{y}" width="{w}" height="{h}"'
        f' rle="{", ".join(map(str, runs_of(m.ravel())))}"/>'
        for x, y, w, h, m in cut_out(masks)
    )


def labelme_masks(masks):
    labelme(
        {"points": [[x, y], [x + w, y + h]], "mask": base64.b64encode(png(m)).decode()}
        for x, y, w, h, m in cut_out(masks)
    )


def supervisely_bitmaps(masks):
    supervisely(map(bitmap, masks))


MASK_WRITERS = [coco_brush, coco_compressed, cvat_masks, labelme_masks, supervisely_bitmaps]
TWIGS = [((60, 0), (60, 199)), ((0, 100), (399, 100))]
ONE_FRUIT = [
    painted(APPLES[0]),
    painted(APPLES[0], radii=(12, 30)),
    painted(APPLES[0], leaves=TWIGS[:1]),
    painted(APPLES[0], leaves=TWIGS),
    painted(APPLES[0]) & ~painted((72, 100)),
    painted((0, 0)),
]
MANY_FRUIT = [
    painted(*APPLES),
    painted(*APPLES[:2]),
    painted((60, 100), (96, 100), (132, 100)),
    painted(*((60 + 38 * x, 60 + 38 * y) for x, y in np.ndindex(3, 3))),
    painted(*APPLES, leaves=TWIGS),
]


@pytest.mark.parametrize("export", MASK_WRITERS)
@pytest.mark.parametrize("mask", ONE_FRUIT)
def test_a_mask_of_one_fruit_is_one_object(export, mask):
    export([mask])
    assert_boxes([[x + w / 2, y + h / 2, w, h] for x, y, w, h, _ in cut_out([mask])])


@pytest.mark.parametrize("export", MASK_WRITERS)
@pytest.mark.parametrize("mask", MANY_FRUIT)
@pytest.mark.parametrize("beside", [[], [painted((350, 40))]])
def test_a_mask_of_many_fruit_is_refused(export, mask, beside):
    export([mask, *beside])
    assert_refused("crowd region")


def test_two_glimpses_of_a_fruit_of_the_usual_size_are_one_object():
    coco_brush([painted((46, 100), (74, 100), radii=(6, 6)), painted(APPLES[1])])
    assert len(only().points_xy) == 2


@pytest.mark.parametrize("more", [{}, {"attributes": {"is_crowd": True}}])
def test_a_solid_crowd_region_is_refused(more):
    coco([run_lengths(painted((200, 100), radii=(90, 30))) | {"iscrowd": 1} | more])
    assert_refused("crowd region in image 1")


def coco_parts(parts):
    coco([{"segmentation": [[a, b, c, b, c, d] for a, b, c, d in parts]}])


def cvat_parts(parts):
    cvat('<box xtl="{}" ytl="{}" xbr="{}" ybr="{}" group_id="3"/>'.format(*p) for p in parts)


def labelme_parts(parts):
    labelme({"points": [part[:2], part[2:]], "group_id": 0} for part in parts)


def voc_parts(parts):
    box = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
    inner = "".join(f"<part>{box.format(*part)}</part>" for part in parts)
    write("tree.xml", f"<annotation><object>{inner}</object></annotation>")


def supervisely_parts(parts):
    supervisely(outlined("rectangle", p[:2], p[2:]) | {"instance": "k"} for p in parts)


def studio_parts(parts):
    regions = [
        {"id": f"r{n}", "value": {"points": (np.reshape(part, (2, 2)) / (4, 2)).tolist()}}
        for n, part in enumerate(parts)
    ]
    studio(regions + [{"from_id": f"r{n}", "to_id": f"r{n - 1}"} for n in range(1, len(parts))])


@pytest.mark.parametrize(
    "export", [coco_parts, cvat_parts, labelme_parts, voc_parts, supervisely_parts, studio_parts]
)
def test_parts_are_one_object_unless_they_lie_far_apart(export):
    export([(40, 80, 55, 120), (62, 80, 80, 98), (62, 104, 80, 120)])
    assert_boxes(BOXES[:1])
    export([(x - 20, y - 20, x + 20, y + 20) for x, y in APPLES])
    assert_refused("several objects")


def test_grouped_points_are_one_point_unless_they_are_many():
    points = [
        {"points": [[x, 50]], "shape_type": "point", "group_id": 1} for x in range(10, 99, 10)
    ]
    labelme(points[:2])
    assert (only().points_xy.tolist(), only().boxes_wh) == ([[15, 50]], None)
    labelme(points)
    assert_refused("several objects")


@pytest.mark.parametrize(("name", "labels"), [("apple", ["hides"]), ("stem", [])])
def test_other_relations_and_classes_are_not_parts(name, labels):
    relation = {"from_id": "a", "to_id": "b", "labels": labels}
    studio([region(60, 100, id="a"), region(80, 100, name=name, id="b"), relation])
    assert len(only().points_xy) == 2


# Labels that give no count


@pytest.mark.parametrize(("name", "height"), [("apple", 190), ("apple tree", 120)])
def test_boxes_of_whole_trees_are_refused(name, height):
    write("all.csv", f"image,class,cx,cy,w,h\ntree.jpg,{name},100,100,110,{height}")
    assert_refused("whole trees")


def test_a_class_of_trees_may_be_left_out_and_one_near_fruit_is_no_tree(run):
    rows = ["tree,200,100,300,190", "apple,99,99,180,180", "apple,9,9,9,9", "apple,50,9,9,9"]
    write("all.csv", "\ntree.jpg,".join(["image,class,cx,cy,w,h", *rows]))
    assert "whole trees" in run("inspect", "data").err
    assert "whole trees" in run("inspect", "data", "--classes", "fruit=*").err
    assert run("inspect", "data", "--classes", "apple", "--json").record["objects"] == 3


@pytest.mark.parametrize(
    "export",
    [
        lambda: cvat(['<tag label="ripe"/>']),
        lambda: labelme([], flags={"ripe": True}),
        lambda: supervisely([], tags=[{"name": "ripe"}]),
        lambda: studio([{"value": {"choices": ["ripe"]}}]),
        lambda: write(
            "min.json", [{"image": "tree.jpg", "c": "ripe", "annotator": 1, "annotation_id": 1}]
        ),
        lambda: write("via.json", [via_file([]) | {"file_attributes": {"stage": "ripe"}}]),
        lambda: coco([{"category_id": 1}]),
        lambda: write("classes.csv", "image,label\ntree.jpg,ripe"),
    ],
)
def test_classes_of_whole_pictures_are_refused(export):
    export()
    assert_refused("gives? no count")


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.json", [{"image": "tree.jpg", "annotations": []}], "Create ML.*Export"),
        ("a.json", {"item": {}, "annotations": []}, "Darwin.*Export"),
        ("a.json", {"categories": {}, "items": []}, "Datumaro.*Export"),
        ("a.json", {"project": {}, "file": {}, "metadata": {}}, "Annotator 3.*Export"),
        ("a.json", {"size": {}, "objects": [], "figures": []}, "video.*Export"),
        ("a.json", {"images": [], "annotations": [{"segments_info": []}]}, "panoptic.*Export"),
        ("a.json", [{"image_id": 1, "score": 0.5}], "COCO results"),
        ("a.json", [task({"result": [{"value": {"rle": [1]}}]})], "brush masks"),
        ("a.xml", "<dataset><images><image/></images></dataset>", "dlib.*Export"),
        ("a.xml", "<annotation><object><polygon><pt/></polygon></object></annotation>", "web tool"),
        ("a.csv", "annotation_id,annotator,image,label\n1,1,tree.jpg,[]", "Studio's CSV.*JSON"),
        ("a.zip", "", "archive. Unpack"),
        ("a.ndjson", "{}\n{}", "JSON Lines.*Export"),
        ("a.xlsx", "", "workbook.*CSV"),
    ],
)
def test_a_kind_that_is_not_read_is_named(name, content, kind):
    write(name, content)
    write("notes.json", {"by": "me"})
    assert_refused(kind)
    assert_refused(kind, f"data/{name}")


def test_pictures_of_masks_are_named():
    photo("masks/tree.png")
    assert_refused("picture of masks")


def damaged_copies(content):
    """Gives the content with each of its values in turn replaced by one of another type."""
    yield from (None, "x", -1, [], {}, [[1]])
    if isinstance(content, dict):
        for key, value in content.items():
            yield from (content | {key: copy} for copy in damaged_copies(value))
    elif isinstance(content, list) and content:
        yield from ([copy, *content[1:]] for copy in damaged_copies(content[0]))


@pytest.mark.parametrize(
    "export",
    [
        lambda: studio([region(60, 100, id="a")]),
        lambda: studio_min([region(60, 100)]),
        lambda: via_project([{"shape_attributes": {"name": "circle", "cx": 9, "cy": 9, "r": 4}}]),
        lambda: supervisely([bitmap(ONE_FRUIT[0])]),
        lambda: coco_brush(ONE_FRUIT[:1]),
        lambda: coco_compressed(ONE_FRUIT[:1]),
        lambda: coco_parts([(1, 2, 8, 9)]),
        lambda: labelme_masks(ONE_FRUIT[:1]),
    ],
)
def test_a_damaged_file_gives_a_message_and_never_more_objects(export):
    export()
    (path,) = Path("data").glob("*.json")
    counts = set()
    for content in damaged_copies(json.loads(path.read_text())):
        write(path.name, content)
        try:
            counts.add(sum(len(sample.points_xy) for sample in read_any(path)[1]))
        except EdgecountError:
            counts.add(None)
    assert {None} <= counts <= {None, 0, 1}
