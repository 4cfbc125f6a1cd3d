"""Hand counts, maps and the sheet of passes, as the trade saves them."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pyogrio.raw
import pytest
import shapely
from pyproj import Transformer

from benchmarks.report_faults import as_video, change
from edgecount.synthetic.route import on_earth
from edgecount.synthetic.surveyed_block import SimulatedBlock
from tests.blocks import BLOCK, TRUE
from tests.surveys import write_clip

HEADER = ("row", "stretch", "count", "notes")
COUNTS = [(1, 2, 150, "Äpfel"), (2, 3, 130, ""), (3, 1, 200, ""), (4, 4, 120, "")]


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    return BLOCK.drive(tmp_path_factory.mktemp("survey") / "s.db")


@pytest.fixture
def report(run, survey):
    return lambda *flags: run("report", survey, "--out", "out", "--json", *flags)


def saved(lines=COUNTS, header=HEADER, encoding="utf-8", separator=","):
    text = "\r\n".join(separator.join(map(str, line)) for line in [header, *lines])
    Path("hand.csv").write_text(text, encoding)
    return "--hand-counts", "hand.csv"


def test_hand_counts_as_excel_saves_them(report):
    expected = report(*saved()).record["yield"]
    assert report(*saved(encoding="cp1252", separator=";")).record["yield"] == expected
    assert report(*saved(encoding="utf-16", separator="\t")).record["yield"] == expected
    book = openpyxl.Workbook()
    for line in [("Block 7, by hand",), (), HEADER, *COUNTS]:
        book.active.append(line)
    book.create_sheet("empty")
    book.save("hand.xlsx")
    assert report("--hand-counts", "hand.xlsx").record["yield"] == expected


@pytest.mark.parametrize(
    ("header", "named"),
    [
        (("row", "bay", "count", "notes"), "'bay'"),
        (("row", "stretch", "count", "section"), "'section'"),
    ],
)
def test_a_column_that_could_be_a_place_is_named(report, header, named):
    ran = report(*saved([(*line[:3], 1) for line in COUNTS], header))
    assert (ran.status, named in ran.err, Path("out").exists()) == (1, True, False)


@pytest.mark.parametrize("slipped", [13, 1300])
def test_a_slipped_digit_stops_the_yield_until_it_is_confirmed(report, slipped):
    lines = [COUNTS[0], (2, 3, slipped, ""), *COUNTS[2:]]
    assert f"line 3: {slipped} for row 2, stretch 3" in report(*saved(lines)).err
    lines[1] = (2, 3, slipped, "Yes")
    lines[0] = (*COUNTS[0][:3], "")
    assert report(*saved(lines, (*HEADER[:3], "confirmed"))).record["yield"]


def test_counts_of_one_tree_against_stretches_give_no_yield(report):
    ran = report(*saved([(row, stretch, count // 8, "") for row, stretch, count, _ in COUNTS]))
    assert (ran.status, "one tree" in ran.err) == (1, True)


def test_an_interval_is_never_of_zero_width(report):
    lines = [(row, 2 * count) for row, count in enumerate(TRUE[:3], 1)]
    fruit = report(*saved(lines, ("row", "count"))).record["yield"]["fruit"]
    assert fruit["low"] < fruit["total"] == 2 * sum(TRUE) < fruit["high"]


@pytest.mark.parametrize(
    ("name", "crs", "kind"),
    [
        ("rows.kml", 4326, "LineString"),
        ("rows.shp", 32632, "LineString"),
        ("rows.gpkg", 3857, "LineString"),
        ("rows.geojson", 32632, "LineString"),
        ("trees.shp", 32632, "Point"),
    ],
)
def test_rows_in_any_format_and_projection(report, name, crs, kind):
    places = np.linspace(0, 60, 41) + 3.5j * np.arange(4)[::-1, None]
    projected = Transformer.from_crs(4326, crs, always_xy=True).transform
    corners = np.stack(projected(*on_earth(places, BLOCK.bearing)[::-1]), -1)
    shapes = (shapely.points if kind == "Point" else shapely.linestrings)(corners).ravel()
    names = np.array(list("ABCD"), object).repeat(len(shapes) // 4)
    field = "row" if kind == "Point" else "Name"
    how = {"geometry_type": kind, "crs": f"EPSG:{crs}", "driver": "KML" if crs == 4326 else None}
    pyogrio.raw.write(name, shapely.to_wkb(shapes), [names], [field], **how)
    found = {row["row"]: row["count"] for row in report("--rows", name).record["rows"]}
    assert found == pytest.approx(dict(zip("ABCD", TRUE, strict=True)), abs=2)


def test_the_geopackage_has_the_fruit_the_track_and_the_date(report):
    report()
    layers = {name for name, _ in pyogrio.list_layers("out/report.gpkg")}
    assert layers >= {"rows", "stretches", "fruit", "track"}
    about, _, fruit, columns = pyogrio.raw.read("out/report.gpkg", layer="fruit")
    assert len(fruit) == sum(TRUE)
    assert str(columns[list(about["fields"]).index("date")][0]) == "2027-01-01"


PHONE = SimulatedBlock(rows=3, length_m=40, fruit_a_metre=10)
SHEET = "file;row;side;direction;length;row spacing\n" + "".join(
    f"{row}{side}.MP4;{row};{side};{way};40 m;3,5\n"
    for row in range(3)
    for side, way in (("east", "out"), ("west", "back"))
)


@pytest.fixture
def walked(run):
    """Each row is filmed with no GPS, out along one side and back along the other."""
    surveys = []
    for row in range(3):
        alleys = [row, row + 1]
        for side in ("east", "west"):
            survey = as_video(PHONE.drive(Path(f"{row}{side}.db"), alleys, ["left"], stops=0))
            other_side = f"time_s {'>' if side == 'east' else '<'} 31"
            is_turn = " OR time_s BETWEEN 28 AND 34"
            change(
                survey,
                "DELETE FROM fixes",
                f"DELETE FROM fruit WHERE {other_side}{is_turn}",
                f"DELETE FROM looks WHERE {other_side}",
                f"UPDATE passes SET side = 'unknown', source = 'phone/{row}{side}.mp4'",
            )
            surveys.append(survey)
    Path("passes.csv").write_text(SHEET)
    return lambda *flags: run("report", *surveys, "--out", "out", "--json", *flags)


def test_with_only_a_phone_a_sheet_gives_the_whole_report(walked):
    record = walked("--passes", "passes.csv").record
    truth = [len(PHONE.fruit(row, 1)) + len(PHONE.fruit(row, -1)) for row in range(3)]
    assert [row["count"] for row in record["rows"]] == pytest.approx(truth, rel=0.03)
    assert len(record["suggested"]) == 10
    hand = saved([(row, 2 * count) for row, count in enumerate(truth)], ("row", "count"))
    crop = walked("--passes", "passes.csv", *hand, "--fruit-weight", "200g").record["yield"]
    assert crop["tonnes_per_ha"]["total"] == pytest.approx(sum(truth) * 4 / 420, rel=0.01)
    assert json.loads(Path("out/report.json").read_text())["yield"] == crop


def test_until_sides_are_paired_there_is_no_yield(walked):
    hand = saved([(f"{row}east.mp4", 900) for row in range(3)], ("row", "count"))
    assert "--passes" in walked(*hand).err


@pytest.mark.parametrize(
    ("right", "typed", "cause"),
    [
        ("1;west;back", "1;west;out", "its side or direction is wrong"),
        ("1;west;back", "1;east;out", "there twice"),
        ("1;west;back;40", "1;west;back;400", "not 400"),
        ("1west.MP4", "other.mp4", "no line for phone/1west.mp4"),
    ],
)
def test_a_slip_in_the_sheet_is_named(walked, right, typed, cause):
    Path("passes.csv").write_text(SHEET.replace(right, typed))
    assert cause in walked("--passes", "passes.csv").err


def test_scan_writes_the_sheet_and_never_over_what_was_typed(run, toy):
    sheet = Path("block-passes.csv")
    for number in (1, 2):
        clip = write_clip(Path(f"{number}.avi"), range(500 * number, 500 * number + 200, 20))
        run("scan", clip, "-m", toy, "--out", "block.sqlite")
    assert [line.split(",")[0] for line in sheet.read_text().splitlines()[1:]] == ["1.avi", "2.avi"]
    sheet.write_text(typed := sheet.read_text().replace("1.avi,", "1.avi,7"))
    run("scan", write_clip(Path("3.avi"), range(0, 200, 20)), "-m", toy, "--out", "block.sqlite")
    assert sheet.read_text() == typed
