"""Watts, the GPU's clock and heat, from NVIDIA's tegrastats."""

import re
import subprocess
import threading
from typing import IO, NamedTuple

_WHOLE_INPUT = ("VDD_IN", "VIN")
_PARTS = ("VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0")  # AGX Orin has no rail for the whole


class Stats(NamedTuple):
    """What one line of tegrastats says, as far as this module has it."""

    watts: float | None = None
    gpu_mhz: float | None = None
    hottest_c: float | None = None


def parse_line(line: str) -> Stats:
    """Reads one line of tegrastats, from any module."""
    rails = {name: int(mw) / 1000 for name, mw in re.findall(r"\b(\w+) (\d+)mW/", line)}
    powers = [rails[n] for n in _WHOLE_INPUT if n in rails][:1] or [rails.get(n, 0) for n in _PARTS]
    gpu = re.search(r"GR3D_FREQ (?:\d+%)?@\[?(\d+)", line)
    heat = [float(degrees) for degrees in re.findall(r"\w@(\d+(?:\.\d+)?)C", line)]
    watts = round(sum(powers), 3) if any(powers) else None
    return Stats(watts, float(gpu[1]) if gpu else None, max(heat, default=None))


class Tegrastats:
    """Runs the tool until `close`. Without it, `latest` knows nothing."""

    def __init__(self, interval_ms: int) -> None:
        self.latest = Stats()
        self._process: subprocess.Popen[str] | None = None
        command = ["tegrastats", "--interval", str(interval_ms)]
        try:
            self._process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        except OSError:
            return
        threading.Thread(target=self._follow, args=(self._process.stdout,), daemon=True).start()

    def _follow(self, lines: IO[str]) -> None:
        with lines:
            for line in lines:
                self.latest = parse_line(line)
        self.latest = Stats()

    def close(self) -> None:
        """Ends the tool."""
        if self._process:
            self._process.kill()
            self._process.wait()
