import csv
import os
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

from edgecount.synthetic.orchard import draw_scene
from tests.toys import dots


def photo(name, count):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    picture = dots([(30 + 40 * i, 100) for i in range(count)])
    Path(name).write_bytes(cv2.imencode(".png", picture)[1].tobytes())


def table(name):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))[1:]


def test_a_broken_file_is_named_and_the_rest_are_counted(run, toy):
    photo("row/2.PNG", 2)
    photo("row/10.png", 3)
    Path("row/5.jpg").write_bytes(b"\xff\xd8\xff")
    Path("empty").mkdir()
    ran = run(
        "count", "row", "gone.jpg", "empty", "row/2.PNG", "-m", toy, "--json", "--csv", "c.csv"
    )
    assert ran.status == 1
    assert [(r["source"], r["count"]) for r in ran.records] == [("row/2.PNG", 2), ("row/10.png", 3)]
    assert ran.records[0]["points"][0] == pytest.approx([30, 100, 0.9], abs=0.3)
    assert all(f"error: {name}: " in ran.err for name in ("row/5.jpg", "gone.jpg", "empty"))
    assert [row[1] for row in table("c.csv")] == ["2", "", "3", "", ""]
    assert "5  in 2 of 3 photos, without the 1 that failed" in run("count", "row", "-m", toy).out


@pytest.mark.parametrize("draw", ["points", "density"])
def test_marked_pictures_overwrite_nothing_and_are_not_counted_again(run, toy, draw):
    for name in ("in/a.png", "in/a.jpg", "in/b/a.png"):
        photo(name, 1)
    for _ in range(2):
        records = run("count", "in", "-m", toy, "--out", "in", "--draw", draw, "--json").records
    assert len({record["marked"] for record in records}) == len(records) == 3
    marked = cv2.imread(records[0]["marked"])
    assert marked.shape == (192, 256, 3)
    assert marked[100, 30, 1] > 160 > marked[100, 130, 1]


def test_names_stay_text(run, toy):
    names = ["=1+1.png", "[red]\x1b[2J.png", "ābols.png", os.fsdecode(b"\xff.png")]
    for name in names:
        photo(name, 1)
    ran = run("count", *names, "-m", toy, "--csv", "c.csv", "--points-csv", "p.csv", "--out", "m")
    assert ran.status == 0
    assert "[red]\\x1b[2J.png" in ran.out
    assert [row[0] for row in table("c.csv")[::2]] == ["'=1+1.png", "ābols.png"]
    assert table("p.csv")[0][0] == "'=1+1.png"


def test_a_photo_given_to_csv_by_a_wildcard_is_kept(run, toy):
    photo("a.png", 1)
    photo("b.png", 1)
    assert run("count", "-m", toy, "--csv", "a.png", "b.png").status == 1
    assert cv2.imread("a.png") is not None


def test_points_csv_is_a_label_file(run, toy):
    photo("a.png", 4)
    photo("b.png", 0)
    run("count", ".", "-m", toy, "--points-csv", "points.csv")
    result = run("eval", "points.csv", "-m", toy, "--json").record
    assert (result["images"], result["objects"], result["mae"]) == (2, 4, 0)


def test_usage_errors_exit_2(run):
    assert run("count").status == run("count", "--demo", "--zoom", "nan").status == 2


def test_counting_imports_nothing_heavy(toy):
    command = [sys.executable, "-X", "importtime", "-m", "edgecount", "count", "--demo", "-m", toy]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in ran.stderr.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"torch", "scipy", "skimage", "matplotlib", "onnx"}


@pytest.mark.parametrize(("gain", "flaw"), [(1, None), (0.1, "dark"), (8, "blown out")])
def test_a_badly_exposed_photo_is_named(run, gain, flaw):
    cv2.imwrite("tree.png", cv2.convertScaleAbs(draw_scene(0, (512, 384)).bgr, alpha=gain))
    ran = run("count", "tree.png", "--json")
    assert ran.record["flaw"] == flaw
    assert (f"tree.png is {flaw}, so" in ran.err) if flaw else "do not trust" not in ran.err
