"""The JetPack releases and Jetson modules that edgecount knows, and which of them this is."""

from dataclasses import dataclass

from edgecount.common.errors import EdgecountError
from edgecount.common.machine import l4t_release, machine_name, read_system_file


@dataclass(frozen=True)
class JetPack:
    """One release, with its TensorRT and the ONNX that this reads."""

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
_JETPACK_OF_L4T = {
    "36.4.0": "6.1", "36.4.3": "6.2", "36.4.4": "6.2.1", "36.5": "6.2.2",
    "38.2": "7.0", "38.4": "7.1", "39.2": "7.2",
}  # fmt: skip
_CUDA_BINDINGS = {  # by L4T's major version
    36: "cuda-python==12.6.2.post1",
    38: "cuda-bindings==13.0.*",
    39: "cuda-bindings==13.2.*",
}
_MODULES = {
    "p3767-0000": "Orin NX 16 GB",
    "p3767-0001": "Orin NX 8 GB",
    "p3767-0003": "Orin Nano 8 GB",
    "p3767-0004": "Orin Nano 4 GB",
    "p3767-0005": "Orin Nano 8 GB",
    "p3701-": "AGX Orin",
    "p3834-": "Thor",
}
FLASH_ADVICE = "Flash JetPack 6.1 or later, which needs an Orin or a Thor."


def jetpack(name: str) -> JetPack:
    """Gives the release that a user means by 6, 6.2 or 6.2.1."""
    short = {"6": "6.1", "7": "7.0"}.get(name, ".".join(name.split(".")[:2]))
    if short not in JETPACKS:
        raise EdgecountError(f"JetPack {name} is not one of {', '.join(JETPACKS)}. {FLASH_ADVICE}")
    return JETPACKS[short]


def installed_jetpack() -> str | None:
    """Names this unit's JetPack. One that is not known is None, and still runs on what it has."""
    release = l4t_release() or ""
    return _JETPACK_OF_L4T.get(release) or _JETPACK_OF_L4T.get(release.rpartition(".")[0])


def cuda_bindings() -> str:
    """Says what pip must install here.

    Each carries its own runtime, which may not outrun the driver.

    NVIDIA published them as cuda-python until 12.8. jetson/install.sh chooses in the same way.
    """
    if not (release := l4t_release()):
        return "cuda-bindings"
    major = int(release.partition(".")[0])
    return _CUDA_BINDINGS[max((known for known in _CUDA_BINDINGS if known <= major), default=36)]


def module_name() -> str:
    """Names the module by its part number, since the board's own name can be another module's."""
    parts = read_system_file("proc/device-tree/compatible")
    return next((name for part, name in _MODULES.items() if part in parts), machine_name())
