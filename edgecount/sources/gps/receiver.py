"""A live GPS receiver, on a serial port or behind gpsd. It reconnects for ever."""

import datetime
import errno
import itertools
import logging
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import serial
from gpsdclient import GPSDClient

from edgecount.common.errors import EdgecountError
from edgecount.common.progress import ignore
from edgecount.sources.gps.adapters import driverless_serial_chip, no_driver
from edgecount.sources.gps.fix_clock import Bursts, FixClock
from edgecount.sources.gps.nmea import DAY_S, Fix, NmeaReader, if_plausible

_log = logging.getLogger(__name__)

_GPSD = re.compile(r"gpsd(?:://([\w.-]+)?(?::(\d{1,5}))?/?)?", re.IGNORECASE)
_SERIAL = re.compile(r"(/dev/.+?)(?:@(\d+))?")
_BAUDS = (9600, 115200, 38400, 4800, 57600, 19200, 230400, 460800)
_SILENT_S, _RETRY_S = 3.0, 1.0
_GPSD_QUALITIES = {0: "gps", 1: "gps", 2: "dgps", 3: "rtk", 4: "rtk float", 6: "gps", 9: "gps"}


def check_receiver(source: str) -> None:
    """Raises unless the source names a serial port or gpsd."""
    if not (_GPSD.fullmatch(source) or _SERIAL.fullmatch(source)):
        raise EdgecountError(
            f"'{source}' is not a live GPS. Give /dev/ttyACM0, /dev/ttyUSB0@38400, gpsd or"
            " gpsd://HOST:PORT."
        )


class Receiver:
    """Follows one receiver, in a thread of its own."""

    def __init__(self, source: str) -> None:
        check_receiver(source)
        self.source = source
        self._on_fix: Callable[[float, Fix], None] = ignore
        self.fault: str | None = "it is starting"
        """Why it is not talking. One that talks may still have no fix."""
        self.missing = False
        """Whether it cannot even be opened."""
        self._latest: tuple[float, Fix] | None = None
        self._clock = FixClock()
        self._closing = threading.Event()
        self._bauds = itertools.cycle(_BAUDS)
        self._baud = next(self._bauds)
        threading.Thread(target=self._follow, daemon=True).start()

    @property
    def fix(self) -> Fix | None:
        """The latest fix, unless it is stale."""
        latest = self._latest
        return latest[1] if latest and time.monotonic() - latest[0] < _SILENT_S else None

    @property
    def has_had_fix(self) -> bool:
        """Whether it has given any fix since it was opened."""
        return self._latest is not None

    @contextmanager
    def listening(self, on_fix: Callable[[float, Fix], None]) -> Iterator[None]:
        """Has `on_fix` get each fix during the block, with its moment by `time.monotonic`.

        It is called in the receiver's thread.
        """
        self._on_fix = on_fix
        try:
            yield
        finally:
            self._on_fix = ignore

    def close(self) -> None:
        """Has the thread end, which closes the port."""
        self._closing.set()

    def _follow(self) -> None:
        read = self._from_gpsd if _GPSD.fullmatch(self.source) else self._from_port
        while not self._closing.is_set():
            try:
                for fix, sent_s in read():
                    self.fault = None
                    if self._closing.is_set():
                        return
                    if fix and not (self._latest and self._is_repeat(fix, self._latest[1])):
                        self._latest = time.monotonic(), fix
                        self._on_fix(self._clock.moment_s(fix.time_s, sent_s), fix)
                fault, self.missing = "it sends no positions", False
            except Exception as error:  # pyserial lets termios.error through, which is no OSError
                fault, self.missing = _explained(error)
            if fault != self.fault and not self._closing.is_set():
                _log.warning("GPS %s: %s. Trying again.", self.source, fault)
            self.fault = fault
            self._closing.wait(_RETRY_S)

    @staticmethod
    def _is_repeat(fix: Fix, last: Fix) -> bool:
        return (fix.time_s - last.time_s) % DAY_S == 0

    def _from_port(self) -> Iterator[tuple[Fix | None, float]]:
        """Ends when nothing valid comes, after which the next baud rate is tried."""
        device, given = _SERIAL.fullmatch(self.source).groups()  # type: ignore[union-attr]
        baud, reader, heard_s = int(given or self._baud), NmeaReader(), time.monotonic()
        with serial.Serial(device, baud, timeout=0.5) as port:
            # A receiver with USB of its own sends at once, whatever rate it is opened at.
            rest, bursts = b"", Bursts(None if "ACM" in os.path.realpath(device) else baud)
            while time.monotonic() - heard_s < _SILENT_S:
                if data := port.read(port.in_waiting or 1):
                    bursts.heard(len(data), time.monotonic())
                *lines, rest = (rest[-500:] + data).split(b"\n")
                for line in lines:
                    before, fix = reader.sentences, reader.read(line.decode("ascii", "replace"))
                    if reader.sentences > before:
                        heard_s = time.monotonic()
                        yield fix, bursts.sent_s(len(line) + 1)
        if not reader.sentences:
            self._baud = next(self._bauds)

    def _from_gpsd(self) -> Iterator[tuple[Fix | None, float]]:
        host, port = _GPSD.fullmatch(self.source).groups()  # type: ignore[union-attr]
        with closing(GPSDClient(host or "127.0.0.1", port or 2947, 2 * _SILENT_S)) as client:
            for report in client.dict_stream(convert_datetime=True, filter=["TPV"]):
                quality, moment = _GPSD_QUALITIES.get(report.get("status", 1)), report.get("time")
                located = report.get("mode", 0) >= 2 and report.keys() >= {"lat", "lon"}
                if located and quality and isinstance(moment, datetime.datetime):
                    utc_s = moment.replace(tzinfo=datetime.timezone.utc).timestamp()
                    yield (
                        if_plausible(Fix(utc_s, report["lat"], report["lon"], quality)),
                        time.monotonic(),
                    )
                else:
                    yield None, time.monotonic()


def _explained(error: Exception) -> tuple[str, bool]:
    """The fault in words, and whether the receiver could not even be opened."""
    number = error.args[0] if error.args and isinstance(error.args[0], int) else 0
    if number == errno.ENOENT and (chip := driverless_serial_chip()):
        return no_driver(chip), True
    return (os.strerror(number), True) if number > 0 else (str(error), False)
