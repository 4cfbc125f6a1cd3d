import numpy as np
import pytest
from skimage.feature import peak_local_max

from edgecount import Counter
from edgecount.runtime.peaks import peak_cells
from tests.toys import dots, save_toy


@pytest.mark.parametrize("seed", range(5))
def test_the_graph_and_the_fast_path_equal_peak_local_max(tmp_path, seed):
    rng = np.random.default_rng(seed)
    tie_free = {"redness": rng.uniform(0, 0.02, (1, 3, 4, 4)).astype(np.float32)}
    with Counter.load(save_toy(tmp_path / "toy", constants=tie_free).folder) as counter:
        counter.backend.input[:] = rng.integers(0, 256, (192, 256, 3))
        outputs = counter.backend.run()
    expected = peak_local_max(outputs["density"][0, 0], min_distance=1, exclude_border=False)
    cells, _ = peak_cells(outputs["peaks"][0, 0], 1e-6)
    assert len(cells) > 100
    assert sorted(cells.tolist()) == sorted(expected[:, ::-1].tolist())


def test_the_skimage_finder_gives_the_same_points(toy):
    picture = dots([(3, 3), (50.7, 61.2), (200.9, 100.4)])
    with Counter.load(toy) as fast, Counter.load(toy, finder="skimage") as slow:
        assert np.allclose(fast(picture).points_xy, slow(picture).points_xy)
        assert np.allclose(fast(picture).scores, slow(picture).scores)


@pytest.mark.parametrize(
    "top",
    [
        [(4, 4), (5, 4)],
        [(4, 4), (5, 5)],
        [(4, 4), (5, 4), (4, 5), (5, 5)],
        [(x, 4) for x in range(9)],
    ],
)
def test_a_flat_top_is_one_point(top):
    peaks = np.zeros((12, 12), np.float32)
    peaks[tuple(np.transpose(top)[::-1])] = peaks[10, 10] = 0.5
    assert peak_cells(peaks, 0.1)[0].tolist() == [[4, 4], [10, 10]]


def test_peaks_at_the_end_of_one_row_and_the_start_of_the_next_are_two():
    peaks = np.zeros((4, 6), np.float32)
    peaks[1, 5] = peaks[2, 0] = 1
    assert len(peak_cells(peaks, 0.1)[0]) == 2
