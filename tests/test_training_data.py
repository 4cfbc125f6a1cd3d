"""Labels that name no class, labels that are corrected during a run, and the run's verdict."""

import collections
import json
import shutil
from pathlib import Path

import pytest

from edgecount.common.errors import EdgecountError
from edgecount.modelling.training.settings import usual_settings
from edgecount.modelling.training.splits import split
from edgecount.modelling.training.verdict import verdict
from edgecount.runtime.model import open_model
from tests.toys import write_coco

TINY = "--steps", 2, "--batch", 2, "--crop", 64, "--size", "192x128"


def write_box_table(folder, seeds, grow_px=0, name=None):
    """The boxes of `write_coco` as a CSV, with no class column unless a `name` is given."""
    path = write_coco(Path(folder), seeds) / "annotations.json"
    lines = ["image,left,top,width,height" + ",class" * bool(name)]
    for note in json.loads(path.read_text())["annotations"]:
        left, top, width, height = (round(value) for value in note["bbox"])
        box = f"{left - grow_px},{top - grow_px},{width + 2 * grow_px},{height + 2 * grow_px}"
        lines.append(f"tree{note['image_id']}.png,{box}" + f",{name}" * bool(name))
    path.unlink()
    Path(folder, "boxes.csv").write_text("\n".join(lines))
    return len(lines) - 1


def objects(splits):
    return collections.Counter(name for photo in splits.every_photo for name in photo.classes)


def test_a_detector_trains_on_boxes_that_name_no_class(run):
    write_box_table("plain", range(8))
    ran = run("train", "plain", "--arch", "centernet-edge", "--out", "run", *TINY, "--json")
    assert ("ap50" in ran.record, open_model("run").card.classes) == (True, ["fruit"])
    assert "which it started from" in ran.err
    assert "It made only 2 step(s)" in Path("run/results.html").read_text()


@pytest.mark.parametrize(
    ("classes", "name"), [(["fruit=*"], "fruit"), ([], "apple"), (["red=apple+unnamed"], "red")]
)
def test_beside_a_set_with_classes_all_their_labels_are_kept(classes, name):
    total = write_box_table("plain", range(8)) + write_box_table(
        "named", range(8, 16), name="apple"
    )
    assert objects(split([Path("plain"), Path("named")], classes)) == {name: total}


@pytest.mark.parametrize("classes", [[], ["apple"]])
def test_where_their_class_is_unclear_the_photo_is_named(classes):
    for number, name in enumerate((None, "apple", "pear")):
        write_box_table(f"set{number}", range(8 * number, 8 * number + 8), name=name)
    with pytest.raises(EdgecountError, match="its labels name no class") as raised:
        split(sorted(Path().glob("set?")), classes)
    assert raised.value.source == "set0/tree0.png"


@pytest.mark.parametrize(
    ("arch", "correction"),
    [
        ("centernet-edge", {"grow_px": 2}),
        ("centernet-edge", {"name": "pear"}),
        ("matcher", {"grow_px": 2}),
    ],
)
def test_labels_that_are_corrected_during_a_run_are_noticed(run, arch, correction):
    write_box_table("set", range(8), name="apple")
    command = "train", "set", "--arch", arch, "--out", "run", *TINY
    assert run(*command).status == 0
    shutil.rmtree("set")
    write_box_table("set", range(8), **{"name": "apple"} | correction)
    assert "on other photos or labels than these" in run(*command).err


@pytest.mark.parametrize(
    ("pmae", "f1", "words"),
    [
        (10, 0.9, "training has helped"),
        (19, 0.81, "no clear difference"),
        (30, 0.8, "made it worse: apple is the one"),
        (10, 0.6, "better in one way"),
    ],
)
def test_the_verdict_compares_with_the_start(pmae, f1, words):
    before, after = {"images": 20, "pmae": 20, "f1": 0.8}, {"images": 20, "pmae": pmae, "f1": f1}
    said = " ".join(verdict(after, before, usual_settings("agregnet-edge"), 500))
    assert (words in said, "made only" in said, "rough" in said) == (True, False, False)
