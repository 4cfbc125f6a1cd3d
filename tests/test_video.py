import struct
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from edgecount.common.errors import EdgecountError
from edgecount.sources.recordings import open_recording
from edgecount.sources.video import Video
from tests.fakes.camera import view_at
from tests.fakes.videos import write_drive, write_video


def record(name, times_ms=range(0, 2400, 40), **options):
    """Noise, with a white corner at the top left."""
    with av.open(name, "w", options=options) as file:
        stream = file.add_stream("mpeg4", rate=25)
        stream.width, stream.height, stream.bit_rate = 96, 64, 2_000_000
        if not name.endswith(".avi"):
            stream.codec_context.time_base = Fraction(1, 1000)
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


def read(path, **options):
    source = open_recording(Path(path), **options)
    return source, list(source.frames())


def difference(one, other):
    return np.abs(one.astype(int) - other).mean()


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((0, 1, -1, 0), lambda stored: np.rot90(stored, -1)),  # a phone held upright
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, -1), lambda stored: np.rot90(stored, 2)),
        ((-1, 0, 0, 1), np.fliplr),
        ((1, 0, 0, -1), np.flipud),
        ((0, 1, 1, 0), lambda stored: stored.swapaxes(0, 1)),
        ((0, -1, -1, 0), lambda stored: np.rot90(stored, 2).swapaxes(0, 1)),
    ],
)
def test_rotation_and_mirroring_are_applied(matrix, shown):
    def packed(a, b, c, d):
        return struct.pack(">9i", a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30)

    path = record("phone.MOV", [0, 40])
    stored = read(path)[1][0].bgr
    head, _, tail = path.read_bytes().rpartition(packed(1, 0, 0, 1))
    path.write_bytes(head + packed(*matrix) + tail)
    assert np.array_equal(read(path)[1][0].bgr, shown(stored))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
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


def test_a_playlist_is_not_followed():
    record("a.mp4")
    Path("list.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    with pytest.raises(EdgecountError, match="cannot be opened as a video"):
        open_recording(Path("list.mp4"))


def test_a_tag_that_is_not_utf_8_does_no_harm():
    path = write_drive("a.mp4", 0, 400, tags={"title": "Apfel"})
    path.write_bytes(path.read_bytes().replace(b"Apfel", "Äpfel".encode("cp1252")))
    assert len(read(path)[1]) == 10


def test_pyav_is_not_loaded_until_a_video_is_opened():
    code = "import sys, edgecount.scanning.job; sys.exit('av' in sys.modules)"
    root = Path(__file__).parents[1]
    assert subprocess.run([sys.executable, "-c", code], cwd=root).returncode == 0


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi"])
def test_the_declared_rate_and_length_are_those_that_earlier_surveys_were_cut_by(name):
    video, capture = Video(write_drive(name, 0, 1200)), cv2.VideoCapture(name)
    assert video.fps == capture.get(cv2.CAP_PROP_FPS)
    assert video.length == capture.get(cv2.CAP_PROP_FRAME_COUNT)
    assert [time_s for _, time_s in video.frames()] == pytest.approx(np.arange(30) / 10)
    assert (video.cut_off, video.gaps) == (None, [])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_wide_pixels_are_made_square(name):
    narrow = cv2.resize(view_at(0), (192, 192), interpolation=cv2.INTER_AREA)
    _, frames = read(write_video(name, [narrow] * 9, sample_aspect_ratio=Fraction(4, 3)))
    assert difference(frames[0].bgr, view_at(0)) < 4


def planar(rgb, red_share, blue_share, is_full, bits=8):
    """Y'CbCr 4:4:4 by that matrix, from RGB of 0 to 1."""
    luma = rgb @ [red_share, 1 - red_share - blue_share, blue_share]
    blue = (rgb[..., 2] - luma) / (2 - 2 * blue_share)
    red = (rgb[..., 0] - luma) / (2 - 2 * red_share)
    black, white, swing = (0, 255, 255) if is_full else (16, 219, 224)
    planes = np.stack([black + white * luma, 128 + swing * blue, 128 + swing * red])
    frame = av.VideoFrame(*rgb.shape[1::-1], "yuv444p" if bits == 8 else "yuv444p10le")
    for plane, values in zip(frame.planes, planes * 2 ** (bits - 8), strict=True):
        plane.update(values.round().astype(np.uint8 if bits == 8 else np.uint16).tobytes())
    return frame


COLOURS = np.random.default_rng(0).uniform(0.15, 0.85, (4, 4, 3)).repeat(32, 0).repeat(32, 1)
MATRICES = {1: (0.2126, 0.0722), 6: (0.299, 0.114), 9: (0.2627, 0.0593)}


@pytest.mark.parametrize("matrix", MATRICES)
@pytest.mark.parametrize("is_full", [False, True])
def test_the_colour_matrix_and_range_are_the_files_own(matrix, is_full):
    frame = planar(COLOURS, *MATRICES[matrix], is_full)
    frame.colorspace, frame.color_range = matrix, 1 + is_full
    tags = {"pix_fmt": "yuv444p", "colorspace": matrix, "color_range": 1 + is_full}
    _, frames = read(write_video("a.mkv", [frame], **tags))
    assert difference(frames[0].bgr, 255 * COLOURS[..., ::-1]) < 1.5


@pytest.mark.parametrize("transfer", ["PQ", "HLG"])
def test_hdr_is_shown_as_the_plain_picture(transfer):
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    nits = 203 * COLOURS**2.4 @ np.transpose(to_bt2020)
    if transfer == "PQ":
        power = (nits / 10_000) ** 0.159302
        signal = ((0.835938 + 18.851563 * power) / (1 + 18.6875 * power)) ** 78.84375
    else:
        scene = nits / 1000 * (nits @ [0.2627, 0.678, 0.0593] / 1000)[..., None] ** (-0.2 / 1.2)
        upper = 0.178833 * np.log(np.maximum(12 * scene, 1) - 0.284669) + 0.559911
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)
    frame = planar(signal, *MATRICES[9], is_full=False, bits=10)
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": {"PQ": 16, "HLG": 18}[transfer]}
    _, frames = read(write_video("a.mkv", [frame], pix_fmt="yuv444p10le", **tags))
    assert difference(frames[0].bgr, 255 * COLOURS[..., ::-1]) < 4


