"""`eval`'s precision and recall, the interval of its bias, and sheets of counts."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from edgecount.modelling.evaluation.counts import count_errors
from edgecount.modelling.evaluation.hits import count_hits
from edgecount.modelling.labels.dataset import LabelledPhoto
from tests.toys import dots

PLACES = [(40, 40), (100, 90), (200, 150), (160, 40)]


def boxed(points_xy, sides_wh):
    return LabelledPhoto(Path(), (300, 300), np.array(points_xy, float), np.array(sides_wh, float))


def test_a_point_is_on_a_label_within_six_tenths_of_its_long_side():
    photo = boxed([(100, 100)], [(10, 50)])
    assert [count_hits(photo, np.array([[100 + x, 100]]), 1) for x in (29.9, 30.1)] == [1, 0]


def test_each_label_and_each_point_is_used_once_and_none_is_wasted():
    photo = boxed([(100, 100), (118, 100)], [(20, 20)] * 2)
    assert count_hits(photo, np.array([[108, 100], [90, 100]]), 1) == 2
    assert count_hits(photo, np.array([[109, 100]]), 1) == 1
    assert count_hits(photo, np.array([[95, 100], [96, 100]]), 1) == 1


def test_precision_recall_and_f1(run, toy):
    cv2.imwrite("a.png", dots(PLACES))
    labels = [*PLACES[:3], (20, 170), (60, 170)]
    Path("points.csv").write_text("image,x,y\n" + "".join(f"a.png,{x},{y}\n" for x, y in labels))
    scores = run("eval", "points.csv", "-m", toy, "--json").record
    assert (scores["precision"], scores["recall"], scores["f1"]) == (0.75, 0.6, 0.6667)


def test_the_interval_of_the_bias_covers_the_truth():
    rng, covered = np.random.default_rng(0), []
    for _ in range(1000):
        true = rng.integers(20, 120, 12)
        errors = count_errors(true * rng.normal(0.9, 0.08, 12), true)
        covered.append(errors["bias_percent_low"] <= -10 <= errors["bias_percent_high"])
    assert 0.93 <= np.mean(covered) <= 0.97


@pytest.fixture
def photos():
    Path("photos").mkdir()
    for count in (2, 3, 4):
        cv2.imwrite(f"photos/tree{count}.png", dots(PLACES[:count]))


@pytest.mark.parametrize(
    "text",
    [
        "image,count\ntree2.png,2\ntree3.png,4\ntree4.png,4\n",
        "Block 7\n\nHand count;Photo\n2;photos\\TREE2.PNG\n4,0;tree3.png\n4;tree4.png\n10;Total",
        "source,count,error\nphotos/tree2.png,2,\nphotos/tree3.png,4,\nx.png,,cut\ntree4.png,4,\n",
    ],
)
def test_a_sheet_of_counts(run, toy, photos, text):
    Path("counts.csv").write_text(text)
    scores = run("eval", "counts.csv", "-m", toy, "--out", "plots", "--json").record
    assert scores.items() >= {"images": 3, "objects": 10, "bias_percent": -10, "pmae": 10}.items()
    assert ("f1" in scores, Path("plots/counts.png").exists()) == (False, True)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("tree2.png,2\ntree2.png,3", "line 3: tree2.png is counted twice"),
        ("tree2.png,2.5", "not a whole count"),
        ("tree2.png,1.200", "in thousands"),
        ("tree9.png,2", "no such photo"),
        ("tree2.png,", "no photo with a count"),
    ],
)
def test_a_doubtful_sheet_is_refused(run, toy, photos, lines, cause):
    Path("counts.csv").write_text(f"image,count\n{lines}")
    assert cause in run("eval", "counts.csv", "-m", toy).err


def test_a_models_own_counts_in_a_folder_are_never_taken_for_the_truth(run, toy, photos):
    run("count", "photos", "-m", toy, "--csv", "photos/counts.csv")
    assert "only `eval` can use, given this file by name" in run("eval", "photos", "-m", toy).err
