"""The row counter on simulated drives past rows in three dimensions."""

import numpy as np
import pytest

from edgecount import EdgecountError, Found, RowCounter, TrackerSettings
from edgecount.synthetic.camera import Drive, SimulatedCamera
from edgecount.synthetic.planting import DetectorFaults, Planting, SimulatedOrchard
from edgecount.tracking.geometry import Lens

SIZE = SimulatedCamera().size_wh
NOTHING = Found.from_boxes([])
ROW = Planting(length_m=16)
PAST = (-5, 21)


def filmed(camera, planting=ROW, waypoints=PAST, seed=0, faults=DetectorFaults(), fps=15):  # noqa: B008
    orchard = SimulatedOrchard(planting, seed)
    frames = list(orchard.film(camera, Drive.through(list(waypoints), fps=fps), faults))
    return orchard, [frame.found for frame in frames]


def scanned(frames, **options):
    counter = RowCounter(SIZE, **options)
    for found in frames:
        counter.update(found)
    return counter


MOUNTS = {
    "7 back": {"yaw": -7},
    "15 back": {"yaw": -15},
    "45 back, narrow": {"yaw": -45, "field_of_view": 60},
    "45 forward": {"yaw": 45},
    "45 forward and up, wide": {"yaw": 45, "pitch": 25, "field_of_view": 120},
    "fisheye": {"yaw": 30, "field_of_view": 120, "lens": "fisheye"},
    "on its side": {"yaw": 20, "roll": 90},
    "swung by hand": {"swing": 10},
}


@pytest.mark.parametrize("mount", MOUNTS)
def test_any_mount_counts_the_front_row(mount):
    orchard, frames = filmed(SimulatedCamera(**MOUNTS[mount]))
    counter = scanned(frames)
    assert counter.finish() == pytest.approx(orchard.true_count, rel=0.025)
    assert (counter.behind > 100, counter.mount_fault) == (True, None)


@pytest.mark.parametrize("rows_y_m", [(1.5,), (1.5, 4.5)])
def test_the_far_side_of_a_deep_canopy_is_the_front_row(rows_y_m):
    orchard, frames = filmed(SimulatedCamera(), Planting(16, rows_y_m, half_depth_m=0.75))
    assert scanned(frames).finish() == pytest.approx(orchard.true_count, rel=0.025)


def test_a_row_behind_at_only_twice_the_distance_is_found_by_its_gap():
    orchard, frames = filmed(SimulatedCamera(), Planting(16, (3, 6)))
    assert scanned(frames).finish() == pytest.approx(orchard.true_count, rel=0.025)


@pytest.mark.parametrize(
    ("yaw", "waypoints"),
    [(15, (-3, 12, 12, 2, 20)), (0, (6, 19.5, 19.5, 8)), (0, (6, 23, 23, 8))],
    ids=["backing up", "to the last far fruit and back", "past the end and back"],
)
@pytest.mark.parametrize("seed", [1, 2])
def test_trees_that_are_passed_again_are_counted_once(yaw, waypoints, seed):
    orchard, frames = filmed(SimulatedCamera(yaw=yaw), waypoints=waypoints, seed=seed)
    assert scanned(frames).finish() == pytest.approx(orchard.true_count, rel=0.04)


@pytest.mark.parametrize("missing_m", [(0, 12), (6, 18), (12, 24)])
def test_the_row_behind_is_not_promoted_where_trees_are_missing(missing_m):
    orchard, frames = filmed(SimulatedCamera(), Planting(24, missing_m=missing_m), (-5, 29))
    assert scanned(frames).finish() == pytest.approx(orchard.true_count, rel=0.04)


@pytest.mark.parametrize("far_first", [True, False])
def test_far_trees_before_or_after_a_break_are_in_no_row(far_first):
    orchard, near = filmed(SimulatedCamera(), waypoints=(4, 12))
    far = filmed(SimulatedCamera(), Planting(30, (4.5,), fruit_a_metre=40), (5, 20), seed=1)[1]
    counter = scanned(far + near if far_first else near + far)
    assert counter.finish() == pytest.approx(orchard.true_count, rel=0.03)
    assert len(counter.breaks) == 1


@pytest.mark.parametrize("waypoints", [(4, 12), (4, 8, 8, 12)], ids=["driving on", "stopping"])
def test_what_comes_back_after_a_blocked_lens_is_not_counted_again(waypoints):
    _, frames = filmed(SimulatedCamera(yaw=20), waypoints=waypoints)
    blocked = range(38, 48 if len(waypoints) == 2 else 95)
    counter = scanned(NOTHING if index in blocked else found for index, found in enumerate(frames))
    assert counter.finish() == pytest.approx(scanned(frames).finish(), rel=0.04)


def test_a_few_far_fruit_at_the_start_do_not_turn_the_depths_inside_out():
    """On this seed, least squares alone takes the travel for a turn, and counts treble."""
    faults = DetectorFaults(missed=0.15, false=0.05, jitter_px=2)
    orchard, frames = filmed(SimulatedCamera(yaw=20), Planting(20), (-6, 26), 2726, faults)
    assert scanned(frames).finish() == pytest.approx(orchard.true_count, rel=0.04)