@pytest.mark.parametrize("name", ["a.ts", "a.mp4"])
@pytest.mark.parametrize("order", ["tff", "bff"])
def test_each_field_of_interlaced_video_is_a_frame(name, order):
    views = [view_at(x) for x in range(0, 800, 40)]
    woven = [view.copy() for view in views[::2]]
    for frame, second in zip(woven, views[1::2], strict=True):
        frame[order == "tff" :: 2] = second[order == "tff" :: 2]
    options = {"x264-params": f"{order}=1", "flags": "+ildct+ilme"}
    graph = av.filter.Graph()
    source = graph.add_buffer(width=256, height=192, format="bgr24", time_base=Fraction(1, 5))
    filters = graph.add("setfield", order), graph.add("format", "yuv444p")
    graph.link_nodes(source, *filters, graph.add("buffersink")).configure()
    flagged = []
    for frame in woven:
        graph.vpush(av.VideoFrame.from_ndarray(frame, "bgr24"))
        flagged.append(graph.vpull())
    path = write_video(name, flagged, fps=5, options=options, pix_fmt="yuv444p")
    source, fields = read(path, by_fields=True)
    assert (source.length, source.fps, source.problems) == (20, 10, [])
    assert [field.time_s for field in fields] == pytest.approx(np.arange(20) / 10)
    for field, view, other in zip(fields, views, np.roll(views, 1, 0), strict=True):
        assert difference(field.bgr, view) < difference(field.bgr, other) / 2
    assert np.array_equal([one.bgr for one in read(path)[1]], [one.bgr for one in fields[::2]])


@pytest.mark.parametrize("name", ["a.mkv", "a.mov"])
@pytest.mark.parametrize("longer_s", [0.033, 2])
def test_a_file_whose_sound_is_longer_is_whole(name, longer_s):
    def sound(file):
        stream = file.add_stream("aac", 8000, layout="mono")
        silence = np.zeros((1, round(8000 * (1 + longer_s))), np.float32)
        frame = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
        frame.sample_rate, frame.pts = 8000, 0
        return stream.encode(frame) + stream.encode()

    source, frames = read(write_drive(name, 0, 2400, fps=60, beside=sound))
    assert (len(frames), source.problems) == (60, [])


def test_a_trimmed_mp4_is_whole_and_starts_where_its_edit_list_does():
    whole = write_drive("whole.mp4", 0, 1600)
    with av.open(str(whole)) as old, av.open("trimmed.mp4", "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in [packet for packet in old.demux() if packet.size][10:]:
            shift = round(1.5 / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
            new.mux(packet)
    source, frames = read("trimmed.mp4")
    assert (len(frames), frames[0].time_s, source.duration_s, source.problems) == (25, 0, 2.5, [])
    assert np.array_equal(frames[0].bgr, read(whole)[1][15].bgr)


@pytest.mark.parametrize("name", ["a.mkv", "a.ts", "a.mp4"])
@pytest.mark.parametrize("harm", ["zeros", "noise", "removed"])
@pytest.mark.parametrize("where", [0.3, 0.45, 0.6])
def test_a_damaged_middle_is_a_named_gap_and_no_spoilt_frame_is_given(name, harm, where):
    path = write_drive(name, 0, 3200)
    whole = {round(frame.time_s, 2): frame for frame in read(path)[1]}
    data = bytearray(path.read_bytes())
    start, count = int(where * len(data)), len(data) // 8
    noise = np.random.default_rng(0).bytes(count)
    harm = "zeros" if (name, harm) == ("a.mp4", "removed") else harm  # which would move its index
    data[start : start + count] = {"zeros": bytes(count), "noise": noise, "removed": b""}[harm]
    path.write_bytes(data)
    source, frames = read(path)
    (gap,), (problem,) = source.gaps, source.problems
    assert f"{gap.start_s:.1f} to {gap.end_s:.1f} s" in problem
    assert (source.cut_off, gap.end_s - gap.start_s < 4) == (False, True)
    assert [frame.time_s for frame in frames if frame.after_gap] == [gap.end_s]
    for frame in frames:
        assert frame.number == whole[round(frame.time_s, 2)].number
        assert np.array_equal(frame.bgr, whole[round(frame.time_s, 2)].bgr)
