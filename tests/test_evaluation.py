from pathlib import Path

import cv2
import numpy as np
import pytest

from edgecount.evaluation.counts import count_errors
from edgecount.evaluation.localisation import localise
from tests.toys import dots


def scores(labels, predicted, **options):
    points = (np.reshape(each, (-1, 2)).astype(float) for each in (labels, predicted))
    result = localise(*points, 0.25, (1000, 800), **options)
    return result.precision, result.recall


def test_count_errors():
    assert count_errors([12, 16], [10, 20]) == pytest.approx(
        {"mae": 3, "rmse": 10**0.5, "pmae": 20, "bias": -1, "bias_percent": -100 / 15}
    )
    assert count_errors([1], [0])["pmae"] is None


@pytest.mark.parametrize(("error", "passed"), [(0, 13), (10, 13), (10.5, 12), (22, 1), (22.1, 0)])
def test_cut_offs_run_from_sigma_to_2_2_sigma(error, passed):
    # Neighbours are 40 apart, so sigma is 10 and there are 13 cut-offs: 10, 11, ..., 22.
    hits = 1 + passed / 13
    predicted = [(0, error), (40, 0), (900, 700)]
    assert scores([(0, 0), (40, 0)], predicted) == pytest.approx((hits / 3, hits / 2))


def test_empty_pictures():
    assert (scores([], []), scores([], [(1, 1)]), scores([(1, 1)], [])) == ((1, 1), (0, 1), (0, 0))


def test_algorithm_1_shifts_right_pairs_where_gated_matching_does_not():
    labels, predicted = [(0, 0), (40, 0), (80, 0)], [(39, 0), (79, 0), (120, 0)]
    assert scores(labels, predicted) == (0, 0)
    assert scores(labels, predicted, gated=True) == pytest.approx((2 / 3, 2 / 3))


def test_eval_scores_a_known_miss_and_draws_it(run, toy):
    points = [(30, 30), (90, 50), (150, 120), (220, 60)]
    Path("val").mkdir()
    cv2.imwrite("val/all.png", dots(points))
    cv2.imwrite("val/three.png", dots(points[:3]))
    rows = [f"{name}.png,{x},{y}" for name in ("all", "three") for x, y in points]
    Path("val/points.csv").write_text("\n".join(["image,x,y", *rows]))
    result = run("eval", ".", "-m", toy, "--out", "report", "--json").record
    expected = {"images": 2, "mae": 0.5, "pmae": 12.5, "bias": -0.5, "map": 1, "mar": 0.875}
    assert result.items() >= expected.items()
    assert 0.95 < result["ssim"] < 1
    assert result["psnr"] > 30
    assert cv2.imread("report/counts.png") is not None
    assert cv2.imread("report/worst-1.marked.jpg")[60, 220, 1] > 200  # the miss, in yellow
    assert "12.5%" in run("eval", "val", "-m", toy).out
