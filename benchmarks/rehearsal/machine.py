"""The emulated unit: qemu-system-aarch64 with no network, worked through QEMU's guest agent."""

import base64
import itertools
import json
import socket
import subprocess
import time
from pathlib import Path
from typing import Any, NamedTuple

_KERNEL_OPTIONS = "root=/dev/vda rw console=ttyAMA0 quiet"
_CPU = "cortex-a72"  # on a later one, ONNX Runtime uses FP16 instructions, which emulate slowly
_BOOT_S, _ANSWER_S = 900, 120


class Ran(NamedTuple):
    status: int
    out: str
    err: str


class Machine:
    """It has four cores. `stick` is a second disk, which is mounted on /media/usb."""

    def __init__(self, folder: Path, disk: Path, stick: Path) -> None:
        self._address = folder / "agent.sock"
        self._address.unlink(missing_ok=True)
        self._numbers = itertools.count(1)
        self._qemu = subprocess.Popen(
            [
                *("qemu-system-aarch64", "-machine", "virt", "-cpu", _CPU, "-smp", "4"),
                *("-m", "4096", "-nic", "none", "-display", "none", "-monitor", "none"),
                *("-serial", f"file:{folder / 'console.log'}"),
                *("-kernel", folder / "vmlinuz", "-initrd", folder / "initrd.img"),
                *("-append", _KERNEL_OPTIONS),
                *("-drive", f"file={disk},if=none,id=disk", "-device", "virtio-blk-pci,drive=disk"),
                *("-drive", f"file={stick},if=none,id=stick,format=raw,readonly=on"),
                *("-device", "virtio-blk-pci,drive=stick", "-device", "virtio-rng-pci"),
                *("-chardev", f"socket,path={self._address},server=on,wait=off,id=agent"),
                *("-device", "virtio-serial-pci"),
                *("-device", "virtserialport,chardev=agent,name=org.qemu.guest_agent.0"),
            ],
            stdin=subprocess.DEVNULL,
        )
        try:
            self._connect()
            self.run("mkdir -p /media/usb && mount -o ro /dev/vdb /media/usb")
        except BaseException:
            self.cut_power()
            raise

    def _connect(self) -> None:
        deadline = time.monotonic() + _BOOT_S
        while self._qemu.poll() is None and time.monotonic() < deadline:
            self._link = socket.socket(socket.AF_UNIX)
            self._link.settimeout(3)
            try:
                self._link.connect(str(self._address))
                self._answers = self._link.makefile("rb")
                self._ask("guest-ping")
                self._link.settimeout(_ANSWER_S)
                return
            except OSError:
                self._link.close()
                time.sleep(0.5)
        raise RuntimeError("the machine did not start: see console.log")

    def _ask(self, command: str, **arguments: object) -> Any:
        number = next(self._numbers)
        question = {"execute": command, "arguments": arguments, "id": number}
        self._link.sendall(json.dumps(question).encode() + b"\n")
        while (answer := json.loads(self._answers.readline())).get("id") != number:
            pass  # to a ping from before the agent had started
        return answer["return"]

    def attempt(self, script: str) -> Ran:
        """Runs it in bash, as root."""
        arguments = {"path": "/bin/bash", "arg": ["-lec", script], "capture-output": True}
        process = self._ask("guest-exec", **arguments)
        while not (state := self._ask("guest-exec-status", **process))["exited"]:
            time.sleep(0.3)
        out, err = (
            base64.b64decode(state.get(key, "")).decode(errors="replace")
            for key in ("out-data", "err-data")
        )
        return Ran(state.get("exitcode", -state.get("signal", 0)), out, err)

    def run(self, script: str) -> str:
        ran = self.attempt(script)
        if ran.status:
            raise RuntimeError(f"`{script}` ended with {ran.status}:\n{ran.out}{ran.err}")
        return ran.out

    def cut_power(self) -> None:
        """Kills the emulator, and with it all that the guest had not written to its disk."""
        self._qemu.kill()
        self._qemu.wait()

    def cut_power_timed(self) -> float:
        """Returns the latest time that the guest's clock can have shown at the cut."""
        asked_s = time.monotonic()
        guest_s = self._ask("guest-get-time") / 1e9
        self._qemu.kill()
        latest_s = guest_s + time.monotonic() - asked_s
        self._qemu.wait()
        return latest_s

    def shut_down(self) -> None:
        self._ask("guest-exec", path="/usr/bin/systemctl", arg=["poweroff"])
        self._qemu.wait()
