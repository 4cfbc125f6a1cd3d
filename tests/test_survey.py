import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

from benchmarks.programs import running, until
from edgecount import Counter, EdgecountError
from edgecount.common.flaws import flaw_of
from edgecount.scanning import recorder
from edgecount.sources.masks import read_mask
from edgecount.survey import writer
from edgecount.survey.store import writing
from edgecount.synthetic.orchard import draw_scene
from edgecount.synthetic.surveyed_block import NEW_YEAR_S
from edgecount.tracking.row_counter import RowCounter
from tests.fakes.camera import ROW_XY
from tests.fakes.gps import gga, rmc
from tests.needs import needs
from tests.surveys import rows, write_clip

PLACES = np.r_[0:1600:16, [1600] * 5, 1600:1000:-16, 1000:2000:16]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clip") / "row.avi", PLACES)


@pytest.fixture
def scan(run, toy, clip):
    return lambda *flags, source=clip: run("scan", source, "-m", toy, "--json", *flags)


def test_it_holds_what_was_counted_and_how(scan):
    count = scan("--out", "s.db").record["count"]
    assert count == scan().record["count"] == pytest.approx((ROW_XY[:, 0] < 2248).sum(), abs=1)
    assert rows("SELECT count(*) FROM fruit") == [(count,)]
    assert rows("SELECT json_extract(model, '$.name') FROM runs") == [("toy",)]
    assert rows("SELECT max(abs(moved)) FROM looks")[0][0] == pytest.approx(2000 / 256, rel=0.05)
    assert [path.name for path in Path().glob("s.db*")] == ["s.db"]


