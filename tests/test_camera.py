"""Live sources, on real GStreamer and a real RTSP server."""

import json
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.programs import free_port, rtsp_server, running, until
from edgecount.common.passwords import without_passwords
from edgecount.sources.cameras.camera import Camera
from edgecount.sources.cameras.pipelines import CameraSettings, pipeline
from edgecount.sources.cameras.sensor_modes import SensorMode
from edgecount.sources.photos import photo_size
from tests.fakes.camera import NOISE, SIZE
from tests.needs import needs
from tests.surveys import rows

H264 = f"{NOISE} ! x264enc tune=zerolatency speed-preset=ultrafast key-int-max=10 ! rtph264pay"
OUTAGES = "gaps WHERE cause NOT LIKE '%overlap'"  # noise never overlaps
PASSWORD = "s3cret-pear"


@pytest.fixture
def edgecount(installed):
    return installed / "usr/local/bin/edgecount"


@pytest.fixture(params=["gstreamer", "ffmpeg"])
def either(request):
    needs(modules=["gi.repository"])
    if request.param == "ffmpeg":
        return sys.executable, "-m", "edgecount"
    return (request.getfixturevalue("edgecount"),)


def has(query):
    return lambda: Path("s.db").exists() and rows(query)


def test_a_killed_server_is_a_gap_and_its_password_is_nowhere(either, toy):
    port, pipes = free_port(), {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    address = f"rtsp://crew:{PASSWORD}@127.0.0.1:{port}/row"
    command = *either, "scan", address, "-m", toy, "--out", "s.db", "--json"
    with rtsp_server(port, H264, PASSWORD) as server, running(*command, **pipes) as scan:
        until(has("SELECT * FROM looks"))
        server.kill()
        until(has(f"SELECT * FROM {OUTAGES}"))
        with rtsp_server(port, H264, PASSWORD):
            until(
                has(f"SELECT * FROM looks WHERE time_s > (SELECT max(end_s) FROM {OUTAGES}) + 0.3")
            )
            scan.send_signal(signal.SIGINT)
            said = scan.communicate()[0].decode()
    assert scan.returncode == 0, said
    result = json.loads(next(line for line in said.splitlines() if line.startswith("{")))
    assert result["source"] == f"rtsp://***@127.0.0.1:{port}/row"
    assert len(result["gaps"]) == len(rows(f"SELECT * FROM {OUTAGES}")) > 0
    assert PASSWORD.encode() not in said.encode() + Path("s.db").read_bytes()


def test_a_wrong_password_is_an_error_and_not_a_zero(either, toy):
    with rtsp_server(port := free_port(), H264, PASSWORD):
        address = f"rtsp://crew:wrong-plum@127.0.0.1:{port}/row"
        command = [*either, "scan", address, "-m", toy]
        for _ in range(4):  # on a busy machine, OpenCV now and then keeps GStreamer's reason back
            ran = subprocess.run(command, capture_output=True, text=True)
            assert (ran.returncode, ran.stdout, "wrong-plum" in ran.stderr) == (1, "", False)
            if "nauthorized" in ran.stderr:
                break
    assert "nauthorized" in ran.stderr


def test_a_frozen_camera_is_noticed_reconnected_and_a_gap(edgecount, toy):
    # Ten frames of noise, and then one picture for ever. The space hides that a part ends.
    frozen = (
        f"videotestsrc pattern=snow num-buffers =10 ! {SIZE} ! concat name=c ! identity sync=true"
        f" ! videoconvert ! video/x-raw,format=BGR ! appsink videotestsrc pattern=red ! {SIZE} ! c."
    )
    with running(edgecount, "scan", frozen, "-m", toy, "--out", "s.db"):
        until(has("SELECT * FROM gaps WHERE cause LIKE '%same picture%'"))
        until(has(f"SELECT * FROM looks WHERE time_s > (SELECT min(end_s) FROM {OUTAGES})"))


def test_two_cameras_share_a_survey_and_are_scaled_and_turned(edgecount, toy):
    other = NOISE.replace("width=320,height=240", "width=640,height=360")
    flags = "--side left --side right --width 320 --rotate 0 --rotate 90 --seconds 1 --out s.db"
    subprocess.run([edgecount, "scan", NOISE, other, "-m", toy, *flags.split()], check=True)
    assert rows("SELECT side, drive, frames > 3 FROM passes") == [("left", 1, 1), ("right", 1, 1)]
    ((jpeg,),) = rows("SELECT jpeg FROM keyframes WHERE pass = 2 LIMIT 1")
    Path("frame.jpg").write_bytes(jpeg)
    assert photo_size(Path("frame.jpg")) == (180, 320)


def test_a_pipeline_that_ends_is_not_played_again(edgecount, toy):
    source = NOISE.replace("is-live=true", "num-buffers=20")
    said = subprocess.check_output([edgecount, "scan", source, "-m", toy, "--json"], timeout=60)
    assert 0 < json.loads(said)["frames"] <= 20


def test_a_slow_reader_gets_the_newest_frame_and_drops_are_counted():
    needs(modules=["gi.repository"])
    with (
        rtsp_server(port := free_port(), H264, PASSWORD),
        closing(Camera(CameraSettings(f"rtsp://crew:{PASSWORD}@127.0.0.1:{port}/row"))) as camera,
    ):
        until(lambda: camera.take(0.1))
        busy_from_s, before = time.monotonic(), camera.dropped
        until(lambda: camera.dropped > before + 20)
        assert camera.take(5).time_s > busy_from_s
        assert camera.take(5).time_s > busy_from_s


@pytest.mark.parametrize("source", ["/dev/video63", 'rtsp://a:b"c@127.0.0.1:9/x!y'])
def test_our_pipelines_parse(source):
    needs(modules=["gi.repository"])
    check = "import gi, sys; gi.require_version('Gst', '1.0'); from gi.repository import Gst;"
    check += "Gst.init(None); print(Gst.parse_launch(sys.argv[1]).numchildren)"
    text = pipeline(CameraSettings(source), False, SensorMode(1280, 720, 29.97, True), (640, 360))
    assert int(subprocess.check_output(["/usr/bin/python3", "-c", check, text])) >= 6


@pytest.mark.parametrize(
    "source",
    [
        "rtsp://admin:pear@cam/1",
        "RTSP://admin:pe@r/pear!#@cam:554/1",
        "rtsp:/admin:pear@cam/1",
        "rtsp://cam/user=admin&password=pear&channel=1",
        'rtspsrc location=rtsp://cam user-pw="a pear" ! decodebin',
        "souphttpsrc location=http://a:pear@cam/x ! jpegdec",
    ],
)
def test_passwords(source):
    assert ("pear" in without_passwords(source), "cam" in without_passwords(source)) == (
        False,
        True,
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["csi://0"], "no GStreamer"),
        (["csi://left"], "is not a camera"),
        (["rstp://a:pear@127.0.0.1/1"], "is not a camera"),
        (["rtsp://127.0.0.1/1", "--gain", "2"], "CSI and USB"),
        (["csi://0", "csi://0"], "named twice"),
        (["csi://0", "row.mp4"], "apart"),
    ],
)
def test_what_cannot_work_is_refused(run, toy, arguments, cause):
    ran = run("scan", *arguments, "-m", toy)
    assert (ran.status > 0, cause in ran.err, "pear" in ran.err) == (True, True, False), ran.err
