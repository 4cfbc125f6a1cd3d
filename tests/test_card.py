"""A day's files as the camera left them: chapters, clocks, and tracks of their own."""

import datetime
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest

from edgecount.common.errors import EdgecountError
from edgecount.scanning import recorder
from edgecount.scanning.camera_clock import ClockSpan, find_clock_offset_s, parse_clock_offset
from edgecount.scanning.gps_logs import own_drive_log
from edgecount.sources.gps.fix import Fix
from edgecount.sources.recordings import open_recording
from edgecount.synthetic.surveyed_block import NEW_YEAR_S
from tests.fakes.camera import view_at
from tests.fakes.videos import gpmf_payload, subtitle_stream, write_drive, write_gopro
from tests.surveys import rows

NOON_S = NEW_YEAR_S + 12 * 3600
GOPRO = "card/DCIM/100GOPRO"
METRE = 1 / 111_200
SOURCE_GAPS = "SELECT start_s, end_s, cause FROM gaps WHERE cause NOT LIKE '%overlap'"


@pytest.fixture
def scan(run, toy):
    return lambda *arguments: run("scan", *arguments, "-m", toy, "--json")


def write_chapters(names, folder=GOPRO, step_s=0, **options):
    """Two seconds each, whose creation times are `step_s` apart."""
    return [
        write_drive(
            f"{folder}/{name}", 800 * n, 800 * n + 800, began_s=NOON_S + n * step_s, **options
        )
        for n, name in enumerate(names)
    ]


def day(drives_s, length_s=7200):
    """A log from noon, of a vehicle that is parked but for those times."""
    seconds = np.arange(0, length_s, 2)
    is_moving = sum((start <= seconds) & (seconds < end) for start, end in drives_s)
    north = -33.5 + METRE * np.cumsum(2 * is_moving)
    return [Fix(NOON_S + int(s), float(n), 151.0) for s, n in zip(seconds, north, strict=True)]


def write_gpx(fixes, name="day.gpx"):
    def point(fix):
        time = datetime.datetime.fromtimestamp(fix.time_s, datetime.timezone.utc).isoformat()
        return f'<trkpt lat="{fix.latitude}" lon="{fix.longitude}"><time>{time}</time></trkpt>'

    head = '<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>'
    Path(name).write_text(f"{head}{''.join(map(point, fixes))}</trkseg></trk></gpx>")
    return name


def placed():
    settings = [json.loads(text) for (text,) in rows("SELECT settings FROM settings ORDER BY pass")]
    starts = rows("SELECT utc_at_zero FROM runs ORDER BY id")
    return [
        (one["gps_placed_by"], utc and utc - NOON_S)
        for one, (utc,) in zip(settings, starts, strict=True)
    ]


def stored():
    return rows("SELECT count(*) FROM passes")[0][0], rows("SELECT count(*) FROM fruit")[0][0]


@pytest.mark.parametrize(
    ("names", "step_s"),
    [
        (["GX010007.MP4", "GX020007.MP4"], 0),
        (["gh010007.mp4", "gh020007.mp4"], 2),
        (["GOPR0007.MP4", "GP010007.MP4"], 2),
        (["DJI_0009.MP4", "DJI_0010.MP4"], 2),
    ],
)
def test_chapters_count_as_the_recording_in_one_file(scan, names, step_s):
    chapters = write_chapters(names, step_s=step_s)
    whole = scan(write_drive("whole.mp4", 0, 1600)).record
    for sources in (["card"], chapters[::-1]):
        record = scan(*sources, "--out", "s.db").record
        assert record["count"] == pytest.approx(whole["count"], abs=1)
        assert (record["source"], record["frames"], record["gaps"]) == (str(chapters[0]), 40, [])
    assert rows("SELECT max(time_s) FROM looks") == [(pytest.approx(3.9),)]
    assert stored() == (1, record["count"])


@pytest.mark.parametrize(
    ("names", "step_s"),
    [
        (["GX010007.MP4", "GX010008.MP4"], 2),
        (["GX010007.MP4", "other/GX020007.MP4"], 2),
        (["DJI_0001.MP4", "DJI_0002.MP4"], 9),
        (["DJI_0001.MP4", "DJI_0002.MP4"], 0),
        (["left.mp4", "right.mp4"], 2),
    ],
)
def test_other_recordings_are_not_joined(scan, names, step_s):
    write_chapters(names, step_s=step_s)
    assert [record["frames"] for record in scan("card").records] == [20, 20]


