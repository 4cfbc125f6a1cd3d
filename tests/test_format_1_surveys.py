"""Surveys that release 0.1.0 wrote, with its own report of each in reports.json."""

import json
import os
import shutil
from pathlib import Path

import pytest

from edgecount.survey import format_1
from edgecount.survey.store import fold_in_log, writing
from tests.fakes.camera import dots_between
from tests.running_unit import FIRST, drive_to, unit
from tests.surveys import rows

STORED = Path(__file__).parent / "data/format-1"
NAMES = ["finished", "killed", "killed-after-break", "live"]
SCAN = "scan drive.avi -m model --gps drive.nmea --side left --mask bottom=25%".split()  # noqa: SIM905
WHOLE_COUNT = 103
FRUIT = "SELECT * FROM fruit"


@pytest.fixture(autouse=True)
def _copies(_offline_and_apart):
    shutil.copytree(STORED / "surveys", Path(), dirs_exist_ok=True)
    shutil.copytree(STORED / "model", "model")


def stored_bytes(name):
    return [
        path.read_bytes()
        for path in sorted(Path().glob(f"{name}.sqlite*"))
        if "shm" not in path.name
    ]


def version(path):
    return rows("PRAGMA user_version", path)[0][0]


@pytest.mark.parametrize("name", NAMES)
def test_its_report_is_the_same_before_and_after_its_migration(run, name):
    path, before = Path(f"{name}.sqlite"), stored_bytes(name)
    expected = json.loads(Path("reports.json").read_text())[name]
    del expected["suggested"]  # advice, which is not stored, and now avoids a row's doubtful end
    if name == "live":  # 0.1.0 took its Stop between two rows for most of the first, unseen
        for figures in (
            *expected["blocks"],
            expected["rows"][0],
            expected["rows"][0]["sides"]["left"],
        ):
            figures["seen_share"] = 1.0
        del expected["warnings"][0]
    warnings, record = expected.pop("warnings"), run("report", path, "--keyframes", "--json").record
    assert record.items() >= expected.items()
    assert set(record["warnings"]) >= set(warnings)
    assert run("scan", path, "-m", "model").status == 0
    assert (stored_bytes(name), version(path)) == (before, 1)
    with writing(path):
        pass
    assert version(path) == 2
    assert run("report", path, "--json").record.items() >= expected.items()


@pytest.mark.parametrize("name", NAMES[:3])
def test_a_finished_scan_stands_and_an_interrupted_one_is_begun_again(run, name):
    expected = rows(FRUIT, "finished.sqlite")
    ran = run(*SCAN, "--out", f"{name}.sqlite", "--json")
    assert (ran.record["count"], "begun again" in ran.err) == (WHOLE_COUNT, name != "finished")
    assert len(rows(FRUIT, f"{name}.sqlite")) == WHOLE_COUNT
    assert rows(FRUIT, "finished.sqlite") == expected


@pytest.mark.parametrize("change", [("--mask", "top=5%"), ("--zoom", 2), ("--gps-offset", 1)])
def test_other_settings_are_still_refused(run, change):
    command = SCAN[:-2] if "--mask" in change else SCAN
    assert "holds a scan of this whose" in run(*command, *change, "--out", "killed.sqlite").err


def test_its_mask_carries_over_to_its_keyframes(run):
    command = "scan", "finished.sqlite", "-m", "model", "--json"
    counts = [run(*command, *mask).record["count"] for mask in ((), SCAN[-2:], ("--mask", "none"))]
    assert counts[0] == counts[1] < counts[2]


def test_a_unit_does_not_count_the_view_that_it_was_killed_at_again():
    Path("surveys").mkdir()
    for path in Path().glob("live.sqlite*"):
        path.rename(FIRST + path.name.removeprefix("live.sqlite"))
    os.utime(FIRST)
    with unit("model", 700) as (service, camera):
        drive_to(camera, 1000)
        assert service.rows.done == ["12A", "13A"]
    assert len(rows(FRUIT, FIRST)) == pytest.approx(dots_between(0, 1000), abs=1)


def test_a_migrated_survey_has_a_new_ones_tables():
    def tables(path):
        with writing(Path(path)) as survey:
            names = survey.execute("SELECT name FROM sqlite_schema ORDER BY name").fetchall()
            return {
                name: list(map(tuple, survey.execute(f"PRAGMA table_info({name})")))
                for (name,) in names
            }

    assert tables("killed.sqlite") == tables("new.sqlite")


def test_a_migration_that_is_cut_short_leaves_format_1(run, monkeypatch):
    def cut(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(format_1, "_counted_in_view", cut)
        assert run(*SCAN, "--out", "killed.sqlite").status != 0
    assert version("killed.sqlite") == 1
    assert run(*SCAN, "--out", "killed.sqlite", "--json").record["count"] == WHOLE_COUNT


def test_a_download_folds_the_log_in_and_keeps_the_format():
    fold_in_log(Path("live.sqlite"))
    assert [path.name for path in Path().glob("live.sqlite*")] == ["live.sqlite"]
    assert (version("live.sqlite"), len(rows(FRUIT, "live.sqlite"))) == (1, 74)


def test_a_unit_that_has_been_moved_keeps_its_fruit():
    before = rows(FRUIT, "live.sqlite")
    Path("surveys").mkdir()
    fold_in_log(Path("live.sqlite"))
    Path("live.sqlite").rename(FIRST).touch()
    with unit("model", 2000) as (_, camera):
        drive_to(camera, 2200)
    after = rows(FRUIT, FIRST)
    assert after[: len(before)] == before
    assert len(after) - len(before) == pytest.approx(dots_between(2000, 2200), abs=1)
