"""What is pasted and drawn into training crops keeps their labels true."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from edgecount.modelling.labels.dataset import LabelledPhoto
from edgecount.modelling.labels.scale import photo_scale, scale_of
from edgecount.modelling.training import crops
from edgecount.modelling.training.clutter import draw_clutter
from edgecount.modelling.training.crop import Crop
from edgecount.modelling.training.light import other_light
from edgecount.modelling.training.pasting import Donor, paste_in_shade, paste_near
from edgecount.modelling.training.settings import TrainingSettings
from edgecount.modelling.training.splits import split
from tests.toys import write_coco


def boxed(side_px, count=1, name="photo"):
    points, boxes = np.full((count, 2), 100.0), np.full((count, 2), float(side_px))
    return LabelledPhoto(Path(name), (1024, 768), points, boxes, np.full(count, "apple"))


def red_ball():
    bgr = np.zeros((768, 1024, 3), np.uint8)
    cv2.circle(bgr, (199, 199), 40, (0, 0, 255), cv2.FILLED, cv2.LINE_AA, shift=1)
    return Donor(boxed(40), bgr, 24)


@pytest.mark.parametrize("seed", range(8))
def test_a_near_fruits_label_is_where_its_pixels_are(seed):
    bgr = np.zeros((1024, 1024, 3), np.uint8)
    pasted = paste_near(bgr, red_ball(), 12, np.random.default_rng(seed))
    y, x = np.nonzero(bgr[..., 2] > 127)
    corners = (pasted.centre_xy + np.outer([-0.5, 0.5], pasted.size_wh)).clip(0, 1024)
    assert [x.min(), y.min(), x.max() + 1, y.max() + 1] == pytest.approx(corners.ravel(), abs=4)
    assert (pasted.name, pasted.size_wh[0] > 1.5 * 12) == ("apple", True)


def test_a_shaded_fruit_shows_between_the_bright_leaves_and_never_in_the_sky():
    rng, bgr = np.random.default_rng(0), np.full((128, 128, 3), 40, np.uint8)
    bgr[:, np.arange(128) % 16 < 6] = 180
    pasted = paste_in_shade(bgr, red_ball(), 30, rng)
    assert pasted.covered.sum() > 150
    assert not pasted.covered[:, np.isin(np.arange(128) % 16, (2, 3))].all()
    assert (bgr[pasted.covered, 2] > bgr[pasted.covered, 1]).mean() > 0.8
    assert paste_in_shade(np.full((128, 128, 3), 250, np.uint8), red_ball(), 30, rng) is None


def test_only_fruit_that_clutter_mostly_hides_loses_its_label():
    points, boxes = np.array([[10.0, 32], [32, 32], [54, 32]]), np.full((3, 2), 12.0)
    crop = Crop(np.zeros((64, 64, 3)), points, boxes, boxes[:, 0], np.array(list("abc")), 0)
    assert crop.hidden_by(np.tile(np.arange(64) < 31, (64, 1))).classes.tolist() == ["b", "c"]


def test_clutter_changes_what_it_says_that_it_hides():
    hidden = 0
    for seed in range(40):
        bgr = np.full((128, 128, 3), (255, 0, 0), np.uint8)
        covered = draw_clutter(bgr, 20, np.random.default_rng(seed))
        assert (bgr[covered] != (255, 0, 0)).any(1).all()
        hidden += covered.sum()
    assert hidden > 40 * 100


def test_other_light_spans_two_stops_either_way():
    grey = np.full((64, 64, 3), 110, np.uint8)
    levels = [other_light(grey, np.random.default_rng(seed)).mean() for seed in range(200)]
    low, high = 2.2 * np.log2(np.percentile(levels, [3, 97]) / 110)
    assert (low < -2, high > 1.8) == (True, True)


@pytest.mark.parametrize("recipe", ["edge", "world"])
def test_every_label_is_inside_its_crop_and_has_its_class(orchard, recipe):
    settings = TrainingSettings(recipe=recipe, size=(192, 128), crop=64, batch=200)
    photos = split([orchard]).train
    for crop in crops.Crops(photos, settings, scale_of(photos, settings.size)).batch(0):
        assert set(crop.classes) <= {"apple"}
        assert (abs(crop.points_xy - 32) + crop.boxes_wh / 2 <= 32.001).all()


def test_a_few_close_ups_neither_set_the_usual_size_nor_stay_large():
    photos = [boxed(24, 30), boxed(26, 30), boxed(120, 4)]
    scale = scale_of(photos, (1024, 768))
    assert scale.size_px == pytest.approx(25, abs=0.2)
    scales = [photo_scale(photo, scale, (1024, 768)) for photo in photos]
    assert scales == pytest.approx([1, 1, 25 / 120], abs=0.01)


def test_a_set_of_many_photos_does_not_drown_a_small_one():
    splits = split([write_coco(Path("many"), range(40)), write_coco(Path("few"), range(50, 56))])
    is_few = np.array([photo.path.parent.name == "few" for photo in splits.train])
    assert is_few.mean() < 0.15
    assert 0.22 < np.array(splits.shares)[is_few].sum() / sum(splits.shares) < 0.35
