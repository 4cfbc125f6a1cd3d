"""The shipped models on real trees, where the development data lies beside the project."""

import pytest

from benchmarks.programs import PROJECT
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
    assert measured["pmae"] <= min(promised["pmae"] + 0.3, 10)
    assert abs(measured["bias_percent"]) <= min(abs(promised["bias_percent"]) + 0.3, 5)
    assert measured["map"] >= promised["map"] - 0.005
