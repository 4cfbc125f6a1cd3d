"""A parked H.264 camera repeats its picture, and so does a frozen one."""

import threading
import time
from types import SimpleNamespace

import pytest

from edgecount.common.progress import ignore
from edgecount.sources.cameras.camera import CapturedFrame
from edgecount.sources.cameras.freeze import FROZEN, FreezeWatch
from edgecount.sources.cameras.live import LiveSource
from edgecount.sources.cameras.pipelines import CameraSettings
from edgecount.synthetic.orchard import draw_scene

HERE, ELSEWHERE = (draw_scene(seed, (320, 240)).bgr for seed in (0, 1))
KEY_FRAME = HERE ^ 1


def watched(still_s, *spells):
    """Each spell is a picture and its seconds. Gives the watch, and each second's verdict."""
    watch, verdicts = FreezeWatch(2, still_s), []
    for picture, seconds in spells:
        for _ in range(seconds):
            is_live = watch.is_live(picture, now_s := len(verdicts))
            verdicts.append("frozen" if watch.is_frozen(now_s) else is_live)
    return watch, verdicts


@pytest.mark.parametrize(
    ("source", "repeats"),
    [("rtsp://cam/1", True), ("udpsrc ! rtph264depay ! decodebin", True), ("csi://0", False)],
)
def test_only_a_video_codec_may_repeat(source, repeats):
    assert CameraSettings(source).may_repeat_frames == repeats


def test_a_parked_stream_is_live_from_key_frame_to_key_frame():
    watch, verdicts = watched(15, (HERE, 10), (KEY_FRAME, 10), (HERE, 10))
    assert (set(verdicts), watch.frozen_since_s) == ({True}, None)


def test_a_sensor_that_repeats_itself_is_frozen():
    assert watched(None, (HERE, 1), (KEY_FRAME, 4))[1] == [False, True, False, False, "frozen"]


def test_a_stream_that_stays_frozen_does_not_look_live_again_when_it_is_reconnected():
    watch, verdicts = watched(15, (KEY_FRAME, 1), (HERE, 17))
    assert (verdicts[-1], watch.frozen_since_s) == ("frozen", 1)
    watch.reconnected()
    assert [watch.is_live(picture, 20) for picture in (HERE, HERE, KEY_FRAME)] == [
        False,
        False,
        True,
    ]


def test_repeats_that_end_at_other_trees_were_a_gap():
    watch, _ = watched(15, (KEY_FRAME, 1), (HERE, 6), (ELSEWHERE, 1))
    assert watch.frozen_since_s == 1
    start_s, stop = time.monotonic(), threading.Event()
    camera = SimpleNamespace(
        settings=CameraSettings("rtsp://cam/1"),
        dropped=0,
        ended=False,
        fault=None,
        frozen_since_s=None,
    )
    seconds = iter(range(1, 9))

    def take(wait_s):
        if (second := next(seconds)) == 8:
            camera.frozen_since_s = start_s + 2
            stop.set()
        return CapturedFrame(HERE, start_s + second)

    camera.take = take
    sequence = LiveSource(camera, stop, start_s, ignore)
    assert list(sequence.frames())[-1].after_gap
    assert sequence.gaps == [(pytest.approx(2), pytest.approx(8), FROZEN)]
