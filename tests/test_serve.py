import shutil
import socket
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.programs import free_port, running, until
from edgecount.sources.gps.nmea import Fix
from edgecount.survey import drive_writer, writer
from edgecount.survey.records import Mount
from edgecount.synthetic.surveyed_block import NEW_YEAR_S
from edgecount.unit import service as service_module
from edgecount.unit.row_names import next_name
from edgecount.unit.web import create_app
from tests.fakes.camera import NOISE, dots_between
from tests.fakes.gps import serial_gps
from tests.needs import needs
from tests.running_unit import FIRST, drive_to, unit
from tests.surveys import rows

TOKEN, BUTTON = "0123456789abcdef", {"X-Edgecount": "1"}


def counted(path=FIRST):
    return rows("SELECT count(*) FROM fruit", path)[0][0]


def test_a_restart_does_not_count_the_view_twice_but_counts_a_new_one(toy):
    with unit(toy) as (_, camera):
        drive_to(camera, 400)
    with unit(toy, 430) as (_, camera):
        drive_to(camera, 800)
    assert counted() == pytest.approx(dots_between(0, 800), abs=1)
    with unit(toy, 2000) as (_, camera):
        drive_to(camera, 2200)
    assert counted() == pytest.approx(dots_between(0, 800) + dots_between(2000, 2200), abs=2)
    assert rows("SELECT cause FROM gaps", FIRST) == [("the unit was not recording",)] * 2


def test_the_clock_jumps_from_1970_and_order_and_durations_hold(toy, monkeypatch):
    clock = type("Clock", (), {"time": staticmethod(lambda: 50.0)})
    monkeypatch.setattr(drive_writer, "time", clock)
    started = time.monotonic()
    with unit(toy) as (service, camera):
        drive_to(camera, 400)
        assert rows("SELECT utc_at_zero FROM runs", FIRST) == [(None,)]
        clock.time = lambda: NEW_YEAR_S + 9e6
        until(lambda: rows("SELECT clock FROM runs", FIRST) == [("system",)])
        service._run._on_fix(time.monotonic(), Fix(NEW_YEAR_S, -33.5, 151.0))
        drive_to(camera, 800)
    times = [time_s for (time_s,) in rows("SELECT time_s FROM looks ORDER BY frame", FIRST)]
    assert times == sorted(times)
    assert times[-1] < time.monotonic() - started
    assert rows("SELECT clock, utc_at_zero + time_s FROM runs, fixes", FIRST) == [
        ("gps", pytest.approx(NEW_YEAR_S, abs=1e-3))
    ]


def test_a_moved_camera_gets_a_new_survey(toy):
    for mount in (Mount("left"), Mount("left", ahead_m=2.0)):
        with unit(toy, mount=mount) as (service, _):
            assert service.status()["recording"]
    assert service.survey_folder.current.name == "survey-0002.sqlite"


def test_buttons_health_and_download(toy, monkeypatch):
    with unit(toy) as (service, camera):
        page = create_app(service, None).test_client()
        drive_to(camera, 200)
        names = [
            page.post("/next-row", headers=BUTTON, data={"name": n}).json["row"]
            for n in ("", "B09", "")
        ]
        assert names == ["1", "B09", "B10"]
        Path("copy.db").write_bytes(page.get("/surveys/survey-0001.sqlite").data)
        assert rows("SELECT name FROM marks", "copy.db") == [(name,) for name in names]
        assert page.get("/surveys/..%2Ftoy%2Fcard.json").status_code == 404
        assert not page.post("/stop", headers=BUTTON).json["recording"]
        assert page.post("/next-row", headers=BUTTON).json["waiting_row"] == "B11"
        before = counted()
        drive_to(camera, 600)
        assert (counted(), page.get("/health").status_code) == (before, 200)
        for module in (writer, service_module):
            monkeypatch.setattr(module, "free_mb", lambda folder: 20)
        assert "20 MB free" in page.post("/start", headers=BUTTON).json["error"]
        assert (page.get("/status").json["recording"], page.get("/health").status_code) == (
            False,
            503,
        )


@pytest.mark.parametrize(
    ("done", "following"),
    [
        ([], "1"),
        (["12A"], "13A"),
        (["B09"], "B10"),
        (["2-9 east"], "2-10 east"),
        (["North"], "North 2"),
        (["b6", "B7", "B5"], "B8"),
    ],
)
def test_names_count_up_past_those_that_are_taken(done, following):
    assert next_name(done) == following


