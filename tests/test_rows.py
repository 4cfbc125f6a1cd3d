"""Rows from a simulated track, whose truth is known."""

from pathlib import Path

import numpy as np
import pytest

from benchmarks.report import PATTERNS, right_share
from benchmarks.report_faults import change
from edgecount import api
from edgecount.synthetic.surveyed_block import NEW_YEAR_S, SimulatedBlock
from tests.blocks import BLOCK, TRUE, write_geojson


def report(*surveys, **options):
    return api.report(surveys, out="report", **options).as_json()


def counts(record):
    return [row["count"] for row in record["rows"]]


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize(("noise_m", "drift_m", "least"), [(0.03, 0, 0.99), (0.1, 1, 0.95)])
def test_fruit_is_in_its_own_row(pattern, noise_m, drift_m, least):
    block = SimulatedBlock(20, 70, fruit_a_metre=2, seed=41)
    path = block.drive(Path("s.db"), *PATTERNS[pattern], noise_m, drift_m, stops=5)
    assert right_share(block, path) >= least


@pytest.mark.parametrize("bearing", [0, 45, 90, 135, 200, 315])
@pytest.mark.parametrize("place", [(-41.2, 179.9999), (46.6, -120.5)])
def test_any_direction_anywhere_and_turns_are_in_no_row(bearing, place):
    block = SimulatedBlock(4, 60, fruit_a_metre=5, bearing=bearing, place=place)
    record = report(block.drive(Path("s.db")))
    assert counts(record) in (TRUE, TRUE[::-1])
    assert record["left_out"] == {"outside_rows": 64, "driven_again": 0, "no_position": 0}
    assert record["blocks"][0]["row_spacing_m"] == pytest.approx(3.5, abs=0.1)


@pytest.mark.parametrize("spacing_m", [2.6, 4.5, 7.0])
def test_the_spacing_is_found(spacing_m):
    path = SimulatedBlock(6, 60, spacing_m, 3).drive(Path("s.db"))
    change(path, f"UPDATE passes SET distance_m = {0.4 * spacing_m}")
    record = report(path)
    assert len(record["rows"]) == 6
    assert record["blocks"][0]["row_spacing_m"] == pytest.approx(spacing_m, rel=0.03)


@pytest.mark.parametrize("left_m", [-0.5, 0.4])
def test_an_antenna_off_the_middle_of_the_alley(left_m):
    record = report(BLOCK.drive(Path("s.db"), antenna_left_m=left_m))
    assert counts(record) == pytest.approx(TRUE, rel=0.01)


def test_a_side_driven_twice_or_a_survey_given_twice_is_added_once():
    first = BLOCK.drive(Path("monday.db"), [0, 1, 2, 1])
    second = BLOCK.drive(Path("tuesday.db"), [4, 3, 2], utc_s=NEW_YEAR_S + 86400, seed=1)
    Path("copy.db").write_bytes(first.read_bytes())
    record = report(first, second, "copy.db")
    assert counts(record) == pytest.approx(TRUE, rel=0.005)
    assert record["raw_count"] == record["count"] + sum(record["left_out"].values())
    assert record["left_out"]["driven_again"] > 1000


def test_a_skipped_row_is_not_seen_and_not_zero():
    record = report(BLOCK.drive(Path("s.db"), [0, 1, 4]), row_spacing=3.5)
    assert [row["seen_share"] for row in record["rows"]] == [1, 0, 1, 1]
    assert (counts(record)[1], counts(record)[3]) == (None, TRUE[3])


def test_a_dead_camera_and_a_lost_fix_are_gaps():
    path = BLOCK.drive(Path("s.db"), stops=0)
    change(
        path,
        "DELETE FROM fruit WHERE pass = 1 AND time_s BETWEEN 10 AND 30;"
        "INSERT INTO gaps VALUES (1, 10, 30, 'dead');"
        "DELETE FROM fixes WHERE time_s BETWEEN 190 AND 210 OR time_s BETWEEN 100 AND 105;"
        "UPDATE fixes SET latitude = latitude + 0.01 WHERE time_s = 60",
    )
    record = report(path)
    shares = [row["seen_share"] for row in record["rows"]]
    assert shares == pytest.approx([0.75, 1, 1, 0.77], abs=0.04)
    assert counts(record)[1:3] == TRUE[1:3]
    assert record["left_out"]["no_position"] == TRUE[0] - counts(record)[0]


