"""Video files as cameras write them, with their clocks and their own tracks."""

import datetime
import struct
from fractions import Fraction
from pathlib import Path

import av
import pytest

from tests.fakes.camera import view_at

MS = Fraction(1, 1000)


def write_video(name, pictures, fps=10, began_s=None, tags=None, beside=None, **codec):
    """H.264 with a key frame each second. `beside` adds another stream, and gives its packets."""
    path, pictures = Path(name), list(pictures)
    path.parent.mkdir(parents=True, exist_ok=True)
    muxer = {"movflags": "use_metadata_tags"} if tags else {}
    with av.open(str(path), "w", options=muxer) as file:
        file.metadata.update(tags or {})
        if began_s is not None:
            began = datetime.datetime.fromtimestamp(began_s, datetime.timezone.utc)
            file.metadata["creation_time"] = began.strftime("%Y-%m-%dT%H:%M:%SZ")
        options = {"preset": "veryfast", "crf": "12", "g": "10", "sc_threshold": "0"}
        stream = file.add_stream("libx264", fps, options=options | codec.pop("options", {}))
        frames = [
            one if isinstance(one, av.VideoFrame) else av.VideoFrame.from_ndarray(one, "bgr24")
            for one in pictures
        ]
        for key, value in (codec | {"width": frames[0].width, "height": frames[0].height}).items():
            setattr(stream.codec_context, key, value)
        packets = beside(file) if beside else []
        for number, frame in enumerate(frames):
            frame.pts, frame.time_base = number, Fraction(1, fps)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
        file.mux(packets)
    return path


def write_drive(name, first_x, last_x, **options):
    """The toy's row, at 400 px a second."""
    return write_video(name, map(view_at, range(first_x, last_x, 40)), **options)


def _klv(key, kind, size, data):
    head = struct.pack(">4scBH", key, kind, size, len(data) // size)
    return head + data + bytes(-len(data) % 4)


def gpmf_payload(kind, utc_s, places, lock=3):
    """One second of GPMF, with a stream of another sensor first."""
    scales = [10**7, 10**7, 1000, 1000, 100]
    samples = [(round(north * 1e7), round(east * 1e7), 0, 0, 0) for north, east in places]
    if kind == "GPS5":
        moment = datetime.datetime.fromtimestamp(utc_s, datetime.timezone.utc)
        items = _klv(b"GPSF", b"L", 4, struct.pack(">I", lock))
        items += _klv(b"GPSU", b"U", 16, moment.strftime("%y%m%d%H%M%S.000").encode())
        items += _klv(b"GPSP", b"S", 2, struct.pack(">H", 150))
        data = _klv(b"GPS5", b"l", 20, b"".join(struct.pack(">5i", *one) for one in samples))
    else:
        scales += [1, 1000, 100, 1]
        days, seconds = divmod(int(utc_s) - 946_684_800, 86400)
        items = _klv(b"TYPE", b"c", 1, b"lllllllSS")
        rows = (
            struct.pack(">7i2H", *one, days, 1000 * seconds + 1000 * n // len(samples), 150, lock)
            for n, one in enumerate(samples)
        )
        data = _klv(b"GPS9", b"?", 32, b"".join(rows))
    items += _klv(b"SCAL", b"l", 4, struct.pack(f">{len(scales)}i", *scales))
    streams = _klv(b"ACCL", b"s", 6, bytes(18)), items + data
    return _klv(b"DEVC", b"\0", 1, b"".join(_klv(b"STRM", b"\0", 1, one) for one in streams))


def subtitle_stream(payloads, handler="DJI.Subtitle"):
    """For `beside`: an MP4's text stream, with one of these each second."""

    def add(file):
        stream = file.add_stream("mov_text")
        if not hasattr(type(stream.codec_context), "subtitle_header"):
            pytest.skip("this PyAV cannot write subtitles")
        stream.codec_context.subtitle_header = b"[Script Info]\n"
        stream.time_base = stream.codec_context.time_base = MS
        stream.metadata["handler_name"] = handler
        packets = [av.Packet(payload) for payload in payloads]
        for second, packet in enumerate(packets):
            packet.stream, packet.time_base, packet.duration = stream, MS, 1000
            packet.pts = packet.dts = 1000 * second
        return packets

    return add


def write_gopro(name, first_x, last_x, payloads, **options):
    """PyAV cannot tag a stream as GPMF, so a text stream is written, and is then renamed."""
    beside = subtitle_stream(payloads, "\tGoPro MET")
    path = write_drive(name, first_x, last_x, beside=beside, **options)
    path.write_bytes(path.read_bytes().replace(b"tx3g", b"gpmd").replace(b"sbtl", b"meta"))
    return path
