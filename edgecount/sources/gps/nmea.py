"""NMEA 0183 sentences in, positions out."""

import datetime

import pynmea2

from edgecount.sources.gps.fix import Fix, if_plausible

DAY_S = 86400

_QUALITIES = {1: "gps", 2: "dgps", 3: "gps", 4: "rtk", 5: "rtk float", 9: "dgps"}  # not estimates
_GUESSING_MODES = ("E", "M", "N", "S")  # estimated, typed in, none, simulated


class NmeaReader:
    """A position comes from GGA, RMC or GLL of any talker, and the date from RMC."""

    def __init__(self) -> None:
        self.sentences = self.damaged = 0
        self._midnight_s: float | None = None
        self._of_day_s: float | None = None
        self._days, self._quality = 0, "gps"

    def read(self, line: str) -> Fix | None:
        """Gives the fix that this line holds, if any.

        Each sentence of one moment gives the same.
        """
        start = line.rfind("$")  # loggers put their own columns first, and receivers binary
        if start < 0 or line[start + 3 : start + 6] not in ("GGA", "RMC", "GLL"):
            return None
        end = line.find("*", start) + 3
        try:
            sentence = pynmea2.parse(line[start:end], check=True)
            self.sentences += 1
            return self._fix(sentence)
        except (ValueError, TypeError, AttributeError):
            self.damaged += 1
            return None

    def _fix(self, sentence: pynmea2.NMEASentence) -> Fix | None:
        if sentence.sentence_type == "GGA":
            if sentence.gps_qual not in _QUALITIES:
                return None
            self._quality = _QUALITIES[sentence.gps_qual]
        elif sentence.status != "A" or _mode(sentence) in _GUESSING_MODES:
            return None
        if not (sentence.lat and sentence.lon and sentence.lat_dir and sentence.lon_dir):
            return None
        clock = sentence.timestamp
        of_day_s = 3600 * clock.hour + 60 * clock.minute + clock.second + clock.microsecond / 1e6
        if self._of_day_s is not None:
            self._days += round((self._of_day_s - of_day_s) / DAY_S)
        self._of_day_s = of_day_s
        if isinstance(date := getattr(sentence, "datestamp", None), datetime.date):
            self._midnight_s = ((date - datetime.date(1970, 1, 1)).days - self._days) * DAY_S
        time_s = (self._midnight_s or 0) + self._days * DAY_S + of_day_s
        dated = self._midnight_s is not None
        return if_plausible(
            Fix(time_s, sentence.latitude, sentence.longitude, self._quality, dated)
        )

    def dated(self, fix: Fix) -> Fix:
        """Gives a fix from before the first date, with that date."""
        if fix.dated or self._midnight_s is None:
            return fix
        return fix._replace(time_s=fix.time_s + self._midnight_s, dated=True)


def _mode(sentence: pynmea2.NMEASentence) -> str:
    index = 11 if sentence.sentence_type == "RMC" else 6
    return sentence.data[index] if index < len(sentence.data) else "A"
