"""The search for a picture's scale, with a stand-in that sees fruit only near its usual size."""

import numpy as np
import pytest

from edgecount import Found
from edgecount.runtime.zoom import FollowingZoom, Inference, Reach, infer_at_best_zoom, is_usual

FRAME = Reach(fitted=1, full_resolution=1.3)


def seen(objects, size, zoom, clear=None):
    found = Found(np.zeros((objects, 2)), np.ones(objects))
    return Inference(found, objects, objects if clear is None else clear, zoom, size)


def search(true_size, objects, reach):
    tried = []

    def look_at(zoom):
        tried.append(zoom)
        size = true_size * zoom
        return seen(objects, size, zoom) if 0.3 < size < 3.3 and objects else seen(0, 1, zoom)

    return infer_at_best_zoom(look_at, reach), tried


@pytest.mark.parametrize(
    ("true_size", "reach", "zooms"),
    [
        (1.2, Reach(1, 6), [1]),
        (0.5, FRAME, [1, 2]),
        (2.0, FRAME, [1, 0.65]),
        (0.2, Reach(1, 6), [1, 1 / 3, 3, 5]),
    ],
)
def test_it_goes_to_the_usual_size_in_few_runs(true_size, reach, zooms):
    chosen, tried = search(true_size, 50, reach)
    assert (tried, chosen.zoom) == (pytest.approx(zooms), pytest.approx(zooms[-1]))


@pytest.mark.parametrize(
    ("true_size", "objects", "reach"),
    [
        (4.5, 5, Reach(1, 0.3)),
        (4.5, 1, Reach(1, 0.3)),
        (1.0, 40, Reach(1, 0.3)),
        (0.25, 80, Reach(3.3, 4)),
        (0.25, 8, FRAME),
        (6.0, 4, Reach(1, 4)),
    ],
    ids=["a tile", "one fruit", "a small frame", "a frame after tiles", "far", "close"],
)
def test_however_the_files_were_cut_the_fruit_is_found(true_size, objects, reach):
    chosen, _ = search(true_size, objects, reach)
    assert (chosen.sure, is_usual(chosen.relative_size)) == (objects, True)


def test_nothing_is_believed_only_after_looking_both_ways():
    chosen, tried = search(1.0, 0, Reach(1, 6))
    assert (tried, chosen.zoom) == (pytest.approx([1, 1 / 3, 3, 6]), 1)


def test_doubtful_things_in_a_closer_look_do_not_replace_an_empty_tree():
    chosen = infer_at_best_zoom(lambda z: seen(40, 1, z, 4) if z > 2 else seen(0, 1, z), FRAME)
    assert chosen.sure == 0


def test_near_fruit_in_a_farther_look_does_not_replace_a_light_row():
    chosen = infer_at_best_zoom(lambda z: seen(3 if z < 1 else 12, 1, z), FRAME)
    assert chosen.sure == 12


def test_a_videos_zoom_follows_the_fruit_but_not_a_short_gap():
    following = FollowingZoom(2.0)
    following.follow(seen(30, 1.0, 0.5), FRAME)
    for size, frames, zoom in [(2.0, 200, 0.65), (0.8, 30, 0.65), (1.0, 600, 1.0)]:
        for _ in range(frames):
            following.follow(seen(30, size * following.zoom, following.zoom), FRAME)
        assert following.zoom == pytest.approx(zoom)


def test_a_video_is_searched_again_until_it_has_shown_fruit():
    following, due = FollowingZoom(1.0), []
    for objects in [0] * 30 + [30] + [0] * 40:
        following.follow(seen(objects, 1.0, 1.0), FRAME)
        due.append(following.is_due_to_search)
    assert np.flatnonzero(due).tolist() == [29]


def test_far_trees_at_the_start_of_a_pass_do_not_set_the_scale_of_its_row():
    following, nothing = FollowingZoom(1.0), Found.from_boxes([])
    for count, size in [(150, 0.35)] * 5 + [(50, 1.0)]:
        inference = Inference(nothing, count, count, following.zoom, size * following.zoom)
        following.follow(inference, Reach(fitted=1.0, full_resolution=1.0))
    assert following.zoom == 1.0