@pytest.mark.parametrize("step_s", [0, 2])
@pytest.mark.parametrize("is_half_copied", [False, True])
def test_a_missing_middle_chapter_is_a_named_gap(scan, step_s, is_half_copied):
    middle = write_chapters([f"GX0{n}0007.MP4" for n in (1, 2, 3)], step_s=step_s)[1]
    middle.write_bytes(middle.read_bytes()[:5000]) if is_half_copied else middle.unlink()
    ran = scan("card", "--out", "s.db")
    (problem,) = ran.records[0]["problems"]
    assert (ran.status, middle.name in problem or "chapter 2 is missing" in problem) == (1, True)
    assert rows(SOURCE_GAPS) == [(1.9, 4.0, "a chapter is missing or cut off")]
    log = "--gps", write_gpx(day([(0, 10)], 60)), "--gps-offset", 0, "--side", "left"
    assert ("cannot be placed" in scan("card", *log, "--out", "t.db").err) == (step_s == 0)


@pytest.mark.parametrize("first", [[0], [1], [0, 1], [0, 2]])
@pytest.mark.parametrize("form", ["GX0{}0007.MP4", "DJI_000{}.MP4"])
def test_chapters_that_are_copied_later_count_nothing_twice(scan, first, form):
    chapters = write_chapters([form.format(n) for n in (1, 2, 3)], step_s=2)
    Path("copy").mkdir()
    for index in first:
        shutil.copy(chapters[index], "copy")
    assert scan("copy", "--out", "s.db").records
    shutil.copytree(GOPRO, "copy", dirs_exist_ok=True)
    count = scan("copy", "--out", "s.db").record["count"]
    assert "not added again" in scan("card", "--out", "s.db").err
    assert "parts that this one lacks" in scan(chapters[1], "--out", "s.db").err
    assert stored() == (1, count)


def as_the_first_release_left_it():
    with closing(sqlite3.connect("s.db")) as survey, survey:
        survey.execute("DELETE FROM pieces")
        survey.execute(
            "UPDATE settings SET settings = json_remove(settings, '$.gps_placed_by',"
            " '$.clock_offset_s')"
        )


def test_chapters_that_an_earlier_release_scanned_apart_give_way_to_the_whole(scan):
    for chapter in write_chapters(["GX010007.MP4", "GX020007.MP4"]):
        assert "more of its recording" in scan(chapter, "--out", "s.db").err
    as_the_first_release_left_it()
    count = scan("card", "--out", "s.db").record["count"]
    assert stored() == (1, count)


def test_a_card_gives_its_recordings_and_names_its_stills(scan):
    names = ["GX010007.MP4", "GX010008.MP4", "../101GOPRO/GX010009.MP4"]
    first, *_ = write_chapters(names)
    for copy in ("GL010007.LRV", "GX010007.THM", "DJI_1.LRF", "._GX010007.MP4", "GS010001.360"):
        shutil.copy(first, f"{GOPRO}/{copy}")
    Path("card/PRIVATE/M4ROOT/SUB").mkdir(parents=True)
    shutil.copy(first, "card/PRIVATE/M4ROOT/SUB/C0001S03.MP4")
    cv2.imwrite(f"{GOPRO}/GOPR0010.JPG", view_at(0))
    ran = scan("card")
    assert [Path(one["source"]).name for one in ran.records] == [Path(name).name for name in names]
    assert (ran.status, "stills (GOPR0010.JPG)" in ran.err, "GS010001.360" in ran.err) == (0, 1, 1)
    assert len(scan(GOPRO).records) == 2
    assert scan(*Path(GOPRO).glob("G?010007.*")).record["source"] == str(first)


def test_a_mounting_may_be_given_for_each_card(scan):
    write_chapters(["GX010007.MP4", "GX010008.MP4"], "a")
    write_drive("b/GX010007.MP4", 2000, 2800)
    assert scan("a", "b", "--side", "left", "--side", "right", "--out", "s.db").status == 0
    assert rows("SELECT side FROM passes ORDER BY id") == [("left",), ("left",), ("right",)]


def write_day(ahead_s):
    """Two recordings, 1000 s and 3000 s into the log."""
    for number, start_s in enumerate((1000, 3000)):
        name, first_x = f"{GOPRO}/GX01000{number}.MP4", 1000 * number
        write_drive(name, first_x, first_x + 800, began_s=NOON_S + start_s + ahead_s)
    log = write_gpx(day([(980, 1030), (2980, 3030)], 4000))
    return "card", "--gps", log, "--out", "s.db"


