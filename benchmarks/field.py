"""A field unit under power cuts and faults, on a simulated row through real GStreamer.

    python -m benchmarks.field EDGECOUNT kills | overhead | soak | resume CLIP...

EDGECOUNT is the command of an install with GStreamer, as from `jetson/install.sh --cpu`.
"""

import itertools
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pynmea2

from benchmarks.programs import free_port, listening, rtsp_server, running, until
from edgecount.survey.store import reading
from edgecount.synthetic.orchard import draw_scene

_LENGTH_PX, _SIZE_WH = 5120, (1280, 720)
_QUIET: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def looping_row(folder: Path, fps: int, step_px: int) -> str:
    """A GStreamer source with 100 fruit in view."""
    scene = draw_scene(0, (_LENGTH_PX, _SIZE_WH[1]), 400, 15).bgr
    for index, x in enumerate(range(0, _LENGTH_PX, step_px)):
        cv2.imwrite(str(folder / f"{index}.jpg"), np.roll(scene, -x, 1)[:, : _SIZE_WH[0]])
    caps = f"image/jpeg,framerate={fps}/1"
    return f"multifilesrc location={folder}/%d.jpg loop=true caps={caps} ! jpegdec"


def _row(path: Path, query: str) -> Any:
    with reading(path) as survey:
        return survey.execute(query).fetchone()


def kills(edgecount: str, folder: Path) -> None:
    """One survey, killed 100 times, a fifth while it starts. Each run sees the same trees."""
    survey, rng, lost_s = folder / "survey.db", random.Random(0), []
    command = edgecount, "scan", looping_row(folder, 8, 64), "--out", survey
    frames, fruit = "SELECT total(frames) FROM passes", 0
    for number in range(100):
        before = _row(survey, frames) if number else (0,)
        with running(*command, **_QUIET) as scan:
            if counting := number % 5 < 4:
                until(lambda: survey.exists() and _row(survey, frames) > before)  # noqa: B023
            time.sleep(rng.uniform(0.3, 1.8))
            killed_s = time.time()
            scan.kill()
        assert _row(survey, "PRAGMA quick_check") == ("ok",)
        if counting:
            zero_s, last_s, fruit = _row(
                survey,
                "SELECT (SELECT utc_at_zero FROM runs ORDER BY id DESC), max(time_s),"
                " (SELECT count(*) FROM fruit) FROM looks",
            )
            lost_s.append(killed_s - zero_s - last_s)
    print(f"100 kills, every survey whole, {fruit} fruit at the end")
    print(f"lost: median {np.median(lost_s):.2f} s, worst {max(lost_s):.2f} s (target 2)")


def resume(edgecount: str, folder: Path, *clips: str) -> None:
    rng = random.Random(0)
    for index, clip in enumerate(clips):
        command, cuts = [edgecount, "scan", clip, "--json"], 0
        whole = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))["count"]
        while True:
            out = ["--out", str(folder / f"{index}.db")]
            try:
                said = subprocess.check_output(
                    command + out, stderr=subprocess.DEVNULL, timeout=rng.uniform(3, 7) + cuts / 4
                )
                break
            except subprocess.TimeoutExpired:  # which kills it
                cuts += 1
        print(f"{clip}: {json.loads(said)['count']} after {cuts} kills, {whole} without")


class _Unit:
    def __init__(self, owned: ExitStack, edgecount: str, folder: Path, *flags: object) -> None:
        self._port = port = free_port()
        command = edgecount, "serve", "--surveys", folder / "surveys", "--port", port, *flags
        self.process = owned.enter_context(running(*command))
        until(lambda: listening(port))
        self.viewing, self._done = False, threading.Event()
        owned.callback(self._done.set)
        threading.Thread(target=self._view, daemon=True).start()

    def ask(self, path: str, data: bytes | None = None) -> bytes:
        address = f"http://127.0.0.1:{self._port}/{path}"
        request = urllib.request.Request(address, data, {"X-Edgecount": "1"})
        with urllib.request.urlopen(request, timeout=30) as answer:
            return bytes(answer.read())

    def camera(self) -> dict[str, Any]:
        return dict(json.loads(self.ask("status"))["cameras"][0])

    def _view(self) -> None:
        """As the page does."""
        for path in itertools.cycle(["picture/0.jpg"] * 3 + ["status"]):
            if self._done.wait(0.33 if "picture" in path else 0):
                return
            if self.viewing:
                self.ask(path)


