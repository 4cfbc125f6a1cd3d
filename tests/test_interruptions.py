"""A survey that goes missing, a disk that fills, and a command that is told to end."""

import errno
import itertools
import os
import shutil
import signal
import time
from pathlib import Path

import cv2
import pytest

from benchmarks.programs import until
from edgecount import Counter, api
from edgecount.common.errors import EdgecountError
from edgecount.survey import writer
from edgecount.synthetic.surveyed_block import SimulatedBlock
from tests.fakes.camera import dots_between
from tests.running_unit import FIRST, drive_to, unit
from tests.surveys import rows, write_clip
from tests.toys import dots

TAKE_AWAY = {
    "deleted": lambda path: Path(path).unlink(),
    "moved": lambda path: Path(path).rename("moved.db"),
    "replaced": lambda path: Path("other.db").replace(path),
    "folder deleted": lambda path: shutil.rmtree(Path(path).parent),
}


@pytest.fixture
def other_survey():
    SimulatedBlock(2, 20).drive(Path("other.db"))
    return Path("other.db").read_bytes()


@pytest.mark.parametrize("how", TAKE_AWAY)
def test_a_survey_that_goes_missing_ends_the_scan_at_once(toy, monkeypatch, other_survey, how):
    monkeypatch.setattr(writer, "_COMMIT_EVERY_S", 0.01)
    clip, shares = write_clip(Path("row.avi"), range(0, 3000, 10)), []

    def progress(share, note):
        shares.append(share)
        if len(shares) == 2:
            TAKE_AWAY[how]("out/s.db")
        time.sleep(0.1)

    with pytest.raises(EdgecountError, match="deleted or moved") as raised:
        api.scan(clip, model=toy, out="out/s.db", progress=progress)
    assert (raised.value.source, shares[-1] < 0.5) == ("out/s.db", True)
    if how == "replaced":
        assert rows("PRAGMA integrity_check", "out/s.db") == [("ok",)]
        assert Path("out/s.db").read_bytes() == other_survey
    else:  # nothing is left in the way of carrying on, or of beginning again
        (again,) = api.scan(clip, model=toy, out="moved.db" if how == "moved" else "out/s.db")
        assert again.count == api.scan(clip, model=toy)[0].count


@pytest.mark.parametrize("how", ["deleted", "moved", "folder deleted"])
def test_the_service_begins_another_survey_and_says_so(toy, how):
    second = "surveys/survey-0002.sqlite"
    with unit(toy) as (service, camera):
        service.mark_row("7", time.monotonic())
        drive_to(camera, 200)
        TAKE_AWAY[how](FIRST)
        status = until(lambda: (now := service.status())["warnings"] and now["recording"] and now)
        drive_to(camera, 600)
    assert (status["survey"], status["row"]) == (Path(second).name, "7")
    assert "survey-0001.sqlite was deleted or moved" in status["warnings"][0]
    assert len(rows("SELECT * FROM fruit", second)) == pytest.approx(dots_between(200, 600), abs=1)


def files_in_report():
    return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


@pytest.mark.parametrize("room", [0, 3, 15])
@pytest.mark.parametrize("call", ["write_bytes", "fsync"])
def test_a_full_disk_leaves_the_earlier_report_whole(run, monkeypatch, other_survey, room, call):
    run("report", "other.db", "--out", "out", "--tree-spacing", 2)
    before, calls = files_in_report(), itertools.count()
    SimulatedBlock(3, 30).drive(Path("s.db"))
    owner = Path if call == "write_bytes" else os
    real = getattr(owner, call)

    def filling(*arguments):
        if next(calls) >= room:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(owner, call, filling)
    ran = run("report", "s.db", "--out", "out")
    assert (ran.status, "No space left" in ran.err, files_in_report()) == (1, True, before)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
@pytest.mark.parametrize("name", ["count", "scan"])
def test_a_command_that_is_told_to_end_writes_the_rows_so_far(run, toy, monkeypatch, name, number):
    for index in range(4):
        Path(f"row{index}").mkdir()
        cv2.imwrite(f"row{index}/a.png", dots([(50, 50)]))
    infer, calls = Counter.infer, itertools.count()

    def ending(*arguments):
        if next(calls) == 2:
            signal.raise_signal(number)
        return infer(*arguments)

    monkeypatch.setattr(Counter, "infer", ending)
    usual = signal.signal(number, signal.default_int_handler)  # a background shell ignores some
    try:
        ran = run(name, *sorted(Path().glob("row?")), "-m", toy, "--csv", "rows.csv")
    finally:
        signal.signal(number, usual)
    assert ran.status == 128 + number
    assert [line[:4] for line in Path("rows.csv").read_text().split()[1:]] == ["row0", "row1"]
