"""Every fruit of a survey is counted or left out by name, and no fault moves the load."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

from benchmarks.report_faults import (
    as_video,
    change,
    duration_s,
    flaw,
    keep_between,
    offset_log,
    swap_sides,
    trial,
)
from edgecount import EdgecountError, api
from edgecount.survey.records import NOT_RECORDING
from edgecount.synthetic.surveyed_block import NEW_YEAR_S, SimulatedBlock
from tests.blocks import BLOCK, TRUE, write_geojson
from tests.surveys import rows

SEEDS = range(6)
DENSE = SimulatedBlock(rows=4, length_m=60, fruit_a_metre=20)


def report(*surveys, **options):
    found = api.report(surveys, out="out", **options)
    assert found.count + sum(found.left_out.values()) == found.raw_count
    return found


def counts(found):
    return [row["count"] or 0 for row in found.rows]


def stretches():
    lines = csv.DictReader(Path("out/stretches.csv").read_text("utf-8-sig").splitlines())
    return np.array([float(line["visible"] or "nan") for line in lines])


def random_block(seed):
    rng = np.random.default_rng(seed)
    block = SimulatedBlock(int(rng.integers(3, 6)), rng.uniform(45, 90), seed=seed)
    return rng, block, block.drive(Path("whole.db"))


@pytest.mark.parametrize("seed", SEEDS)
def test_flagging_a_stretch_does_not_move_its_load(seed):
    rng, _, survey = random_block(seed)
    loads = [row["per_m"] for row in report(survey).rows]
    for camera in (1, 2):
        start_s = rng.uniform(0, duration_s(survey))
        flaw(survey, camera, start_s, start_s + rng.uniform(5, 15), finds_one_in=1 + seed % 3)
    found = report(survey)
    assert found.raw_count == rows("SELECT count(*) FROM fruit", survey)[0][0]
    assert [row["per_m"] for row in found.rows] == pytest.approx(loads, rel=0.1)


@pytest.mark.parametrize("seed", SEEDS)
def test_splitting_or_repeating_a_stretch_does_not_move_its_load(seed):
    rng, block, whole = random_block(seed)
    expected, cut_s = counts(report(whole)), rng.uniform(0.2, 0.8) * duration_s(whole)
    first, second = block.drive(Path("first.db")), block.drive(Path("second.db"))
    keep_between(first, 0, cut_s + 1)
    keep_between(second, cut_s - 1, 1e6)
    assert counts(report(first, second)) == pytest.approx(expected, rel=0.02)
    again = block.drive(Path("again.db"), [1, 2], utc_s=NEW_YEAR_S + 7200, seed=1)
    found = report(whole, again)
    assert counts(found) == pytest.approx(expected, rel=0.01)
    assert found.left_out["driven_again"] > 0


@pytest.mark.parametrize("seed", [0, 1, 2, 9065])  # the last restarts while its receiver drifts
def test_a_block_with_random_faults_gives_the_clean_yield_or_the_cause(seed, tmp_path):
    outcome = trial(seed, tmp_path)
    assert (outcome.is_clean_refused, outcome.is_cause_named) == (False, True)
    assert abs(outcome.error or 0) < 0.03


def test_a_camera_that_faces_the_sun_along_two_rows_keeps_the_yield():
    survey = DENSE.drive(Path("s.db"), stops=0)
    report(survey)
    lines = "".join(f"{1 + n // 6},{1 + n % 6},{2 * stretches()[n]}\n" for n in range(0, 24, 3))
    Path("hand.csv").write_text(f"row,stretch,count\n{lines}")
    clean = report(survey, hand_counts="hand.csv").yield_["fruit"]["total"]
    flaw(survey, 1, 0, 43)
    flaw(survey, 1, 90, 135)
    found = report(survey, hand_counts="hand.csv")
    assert found.yield_["fruit"]["total"] == pytest.approx(clean, rel=0.03)
    assert found.left_out["not_seen"] > 0


def test_a_restart_at_the_end_of_a_row_does_not_shorten_it():
    first, second = (DENSE.drive(Path(name), stops=0) for name in ("first.db", "second.db"))
    keep_between(first, 0, 76)
    keep_between(second, 108, 1e6)
    found = report(first, second)
    assert [row["length_m"] for row in found.rows] == pytest.approx([60] * 4, abs=1.5)


def test_a_stretch_that_another_survey_might_cut_otherwise_is_not_suggested():
    found = report(SimulatedBlock(4, 45).drive(Path("s.db")))
    assert {place["stretch"] for place in found.suggested} == {1, 2, 3}


def test_two_cameras_with_no_side_both_count():
    survey = BLOCK.drive(Path("s.db"))
    change(survey, "UPDATE passes SET side = 'unknown'")
    found = report(survey)
    assert (counts(found), found.left_out["driven_again"]) == (TRUE, 0)


@pytest.mark.parametrize("overlap_px", [0, 200])
def test_an_upper_and_a_lower_camera_both_count_and_their_overlap_once(overlap_px):
    survey = DENSE.drive(Path("s.db"), sides=["left"])
    change(survey, "UPDATE fruit SET y_px = track * track * track * 7919 % 1399")
    expected, lower_from_px = counts(report(survey)), 700 - overlap_px / 2
    change(
        survey,
        "INSERT INTO passes SELECT 2, drive, 'csi://2', side, ahead_m, aside_m, distance_m,"
        " frames, dropped, result FROM passes",
        "CREATE TEMP TABLE lower AS SELECT * FROM fruit",
        f"UPDATE lower SET pass = 2, y_px = y_px - {lower_from_px}, time_s = time_s + 0.1",
        f"DELETE FROM fruit WHERE y_px >= {lower_from_px + overlap_px}",
        "INSERT INTO fruit SELECT * FROM lower WHERE y_px >= 0",
        "INSERT INTO looks SELECT 2, frame, time_s, moved, flaw, unfamiliar FROM looks",
    )
    found = report(survey)
    assert counts(found) == pytest.approx(expected, rel=0.03)
    assert found.left_out["driven_again"] == 0


def test_a_side_that_the_picture_does_not_show_is_asked_for():
    survey = as_video(BLOCK.drive(Path("s.db")))
    change(
        survey,
        "UPDATE passes SET side = 'unknown'",
        "UPDATE looks SET moved = 0",
        "UPDATE settings SET settings = json_set(settings, '$.gps_placed_by', 'offset')",
    )
    with pytest.raises(EdgecountError, match="does not show which side"):
        report(survey)


def test_a_wrong_side_is_named_and_corrected_with_no_new_scan():
    swap_sides(survey := BLOCK.drive(Path("s.db")))
    with pytest.raises(EdgecountError, match="moves as from a camera that looks left"):
        report(survey)
    assert counts(report(survey, side=["left", "right"])) == TRUE


@pytest.mark.parametrize(("ahead_s", "stops"), [(-9.5, 2), (1.2, 2), (6, 0), (-3, 0)])
def test_an_offset_is_recovered_from_stops_or_turns(ahead_s, stops):
    offset_log(survey := as_video(DENSE.drive(Path("s.db"), stops=stops)), ahead_s)
    found = report(survey)
    assert found.passes[0]["gps_shift_s"] == pytest.approx(ahead_s, abs=0.3)
    assert any("offset has been corrected" in warning for warning in found.warnings)


def test_a_log_at_another_rate_is_named():
    survey = as_video(BLOCK.drive(Path("s.db"), stops=0))
    change(survey, "UPDATE looks SET moved = 5 * moved")
    with pytest.raises(EdgecountError, match="--gps-rate"):
        report(survey)


def test_a_block_with_a_fiftieth_of_its_neighbours_load_is_reported():
    light = SimulatedBlock(4, 60, fruit_a_metre=0.4, place=(46.625, 11.18))
    found = report(DENSE.drive(Path("heavy.db")), light.drive(Path("light.db")))
    assert len(found.blocks) == 2
    assert min(block["count"] for block in found.blocks) == pytest.approx(
        sum(len(light.fruit(row, side)) for row in range(4) for side in (1, -1)), rel=0.05
    )


def test_one_class_is_compared_with_itself():
    for name in ("now.db", "then.db"):
        change(
            BLOCK.drive(Path(name)),
            "UPDATE fruit SET class_id = track % 2",
            "UPDATE runs SET model = json_set(model, '$.classes', json_array('red', 'green'))",
        )
    assert report("now.db", before="then.db", class_="red").change == pytest.approx(1)


def test_stop_and_start_between_rows_is_no_gap_without_gps():
    survey = BLOCK.drive(Path("s.db"), [1, 2], sides=["left"], stops=0)
    later = "SET time_s = time_s + 300 WHERE time_s > 43"
    change(
        survey,
        "DELETE FROM fixes",
        f"UPDATE looks {later}",
        f"UPDATE fruit {later}",
        f"INSERT INTO gaps VALUES (1, 43, 343.2, '{NOT_RECORDING}')",
        "INSERT INTO marks VALUES (1, -1, 'A'), (1, 343.2, 'B')",
    )
    assert [row["seen_share"] for row in report(survey).rows] == pytest.approx([1, 1], abs=0.01)


@pytest.mark.parametrize(("names", "expected"), [("14-11", "14 13 12 11"), ("2=B", "1 B 3 4")])
def test_rows_are_renamed_with_no_new_scan(names, expected):
    found = report(BLOCK.drive(Path("s.db")), row_names=names)
    assert [(row["row"], row["count"]) for row in found.rows] == list(
        zip(expected.split(), TRUE, strict=True)
    )


def row_lines(fields):
    return [("LineString", [3.5j * row, 60 + 3.5j * row], fields(row)) for row in (1, 3, 0, 2)]


@pytest.mark.parametrize("field", ["ROW_NUMBER", "Reihe"])
def test_rows_from_a_map_keep_their_names_whatever_the_field_is_called(field):
    lines = write_geojson(row_lines(lambda row: {field: f"0{4 - row}"}))
    found = report(BLOCK.drive(Path("s.db")), rows=lines)
    assert {row["row"]: row["count"] for row in found.rows} == {
        f"0{number}": count for number, count in enumerate(TRUE, 1)
    }


def test_two_fields_that_could_name_rows_are_asked_about():
    survey = BLOCK.drive(Path("s.db"))
    lines = write_geojson(row_lines(lambda row: {"Reihe": f"R{row}", "Sorte": f"S{row}"}))
    with pytest.raises(EdgecountError, match="--row-field"):
        report(survey, rows=lines)
    assert report(survey, rows=lines, row_field="reihe").rows[0]["row"].startswith("R")


def test_a_row_that_is_in_a_map_twice_is_named():
    lines = row_lines(lambda row: {"name": f"R{row}"})
    twice = write_geojson([*lines, (*lines[0][:2], {"name": "copy"})])
    with pytest.raises(EdgecountError, match="copy"):
        report(BLOCK.drive(Path("s.db")), rows=twice)


@pytest.mark.parametrize("name", ["rows.shp", "report.gpkg"])
def test_the_reports_own_layers_are_read_as_rows(name):
    report(survey := BLOCK.drive(Path("s.db")))
    shutil.copytree("out", "kept")
    assert counts(report(survey, rows=f"kept/{name}")) == TRUE
