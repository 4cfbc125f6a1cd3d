"""What the system's own files say about this machine."""

import platform
import re
from pathlib import Path

_ROOT = Path("/")


def read_system_file(name: str) -> str:
    """Gives the text of a file below the root.

    It is empty if the file cannot be read, as a sensor's cannot while its part is powered down.
    """
    try:
        with open(_ROOT / name, "rb", buffering=0) as file:
            return (file.read() or b"").decode(errors="replace").strip("\0\n ")
    except OSError:
        return ""


def system_paths(pattern: str) -> list[Path]:
    """Gives the files below the root that match a glob pattern, in order."""
    return sorted(_ROOT.glob(pattern))


def l4t_release() -> str | None:
    """Gives the release of Linux for Tegra, such as 36.4.3, or None if there is none."""
    found = re.match(
        r"# R(\d+) \(release\), REVISION: ([\d.]+)", read_system_file("etc/nv_tegra_release")
    )
    return f"{found[1]}.{found[2]}" if found else None


def is_jetson() -> bool:
    """Says whether this machine is a Jetson."""
    # A container may hide the release file, but it shares the kernel.
    return l4t_release() is not None or "tegra" in platform.release()


def machine_name() -> str:
    """Gives the board's name, or else the processor's."""
    processor = re.search(r"^model name\s*: (.+)$", read_system_file("proc/cpuinfo"), re.MULTILINE)
    return read_system_file("proc/device-tree/model") or (
        processor[1] if processor else platform.machine()
    )
