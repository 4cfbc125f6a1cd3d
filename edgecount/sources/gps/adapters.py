"""USB serial adapters that are plugged in, and that the kernel has made no port for."""

from edgecount.common.machine import read_system_file, system_paths

_CHIPS = {"1a86": "CH341", "067b": "PL2303"}  # a Jetson's kernel has a driver for neither
_HUB_CLASS = "09"

NO_DRIVER_ADVICE = (
    "use a receiver that is USB ACM, as u-blox's are, or has a CP210x or FTDI chip; or build that"
    " driver for this kernel"
)


def no_driver(chip: str) -> str:
    """Says in words that an adapter with this chip has no driver."""
    return f"a {chip} adapter is plugged in, and this kernel has no driver for it"


def driverless_serial_chip() -> str | None:
    """Names the chip of an adapter that is plugged in and has no port, if there is one."""
    for device in system_paths("sys/bus/usb/devices/*"):
        vendor, kind = (read_system_file(str(device / f)) for f in ("idVendor", "bDeviceClass"))
        if vendor in _CHIPS and kind != _HUB_CLASS and not any(device.glob("*:*/tty*")):
            return _CHIPS[vendor]
    return None