@pytest.mark.parametrize("hours", [0, 5.75, -8])
def test_videos_are_placed_in_a_days_log_by_their_clocks(scan, hours):
    command = write_day(3600 * hours)
    assert scan(*command).status == 0
    assert placed() == [("clock", 1000), ("clock", 3000)]
    assert rows("SELECT min(time_s), max(time_s) FROM fixes") == [(-600, 602)]
    assert scan(*command, "--clock-offset", hours).err.count("not added again") == 2
    assert "whose --clock-offset" in scan(*command, "--clock-offset", hours + 0.01).err


def test_a_clock_that_is_wrong_is_named_and_can_be_given(scan):
    command = write_day(-(40 * 3600 + 125))
    ran = scan(*command)
    assert (ran.status, ran.out, "No time zone" in ran.err) == (1, "", True)
    assert "misses the video" in scan(*command, "--clock-offset", 3).err
    assert scan(*command, "--clock-offset", "-40:02:05").status == 0
    assert placed() == [("clock", 1000), ("clock", 3000)]


def test_a_video_of_another_day_or_with_no_clock_fails_alone(scan):
    command = write_day(7200)
    write_drive(f"{GOPRO}/GX010005.MP4", 2000, 2400, began_s=NOON_S - 5 * 86400)
    write_drive(f"{GOPRO}/edited.mp4", 2500, 2900)
    ran = scan(*command)
    assert (ran.status, "misses the video" in ran.err, "does not say when" in ran.err) == (1, 1, 1)
    assert placed() == [("clock", 1000), ("clock", 3000)]


@pytest.mark.parametrize(
    ("tags", "created_s"),
    [
        ({"com.android.version": "14"}, 502),
        ({"com.apple.quicktime.creationdate": "2027-01-01T22:08:20+1000"}, 9999),
    ],
)
def test_a_phone_knows_its_time_zone(scan, tags, created_s):
    write_drive("a.mp4", 0, 800, began_s=NOON_S + created_s, tags=tags)
    log = write_gpx(day([(0, 4000)], 4000))
    assert scan("a.mp4", "--gps", log, "--out", "s.db").status == 0
    assert placed() == [("clock", 500)]


@pytest.mark.parametrize(
    ("flags", "length_s", "expected"),
    [((), 8, ("same length", 0)), (("--gps-offset", 40), 200, ("offset", 40))],
)
def test_a_given_offset_or_a_log_of_the_same_length_comes_before_the_clock(
    scan, flags, length_s, expected
):
    write_drive("a.mp4", 0, 800, began_s=NOON_S + 3)
    write_gpx(day([(0, 200)], length_s), "a.GPX")
    assert scan("a.mp4", "--gps", ".gpx", *flags, "--side", "left", "--out", "s.db").status == 0
    assert placed() == [expected]
    assert rows("SELECT min(time_s) >= -30 AND max(time_s) <= 32 FROM fixes") == [(1,)]


@pytest.mark.parametrize("seed", range(20))
def test_a_zone_that_is_found_is_the_right_one(seed):
    rng = np.random.default_rng(seed)
    times_s = np.cumsum(rng.integers(200, 900, 12)).reshape(-1, 2)
    zone_s, drift_s = 900 * rng.integers(-48, 57), rng.uniform(-20, 20)
    spans = [ClockSpan(*(NOON_S + zone_s + drift_s + one)) for one in times_s]
    assert find_clock_offset_s(Path(), day(times_s, times_s.max() + 300), spans) == zone_s


@pytest.mark.parametrize(
    ("drives_s", "cause"), [([(0, 3000)], r"3 time zones \(-00:30, "), ([(0, 0)], "No time zone")]
)
def test_a_zone_is_not_guessed(drives_s, cause):
    with pytest.raises(EdgecountError, match=cause):
        find_clock_offset_s(Path(), day(drives_s), [ClockSpan(NOON_S + 600, NOON_S + 700)])


def test_clock_offsets_as_people_write_them():
    given = 2, "5.5", "+02:00", "-0:30", " -03:30:15 "
    assert list(map(parse_clock_offset, given)) == [7200, 19800, 7200, -1800, -12615]
    for text in ("CET", "2:75", "nan", ""):
        with pytest.raises(EdgecountError, match="hours ahead of UTC"):
            parse_clock_offset(text)


def gopro_second(kind, second, lock=3):
    places = [(-33.5 + METRE * (second + tenth / 10), 151.0) for tenth in range(10)]
    return gpmf_payload(kind, NOON_S + second, places if lock else [(12.0, 34.0)] * 10, lock)


