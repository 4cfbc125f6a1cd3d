import numpy as np
import pytest
from scipy.spatial.distance import cdist

from edgecount import Counter, EdgecountError
from edgecount.runtime.framing import natural_scale
from tests.toys import DOT_SIGMA, dots, save_toy


def grid(size_wh, step):
    x, y = np.meshgrid(*(np.arange(step / 2, side - step / 2, step) for side in size_wh))
    return np.column_stack([x.ravel(), y.ravel()])


@pytest.mark.parametrize(
    "size_wh",
    [(256, 192), (192, 256), (1920, 1080), (300, 2000), (3001, 333), (130, 97), (777, 777)],
)
def test_any_size_and_shape_finds_each_dot_once_in_its_place(toy, size_wh):
    px = 1 / natural_scale(size_wh, (256, 192))
    points = grid(size_wh, 21.3 * px)
    with Counter.load(toy) as counter:
        found = counter(dots(points, size_wh, DOT_SIGMA * px))
    assert found.count == len(points)
    assert cdist(points, found.points_xy).min(1).max() < 0.7 * px
    assert found.density.total == pytest.approx(len(points), rel=0.04)


def test_5000_objects_are_all_counted(tmp_path):
    points = grid((1024, 768), 12.1)[:5000]
    with Counter.load(save_toy(tmp_path / "big", (1024, 768)).folder) as counter:
        assert counter(dots(points, (1024, 768))).count == 5000


def test_objects_on_the_border_and_in_corners_are_located(toy):
    points = np.array([(1, 1), (255, 191), (1, 191), (128, 0), (256, 90)])
    with Counter.load(toy) as counter:
        found = counter(dots(points))
    assert found.count == 5
    assert cdist(points, found.points_xy).min(1).max() < 5
    assert ((found.points_xy >= 0) & (found.points_xy < (256, 192))).all()


def test_nothing_is_left_over_from_the_last_picture(toy):
    with Counter.load(toy) as counter:
        assert counter(dots([(100, 180), (250, 50)])).count == 2
        assert counter(dots([], (256, 144))).count == counter(dots([], (192, 192))).count == 0


@pytest.mark.parametrize(
    "picture",
    [None, "a.jpg", np.zeros((9, 9), "u1"), np.zeros((9, 9, 3)), np.zeros((0, 9, 3), "u1")],
)
def test_what_is_not_a_bgr_picture_is_refused(toy, picture):
    with Counter.load(toy) as counter, pytest.raises(EdgecountError, match="uint8 BGR"):
        counter(picture)


def test_limits_are_named(toy):
    with Counter.load(toy) as counter:
        with pytest.raises(EdgecountError, match="20 times as long"):
            counter(np.zeros((4, 4000, 3), np.uint8))
        with pytest.raises(EdgecountError, match="zoom is nan"):
            counter(dots([]), zoom=np.nan)
    with pytest.raises(EdgecountError, match="closed"):
        counter(dots([]))
