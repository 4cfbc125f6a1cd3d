"""A command that is repeated after its files have changed gives one whole count, or an error."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from edgecount.common.mask import Mask
from edgecount.scanning.settings import ScanSettings
from tests.fakes.camera import dots_between, view_at
from tests.fakes.gps import gga, rmc
from tests.running_unit import FIRST, drive_to, unit
from tests.surveys import rows, write_clip
from tests.toys import dots

PLACES = range(0, 1200, 40)


def write_pictures(folder, places=PLACES):
    Path(folder).mkdir()
    for number, x in enumerate(places):
        cv2.imwrite(f"{folder}/{number}.png", view_at(x))
    return sorted(Path(folder).iterdir(), key=lambda path: int(path.stem))


def write_log(path, latitude):
    clocks = [f"0000{second:02}" for second in range(4)]
    place = f"{latitude}30.0000,S,07045.0000,W"
    Path(path).write_text("".join(gga(clock, place) + rmc(clock, place) for clock in clocks))


def stored():
    return rows("SELECT count(*) FROM passes")[0][0], rows("SELECT count(*) FROM fruit")[0][0]


@pytest.fixture
def scan(run, toy):
    return lambda *arguments: run("scan", *arguments, "-m", toy, "--json")


@pytest.mark.parametrize("part", ["first half", "any half", "a cut picture", "a blank picture"])
@pytest.mark.parametrize("later", ["copy", "card"])
def test_a_half_copied_folder_gives_way_to_the_whole(scan, part, later):
    pictures = write_pictures("card")
    Path("copy").mkdir()
    for picture in {"first half": pictures[:15], "any half": pictures[1::2]}.get(part, pictures):
        shutil.copy(picture, "copy")
    data = pictures[7].read_bytes()
    if part.endswith("picture"):
        Path("copy/7.png").write_bytes(data[:500] if "cut" in part else bytes(len(data)))
    scan("copy", "--out", "s.db")
    shutil.copytree("card", "copy", dirs_exist_ok=True)
    ran, whole = scan(later, "--out", "s.db"), scan("card").record["count"]
    assert (ran.record["count"], stored()) == (whole, (1, whole))
    assert rows("SELECT count(*) FROM drives") == rows("SELECT count(*) FROM runs") == [(1,)]


@pytest.mark.parametrize("suffix", [".mkv", ".avi"])
@pytest.mark.parametrize("is_padded", [False, True])
def test_a_half_copied_video_gives_way_to_the_whole(scan, suffix, is_padded):
    data = write_clip(video := Path(f"row{suffix}"), PLACES).read_bytes()
    whole = scan(video).record["count"]
    video.write_bytes(data[: len(data) // 2].ljust(len(data) * is_padded, b"\0"))
    assert 0 < scan(video, "--out", "s.db").records[0]["count"] < whole
    video.write_bytes(data)
    assert (scan(video, "--out", "s.db").record["count"], stored()) == (whole, (1, whole))


def test_half_copied_detections_give_way_to_the_whole(run):
    shutil.copytree(Path(__file__).parent / "data/format-1/row", "row")
    text = Path("row/det.txt").read_text()
    for part in (text[: text.index("\n", len(text) * 2 // 3)], text):
        Path("row/det.txt").write_text(part)
        assert run("scan", "row", "--detections", "det.txt", "--out", "s.db").status == 0
    assert stored() == (1, 60)


def test_a_part_never_replaces_or_joins_the_whole(scan):
    pictures, video = write_pictures("row"), write_clip(Path("other.mkv"), range(2000, 3000, 40))
    assert scan("row", video, "--out", "s.db").status == 0
    before = stored()
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    for part in ([video], pictures[:9]):
        ran = scan(*part, "--out", "s.db")
        assert (ran.status, ran.out, "parts that this one lacks" in ran.err) == (1, "", True)
    assert stored() == before


def test_another_row_under_the_same_name_is_added_though_it_shares_a_picture(scan):
    for first_x in (0, 2000):
        shutil.rmtree("card", ignore_errors=True)
        write_pictures("card", [3500, *range(first_x, first_x + 400, 40)])
        write_clip(Path("GX01.mkv"), [3500, *range(first_x + 1000, first_x + 1400, 40)])
        assert scan("card", "GX01.mkv", "--out", "s.db").status == 0
    assert stored()[0] == 4


def test_uncompressed_videos_that_differ_in_a_few_pixels_are_two_rows(scan):
    for name, y in (("a.avi", 100), ("b.avi", 104)):
        video = cv2.VideoWriter(name, cv2.VideoWriter.fourcc(*"I420"), 10, (256, 192))
        for x in (200, 160, 120):
            video.write(dots([(x, y)]))
        video.release()
        assert scan(name, "--out", "s.db").status == 0
    passes, _ = stored()
    assert passes == 2


def test_a_survey_that_has_grown_is_counted_again_whole(scan, toy):
    for first_x, last_x in ((0, 400), (400, 1000)):
        with unit(toy, first_x) as (_, camera):
            drive_to(camera, last_x)
        count = scan(FIRST, "--out", "s.db").record["count"]
        assert count == pytest.approx(dots_between(0, last_x), abs=2)
    assert stored() == (1, count)


@pytest.mark.parametrize("mask", ["bottom=50%", "mask.png"])
def test_the_mask_and_the_zoom_carry_over_to_the_keyframes(scan, mask):
    write_pictures("row")
    cv2.imwrite("mask.png", np.uint8(np.arange(100) < 50)[:, None].repeat(100, 1) * 255)
    count = scan("row", "--mask", mask, "--zoom", 1.1, "--out", "s.db").record["count"]
    Path("mask.png").unlink()
    assert scan("s.db", "--out", "again.db").record["count"] == pytest.approx(count, abs=1)
    assert scan("again.db").record["count"] == pytest.approx(count, abs=1)
    assert rows("SELECT json_extract(settings, '$.zoom') FROM settings", "again.db") == [(1.1,)]
    assert scan("s.db", "--mask", "none").record["count"] > 1.5 * count
    assert "keeps its own track and mounting" in scan("s.db", "--side", "left").err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("the mask's picture", "whose mask mask.png has been edited since"),
        ("the log", "whose GPS track was"),
        (("--gps-offset", 1), "whose --gps-offset was None"),
        (("--colour",), "whose colour was False"),
        (("--zoom", 2), "whose zoom was None"),
        (("--ahead", 1), "whose --ahead was 0.0"),
        (("--precision", "fp16"), "whose precision was fp32"),
    ],
)
def test_any_other_setting_is_refused_by_its_content(run, scan, toy, change, cause):
    write_clip(Path("row.avi"), PLACES)
    write_log("log.nmea", 33)
    cv2.imwrite("mask.png", np.eye(2, dtype=np.uint8) * 255)
    flags = "row.avi", "--side", "left", "--out", "s.db"
    assert scan(*flags, "--gps", "log.nmea", "--mask", "mask.png").status == 0
    before = stored(), rows("SELECT * FROM fixes")
    same = (
        "--gps",
        shutil.copy("log.nmea", "moved.nmea"),
        "--mask",
        shutil.copy("mask.png", "moved.png"),
    )
    assert "not added again" in scan(*flags, *same).err
    if change == "the log":
        write_log("log.nmea", 34)
    elif change == "the mask's picture":
        cv2.imwrite("mask.png", 255 - cv2.imread("mask.png"))
    elif "fp16" in change:
        run("export", toy)
    more = change if isinstance(change, tuple) else ()
    ran = scan(*flags, "--gps", "log.nmea", "--mask", "mask.png", *more)
    assert (ran.status, ran.out) == (1, "")
    assert cause in ran.err
    assert (stored(), rows("SELECT * FROM fixes")) == before


@pytest.mark.parametrize("seed", range(20))
def test_a_mask_is_stored_cell_for_cell(seed):
    rng = np.random.default_rng(seed)
    mask = Mask((rng.random((4, 4)) < seed / 19).repeat(100, 0).repeat(100, 1), "any")
    record = json.loads(json.dumps(ScanSettings(mask=mask).as_record()))
    assert ScanSettings().with_record(record) == ScanSettings(mask=mask) != ScanSettings()
