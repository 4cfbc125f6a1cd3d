import itertools
import random
import termios
import time
from contextlib import closing
from pathlib import Path

import pytest
import serial

from benchmarks.programs import free_port, listening, running, until
from edgecount import EdgecountError
from edgecount.sources.gps.fix_clock import Bursts, FixClock
from edgecount.sources.gps.logs import read_gps_log, video_start_s
from edgecount.sources.gps.nmea import Fix, NmeaReader
from edgecount.sources.gps.receiver import Receiver
from edgecount.synthetic.surveyed_block import NEW_YEAR_S
from tests.fakes.gps import gga, rmc, serial_gps
from tests.needs import needs


def read(*lines):
    Path("track.nmea").write_text("".join(lines))
    return read_gps_log(Path("track.nmea"))


@pytest.mark.parametrize("talker", ["GP", "GN", "GL", "GA", "BD", "II"])
def test_any_talker_in_the_south_and_west(talker):
    assert NmeaReader().read(gga(talker=talker)) == Fix(43200, -33.5, -70.75, "rtk", False)


@pytest.mark.parametrize(
    "line",
    [
        gga().replace("3330", "3331"),
        gga()[:-5],
        gga(quality=0),
        gga(quality=6),
        gga(place=",,,"),
        gga(place="0000.0000,N,00000.0000,E"),
        gga(place="9930.0000,N,07045.0000,W"),
        gga(clock=""),
        rmc(state="V"),
        rmc(mode="E"),
        "\xb5b\x01\x07$",
    ],
)
def test_what_is_no_position_gives_none(line):
    assert NmeaReader().read(line) is None


def test_midnight_with_and_without_dates():
    clocks = ["235959.50", "000000.50", "000001.50"]
    undated = read(*map(gga, clocks))
    assert [fix.time_s for fix in undated] == [86399.5, 86400.5, 86401.5]
    dated = read(gga(clocks[0]), gga(clocks[1]), rmc(clocks[1]), f"NMEA,{gga(clocks[2])[:-2]},17\n")
    assert [fix.time_s - NEW_YEAR_S for fix in dated] == [-0.5, 0.5, 1.5]


def test_gpx_in_any_time_zone():
    times = ["2027-01-01T00:00:00Z", "2027-01-01T02:00:01.5+02:00", "2027-01-01T00:00:03"]
    points = "".join(f'<trkpt lat="-33.5" lon="151"><time>{t}</time></trkpt>' for t in times)
    head = '<?xml version="1.0"?><gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">'
    fixes = read(f"{head}<trk><trkseg>{points}</trkseg></trk></gpx>")
    assert [fix.time_s - NEW_YEAR_S for fix in fixes] == [0, 1.5, 3]
    with pytest.raises(EdgecountError, match="not whole GPX"):
        read(f"{head}<trk><trkseg>{points}")


def test_a_log_that_may_not_start_with_the_video_needs_an_offset():
    fixes = read(gga("120000"), gga("121000"))
    assert video_start_s(Path(), fixes, None, 598) == 43200
    assert video_start_s(Path(), fixes, 90, 60) == 43290
    for offset_s, cause in ((None, "--gps-offset"), (700, "misses the video")):
        with pytest.raises(EdgecountError, match=cause):
            video_start_s(Path(), fixes, offset_s, 60)


def test_a_serial_receiver_that_is_plugged_in_late_and_loses_its_fix(tmp_path):
    with serial_gps() as (device, state), closing(Receiver(f"/dev/..{tmp_path}/gps@38400")) as gps:
        until(lambda: "No such file" in gps.fault)
        (tmp_path / "gps").symlink_to(device)
        until(lambda: gps.fix and gps.fix[1:4] == (-33.5, -70.75, "rtk"))
        state["quality"] = 0
        until(lambda: gps.fix is None)
        assert gps.fault is None


def test_real_gpsd_that_is_killed_and_restarted():
    needs("gpsd")
    port = free_port()
    with serial_gps() as (device, _), closing(Receiver(f"gpsd://127.0.0.1:{port}")) as gps:
        for _ in range(2):
            until(lambda: gps.fault)
            with running("gpsd", "-N", "-n", "-b", "-S", port, device):
                until(lambda: listening(port) and not gps.fault)
                assert until(lambda: gps.fix)[1:3] == pytest.approx((-33.5, -70.75))


def test_an_error_that_is_no_oserror_does_not_end_the_receiver(monkeypatch):
    real, failures = serial.Serial, [termios.error(5, "Input/output error")]

    def flaky(*arguments, **options):
        if failures:
            raise failures.pop()
        return real(*arguments, **options)

    monkeypatch.setattr(serial, "Serial", flaky)
    with serial_gps() as (device, _), closing(Receiver(device)) as gps:
        until(lambda: gps.fix)
    assert not failures


@pytest.mark.parametrize("before_bytes", [0, 210])
def test_fixes_are_timed_by_their_own_utc_at_4800_baud(before_bytes):
    """Satellite lists come first in some bursts, or in all, and the reader is late at times."""
    clock, bursts, rng, errors_s = FixClock(), Bursts(4800), random.Random(0), []
    for second in range(60):
        true_s, count = 500.0 + second, before_bytes + 75 + 140 * (second % 5 == 0)
        stalled_s = 0.4 * (second % 7 == 3)
        for byte in range(count):
            bursts.heard(1, true_s + 0.02 + stalled_s + (byte + 1) / 480 + rng.uniform(0, 0.016))
        errors_s.append(clock.moment_s(NEW_YEAR_S + second, bursts.sent_s(75)) - true_s)
    assert min(errors_s) > 0
    assert max(errors_s) < 0.04  # by arrival, 0.18 to 1.3


def test_a_receivers_clock_that_steps_does_not_move_its_fixes():
    clock = FixClock()
    utc_s = [100, 101, NEW_YEAR_S, NEW_YEAR_S + 1, NEW_YEAR_S - 1, NEW_YEAR_S]  # a date, a leap
    assert [clock.moment_s(utc, 7 + n) for n, utc in enumerate(utc_s)] == pytest.approx(
        range(7, 13)
    )


def test_the_receiver_passes_on_those_moments():
    moments = []

    def on_fix(time_s, fix):
        moments.append(time_s - fix.time_s)
        time.sleep(0.3 * (len(moments) == 5))

    with (
        serial_gps() as (device, _),
        closing(Receiver(f"{device}@115200")) as gps,
        gps.listening(on_fix),
    ):
        until(lambda: len(moments) > 12)
    assert all(later <= earlier + 0.002 for earlier, later in itertools.pairwise(moments))
