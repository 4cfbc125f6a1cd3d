"""NMEA sentences, and a receiver that sends them."""

import os
import threading
import time
from contextlib import contextmanager
from functools import reduce


def sentence(body):
    return f"${body}*{reduce(lambda a, b: a ^ b, body.encode()):02X}\r\n"


def gga(clock="120000.00", place="3330.0000,S,07045.0000,W", quality=4, talker="GN"):
    return sentence(f"{talker}GGA,{clock},{place},{quality},12,0.8,100.0,M,30.0,M,,")


def rmc(clock="120000.00", place="3330.0000,S,07045.0000,W", date="010127", state="A", mode="A"):
    return sentence(f"GNRMC,{clock},{state},{place},2.0,90.0,{date},3.1,E,{mode}")


@contextmanager
def serial_gps():
    """A pseudo-terminal, and the settings of the receiver behind it."""
    ours, theirs = os.openpty()
    os.set_blocking(ours, False)
    os.chmod(os.ttyname(theirs), 0o666)
    state, stop = {"quality": 4}, threading.Event()

    def talk():
        while not stop.wait(0.1):
            clock = time.strftime("%H%M%S", time.gmtime(now := time.time())) + f"{now % 1:.2f}"[1:]
            lines = rmc(clock, state="VA"[bool(state["quality"])]) + gga(clock, **state)
            os.write(ours, b"\xff\x00$GNGGA,broken*00\r\n" + lines.encode())

    thread = threading.Thread(target=talk)
    thread.start()
    try:
        yield os.ttyname(theirs), state
    finally:
        stop.set()
        thread.join()
        os.close(ours)
        os.close(theirs)
