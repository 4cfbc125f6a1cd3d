"""The cab page in Chromium, at a phone's size, as a driver would try it."""

import re
import shutil
import socket
import threading
import time
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.programs import until
from edgecount.common.web_server import open_server
from edgecount.sources.cameras.freeze import FROZEN
from edgecount.unit import alarms, presses
from edgecount.unit.alarms import Alarm
from edgecount.unit.service import Service
from edgecount.unit.survey_folder import SurveyFolder
from edgecount.unit.web import create_app
from tests.needs import needs
from tests.running_unit import FIRST, drive_to, unit
from tests.surveys import rows

RED, GREEN = "rgb(179, 38, 30)", "rgb(20, 105, 46)"
# A hotspot's page is plain HTTP, where there is no Wake Lock API. Loopback has one.
AS_A_PHONE = """
    delete Navigator.prototype.wakeLock;
    window.felt = 0; navigator.vibrate = () => { felt += 1; };
    window.heard = 0;
    const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function () { heard += 1; start.call(this); };
"""


@pytest.fixture
def browser():
    needs("chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as tool:
        yield tool.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def phone(browser, service, size=(360, 740)):
    server = open_server(create_app(service, None), "127.0.0.1", 0)
    threading.Thread(target=server.run, daemon=True).start()
    page = browser.new_page(viewport=dict(zip(("width", "height"), size, strict=True)))
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.add_init_script(AS_A_PHONE)
    page.goto(f"http://127.0.0.1:{server.getsockname()[1]}/")
    expect(page.locator("#next-row")).to_be_enabled()
    try:
        yield page
    finally:
        page.close()
    assert not faults


@pytest.fixture
def cab(browser, toy):
    with unit(toy) as (service, camera), phone(browser, service) as page:
        yield page, service, camera


def marks():
    return [name for (name,) in rows("SELECT name FROM marks ORDER BY time_s", FIRST)]


def mark(page, name=""):
    page.fill("#name", name)
    with page.expect_response("**/next-row"):
        page.click("#next-row")
    expect(page.locator("#name")).to_have_value("")


def wait_for(page, expression):
    """Playwright's own wait needs eval, which the page's policy forbids."""
    until(lambda: page.evaluate(expression))


@pytest.mark.parametrize(
    ("fault", "says", "advice"),
    [
        ("dead", "gives no picture", "Check its cable"),
        ("frozen", "is frozen", "Check its cable"),
        ("dark", "picture is dark", "Uncover the lens"),
        ("stuck", "Counting is stuck", "restarts"),
    ],
)
def test_the_bar_turns_red_in_view_says_what_to_do_and_sounds(
    cab, monkeypatch, fault, says, advice
):
    (page, _, camera), mended = cab, threading.Event()
    page.click("summary")
    expect(page.locator("#bar")).to_have_css("background-color", GREEN)
    page.evaluate("document.querySelector('main').scrollTop = 9999; heard = felt = 0")
    with monkeypatch.context() as broken, ExitStack() as mending:
        mending.callback(mended.set)
        if fault == "stuck":
            broken.setattr(alarms, "_STALLED_S", 1)
            broken.setattr(camera, "take", lambda wait_s: mended.wait() and None)
        elif fault == "dark":
            broken.setattr(camera, "light", 0.1)
        else:
            broken.setattr(camera, "fault", FROZEN if fault == "frozen" else "it stopped sending")
        expect(page.locator("#state")).to_contain_text(says)
        expect(page.locator("#bar")).to_have_css("background-color", RED)
        expect(page.locator("#advice")).to_contain_text(advice)
        expect(page.locator("#advice")).to_be_in_viewport(ratio=1)
        assert "Recording" not in page.inner_text("#bar")
        assert page.request.get(f"{page.url}health").status == 503
        wait_for(page, "heard > 0 && felt > 0")
        page.click("#silence")
        expect(page.locator("#silence")).to_be_hidden()
    expect(page.locator("#bar")).to_have_css("background-color", GREEN)


def test_the_screen_is_kept_awake_with_no_wake_lock(cab):
    page = cab[0]
    wait_for(page, "(v => !v.paused && v.videoWidth > 0)(document.querySelector('video'))")
    expect(page.locator("video")).to_be_in_viewport(ratio=1)


def test_it_says_that_it_is_building(browser, tmp_path):
    service = Service(None, SurveyFolder(tmp_path / "surveys"), 9, True)
    service.show_not_ready(Alarm("Building the engine", "Do not drive yet.", passes=True))
    with phone(browser, service) as page:
        expect(page.locator("#state")).to_have_text("Building the engine")
        expect(page.locator("#bar")).not_to_have_css("background-color", GREEN)
        expect(page.locator("#start")).to_be_disabled()


def test_a_new_survey_while_stopped_shows_and_outlives_a_restart(browser, toy):
    with unit(toy) as (service, camera), phone(browser, service) as page:
        page.on("dialog", lambda dialog: dialog.accept())
        mark(page, "7")
        drive_to(camera, 300)
        page.click("#stop")
        page.click("summary")
        page.click("#new-survey")
        expect(page.locator("#pressing")).to_contain_text("survey-0002.sqlite is in use")
        new, old = (page.locator("#surveys li").nth(index) for index in (0, 1))
        expect(new).to_contain_text(re.compile("survey-0002.sqlite, in use.*0 counted"))
        ((count,),) = rows("SELECT count(*) FROM fruit", FIRST)
        expect(old).to_contain_text(re.compile(rf"20\d\d.* row 7 · {count} counted"))
        assert count > 20
    with unit(toy, 2000) as (service, camera):
        drive_to(camera, 2100)
        assert service.survey_folder.current.name == "survey-0002.sqlite"
    assert rows("SELECT count(*) FROM fruit", FIRST) == [(count,)]


def test_a_double_tap_marks_one_row_which_can_be_undone_or_renamed(cab):
    page, answers = cab[0], iter([None, "B2"])
    page.on("dialog", lambda dialog: dialog.accept(*filter(None, [next(answers)])))
    page.fill("#name", "12A")
    place = page.locator("#next-row").bounding_box()
    for _ in range(2):
        page.mouse.click(place["x"] + 20, place["y"] + 20)
        page.wait_for_timeout(250)
    expect(page.locator("#next-name")).to_have_text("13A")
    mark(page)
    expect(page.locator("#rows button")).to_have_text(["12A", "13A"])
    page.click("#undo-row")
    expect(page.locator("#state")).to_have_text("Recording row 12A")
    page.click("#rows button")
    expect(page.locator("#state")).to_have_text("Recording row B2")
    assert marks() == ["B2"]


def test_no_name_is_used_again_in_silence(cab):
    page, asked = cab[0], []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    for name in ("B5", "B4", ""):
        mark(page, name)
    page.fill("#name", "b5")
    page.click("#next-row")
    assert ("is done already" in asked[0], marks()) == (True, ["B5", "B4", "B6"])


def test_a_row_is_named_while_stopped(browser, toy):
    with unit(toy, record=False) as (service, _), phone(browser, service) as page:
        mark(page, "North 3")
        expect(page.locator("#state")).to_have_text("Not recording. Row North 3 is next")
    with unit(toy, record=False) as (service, _), phone(browser, service) as page:
        page.click("#start")
        expect(page.locator("#state")).to_have_text("Recording row North 3")
        page.click("#stop")
        page.fill("#name", "9")
        page.click("#start")
        expect(page.locator("#state")).to_have_text("Recording row 9")
    assert marks() == ["North 3", "9"]


def test_a_press_whose_answers_are_lost_counts_once_and_is_not_called_lost(cab):
    page, said = cab[0], set()
    page.route("**/next-row", lambda route: (route.fetch(), route.abort()))
    page.click("#next-row")
    until(lambda: said.add(page.text_content("#pressing")) or page.is_enabled("#next-row"))
    expect(page.locator("#state")).to_have_text("Recording row 1")
    expect(page.locator("#pressing")).to_be_hidden()
    assert (marks(), any("did not reach" in text for text in said)) == (["1"], False)


def test_a_press_that_gets_through_late_marks_the_place_where_it_was_made(cab):
    page, service, _ = cab
    page.route("**/next-row", lambda route: route.abort())
    page.click("#next-row")
    pressed_s = time.monotonic() - service._run._origin_s
    expect(page.locator("#pressing")).to_contain_text("Still trying")
    page.wait_for_timeout(2000)
    page.unroute("**/next-row")
    expect(page.locator("#state")).to_have_text("Recording row 1")
    assert rows("SELECT time_s FROM marks", FIRST)[0][0] < pressed_s + 1


def test_a_press_that_is_called_lost_can_no_longer_count(cab, monkeypatch):
    page, held = cab[0], []
    monkeypatch.setattr(presses, "LATEST_S", 2)
    page.reload()
    page.route("**/stop", lambda route: (held.append(route.request.post_data), route.abort()))
    page.click("#stop")
    expect(page.locator("#pressing")).to_contain_text("did not reach the unit")
    headers = {"X-Edgecount": "1", "Content-Type": "application/x-www-form-urlencoded"}
    assert page.request.post(f"{page.url}stop", data=held[0], headers=headers).status == 409
    mark(page)
    expect(page.locator("#pressing")).to_be_hidden()
    expect(page.locator("#state")).to_have_text("Recording row 1")


def test_one_stalled_picture_does_not_freeze_the_rest(cab):
    page, stalled = cab[0], []
    page.route("**/picture/*", lambda route: stalled.append(route))
    expect(page.get_by_text("This picture is not live")).to_be_visible()
    page.route("**/picture/*", lambda route: route.continue_())
    expect(page.get_by_text("This picture is not live")).to_be_hidden()


@pytest.mark.parametrize("size", [(740, 360), (568, 280), (320, 568)])
def test_the_count_and_the_buttons_are_on_the_screen_either_way_up(browser, toy, size):
    with unit(toy) as (service, _), phone(browser, service, size) as page:
        mark(page, "W" * 40)
        for part in (".count", "#state", "#start", "#stop", "#next-row"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)


def test_idle_connections_do_not_block_health(cab):
    page = cab[0]
    address = "127.0.0.1", int(page.url.rstrip("/").rpartition(":")[2])
    with ExitStack() as idle:
        for _ in range(500):
            idle.enter_context(socket.create_connection(address))
        assert page.request.get(f"{page.url}health", timeout=15_000).status == 200
