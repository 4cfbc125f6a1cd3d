"""The shipped models on real trees, where the development data lies beside the project."""

import pytest

from benchmarks import away
from benchmarks.programs import PROJECT
from edgecount import Counter
from edgecount.runtime.model import open_model

DATA = PROJECT.parent / "shared/data"

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the data sets are not here")


@pytest.mark.parametrize("photos", ["apples-ripe/val", "apples-green/val"])
@pytest.mark.parametrize("name", ["apple", "apple-boxes"])
def test_it_is_as_accurate_as_its_card_says(run, name, photos):
    measured, promised = (
        run("eval", DATA / photos, "-m", name, "--json").record,
        open_model(name).card.accuracy[photos],
    )
    assert measured["objects"] == promised["objects"]
    assert measured["pmae"] <= min(promised["pmae"] + 0.3, 11)
    assert abs(measured["bias_percent"]) <= min(abs(promised["bias_percent"]) + 0.3, 8)
    assert measured["map"] >= promised["map"] - 0.005


@pytest.mark.parametrize("name", ["apple", "apple-boxes"])
def test_it_counts_in_an_orchard_that_it_never_saw(run, name):
    measured = run("eval", DATA / away.SHEETS, "-m", name, "--json").record
    assert (measured["f1"] >= 0.78, measured["pmae"] <= 18) == (True, True)


@pytest.mark.parametrize("name", ["apple", "apple-boxes"])
def test_near_apples_leave_the_other_fruit_counted(run, name):
    photos = [DATA.parent / f"cases/near-fruit/{near}.jpg" for near in ("none", "one", "three")]
    counts = [record["count"] for record in run("count", *photos, "-m", name, "--json").records]
    assert counts[0] > 50
    assert counts == pytest.approx([counts[0], counts[0] + 1, counts[0] + 3], abs=2)


@pytest.mark.parametrize("name", ["apple", "apple-boxes"])
def test_oranges_are_unfamiliar_and_its_own_orchard_is_not(run, name):
    for photos, least, most in (("oranges", 0.8, 1), ("apples-green/val", 0, 0.1)):
        records = run("count", DATA / photos, "-m", name, "--json").records
        assert least <= sum(one["unfamiliar"] for one in records) / len(records) <= most


def test_pale_apples_are_found_and_tape_seldom_passes_for_one():
    with Counter.load("apple") as counter:
        counted = away.count_all(counter, away.tagged_apples(DATA)[::3])
    tagged = sum(len(one.photo.points_xy) for one in counted)
    assert sum(one.hits for one in counted) >= 0.97 * tagged
    assert sum(map(away.points_on_tape, counted)) <= 0.01 * sum(o.found.count for o in counted)
