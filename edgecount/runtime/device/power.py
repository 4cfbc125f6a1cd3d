"""A Jetson's power mode, clocks and temperatures, from its own files and tools."""

import math
import re
import subprocess
from typing import NamedTuple

from edgecount.common.machine import read_system_file, system_paths

_OFFLINE_C = -200  # a sensor whose part is powered down reads -256
_GPU_CLOCKS = ("*.gpu", "*.ga10b", "gpu-gpc-*")


class PowerMode(NamedTuple):
    """The mode in use, and the module's fastest if that is known."""

    name: str
    number: int
    fastest_name: str | None
    fastest_number: int | None

    @property
    def advice(self) -> str | None:
        """How to go faster, if a faster mode is to be had."""
        if self.fastest_number in (None, self.number):
            return None
        return (
            f"The power mode is {self.name}, which holds it back. If the supply and cooling allow"
            f" {self.fastest_name}: sudo nvpmodel -m {self.fastest_number}"
        )


def _watts_allowed(name: str) -> float:
    watts = re.search(r"(\d+)W", name)
    return math.inf if "MAXN" in name.upper() else int(watts[1]) if watts else 0


def power_mode() -> PowerMode | None:
    """Asks nvpmodel for the mode, and gives None if it does not answer.

    Modes go by name, since mode 0 is the fastest on some modules and 15 W on others.
    """
    try:
        answer = subprocess.run(["nvpmodel", "-q"], capture_output=True, text=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return None
    now = re.search(r"NV Power Mode: *(\S+)\s+(\d+)", answer.stdout)
    if not now:
        return None
    listed = r"^< *POWER_MODEL +ID=(\d+) +NAME=(\S+?) *>"
    modes = re.findall(listed, read_system_file("etc/nvpmodel.conf"), re.MULTILINE)
    if not modes:
        return PowerMode(now[1], int(now[2]), None, None)
    # The mode in use comes first, and so wins a tie.
    number, name = max([(now[2], now[1]), *modes], key=lambda mode: _watts_allowed(mode[1]))
    return PowerMode(now[1], int(now[2]), name, int(number))


def _number(path: object) -> int | None:
    text = read_system_file(str(path))
    return int(text) if re.fullmatch(r"-?\d+", text) else None


def temperatures_c() -> dict[str, float]:
    """Gives each thermal zone's temperature, by its name."""
    found = {}
    for zone in system_paths("sys/class/thermal/thermal_zone*"):
        name = re.sub(r"[-_]therm(al)?$", "", read_system_file(str(zone / "type")).lower())
        thousandths = _number(zone / "temp")
        if thousandths is not None and thousandths / 1000 > _OFFLINE_C:
            found[name] = thousandths / 1000
    return found


def clocks_mhz() -> dict[str, float]:
    """Gives the `gpu` and `cpu` clocks now, and the bounds of each, as far as they are known."""
    gpus = [path for name in _GPU_CLOCKS for path in system_paths(f"sys/class/devfreq/{name}")]
    cpus = system_paths("sys/devices/system/cpu/cpu0/cpufreq")
    clocks = {}
    for part, folders, prefix, a_mhz in (("gpu", gpus, "", 1e6), ("cpu", cpus, "scaling_", 1e3)):
        for kind, key in (("cur", part), ("min", f"{part}_min"), ("max", f"{part}_max")):
            if folders and (value := _number(folders[0] / f"{prefix}{kind}_freq")):
                clocks[key] = round(value / a_mhz, 1)
    return clocks


def throttled_by_heat() -> bool:
    """Says whether the kernel is capping a clock to cool it. Fans are cooling devices too."""
    return any(
        re.search("cpufreq|devfreq|throttle", read_system_file(str(device / "type")))
        and _number(device / "cur_state")
        for device in system_paths("sys/class/thermal/cooling_device*")
    )


def overcurrent_events() -> int:
    """Counts the over-current events since boot.

    Each slows the clocks for a moment, and shows in no frequency.
    """
    return sum(_number(path) or 0 for path in system_paths("sys/class/hwmon/*/oc*_event_cnt"))
