from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from edgecount.common.errors import EdgecountError
from edgecount.sources.recordings import open_recording


def record(name, times_ms=range(0, 2400, 40), rotation=0, **options):
    """Noise, with a white corner at the top left."""
    with av.open(name, "w", options=options) as file:
        stream = file.add_stream("mpeg4", rate=25)
        stream.width, stream.height, stream.bit_rate = 96, 64, 2_000_000
        if not name.endswith(".avi"):
            stream.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for time_ms in times_ms:
            pixels = np.random.default_rng(time_ms).integers(0, 99, (64, 96, 3), np.uint8)
            pixels[:16, :16] = 255
            frame = av.VideoFrame.from_ndarray(pixels, "bgr24")
            frame.pts, frame.time_base = time_ms, Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return Path(name)


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    return path


@pytest.mark.parametrize(("rotation", "corner"), [(-90, (4, -4)), (90, (-4, 4)), (180, (-4, -4))])
def test_rotation_metadata_is_applied(rotation, corner):
    frame = next(open_recording(record("phone.MOV", rotation=rotation)).frames())
    assert frame.size_wh == ((96, 64) if rotation == 180 else (64, 96))
    assert frame.bgr[corner].min() > 200


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_variable_rate_keeps_its_times_and_is_not_taken_for_cut_off(name):
    times_ms = [*range(0, 400, 40), *range(400, 3000, 200), *range(3000, 3400, 40)]
    sequence = open_recording(record(name, times_ms))
    assert [round(1000 * frame.time_s) for frame in sequence.frames()] == times_ms
    assert not sequence.problems


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mkv", {}), ("a.mkv", {"live": "1"}), ("a.avi", {}), ("a.mp4", {"movflags": "faststart"})],
)
def test_a_cut_off_file_is_read_as_far_as_it_goes_and_reported(name, options):
    sequence = open_recording(cut(record(name, **options)))
    assert 15 < len(list(sequence.frames())) < 40
    assert sequence.cut_off


def test_an_mp4_without_its_index_says_so():
    with pytest.raises(EdgecountError, match="cut off has no index"):
        open_recording(cut(record("a.mp4")))


def test_a_name_is_never_a_pattern_or_an_address():
    name = record("a.mp4").rename("concat:%d.mp4")
    assert len(list(open_recording(name).frames())) == 60
