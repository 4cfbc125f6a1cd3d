import csv
import shutil
from pathlib import Path

import cv2
import numpy as np
import pyogrio
import pyogrio.raw
import pytest
import shapely
from playwright.sync_api import sync_playwright

from benchmarks.report import covers
from edgecount.synthetic import demo_block as demo
from tests.blocks import BLOCK, TRUE, write_geojson
from tests.fakes.camera import view_at
from tests.needs import needs

PLACES = [(1, 2), (1, 5), (2, 3), (3, 1), (4, 4), (4, 6)]
HOSTILE = "=1+1<script>document.title='x'</script>Ž"


def table(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    return BLOCK.drive(tmp_path_factory.mktemp("survey") / "s.db")


@pytest.fixture
def report(run, survey):
    return lambda *flags, source=survey: run("report", source, "--out", "out", "--json", *flags)


@pytest.fixture
def hand(report):
    """Each place with three quarters of what the camera saw there."""
    report()
    seen = {
        (int(r["row"]), int(r["stretch"])): int(r["visible"]) for r in table("out/stretches.csv")
    }
    return [(row, stretch, 0.75 * seen[row, stretch]) for row, stretch in PLACES]


def typed(lines, header="row,stretch,count", form="{},{},{}"):
    Path("hand.csv").write_text("\n".join([header, *(form.format(*line) for line in lines)]))
    return "--hand-counts", "hand.csv"


def test_without_hand_counts_it_is_never_called_yield(report):
    record = report().record
    assert (record["count"], record["yield"]) == (sum(TRUE), None)
    page = Path("out/report.html").read_text().lower()
    assert ("visible fruit" in page, "yield" in page, "http" in page.replace("http-equiv", "")) == (
        True,
        False,
        False,
    )
    assert "visible fruit is not yield" in report("--fruit-weight", 180).err


def test_a_factor_below_one_gives_tonnes_and_bins_in_either_unit(report, hand):
    crop = report(*typed(hand), "--fruit-weight", "200g", "--row-spacing", "3,5 m").record["yield"]
    assert (crop["factor"], crop["fruit"]["total"]) == (0.75, round(0.75 * sum(TRUE)))
    assert crop["bins"]["total"] == pytest.approx(0.75 * sum(TRUE) * 0.2 / 400, rel=1e-3)
    assert crop["tonnes_per_ha"]["total"] == pytest.approx(
        crop["tonnes"]["total"] / 0.084, rel=0.02
    )
    per_m = float(table("out/rows.csv")[0]["per_m"])
    us = report(*typed(hand), "--fruit-weight", 7.0548, "--units", "US").record["yield"]
    assert us["tonnes"] == pytest.approx(crop["tonnes"], rel=1e-3)
    assert float(table("out/rows.csv")[0]["per_ft"]) == pytest.approx(0.3048 * per_m, abs=0.01)
    assert "ton/acre" in Path("out/report.html").read_text()


@pytest.mark.parametrize(
    ("header", "form", "comma"),
    [
        ("Hand counts, May\n\nROW;Stretch No.;Count (fruit)", "{};{};{}\n;;", True),
        ("\ufeffcount\trow\tsection\tnote", "{2}\tRow 0{0}\t{1}\tok", False),
        ("block,row,stretch,count\n1,1,1,\n,Total,,9999", "1,{}.0,{}.0,{}", False),
    ],
)
def test_hand_counts_as_people_type_them(report, hand, header, form, comma):
    clean = report(*typed(hand)).record["yield"]
    lines = [(*place, str(count).replace(".", ",") if comma else count) for *place, count in hand]
    assert report(*typed(lines, header, form)).record["yield"] == clean


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ((9, 1, 50), "line 8: the report has no row '9'"),
        ((2, 7, 50), "not one of 1 to 6"),
        ((2, "", 50), "not one of 1 to 6"),
        ((1, "1-2", 50), "counted twice"),
        ((2, 1, "1.200"), "in thousands"),
        ((2, 1, -4), "not a count"),
        ((2, 1, "many"), "not a number"),
    ],
)
def test_a_doubtful_hand_count_is_named(report, hand, line, cause):
    ran = report(*typed([*hand, line]))
    assert (ran.status, ran.out, cause in ran.err) == (1, "", True), ran.err


def test_trees(report):
    assert "--tree-spacing" in report(*typed([(1, 1, 5)], "row,tree,count")).err
    report("--tree-spacing", 2)
    trees = table("out/trees.csv")
    assert (len(trees), sum(int(tree["visible"]) for tree in trees)) == (
        pytest.approx(120, abs=2),
        sum(TRUE),
    )
    lines = [(tree["row"], tree["tree"], 2 * int(tree["visible"])) for tree in trees[::13]]
    assert (
        report(*typed(lines, "row,tree,count"), "--tree-spacing", 2).record["yield"]["factor"] == 2
    )
    report()
    assert not list(Path("out").glob("trees.*"))


