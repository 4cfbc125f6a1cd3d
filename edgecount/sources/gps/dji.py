"""The positions in the subtitles that DJI's aircraft write, one for each frame or second."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_NUMBER = r"\s*([-+]?\d+\.\d+)\s*"
_LATITUDE = re.compile(rf"\blatitude\s*:{_NUMBER}", re.I)
_LONGITUDE = re.compile(rf"\blongt?itude\s*:{_NUMBER}", re.I)  # some firmware spells it so
_TRIPLE = re.compile(rf"\b(?:GPS|RTK)\s*\({_NUMBER},{_NUMBER},\s*([^)]*)\)")
_CUE_START = re.compile(r"^(\d+):(\d\d):(\d\d)[,.](\d{3})\s*-->.*$", re.M)


class SubtitlePlace(NamedTuple):
    """A position as a subtitle gives it."""

    latitude: float
    longitude: float
    decimals: int
    """Of a degree, as written."""


def place_in(subtitle: str) -> SubtitlePlace | None:
    """Gives the position in one subtitle's text, if it has one."""
    if (north := _LATITUDE.search(subtitle)) and (east := _LONGITUDE.search(subtitle)):
        latitude, longitude = north[1], east[1]
    elif triple := _TRIPLE.search(subtitle):
        longitude, latitude, third = triple.groups()
        if third.strip() == "0":  # satellites
            return None
        if third.endswith("M") or abs(float(latitude)) > 90:  # a Matrice's order, with a height
            latitude, longitude = longitude, latitude
    else:
        return None
    decimals = max(len(number.partition(".")[2]) for number in (latitude, longitude))
    return SubtitlePlace(float(latitude), float(longitude), decimals)


def srt_cues(text: str) -> Iterator[tuple[float, str]]:
    """Gives the time at which each subtitle of a SubRip file appears, and its text."""
    starts = list(_CUE_START.finditer(text))
    for start, following in zip(starts, [*starts[1:], None], strict=False):
        hours, minutes, seconds, milliseconds = map(int, start.groups())
        time_s = 3600 * hours + 60 * minutes + seconds + milliseconds / 1000
        yield time_s, text[start.end() : following.start() if following else None]