def test_backing_up_stays_one_visit_of_the_same_side():
    path = BLOCK.drive(Path("s.db"), stops=0)
    # After 30 s it backs up for 15 s, comes forward again, and has no new fruit meanwhile.
    script = "UPDATE fruit SET time_s = time_s + 30 WHERE time_s > 30;"
    for table, key, rest in (
        ("fixes", "drive", "latitude, longitude, quality"),
        ("looks", "pass", "moved, flaw, unfamiliar"),
    ):
        number = "frame + {0}, " if table == "looks" else ""
        script += f"""
            CREATE TEMP TABLE old AS SELECT * FROM {table};
            DELETE FROM {table} WHERE time_s > 30;
            INSERT INTO {table} SELECT {key}, {number.format(10**5)}60 - time_s, {rest} FROM old
                WHERE time_s > 15 AND time_s < 30;
            INSERT INTO {table} SELECT {key}, {number.format(10**6)}time_s + 30, {rest} FROM old
                WHERE time_s >= 15;
            DROP TABLE old;"""
    change(path, script)
    assert counts(report(path)) == TRUE


def test_two_blocks_that_lie_differently():
    other = SimulatedBlock(3, 40, fruit_a_metre=5, bearing=100, place=(46.62, 11.182))
    record = report(BLOCK.drive(Path("a.db")), other.drive(Path("b.db")))
    assert [(row["block"], row["row"]) for row in record["rows"]][3:5] == [("1", "4"), ("2", "1")]
    assert counts(record)[:4] == TRUE


@pytest.mark.parametrize("drift_m", [0, 1])
def test_given_rows_keep_their_names_whichever_way_they_are_drawn(drift_m):
    lines = [
        ("LineString", (np.array([0, 60]) + 3.5j * (n + 0.5))[:: (-1) ** n], {"Row ID": f"K{n}"})
        for n in (3, 2, 1, 0)
    ]
    record = report(BLOCK.drive(Path("s.db"), drift_m=drift_m), rows=write_geojson(lines))
    assert [row["row"] for row in record["rows"]] == ["K3", "K2", "K1", "K0"]
    assert counts(record) == pytest.approx(TRUE, rel=0.01)
    assert all(row["sides"].keys() == {"east", "west"} for row in record["rows"])


def test_a_polygon_names_a_block_and_cuts_the_track():
    half = [("Polygon", [-2 - 1j, 27 - 1j, 27 + 15j, -2 + 15j, -2 - 1j], {"name": "Gala"})]
    record = report(BLOCK.drive(Path("s.db")), rows=write_geojson(half))
    assert record["blocks"][0]["block"] == "Gala"
    assert record["blocks"][0]["length_m"] == pytest.approx(4 * 28, abs=9)


def test_marks_name_the_alleys_and_a_missed_press_is_an_error(run):
    path = BLOCK.drive(Path("s.db"), [1, 2, 3], stops=0)
    change(path, "INSERT INTO marks VALUES (1, 0, 'A'), (1, 46, 'B'), (1, 88, 'C')")
    record = report(path, rows="marks")
    assert [row["row"] for row in record["rows"]] == ["A", "B", "C"]
    assert record["count"] == report(path)["count"]
    change(path, "DELETE FROM marks WHERE name = 'C'")
    assert "a press was missed" in run("report", path, "--rows", "marks").err


def test_with_no_gps_marks_split_the_video_and_every_fruit_stays():
    path = BLOCK.drive(Path("s.db"), [1, 2], stops=0)
    change(path, "DELETE FROM fixes; INSERT INTO marks VALUES (1, 43, 'B')")
    record = report(path)
    assert [(row["row"], row["per_m"]) for row in record["rows"]] == [
        ("unmarked", None),
        ("B", None),
    ]
    assert record["count"] == record["raw_count"]


def test_with_no_gps_the_fruit_of_the_first_and_last_frames_stays():
    first_s, last_s = 0.2, 0.9
    assert first_s + (last_s - first_s) < last_s  # by rounding
    path = BLOCK.drive(Path("s.db"), [1], stops=0)
    at_the_ends = f"SET time_s = iif({{}} % 2, {first_s}, {last_s})".format
    change(path, f"DELETE FROM fixes; UPDATE looks {at_the_ends('frame')}")
    change(path, f"UPDATE fruit {at_the_ends('track')}")
    record = report(path)
    assert record["count"] == record["raw_count"] > 0


def test_two_dates_are_compared_where_both_saw():
    bloom = SimulatedBlock(4, 60, fruit_a_metre=20).drive(Path("bloom.db"), [0, 1, 2])
    record = report(BLOCK.drive(Path("fruit.db")), before=[bloom])
    assert counts(record) == TRUE
    assert record["change"] == pytest.approx(0.25, abs=0.02)
    assert (record["rows"][0]["before"], record["rows"][0]["change"]) == (None, None)
