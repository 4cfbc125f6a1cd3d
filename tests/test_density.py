import numpy as np
import pytest

from edgecount.modelling.labels.density import adaptive_sigmas, density_map, segmentation_map


@pytest.mark.parametrize("stride", [1, 4])
@pytest.mark.parametrize(
    "points",
    [
        [],
        [(20, 20)],
        [(20, 20), (40, 9)],
        [(20, 20), (40, 9), (3, 30)],
        [(20, 20), (20, 20)],
        [(0, 0), (64, 48), (0, 48), (64, 0), (30, 0), (63.99, 20)],
    ],
)
def test_density_sums_to_the_number_of_points(points, stride):
    points, shape = np.reshape(points, (-1, 2)).astype(float), (48 // stride, 64 // stride)
    sigmas = adaptive_sigmas(points, 0.25, (2.5, 5))
    assert density_map(points, sigmas, shape, stride).sum() == pytest.approx(len(points), abs=1e-4)
    assert segmentation_map(points, sigmas, shape, stride).any() == bool(len(points))


def test_sigma_is_a_bounded_share_of_the_nearest_neighbours_distance():
    points = np.array([(0, 0), (2, 0), (18, 0), (200, 0)])
    assert adaptive_sigmas(points, 0.25, (2.5, 5)).tolist() == [2.5, 2.5, 4, 5]


def test_a_gaussian_and_its_disc_have_the_asked_place_and_width():
    point, sigma = np.array([(30.25, 21.5)]), np.array([4.0])
    across, x = density_map(point, sigma, (64, 64), 1).sum(0), np.arange(64) + 0.5
    assert across @ x == pytest.approx(30.25, abs=0.01)
    assert np.sqrt(across @ (x - 30.25) ** 2) == pytest.approx(4, abs=0.03)
    assert segmentation_map(point, sigma, (64, 64), 1).sum() == pytest.approx(np.pi * 64, rel=0.03)
