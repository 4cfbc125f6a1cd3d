"""The vote on the front row's size, from votes that are drawn as training would teach them."""

import math

import numpy as np
import pytest
import torch

from edgecount.modelling.labels.density import paint_discs
from edgecount.modelling.networks.base import Votes
from edgecount.modelling.networks.front_row import VOTE_RADIUS_SHARE, VOTE_STRIDE, front_row_size

USUAL_PX = 24


def size_of(layers, foliage=1.0):
    """`layers` are counts of objects by their size over the usual one. Later ones are in front."""
    rng, sizes = np.random.default_rng(0), np.full((96, 128), np.nan, np.float32)
    for times, count in layers.items():
        each = times * np.exp(rng.normal(0, 0.08, count))
        places = rng.uniform(0, (1024, 768), (count, 2))
        paint_discs(sizes, places, VOTE_RADIUS_SHARE * USUAL_PX * each, np.log(each), VOTE_STRIDE)
    fruit = torch.tensor(np.stack([np.where(np.isnan(sizes), -9, 4), np.nan_to_num(sizes)]))
    leaves = torch.tensor([2, math.log(foliage)]).view(1, 2, 1, 1).expand(1, 2, 24, 32)
    return front_row_size(Votes(fruit[None].float(), leaves, None), USUAL_PX).exp().item()


@pytest.mark.parametrize("row", [12, 50, 200])
@pytest.mark.parametrize("times", [2, 3, 5, 7])
@pytest.mark.parametrize("near", [1, 3])
def test_near_objects_do_not_move_it(row, times, near):
    assert size_of({1: row, times: near}) == pytest.approx(size_of({1: row}), rel=0.03)


def test_nor_does_a_near_branch():
    assert size_of({1: 100, 2.5: 10}) == pytest.approx(1, rel=0.05)


def test_a_front_row_wins_over_a_fuller_row_behind_that_shows_through_it():
    assert size_of({1: 50, 2.2: 20}, foliage=1) == pytest.approx(2.2, rel=0.12)


def test_a_tree_with_three_apples_is_the_front_row_if_its_leaves_fill_the_picture():
    assert size_of({0.8: 20, 2: 3}, foliage=1.8) == pytest.approx(2, rel=0.15)


def test_with_no_fruit_the_foliage_tells():
    assert size_of({}, foliage=1.5) == pytest.approx(1.5, rel=0.02)
