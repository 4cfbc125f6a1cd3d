from pathlib import Path

import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from edgecount.modelling.evaluation.boxes import average_precisions, match_boxes
from edgecount.modelling.evaluation.counts import count_errors
from edgecount.modelling.evaluation.localisation import localise
from edgecount.modelling.evaluation.pairs import PairTally
from edgecount.modelling.evaluation.sequences import SequenceCount, summarise_sequences
from tests.toys import dots


def scores(labels, predicted, **options):
    points = (np.reshape(each, (-1, 2)).astype(float) for each in (labels, predicted))
    result = localise(*points, 0.25, (1000, 800), **options)
    return result.precision, result.recall


def test_count_errors():
    assert count_errors([12, 16], [10, 20]) == pytest.approx(
        {"mae": 3, "rmse": 10**0.5, "pmae": 20, "bias": -1, "bias_percent": -100 / 15}
        | dict.fromkeys(["bias_percent_low", "bias_percent_high"])  # two are too few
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


@pytest.mark.parametrize("seed", range(3))
def test_average_precision_agrees_with_pycocotools(seed):
    rng, photos, labels, results = np.random.default_rng(seed), [], [], []
    for photo in range(6):
        true = np.hstack(
            [rng.uniform(0, 300, (photo * 30, 2)), rng.uniform(15, 40, (photo * 30, 2))]
        )
        true_classes = rng.integers(1, 3, len(true))
        picks = rng.integers(len(true), size=len(true)) if photo else np.zeros(0, int)
        boxes, scores = true[picks] + rng.normal(0, 2.5, (len(picks), 4)), rng.random(len(picks))
        classes = np.where(rng.random(len(picks)) < 0.9, true_classes[picks], 1)
        corners = [np.hstack([b[:, :2], b[:, :2] + b[:, 2:]]) for b in (boxes, true)]
        photos.append(match_boxes(corners[0], scores, classes, corners[1], true_classes))
        for box, name in zip(true.tolist(), true_classes.tolist(), strict=True):
            label = {"id": len(labels) + 1, "area": 1, "iscrowd": 0}
            labels.append(label | {"image_id": photo, "category_id": name, "bbox": box})
        for box, name, score in zip(boxes.tolist(), classes.tolist(), scores, strict=True):
            results.append({"image_id": photo, "category_id": name, "bbox": box, "score": score})
    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": i} for i in range(6)],
        "annotations": labels,
        "categories": [{"id": 1}, {"id": 2}],
    }
    truth.createIndex()
    reference = COCOeval(truth, truth.loadRes(results), "bbox")
    reference.params.iouThrs, reference.params.maxDets = np.array([0.5, 0.6, 0.7]), [1000]
    reference.evaluate()
    reference.accumulate()
    expected, ours = reference.eval["precision"][..., 0, 0], average_precisions(photos)
    assert [ours["ap50"], ours["ap60"], ours["ap70"]] == pytest.approx(expected.mean((1, 2)))
    assert ours["ap60 2"] == pytest.approx(expected[1, :, 1].mean())


def test_pair_and_sequence_metrics():
    tally = PairTally()
    tally.add(links=np.array([0, 2, -1, -1]), true_links=np.array([0, 1, 2, -1]), objects_before=3)
    result = summarise_sequences(
        [SequenceCount(11, 10), SequenceCount(22, 20), SequenceCount(33, 30)], tally
    )
    expected = {
        "pair_accuracy": 9 / 12,
        "pair_precision": 1 / 2,
        "pair_recall": 1 / 3,
        "pair_f1": 0.4,
        "pmae": 10,
        "r2": 1,
    }
    assert {name: result[name] for name in expected} == pytest.approx(expected)
