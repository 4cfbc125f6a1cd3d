"""Every photo and video that a command is pointed at is counted, or is named."""

from pathlib import Path

import cv2

from tests.fakes.camera import view_at
from tests.surveys import write_clip


def write_photos(*names):
    for number, name in enumerate(names):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(name, view_at(40 * number))
    return names


def test_loose_photos_on_both_sides_of_a_subfolder_are_one_pass(run, toy):
    photos = write_photos("r/a.png", "r/z.png", "r/zz.png", "r/more/x.png")
    records = run(
        "scan", *sorted(photos[:2]), photos[3], Path(photos[2]).absolute(), "-m", toy, "--json"
    ).records
    assert [(record["source"], record["frames"]) for record in records] == [("r", 3), ("r/more", 1)]


def test_a_linked_folder_is_counted_once_and_a_loop_ends(run, toy):
    write_photos("r/a.png", "r/own/b.png", "elsewhere/c.png", "beside.png")
    for link, target in {"far": "../elsewhere", "again": "own", "up": "..", "gone": "x"}.items():
        Path("r", link).symlink_to(target)
    ran = run("count", "r", "-m", toy, "--json")
    assert [record["source"] for record in ran.records] == ["r/a.png", "r/far/c.png", "r/own/b.png"]
    assert "r/gone is a link to nothing" in ran.err


def test_a_scan_names_the_folders_below(run, toy):
    write_photos("r/a.png", "r/more/x.png", "elsewhere/c.png")
    Path("r/far").symlink_to("../elsewhere")
    assert "the folders in it (far, more) are not part" in run("scan", "r", "-m", toy).err


def test_a_video_beside_a_still_is_named(run, toy):
    write_photos("r/still.png")
    write_clip(Path("r/row.avi"), range(0, 400, 40))
    ran = run("scan", "r", "-m", toy)
    assert (ran.status, ran.out, "video (row.avi) and pictures (still.png)" in ran.err) == (
        1,
        "",
        True,
    )
    assert "its video (row.avi) is left out" in run("count", "r", "-m", toy).err
    records = run("scan", *Path("r").iterdir(), "-m", toy, "--json").records
    assert [record["frames"] for record in records] == [10, 1]


def test_a_loose_photo_that_cannot_be_read_is_a_hole_in_its_pass(run, toy):
    photos = write_photos("r/1.png", "r/3.png")
    Path("r/2.heic").write_bytes(b"heic")
    ran = run("scan", *photos, "r/2.heic", "-m", toy, "--json")
    assert (ran.status, "2.heic" in ran.records[0]["problems"][0]) == (1, True)
