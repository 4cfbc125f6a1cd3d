"""The default method, on simulated motion past a flat row."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from edgecount import EdgecountError, Found, RowCounter, TrackerSettings
from edgecount.synthetic.box_row import SimulatedRow, spoiled
from edgecount.synthetic.demo_row import DemoRow
from edgecount.synthetic.orchard import draw_scene
from edgecount.tracking.association import Pairs, assign

SIZE = (960, 720)
NOTHING = Found.from_boxes([])


def scanned(frames, size_wh=SIZE, **options):
    counter = RowCounter(size_wh, **options)
    for found in frames:
        counter.update(found)
    return counter


def box(x, y, score=1.0):
    return Found.from_boxes([x - 16, y - 16, x + 16, y + 16], [score])


def both(first, second):
    boxes = np.vstack([first.boxes_xyxy, second.boxes_xyxy])
    return Found.from_boxes(boxes, np.r_[first.scores, second.scores])


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("step", [4, 20, 100, 320])
def test_any_frame_rate_in_either_direction_gives_the_true_total(step, direction):
    row = SimulatedRow(1600, seed=step)
    counter = scanned(row.frames(np.arange(0, 1601, step)[::direction]))
    assert (counter.finish(), counter.breaks) == (pytest.approx(row.true_count, abs=1), [])


def test_a_camera_on_its_side_and_points_without_boxes():
    row = SimulatedRow(2000)
    frames = (
        Found(f.points_xy[:, ::-1], f.scores, size_px=32) for f in row.frames(range(0, 2000, 40))
    )
    assert scanned(frames, SIZE[::-1]).finish() == row.true_count


def test_bounce_roll_and_zoom():
    row = SimulatedRow(2000)
    frames = row.frames(range(0, 2000, 20), shake_px=8, twist=0.015)
    assert scanned(frames).finish() == pytest.approx(row.true_count, abs=1)


def test_missed_false_and_jittered_boxes():
    row = SimulatedRow(6000)
    count = scanned(spoiled(row.frames(range(0, 6000, 25)), SIZE, 0)).finish()
    assert count == pytest.approx(row.true_count, rel=0.03)


@pytest.mark.parametrize("spoil", [False, True])
def test_the_count_does_not_move_while_the_tractor_stands_shaking(spoil):
    row, counter, counts = SimulatedRow(500, behind_in_view=10, seed=1), RowCounter(SIZE), []
    frames = row.frames([*range(0, 500, 20), *[500] * 2000], shake_px=4)
    for found in spoiled(frames, SIZE, 1) if spoil else frames:
        counter.update(found)
        counts.append(counter.count)
    assert set(counts[90:]) == {counts[90]}
    assert counts[90] == pytest.approx(row.true_count, abs=1)


@pytest.mark.parametrize("seed", [1, 2])
def test_hard_shaking_with_spoiled_boxes_is_no_break(seed):
    row = SimulatedRow(1000, seed=seed)
    frames = row.frames([*range(0, 500, 20), *[500] * 600, *range(500, 1000, 20)], shake_px=9)
    counter = scanned(spoiled(frames, SIZE, seed))
    assert (counter.finish(), counter.breaks) == (pytest.approx(row.true_count, abs=2), [])


def test_backing_up_past_the_same_trees_adds_nothing():
    row, counter = SimulatedRow(9000), RowCounter(SIZE)
    for found in row.frames(range(0, 9001, 60)):
        counter.update(found)
    once = counter.count
    for found in row.frames([*range(9000, 0, -75), *range(0, 9001, 90)]):
        counter.update(found)
    assert counter.finish() == pytest.approx(once, abs=1) == row.true_count


def test_one_detection_counts_only_if_no_other_frame_could_have_shown_it():
    frames = list(SimulatedRow(1000).frames(range(0, 1000, 20)))
    plain = scanned(frames).finish()
    for index, extra, added in [(25, box(480, 7), 0), (0, box(9, 7), 1), (49, box(952, 7), 1)]:
        changed = [both(found, extra) if i == index else found for i, found in enumerate(frames)]
        assert scanned(changed).finish() == plain + added


@pytest.mark.parametrize(("score", "added"), [(0.16, 0), (0.5, 1)])
@pytest.mark.parametrize("step", [10, 150])
def test_a_doubtful_object_is_judged_alike_at_any_frame_rate(step, score, added):
    positions, row = range(0, 900, step), SimulatedRow(900)
    frames = row.frames(positions, shake_px=0, twist=0)
    frames = (
        both(found, box(920 - x, 7, score)) for x, found in zip(positions, frames, strict=True)
    )
    assert scanned(frames).finish() == row.true_count + added


def test_fruit_hidden_for_a_while_is_the_same_fruit():
    row = SimulatedRow(2000)
    frames = list(row.frames(range(0, 2000, 20)))
    frames[40:52] = [NOTHING] * 12
    behind_a_post = (found.where(np.abs(found.points_xy[:, 0] - 480) > 100) for found in frames)
    assert scanned(behind_a_post).finish() == row.true_count


@pytest.mark.parametrize(("step", "front", "behind"), [(20, 30, 30), (20, 15, 45), (300, 30, 30)])
def test_the_row_behind_is_not_counted(step, front, behind):
    row = SimulatedRow(6000, front, behind)
    counter = scanned(row.frames(range(0, 6000, step)))
    assert counter.finish() == pytest.approx(row.true_count, rel=0.03)
    assert counter.behind > 2 * behind


@pytest.mark.parametrize("crowd", [12, 100])
def test_pictures_that_do_not_overlap_are_both_counted_and_the_break_reported(crowd):
    frames = [next(SimulatedRow(0, crowd, seed=seed).frames([0])) for seed in range(3)]
    counter = scanned(frames)
    assert (counter.finish(), counter.breaks) == (sum(found.count for found in frames), [2, 3])


def test_the_pixels_show_a_break_when_the_fruit_cannot():
    counter = RowCounter(SIZE)
    for seed in range(3):
        counter.update(box(400, 300), draw_scene(seed, SIZE, radius_px=20).bgr)
    assert (counter.finish(), counter.breaks) == (3, [2, 3])


def test_the_pixels_give_the_motion_where_fruit_is_scarce():
    views, counter, shown = list(DemoRow().views())[::5], RowCounter((1024, 768)), set()
    for bgr, boxes in views:
        found = Found.from_boxes(boxes[::30])
        inside = np.abs(found.points_xy[:, 0] - 512) < 490
        shown |= set(np.flatnonzero(inside))
        counter.update(found.where(inside), bgr)
    assert (counter.finish(), counter.breaks) == (len(shown), [])


def test_one_wild_frame_does_not_count_the_picture_again():
    row = SimulatedRow(1000)
    frames = list(row.frames(range(0, 1000, 20)))
    frames[20] = both(both(box(100, 7), box(500, 7)), box(800, 713))
    counter = scanned(frames)
    assert (counter.finish(), counter.breaks) == (row.true_count, [])


def test_dropped_frames_with_their_times():
    positions, row, counter = (
        [0, 30, 60, 90, 300, 330, 360, 570, 600],
        SimulatedRow(600, 3),
        RowCounter(SIZE),
    )
    for position, found in zip(positions, row.frames(positions), strict=True):
        counter.update(found, time_s=position / 900)
    assert counter.finish() == row.true_count


def test_colour_settles_what_geometry_cannot():
    """Two touching fruit are seen on the wrong sides of their middle, as a leaf can make them."""
    others = next(SimulatedRow(0).frames([0]))

    def swapped(use_colour):
        counter, identities = RowCounter(SIZE, use_colour=use_colour), []
        for red, green in [((300, 9), (304, 21)), ((308, 14), (296, 16))]:
            bgr = np.zeros((720, 960, 3), np.uint8)
            for (x, y), colour in ((red, (0, 0, 255)), (green, (0, 255, 0))):
                bgr[y - 5 : y + 5, x - 5 : x + 5] = colour
            found = both(both(box(*red), box(*green)), others)
            identities.append(counter.update(found, bgr)[:2].tolist())
        return identities[0] != identities[1]

    assert (swapped(use_colour=False), swapped(use_colour=True)) == (True, False)


def test_memory_is_bounded_and_each_fruit_is_handed_over_once():
    row, fruit, held = SimulatedRow(100_000, 20), [], []
    counter = RowCounter(SIZE, on_fruit=fruit.append, settings=TrackerSettings(memory_widths=2))
    for found in row.frames(range(0, 100_000, 120)):
        counter.update(found)
        held.append(counter.count - len(fruit))
    assert max(held) < 200
    assert counter.finish() == len({one.track for one in fruit}) == len(fruit)
    assert len(fruit) == pytest.approx(row.true_count, rel=0.005)


def test_the_scale_of_the_world_holds_along_a_long_row():
    size_wh = (1920, 1080)
    row = SimulatedRow(100_000, 100, size_px=48, size_wh=size_wh)
    counter = scanned(row.frames(range(0, 100_000, 40)), size_wh)
    assert 0.75 < np.median(counter._memory.fruit["diameter"]) < 1.25
    assert counter.finish() == pytest.approx(row.true_count, rel=0.001)


def test_empty_input_and_the_limits():
    assert scanned([NOTHING] * 3).finish() == 0
    with pytest.raises(EdgecountError, match="limit is 5000"):
        scanned([Found(np.zeros((5001, 2)), np.ones(5001))])
    with pytest.raises(ValueError, match="finite"):
        Found.from_boxes([0, 0, np.nan, 1])


@pytest.mark.parametrize("seed", range(5))
def test_groups_solved_apart_equal_one_whole_assignment(seed):
    rng = np.random.default_rng(seed)
    table = rng.normal(1, 1, (400, 380)) * (rng.random((400, 380)) < 0.004)
    pairs = Pairs(*np.nonzero(table))
    chosen = pairs.where(assign(pairs, table[pairs]))
    best = table.clip(min=0)[linear_sum_assignment(table.clip(min=0), maximize=True)]
    assert table[chosen].sum() == pytest.approx(best.sum())
    assert len(set(chosen.rows)) == len(set(chosen.columns)) == len(chosen.rows)


def test_a_chance_likeness_long_after_a_break_does_not_undo_what_came_since():
    first, second = (
        list(SimulatedRow(4000, seed=seed).frames(range(0, 4000, 200))) for seed in (1, 2)
    )
    counter = RowCounter((960, 720))
    for found in first + second:
        counter.update(found)
    before = counter.count
    counter.update(first[-1])
    assert counter.count >= before


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Found.from_boxes([0, 0, 9, 9], [87]), "from 0 to 1"),
        (lambda: Found.from_boxes([100, 100, 30, 30]), "right and bottom"),
        (lambda: RowCounter(SIZE[::-1]).update(NOTHING, np.zeros((720, 960, 3))), "960x720"),
    ],
    ids=["scores in percent", "width and height", "height first"],
)
def test_the_usual_slips_of_a_program_are_named(call, cause):
    with pytest.raises(EdgecountError, match=cause):
        call()