def overhead(edgecount: str, folder: Path) -> None:
    """The camera is faster than the model, so the model sets the rate."""
    rates: dict[bool, list[float]] = {False: [], True: []}
    with ExitStack() as owned:
        unit = _Unit(owned, edgecount, folder, "--camera", looping_row(folder, 30, 32))
        for unit.viewing in [False, True, True, False] * 4:
            unit.ask("start" if unit.viewing else "stop", b"")
            time.sleep(2)
            started, before = time.monotonic(), unit.camera()["frames"]
            time.sleep(6)
            rates[unit.viewing].append(
                (unit.camera()["frames"] - before) / (time.monotonic() - started)
            )
    plain, loaded = (np.mean(rates[both]) for both in (False, True))
    print(f"{plain:.2f} frames a second, and {loaded:.2f} while recording with a viewer")
    print(f"cost: {100 * (1 - loaded / plain):.1f}% (target 5)")


def soak(edgecount: str, folder: Path, minutes: str = "30") -> None:
    """Each minute one fault, in turn. A viewer is always watching."""
    encoder = "x264enc tune=zerolatency speed-preset=ultrafast bitrate=4000 key-int-max=5"
    launch, port = f"{looping_row(folder, 5, 128)} ! {encoder} ! rtph264pay", free_port()
    gps, device = os.openpty()
    faults = itertools.cycle(["server killed", "server hung", "reader killed", "GPS silent"])
    with ExitStack() as owned:
        server = owned.enter_context(rtsp_server(port, launch, "pear"))
        camera = "--camera", f"rtsp://crew:pear@127.0.0.1:{port}/row", "--side", "left"
        unit = _Unit(owned, edgecount, folder, *camera, "--gps", os.ttyname(device))
        unit.viewing, process = True, Path(f"/proc/{unit.process.pid}")
        for minute, fault in zip(range(1, int(minutes) + 1), faults, strict=False):
            for second in range(60):
                if not (fault == "GPS silent" and 10 <= second < 20):
                    place = time.strftime("%H%M%S"), "5630.0", "N", "02315.0", "E", "4", "12"
                    os.write(gps, f"{pynmea2.GGA('GN', 'GGA', place)}\r\n".encode())
                if second == 10 and fault.startswith("server"):
                    server.send_signal(signal.SIGKILL if "killed" in fault else signal.SIGSTOP)
                elif second == 10 and fault == "reader killed":
                    for children in process.glob("task/*/children"):
                        for child in children.read_text().split():
                            os.kill(int(child), signal.SIGKILL)
                elif second == 18 and fault == "server killed":
                    server = owned.enter_context(rtsp_server(port, launch, "pear"))
                elif second == 18 and fault == "server hung":
                    server.send_signal(signal.SIGCONT)
                time.sleep(1)
            kilobytes = re.findall(r"VmRSS:\s+(\d+)", (process / "status").read_text())[0]
            files, now = len(list(process.glob("fd/*"))), unit.camera()
            print(
                f"minute {minute}, {fault}: {int(kilobytes) / 1024:.0f} MB, {files} open files,"
                f" {now['fps']} frames a second, {now['count']} counted",
                flush=True,
            )
        gaps = "SELECT count(*), max(end_s - start_s) FROM gaps WHERE cause NOT LIKE '%overlap'"
        print(
            "{} gaps, the longest {:.1f} s".format(
                *_row(next(folder.glob("surveys/*.sqlite")), gaps)
            )
        )


def main() -> None:
    edgecount, name, *rest = sys.argv[1:]
    jobs: dict[str, Any] = {"kills": kills, "resume": resume, "overhead": overhead, "soak": soak}
    with tempfile.TemporaryDirectory() as folder:
        jobs[name](edgecount, Path(folder), *rest)


if __name__ == "__main__":
    main()
