"""The positions in GoPro's metadata format, GPMF, which has a payload for about each second."""

import datetime
import struct
from collections.abc import Iterator
from typing import NamedTuple

_HEADER = struct.Struct(">4scBH")  # key, type, bytes in a sample, samples
_GPS5 = struct.Struct(">5i")  # latitude, longitude, height, and two speeds
_GPS9 = struct.Struct(">7i2H")  # those, days since 2000, seconds since midnight, dilution, lock
_SCALE_FORMATS = {b"l": ">i", b"L": ">I", b"s": ">h", b"S": ">H", b"f": ">f"}
_LEAST_LOCK = 2  # 0 is none, and 2 and 3 are of as many dimensions
_MOST_DILUTION = 10  # GoPro calls under 5 good, and writes 99.99 with no lock
_YEAR_2000_S = 946_684_800
_DAY_S = 86_400


class GpmfSample(NamedTuple):
    """One position at which the camera had a lock."""

    share: float
    """How far through its payload's time it comes, from 0 to 1."""
    latitude: float
    longitude: float
    utc_s: float | None


class _Item(NamedTuple):
    key: bytes
    kind: bytes
    data: bytes


def _items(data: bytes) -> Iterator[_Item]:
    offset = 0
    while offset + _HEADER.size <= len(data):
        key, kind, size, samples = _HEADER.unpack_from(data, offset)
        start = offset + _HEADER.size
        yield _Item(key, kind, data[start : start + size * samples])
        offset = start + (size * samples + 3) // 4 * 4


def _scaled(stream: dict[bytes, _Item], key: bytes, form: struct.Struct) -> list[list[float]]:
    scale = stream[b"SCAL"]
    divisors = [value for (value,) in struct.iter_unpack(_SCALE_FORMATS[scale.kind], scale.data)]
    return [
        [value / divisors[index % len(divisors)] for index, value in enumerate(sample)]
        for sample in form.iter_unpack(stream[key].data)
    ]


def _gps9_samples(stream: dict[bytes, _Item]) -> Iterator[GpmfSample]:
    samples = _scaled(stream, b"GPS9", _GPS9)
    for index, (latitude, longitude, *_, days, seconds, dilution, lock) in enumerate(samples):
        if lock >= _LEAST_LOCK and dilution <= _MOST_DILUTION:
            utc_s = _YEAR_2000_S + days * _DAY_S + seconds
            yield GpmfSample(index / len(samples), latitude, longitude, utc_s)


def _gps5_samples(stream: dict[bytes, _Item]) -> Iterator[GpmfSample]:
    lock = int.from_bytes(stream[b"GPSF"].data, "big")
    dilution = int.from_bytes(stream[b"GPSP"].data, "big") / 100 if b"GPSP" in stream else 0
    if lock < _LEAST_LOCK or dilution > _MOST_DILUTION:
        return
    utc_s = None
    if b"GPSU" in stream:
        text = stream[b"GPSU"].data.decode() + "Z"
        utc_s = datetime.datetime.strptime(text, "%y%m%d%H%M%S.%f%z").timestamp()
    samples = _scaled(stream, b"GPS5", _GPS5)
    for index, (latitude, longitude, *_) in enumerate(samples):
        yield GpmfSample(index / len(samples), latitude, longitude, None if index else utc_s)


def gpmf_samples(payload: bytes) -> list[GpmfSample]:
    """Gives a payload's positions: GPS9 if it has that, or else GPS5. A damaged one has none."""
    streams = [
        {item.key: item for item in _items(stream.data)}
        for device in _items(payload)
        if device.key == b"DEVC"
        for stream in _items(device.data)
        if stream.key == b"STRM"
    ]
    try:
        for key, samples_of in ((b"GPS9", _gps9_samples), (b"GPS5", _gps5_samples)):
            if stream := next((one for one in streams if key in one), None):
                return list(samples_of(stream))
    except (struct.error, KeyError, ValueError, ZeroDivisionError):
        pass
    return []