def test_a_repeated_request_does_nothing_more_and_a_wrong_one_is_refused(toy):
    with unit(toy) as (service, _):
        page = create_app(service, None).test_client()

        def post(button, **form):
            return page.post(f"/{button}", headers=BUTTON, data=form)

        assert [post("next-row").json["rows"] for _ in range(2)] == [["1"]] * 2
        assert post("next-row", name=" 2\tb ").json["rows"] == ["1", "2 b"]
        for button, form in [
            ("rename-row", {"row": "1", "name": "2 B"}),
            ("rename-row", {"row": "1", "name": " "}),
            ("rename-row", {"row": "3", "name": "4"}),
            ("undo-row", {"row": "1"}),
            ("next-row", {"name": "Unmarked"}),
            ("stop", {"press": "a", "session": "an earlier one", "clock_s": time.monotonic()}),
        ]:
            assert post(button, **form).status_code == 409
        assert post("stop", press="b", clock_s="soon").status_code == 400
        press = page.get("/status").json["presses"]
        again = {"press": "c", "session": press["session"], "clock_s": press["clock_s"]}
        assert {post("new-survey", **again).json["survey"] for _ in range(2)} == {
            "survey-0002.sqlite"
        }
        post("next-row", name="8")
        post("stop")
        assert post("rename-row", row="8", name="9").json["rows"] == ["9"]
        assert {post("new-survey").json["survey"] for _ in range(2)} == {"survey-0003.sqlite"}
        Path("surveys/survey-0000.sqlite").write_text("damaged")
        listed = page.get("/surveys").json["surveys"]
        assert [one["rows"] for one in listed] == [[], ["9"], ["1", "2 b"], None]


def test_other_sites_and_strangers_are_kept_out(toy):
    with unit(toy) as (service, _):
        open_page, page = (create_app(service, token).test_client() for token in (None, TOKEN))
        assert open_page.post("/stop").status_code == 403
        assert open_page.get("/status", base_url="http://rebound.example").status_code == 403
        assert "Access-Control-Allow-Origin" not in open_page.options("/stop").headers
        for path in ("/status", "/picture/0.jpg", "/surveys/survey-0001.sqlite"):
            assert page.get(path).status_code == 401
        page.post("/sign-in", data={"token": "wrøng"})
        assert page.post("/stop", headers=BUTTON).status_code == 401
        assert page.get("/status", headers={"Authorization": f"Bearer {TOKEN}"}).json["recording"]
        page.post("/sign-in", data={"token": TOKEN})
        assert (page.get("/status").status_code, page.post("/stop").status_code) == (200, 403)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('listen = "0.0.0.0"', "needs a token"),
        ('token = "short"', "needs a token"),
        ('side = "north"', "left or right"),
        ('gps = "gpsd"', "left or right"),
        ("ahead = [1, 2]", "2 values for 1"),
        ("rotate = 45", "--rotate"),
        ('sensor-mode = "wide"', "Write its size"),
        ("gain = 40", "from 1 to 16"),
        ("cammera = 1", "'cammera'"),
        ('side = "left"\ngps = "ttyACM0"', "not a live GPS"),
    ],
)
def test_bad_settings_are_named(run, line, cause):
    Path("unit.toml").write_text(f'camera = "csi://0"\n{line}')
    ran = run("serve", "--config", "unit.toml", "--check")
    assert (ran.status > 0, cause in ran.err) == (True, True), ran.err


def test_the_page_on_a_phone(installed, toy, monkeypatch, tmp_path):
    needs("chromium")
    port, systemd = free_port(), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    systemd.bind(f"\0edgecount-test-{port}")
    systemd.settimeout(60)
    monkeypatch.setenv("NOTIFY_SOCKET", f"@edgecount-test-{port}")
    flags = f"--side left --port {port} --token {TOKEN} --no-record".split()
    command = installed / "usr/local/bin/edgecount", "serve", "--camera", NOISE, "-m", toy, *flags
    with (
        systemd,
        serial_gps() as (gps, _),
        running(*command, "--gps", gps) as serve,
        sync_playwright() as tool,
    ):
        heard = set()
        until(lambda: heard.add(systemd.recv(99)) or heard == {b"READY=1", b"WATCHDOG=1"})
        browser = tool.chromium.launch(executable_path=shutil.which("chromium"))
        page, asked = browser.new_page(viewport={"width": 360, "height": 740}), []
        expect.set_options(timeout=30_000)
        page.on("request", lambda request: asked.append(request.url))
        page.goto(f"http://127.0.0.1:{port}/")
        page.fill("[name=token]", TOKEN)
        page.click("button")
        page.click("#start")
        expect(page.locator("#gps")).to_have_text("RTK")
        expect(page.locator("img")).to_have_js_property("naturalWidth", 640)
        page.fill("#name", "<b>7</b>")
        page.click("#next-row")
        expect(page.locator("#state")).to_have_text("Recording row <b>7</b>")
        assert page.locator("#stop").bounding_box()["height"] > 80
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        until(lambda: rows("SELECT * FROM fixes", FIRST))
        page.click("#stop")
        page.click("summary")
        with page.expect_download() as download:
            page.click("#surveys a")
        assert rows("SELECT name FROM marks", download.value.path()) == [("<b>7</b>",)]
        serve.terminate()
        assert serve.wait() == 0
        expect(page.locator("#state")).to_have_text("No contact with the unit")
        assert all(url.startswith(f"http://127.0.0.1:{port}/") for url in asked)
