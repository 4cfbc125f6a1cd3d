"""What a scan, a report, the cab page and `doctor` say of a row that could not be counted."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from benchmarks.programs import until
from edgecount import Counter, RowCounter, VideoDetector
from edgecount.synthetic.camera import Drive, SimulatedCamera
from edgecount.synthetic.layered_row import LayeredRow
from edgecount.synthetic.orchard import draw_scene
from edgecount.synthetic.planting import Planting, SimulatedOrchard
from edgecount.synthetic.route import on_earth
from edgecount.tracking.mount import MountWatch
from tests.fakes.camera import view_at
from tests.running_unit import drive_to, unit
from tests.surveys import rows

SCAN = "scan", "row", "--detections", "det.txt", "--json"
SURVEY = "surveys/survey-0001.sqlite"
FPS = 10


def write_row(camera, planting):
    """Writes a MOT folder and its GPS log, and gives the true count."""
    orchard, drive = SimulatedOrchard(planting), Drive.through([2, 26], 2, FPS)
    lines = [
        f"{number},-1,{left:.1f},{top:.1f},{right - left:.1f},{bottom - top:.1f},0.9"
        for number, frame in enumerate(orchard.film(camera, drive), 1)
        for left, top, right, bottom in frame.found.boxes_xyxy
    ]
    Path("row").mkdir()
    Path("row/det.txt").write_text("\n".join(lines))
    info = f"frameRate={FPS}\nseqLength={len(drive.places)}\nimWidth=1920\nimHeight=1080"
    Path("row/seqinfo.ini").write_text(f"[Sequence]\n{info}")
    points = "".join(
        f'<trkpt lat="{north}" lon="{east}"><time>2026-09-01T10:00:{second:02}Z</time></trkpt>'
        for second, (north, east) in enumerate(zip(*on_earth(drive.places[::FPS], 30), strict=True))
    )
    Path("row.gpx").write_text(f"<gpx><trk><trkseg>{points}</trkseg></trk></gpx>")
    return orchard.true_count


def mount_check(run, toy):
    checks = run("doctor", "-m", toy, "--surveys", "surveys", "--json").record["checks"]
    return next(check for check in checks if check["name"] == "mount")


def test_a_sound_mount_passes_and_the_report_says_what_was_behind(run, toy):
    assert mount_check(run, toy)["status"] == "skip"
    truth = write_row(SimulatedCamera(yaw=-15), Planting())
    flags = "--gps", "row.gpx", "--side", "left", "--distance", 1.5
    ran = run(*SCAN, *flags, "--out", SURVEY, "--csv", "fruit.csv")
    assert (ran.status, ran.record["mount_fault"]) == (0, None)
    assert ran.record["count"] == pytest.approx(truth, rel=0.03)
    assert rows("SELECT avg(size_px), avg(relative_depth) FROM fruit", SURVEY) == [
        (pytest.approx(52, rel=0.15), pytest.approx(1, rel=0.1))
    ]
    assert Path("fruit.csv").read_text().splitlines()[0].endswith("size_px,relative_depth")
    behind = run("report", SURVEY, "--out", "r", "--json").record["row_behind"]
    assert behind == ran.record["row_behind"] > truth / 2
    assert f"{behind} more that were too far off" in Path("r/report.html").read_text()
    assert mount_check(run, toy)["status"] == "pass"


def test_a_camera_that_looks_along_the_alley_is_named_everywhere(run, toy):
    write_row(SimulatedCamera(yaw=89), Planting(40))
    ran = run(*SCAN, "--out", SURVEY)
    assert (ran.status, ran.records[0]["mount_fault"]) == (1, "along the row")
    assert "Turn it" in ran.err
    report = run("report", SURVEY, "--json").record
    assert any("looks along the alley" in warning for warning in report["warnings"])
    assert report["rows"][0]["seen_share"] < 0.3
    check = mount_check(run, toy)
    assert (check["status"], "looks along the alley" in check["found"]) == ("warn", True)


def test_with_a_distance_and_gps_a_bare_row_does_not_get_the_one_behind(run):
    write_row(SimulatedCamera(), Planting(rows_y_m=(4.5,)))
    ran = run(*SCAN, "--gps", "row.gpx", "--side", "left", "--distance", 1.5, "--out", "s.db")
    assert (ran.status, ran.records[0]["count"], "Check --distance" in ran.err) == (1, 0, True)
    assert rows("SELECT count(*) FROM fruit") == [(0,)]


def test_the_driver_is_told_at_once(toy, monkeypatch):
    with unit(toy) as (service, camera):
        drive_to(camera, 200)
        assert service.alarms() == []
        monkeypatch.setattr(MountWatch, "now", "along the row")
        until(service.alarms)
        alarm = service.status()["alarms"][0]
    assert (alarm["what"], "Turn it" in alarm["do"]) == (
        "The left camera looks along the alley",
        True,
    )


@pytest.mark.parametrize(("light", "is_dark"), [(1, False), (0.2, True)])
def test_a_pass_at_dusk_is_not_given_as_whole(run, toy, light, is_dark):
    Path("row").mkdir()
    for number in range(8):
        cv2.imwrite(f"row/{number}.png", (light * view_at(30 * number)).astype(np.uint8))
    ran = run("scan", "row", "-m", toy, "--json")
    assert (ran.status, "too dark" in ran.out) == (is_dark, is_dark)


def test_a_turned_camera_counts_a_layered_row_from_its_pixels():
    row = LayeredRow([draw_scene(seed, fruit=60, radius_px=16) for seed in range(3)], 6)
    camera = SimulatedCamera((1024, 768), 70, yaw=20)
    with Counter.load("apple-boxes") as model:
        detect = VideoDetector(model)
        counter = RowCounter(camera.size_wh, detect.threshold)
        for bgr in row.film(camera, Drive.through([-2, 7], fps=5)):
            counter.update(detect(bgr), bgr)
    # The row is so short that the dozen that its end takes from the row behind are 7% of it.
    assert row.true_count() < counter.finish() < 1.2 * row.true_count(1)
