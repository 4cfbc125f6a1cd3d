"""The sizes and rates that a CSI or USB camera offers, and which of them sees the most."""

import re
import subprocess
from typing import NamedTuple

from edgecount.common.errors import EdgecountError
from edgecount.common.machine import read_system_file, system_paths

USUAL_FPS = 30
ABOUT_MODES = re.compile("its modes|it lists no mode|it has no mode|it is one of several")
"""How this module's errors begin."""

_LEAST_FPS = 15
_HALF_WITHIN = 0.01  # an IMX219's 1640 is half of 3280, which some drivers cut to 3264
# The codes of V4L2's pixel formats that a pipeline here can decode. A CSI camera's are all Bayer.
_USB_FORMATS = ("MJPG", "JPEG", "YUYV", "UYVY", "NV12", "YU12", "GREY", "Y16", "RGB3", "BGR3")
_TYPED = re.compile(r"([1-9]\d{1,4}) *[x*\xd7] *([1-9]\d{1,4})(?: *@ *([1-9]\d*(?:\.\d+)?))?")
_LISTED = re.compile(
    r"\]: '(?P<code>[^']+)'|Size: Discrete (?P<w>\d+)x(?P<h>\d+)|\((?P<fps>[\d.]+) fps\)"
)


class ModesUnknownError(EdgecountError):
    """The camera's modes cannot be listed, so the user must give one."""


class SensorMode(NamedTuple):
    """A size and a rate that a camera can run at."""

    width: int
    height: int
    fps: float | None = None
    is_jpeg: bool = False

    def __str__(self) -> str:
        return f"{self.width}x{self.height}" + (f"@{self.fps:g}" if self.fps else "")


def parse_mode(text: str) -> SensorMode:
    """Reads a mode such as 1640x1232 or 1640x1232@30."""
    if not (parts := _TYPED.fullmatch(text.strip().lower())):
        raise EdgecountError(
            f"the sensor mode is '{text}'. Write its size, as in 1640x1232 or 1640x1232@30."
            " `edgecount doctor` lists a camera's modes."
        )
    return SensorMode(int(parts[1]), int(parts[2]), float(parts[3]) if parts[3] else None)


def _listed(device: str, formats: tuple[str, ...] | None) -> list[SensorMode]:
    """v4l2-ctl asks the driver, and does not start the camera."""
    try:
        ran = subprocess.run(
            ["v4l2-ctl", "-d", device, "--list-formats-ext"], capture_output=True, text=True
        )
    except FileNotFoundError as error:
        raise ModesUnknownError(
            "its modes cannot be listed. Install v4l-utils, or give --sensor-mode"
        ) from error
    if ran.returncode:
        raise EdgecountError(f"v4l2-ctl says: {(ran.stderr or ran.stdout).strip()}")
    modes, code, size = [], "", (0, 0)
    for found in _LISTED.finditer(ran.stdout):
        if found["code"]:
            code = found["code"].strip()
        elif found["w"]:
            size = int(found["w"]), int(found["h"])
        elif formats is None or code in formats:
            modes.append(SensorMode(*size, float(found["fps"]), code in ("MJPG", "JPEG")))
    if not modes:
        raise ModesUnknownError("it lists no mode that can be decoded. Give --sensor-mode")
    return modes


def usb_modes(device: str) -> list[SensorMode]:
    """Lists the modes of a USB camera that can be decoded."""
    return _listed(device, _USB_FORMATS)


def csi_devices() -> list[str]:
    """Lists the device files of the CSI cameras."""
    nodes = system_paths("sys/class/video4linux/video*")
    named = (node for node in nodes if read_system_file(str(node / "name")).startswith("vi-output"))
    return [f"/dev/{node.name}" for node in named]


def csi_modes() -> list[SensorMode]:
    """Lists the CSI cameras' modes.

    Argus numbers cameras in another order than the kernel may, so they must be of one kind.
    """
    kinds = {tuple(_listed(device, None)) for device in csi_devices()}
    if len(kinds) > 1:
        raise ModesUnknownError("it is one of several kinds of sensor. Give --sensor-mode for each")
    if not kinds:
        raise ModesUnknownError("its modes cannot be listed. Give --sensor-mode")
    return list(kinds.pop())


def with_slower_rates(modes: list[SensorMode]) -> list[SensorMode]:
    """Gives each mode at every whole rate up to its own, since Argus runs it at any of them."""
    return [m._replace(fps=fps) for m in modes for fps in range(1, int((m.fps or 0) + 0.01) + 1)]


def _nearest_usual_rate(modes: list[SensorMode]) -> SensorMode:
    """JPEG wins a tie, since raw frames fill a USB 2 bus that a second camera may share."""
    return min(
        modes,
        key=lambda m: ((m.fps or 0) < _LEAST_FPS, abs((m.fps or 0) - USUAL_FPS), not m.is_jpeg),
    )


def _is_half(mode: SensorMode, whole: SensorMode) -> bool:
    shares = mode.width / whole.width, mode.height / whole.height
    return all(abs(2 * share - 1) <= _HALF_WITHIN for share in shares)


def widest(modes: list[SensorMode], least_side_px: int) -> SensorMode:
    """Chooses the mode that sees the most.

    The largest mode sees the whole sensor, and so does one of half its size, by binning.

    Any other may be a crop: an IMX219's 1920x1080 is a quarter of its sensor. The half is less work
    and less noisy, and is taken if its longer side has `least_side_px`.
    """
    fast = [mode for mode in modes if (mode.fps or 0) >= _LEAST_FPS] or modes
    whole, largest = (max(some, key=lambda m: m.width * m.height) for some in (modes, fast))
    halves = [m for m in fast if _is_half(m, whole) or _is_half(m, largest)]
    large_enough = [m for m in halves if max(m.width, m.height) >= least_side_px]
    size = max(large_enough, default=largest)[:2]
    return _nearest_usual_rate([mode for mode in fast if mode[:2] == size])


def matching(modes: list[SensorMode], asked: SensorMode) -> SensorMode:
    """Gives the listed mode that the user has asked for, or raises an error that lists them."""
    fitting = [
        mode
        for mode in modes
        if mode[:2] == asked[:2] and (not asked.fps or round(asked.fps) == round(mode.fps or 0))
    ]
    if not fitting:
        raise EdgecountError(f"it has no mode {asked}. It has {described(modes)}")
    return _nearest_usual_rate(fitting)


def described(modes: list[SensorMode]) -> str:
    """Names each size once, at its highest rate."""
    fastest = {mode[:2]: mode for mode in sorted(modes, key=lambda mode: mode.fps or 0)}
    return ", ".join(map(str, sorted(fastest.values(), reverse=True)))