def test_the_suggested_list_is_filled_in_kept_and_checked(report):
    report()
    zones = {(r["row"], r["stretch"]): r["zone"] for r in table("out/stretches.csv")}
    assert {zones[r["row"], r["stretch"]] for r in table("out/to-count.csv")} == {
        "light",
        "medium",
        "heavy",
    }
    sheet = Path("out/to-count.csv")
    sheet.write_text(filled := sheet.read_text().replace(",,", ",150,"))
    assert report("--hand-counts", sheet).record["yield"]["hand_counts"] == 10
    assert sheet.read_text() == filled
    assert "its position is" in report("--hand-counts", sheet, "--stretch", 5).err


def test_what_was_not_seen_is_filled_in_and_widens_the_interval(report, hand):
    whole = report(*typed(hand)).record["yield"]["fruit"]
    BLOCK.drive(Path("skips.db"), [0, 1, 4])
    lines = [line for line in hand if line[0] != 2]
    crop = report(*typed(lines), "--row-spacing", 3.5, source="skips.db").record["yield"]
    assert crop["filled_share"] == pytest.approx(0.25, abs=0.02)
    assert crop["fruit"]["low"] < whole["total"] < crop["fruit"]["high"]
    assert "did not see row 2" in report(*typed(hand), "--row-spacing", 3.5, source="skips.db").err


def test_the_interval_covers_the_truth():
    """Over 1,000 trials, a true 95% lies within 1.4 points of that 19 times in 20."""
    assert 0.93 <= np.mean([covers(seed, seed % 2) for seed in range(2000, 3000)]) <= 0.97


@pytest.mark.parametrize("kind", ["geojson", "shp"])
def test_gdal_reads_the_layers_and_names_stay_text(report, kind):
    names = [HOSTILE, "007", "3", "4"]
    lines = [
        ("LineString", np.array([0, 60]) + 3.5j * (3.5 - n), {"row": names[n]}) for n in range(4)
    ]
    report("--rows", write_geojson(lines))
    about, _, shapes, columns = pyogrio.raw.read(f"out/rows.{kind}")
    fields = dict(zip(about["fields"], columns, strict=True))
    assert (about["crs"], list(fields["row"]), list(fields["visible"])) == (
        "EPSG:4326",
        names,
        TRUE,
    )
    assert shapely.from_wkb(shapes[0]).coords[0] == pytest.approx((11.18, 46.62), abs=3e-4)
    assert pyogrio.read_info(f"out/stretches.{kind}")["features"] == 24
    about, _, shapes, columns = pyogrio.raw.read(f"out/zones.{kind}")
    assert list(columns[1]) == ["light", "medium", "heavy"]
    assert shapely.is_valid(shapely.from_wkb(shapes)).all()
    assert columns[-1].sum() == pytest.approx(0.084, abs=0.001)
    assert table("out/rows.csv")[0]["row"] == f"'{HOSTILE}"
    assert "<script>" not in Path("out/report.html").read_text()


def test_the_users_files_are_safe_and_bad_input_is_named(report, run):
    Path("out").mkdir()
    Path("out/rows.csv").write_text("mine")
    assert "would be replaced" in report().err
    assert "cannot be used as a survey" in report(source="out/rows.csv").err
    Path("out/rows.csv").unlink()
    report()
    assert "is an input" in report("--rows", "out/rows.geojson").err
    assert "is no map that is read" in report("--rows", "out/rows.csv").err
    Path("utm.json").write_text('{"geometry": {"type": "Point", "coordinates": [660000, 5165000]}}')
    assert "WGS 84" in report("--rows", "utm.json").err
    assert "outside 1 to 20 m" in report("--row-spacing", 350).err


def test_with_no_gps_the_load_is_along_the_video(run, toy, tmp_path):
    Path("row").mkdir()
    for x in range(0, 900, 30):
        cv2.imwrite(f"row/{x}.png", view_at(x))
    count = run("scan", "row", "-m", toy, "--out", "s.db", "--json").record["count"]
    run("scan", "row", "-m", toy, "--out", "again.db")
    assert run("report", "s.db", "again.db", "--keyframes", "--json").record["count"] == count
    page = Path("s-report/report.html").read_text()
    assert ("Load along the video" in page, "data:image/jpeg" in page) == (True, True)
    assert len(list(Path("s-report/keyframes/1").iterdir())) > 10


def test_the_demo_ends_with_a_page_that_fits_a_phone(run, monkeypatch):
    needs("chromium")
    monkeypatch.setattr(demo, "ROWS", 2)
    record = run("report", "--demo", "--json").record
    shown = demo.DemoBlock().shown.sum((1, 2))[::-1]
    # The model takes glimpses of the drawn, reddish trunks for fruit.
    assert [row["count"] for row in record["rows"]] == pytest.approx(shown, rel=0.2)
    with sync_playwright() as tool:
        browser = tool.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 360, "height": 740}, offline=True)
        page.goto(Path(record["report"]).absolute().as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 6
        assert page.locator("[aria-label=North]").is_visible()