@pytest.mark.parametrize("yaw", [0, 30, -30])
def test_each_fruit_keeps_its_depth_and_its_size(yaw):
    camera, orchard, fruit, identities = SimulatedCamera(yaw=yaw), SimulatedOrchard(ROW), [], {}
    counter = RowCounter(SIZE, on_fruit=fruit.append)
    for found, truth in orchard.film(camera, Drive.through(list(PAST))):
        identities |= dict(zip(counter.update(found).tolist(), truth.tolist(), strict=True))
    counter.finish()
    whole = [one for one in fruit if one.size_px]
    own = [identities[one.track] for one in whole]
    distance_m = np.hypot(orchard.points[own, 1], orchard.points[own, 2] - camera.height_m)
    depth, size_px = np.array([(one.relative_depth, one.size_px) for one in whole]).T
    assert len(whole) > 0.8 * len(fruit)
    assert np.median(np.abs(np.log(depth * np.median(distance_m) / distance_m))) < 0.07
    true_px = camera.focal_px * orchard.diameters_m[own] / distance_m
    assert np.median(np.abs(np.log(size_px / true_px))) < 0.1


def test_points_have_a_depth_and_no_size():
    orchard, frames = filmed(SimulatedCamera(yaw=25))
    fruit = []
    points = (Found(found.points_xy, found.scores, size_px=50) for found in frames)
    assert scanned(points, on_fruit=fruit.append).finish() == pytest.approx(
        orchard.true_count, rel=0.03
    )
    assert {(one.size_px, bool(one.relative_depth)) for one in fruit} == {(None, True)}


@pytest.mark.parametrize(
    ("rows_y_m", "given_m", "is_counted"),
    [((1.5, 4.5), 1.5, True), ((4.5,), 1.5, False), ((4.5,), None, True), ((4.5,), 4.5, True)],
)
def test_a_given_distance_and_places_tell_a_bare_row_from_a_far_one(rows_y_m, given_m, is_counted):
    orchard, drive = SimulatedOrchard(Planting(40, rows_y_m)), Drive.through([0, 40], 3)
    counter = RowCounter(SIZE, settings=TrackerSettings(row_distance_m=given_m))
    for frame, place in zip(orchard.film(SimulatedCamera(), drive), drive.places, strict=True):
        counter.update(frame.found, place_m=place)
    assert counter.finish() == pytest.approx(orchard.true_count * is_counted, rel=0.03)
    assert counter.mount_fault == (None if is_counted else "too far from the row")


def test_a_camera_that_looks_along_the_alley_is_named_until_it_is_turned():
    counter = scanned(filmed(SimulatedCamera(yaw=88), Planting(40), (5, 25))[1])
    assert counter.mount_fault == counter.mount_fault_now == "along the row"
    for found in filmed(SimulatedCamera(yaw=20), waypoints=(4, 10))[1]:
        counter.update(found)
    assert (counter.mount_fault, counter.mount_fault_now) == ("along the row", None)


def test_pictures_that_do_not_overlap_are_named():
    frames = filmed(SimulatedCamera(), Planting(80, (1.5,)), (2, 78), fps=0.4)[1]
    assert scanned(frames).mount_fault == "too far apart"


@pytest.mark.parametrize("frame", [1, 60, 190, 230])
def test_a_snapshot_carries_on_to_the_same_fruit(frame):
    frames = filmed(SimulatedCamera(yaw=20), waypoints=(4, 21, 12))[1]
    whole, parts = [], []
    scanned(frames, on_fruit=whole.append).finish()
    snapshot = scanned(frames[:frame]).snapshot()
    scanned(frames[frame:], on_fruit=parts.append, snapshot=snapshot).finish()
    assert parts == whole


@pytest.mark.parametrize("distortion", [0, -0.5])
def test_the_lens_inverts_and_its_slopes_are_its_derivatives(distortion):
    lens = Lens(960 + 540j, 800, distortion)
    points = np.random.default_rng(0).uniform((-9, -5, 6), (9, 5, 20), (20, 3))
    shown = lens.project(points)
    assert lens.points_at(shown.place, shown.magnification) == pytest.approx(points)
    moved = lens.project(points[:, None] + 1e-6 * np.eye(3)).place - shown.place[:, None]
    assert lens.slopes(shown) == pytest.approx(moved / 1e-6, abs=1e-3)
    bent = lens._replace(distortion=distortion - 1e-7).project(points).place - shown.place
    assert lens.distortion_slopes(shown) == pytest.approx(bent / -1e-7, abs=1e-2)


@pytest.mark.parametrize("seed", range(6))
def test_boxes_that_make_no_sense_give_finite_answers(seed):
    rng, fruit = np.random.default_rng(seed), []
    counter = RowCounter(SIZE, on_fruit=fruit.append)
    corners = rng.random((40, 2)) * SIZE
    for _ in range(80):
        corners = (corners + rng.normal(0, 20, 2) + rng.normal(0, 3**seed / 9, (40, 2))) % SIZE
        kept = corners[: rng.choice([0, 1, 2, 5, 40])].round(-(seed % 3))
        counter.update(Found.from_boxes(np.hstack([kept, kept + rng.choice([0, 30, 900])])))
    assert counter.finish() == len({one.track for one in fruit})
    assert np.isfinite([counter.moved, *(one.relative_depth or 1 for one in fruit)]).all()


@pytest.mark.parametrize("wrong", [{"least_gap": 0.56}, {"centre_sd": 0}, {"persists_share": 15}])
def test_a_setting_that_cannot_be_meant_is_named(wrong):
    with pytest.raises(EdgecountError, match=next(iter(wrong))):
        TrackerSettings(**wrong)