@pytest.mark.parametrize("frame", [1, 40, 103, 125, len(PLACES)])
def test_an_interrupted_clip_ends_with_the_same_fruit(scan, monkeypatch, frame):
    scan("--out", "whole.db")
    update = RowCounter.update

    def interrupt(self, *arguments, **options):
        if self.frames + 1 == frame:
            raise KeyboardInterrupt
        return update(self, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(RowCounter, "update", interrupt)
        patch.setattr(recorder, "_SAVE_EVERY_S", 0.01)
        assert scan("--out", "s.db").status != 0
    ran = scan("--out", "s.db", "--csv", "fruit.csv")
    assert ("carrying on" in ran.err) == (frame > 1)
    assert rows("SELECT * FROM fruit") == rows("SELECT * FROM fruit", "whole.db")
    assert len(Path("fruit.csv").read_text().splitlines()) == ran.record["count"] + 1


def test_a_kill_leaves_a_survey_that_opens_and_carries_on(scan, toy, clip):
    command = sys.executable, "-m", "edgecount", "scan", clip, "-m", toy, "--out", "s.db"
    with running(*command, "--zoom", 2.5):  # slowly
        until(lambda: Path("s.db").exists() and rows("SELECT * FROM fruit"))
    assert rows("PRAGMA integrity_check") == [("ok",)]
    assert (
        scan("--out", "s.db", "--zoom", 2.5).record["count"] == scan("--zoom", 2.5).record["count"]
    )


def test_every_commit_and_rename_reaches_the_disk(toy, clip):
    needs("strace")
    calls = "trace=fsync,fdatasync,rename,renameat,renameat2,pwrite64"
    command = sys.executable, "-m", "edgecount", "scan", clip, "-m", toy, "--out", "s.db"
    subprocess.run(
        ["strace", "-fy", "--seccomp-bpf", "-e", calls, "-o", "trace", *command], check=True
    )
    events = ""
    for line in Path("trace").read_text().splitlines():
        for letter, form in {
            "n": r"sync\(\d+<.*partial.db>",
            "r": r"rename\w*\(.*partial.db",
            "d": rf"sync\(\d+<{Path.cwd()}>",
            "w": r"pwrite64\(\d+<.*s.db-wal>",
            "W": r"sync\(\d+<.*s.db-wal>",
            "m": r"pwrite64\(\d+<.*/s.db>",
            "M": r"sync\(\d+<.*/s.db>",
        }.items():
            events += letter * bool(re.search(form, line))
    assert "nrd" in events
    assert events.count("wW") > 5
    assert not re.search("w[^wW]|m[^mM]|[wm]$", events)


def test_nothing_is_overwritten_or_added_twice(scan, clip, run):
    count = scan("--out", "s.db").record["count"]
    again = scan("--out", "s.db", source=shutil.copy(clip, "renamed.avi"))
    assert (again.record["count"], "not added again" in again.err) == (count, True)
    assert "whose mask was None" in scan("--out", "s.db", "--mask", "top=5%").err
    assert "whose model was" in run("scan", clip, "--out", "s.db").err
    assert rows("SELECT count(*) FROM fruit") == [(count,)]
    Path("notes.db").write_text("mine")
    assert "is not a survey" in scan("--out", "notes.db").err
    assert Path("notes.db").read_text() == "mine"
    with writing(Path("s.db")):
        assert "by another edgecount" in scan("--out", "s.db").err


def test_a_newer_format_is_refused(scan):
    scan("--out", "s.db")
    with closing(sqlite3.connect("s.db")) as survey:
        survey.execute("PRAGMA user_version = 3")
    assert "Upgrade edgecount" in scan("--out", "s.db").err


def test_a_filling_disk_stops_pictures_and_then_recording(scan, monkeypatch):
    count = scan().record["count"]
    monkeypatch.setattr(writer, "free_mb", lambda folder: 500)
    assert scan("--out", "low.db").record["count"] == count
    assert rows("SELECT count(*) FROM keyframes", "low.db") == [(0,)]
    free = iter([5000] * 2)
    monkeypatch.setattr(writer, "free_mb", lambda folder: next(free, 50))
    ran = scan("--out", "s.db")
    assert (ran.status, ran.out, "50 MB free" in ran.err) == (1, "", True)
    monkeypatch.setattr(writer, "free_mb", lambda folder: 5000)
    assert scan("--out", "s.db").record["count"] == count


def test_keyframes_can_be_counted_again_and_say_when_they_are_capped(scan):
    count = scan("--out", "s.db").record["count"]
    assert scan("--out", "again.db", source="s.db").record["count"] == pytest.approx(
        count, rel=0.02
    )
    assert rows("SELECT uuid FROM drives", "again.db") == rows("SELECT uuid FROM drives")
    assert "size cap" in scan("--out", "capped.db", "--keyframes-mb", 0).err
    assert scan(source="capped.db").status == 1


def test_a_log_beside_the_video_is_put_on_its_clock(scan, clip):
    clocks = [f"0000{second:02}" for second in range(50)]
    clip.with_suffix(".NMEA").write_text("".join(gga(c) + rmc(c) for c in clocks))
    flags = "--out", "s.db", "--gps", ".nmea"
    assert "--gps-offset" in scan(*flags, "--side", "Left").err
    assert scan(*flags, "--side", "Left", "--gps-offset", 12.5, "--aside", 0.4).status == 0
    assert rows("SELECT min(time_s), count(*) FROM fixes") == [(-12.5, 50)]
    assert rows("SELECT utc_at_zero, side, aside_m FROM runs, passes") == [
        (NEW_YEAR_S + 12.5, "left", 0.4)
    ]


def test_a_mask_leaves_out_the_ground_but_not_fruit_that_passes_behind_the_tractor(scan):
    passed = ROW_XY[ROW_XY[:, 0] < 2248]
    assert scan("--mask", "Bottom = 25 %").record["count"] == pytest.approx(
        (passed[:, 1] < 144).sum(), abs=1
    )
    pillar = np.full((96, 128), 255, np.uint8)
    pillar[:, 32:96] = 0
    cv2.imwrite("pillar.png", pillar)
    assert scan("--mask", "pillar.png").record["count"] == pytest.approx(len(passed), rel=0.03)


@pytest.mark.parametrize("text", ["bottom=0.2", "ground", "top=50% bottom=50%", "none.png"])
def test_an_unclear_mask_is_refused(text):
    with pytest.raises(EdgecountError):
        read_mask(text)


def test_flaws():
    bgr = draw_scene().bgr
    spoiled = bgr, bgr // 8, cv2.multiply(bgr, (6, 6, 6, 0)), cv2.blur(bgr, (11, 1)), bgr * 0 + 99
    assert list(map(flaw_of, spoiled)) == [None, "dark", "blown out", "blurred", "blank"]


def test_a_resumed_scan_keeps_the_zoom_that_it_had_settled_on(run, monkeypatch):
    Path("row").mkdir()
    for number in range(4):
        cv2.imwrite(f"row/{number}.png", draw_scene(number, (512, 384), 30, 5 + 2 * number).bgr)
    zooms, look = [], Counter.infer

    def watched(self, bgr, zoom, least):
        zooms.append(zoom)
        if len(zooms) == cut:
            raise KeyboardInterrupt
        return look(self, bgr, zoom, least)

    monkeypatch.setattr(Counter, "infer", watched)
    monkeypatch.setattr(recorder, "_SAVE_EVERY_S", 0)
    cut = 0
    run("scan", "row")
    whole, zooms, cut = zooms, [], len(zooms)
    for _ in range(2):
        run("scan", "row", "--out", "s.db")
    assert zooms == whole + whole[-1:]
