"""What machine this is, and which JetPack releases we support."""

import platform
import re
from dataclasses import dataclass
from pathlib import Path

from edgecount.errors import EdgecountError

_ROOT = Path("/")


@dataclass(frozen=True)
class JetPack:
    name: str
    tensorrt: str
    highest_opset: int = 20
    """onnx-tensorrt documents 20 for TensorRT 10.0, so the later ones have at least that."""
    highest_ir: int = 10
    """ONNX Runtime 1.23 is the last for JetPack 6's Python, and every model may be taken there."""


JETPACKS = {
    pack.name: pack
    for pack in (
        JetPack("6.1", "10.3"),
        JetPack("6.2", "10.3"),
        JetPack("7.0", "10.13"),
        JetPack("7.1", "10.13"),
        JetPack("7.2", "10.16"),
    )
}
OLDEST_JETPACK = "6.1"
FLASH_ADVICE = "Flash JetPack 6.1 or later, which needs an Orin or a Thor."


def jetpack(name: str) -> JetPack:
    """The release that a user means by 6, 6.2 or 6.2.1."""
    short = {"6": "6.1", "7": "7.0"}.get(name, ".".join(name.split(".")[:2]))
    if short not in JETPACKS:
        raise EdgecountError(f"JetPack {name} is not one of {', '.join(JETPACKS)}. {FLASH_ADVICE}")
    return JETPACKS[short]


def _read(name: str) -> str:
    path = _ROOT / name
    return path.read_text(errors="replace").strip("\0\n ") if path.is_file() else ""


def l4t_release() -> str | None:
    found = re.match(r"# R(\d+) \(release\), REVISION: ([\d.]+)", _read("etc/nv_tegra_release"))
    return f"{found[1]}.{found[2]}" if found else None


def is_jetson() -> bool:
    # A container may hide the release file, but it shares the kernel.
    return l4t_release() is not None or "tegra" in platform.release()


def machine_name() -> str:
    processor = re.search(r"^model name\s*: (.+)$", _read("proc/cpuinfo"), re.MULTILINE)
    return _read("proc/device-tree/model") or (processor[1] if processor else platform.machine())