@pytest.mark.parametrize("kind", ["GPS5", "GPS9"])
def test_a_gopro_needs_no_log(scan, kind):
    seconds = [gopro_second(kind, 0, lock=0), *(gopro_second(kind, n) for n in (1, 2, 3))]
    write_gopro(f"{GOPRO}/GX010007.MP4", 0, 800, seconds[:2])
    write_gopro(f"{GOPRO}/GX020007.MP4", 800, 1600, seconds[2:])
    assert scan("card", "--out", "s.db").status == 0
    times_s, north, east = np.array(rows("SELECT time_s, latitude, longitude FROM fixes")).T
    assert times_s == pytest.approx(np.arange(1, 3.9, 0.2))
    assert ((north + 33.5) / METRE, set(east)) == (pytest.approx(times_s, abs=0.02), {151})
    assert (placed(), rows("SELECT side FROM passes")) == ([("own track", 0)], [("unknown",)])


def test_a_gopro_with_no_lock_or_damaged_telemetry_has_no_track(scan):
    payloads = [gopro_second("GPS5", 0, lock=0), gopro_second("GPS9", 1)[:-7]]
    ran = scan(write_gopro("a.mp4", 0, 800, payloads), "--out", "s.db")
    assert (ran.status, "had no fix" in ran.err, placed()) == (0, True, [(None, None)])


SUBTITLES = [
    '<font size="28">[iso : 100] [latitude: {north:.6f}] [longitude: 18.200000]</font>',
    "[latitude : {north:.6f}] [longtitude : 18.200000] [altitude: 30.0]",
    "F/5.6, SS 400, GPS (18.200000, {north:.6f}, 15), HOME (18.1, 59.1, 57.98m), D 69.70m",
    "GPS({north:.6f},18.200000,0.0M) BAROMETER:0.3M",
]


def write_srt(name, texts):
    cues = (
        f"{n + 1}\r\n00:00:0{n},000 --> 00:00:0{n + 1},000\r\n{text}\r\n\r\n"
        for n, text in enumerate(texts)
    )
    Path(name).write_text("".join(cues))


@pytest.mark.parametrize("form", SUBTITLES)
@pytest.mark.parametrize("is_beside", [False, True])
def test_dji_subtitles_are_a_track(form, is_beside):
    no_fix = form.format(north=0).replace("18.2", "0.0")
    texts = [no_fix, form.format(north=59.30001), form.format(north=59.30002)]
    stream = subtitle_stream([len(text).to_bytes(2, "big") + text.encode() for text in texts])
    video = write_drive("DJI_0001.MP4", 0, 1200, beside=None if is_beside else stream)
    if is_beside:
        write_srt("DJI_0001.SRT", texts)
    log, placed_by = own_drive_log(open_recording(video))
    assert [one[:3] for one in log.positions] == [(1, 59.30001, 18.2), (2, 59.30002, 18.2)]
    assert placed_by == "own track"


@pytest.mark.parametrize("text", ["GPS(18.2001,59.3001,15) BAROMETER:1.9", "Row 4, 12.5 m"])
def test_coarse_positions_and_other_subtitles_are_no_track(text, caplog):
    write_srt("a.srt", [text] * 2)
    assert own_drive_log(open_recording(write_drive("a.mp4", 0, 800))).placed_by is None
    assert ("cannot tell rows apart" in caplog.text) == ("GPS" in text)


def test_a_scan_from_before_own_tracks_were_read_still_stands(scan):
    count = scan(write_drive("a.mp4", 0, 800), "--out", "s.db").record["count"]
    as_the_first_release_left_it()
    write_srt("a.srt", [SUBTITLES[0].format(north=north) for north in (59.3, 59.30001)])
    assert (scan("a.mp4", "--out", "s.db").record["count"], stored()) == (count, (1, count))


@pytest.mark.parametrize("name", ["a.mkv", "a.ts"])
@pytest.mark.parametrize("stop_at", [None, 5, 70])
def test_damage_is_one_gap_in_the_survey_however_the_scan_was_interrupted(
    scan, monkeypatch, name, stop_at
):
    data = bytearray(write_drive(name, 0, 3200).read_bytes())
    data[len(data) * 4 // 10 : len(data) // 2] = bytes(len(data) // 2 - len(data) * 4 // 10)
    Path(name).write_bytes(data)
    add_step = recorder.PassRecorder.add_step

    def interrupted(self, step):
        add_step(self, step)
        if step.frame.number == stop_at:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(recorder, "_SAVE_EVERY_S", 0)
        patch.setattr(recorder.PassRecorder, "add_step", interrupted)
        scan(name, "--out", "s.db")
    ran = scan(name, "--out", "s.db")
    (record,) = ran.records
    assert (ran.status, "it is damaged" in record["problems"][0], len(record["gaps"])) == (1, 1, 1)
    assert rows("SELECT start_s, end_s, cause FROM gaps") == [tuple(record["gaps"][0])]
