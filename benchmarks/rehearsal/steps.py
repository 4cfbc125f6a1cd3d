"""What an engineer does on the first day. Each step raises if it fails, and says what it found."""

import json
import random
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.programs import until
from benchmarks.rehearsal.machine import Machine

_PYTHON = "/opt/edgecount/current/bin/python"
_AS_ENGINEER = "cd /home/engineer && runuser -u engineer --"
_SURVEY = "/var/lib/edgecount/surveys/survey-0001.sqlite"
_IN_SANDBOX = "nsenter -m -t $(systemctl show -P MainPID edgecount) runuser -u edgecount --"
_VERSION = 'import importlib.metadata as m; print(m.version("onnxruntime"))'
_ASK_FOR_RESTART = (
    "from edgecount.sources.cameras.argus import DaemonRestarts; DaemonRestarts().ask()"
)
_INSTALLED_STATE = (
    "readlink /opt/edgecount/current; ls -R /var/lib/edgecount/exports;"
    " sha256sum /etc/systemd/system/edgecount* /etc/edgecount/*"
)
_PATIENCE_S = 600
_MOST_LOST_S = 2.0
_UNDECIDED_FRUIT = 24  # one view's: those that the tracker may yet find false


class RehearsalError(Exception):
    pass


def _require(holds: object, found: object) -> None:
    if not holds:
        raise RehearsalError(found)


@dataclass
class Day:
    boot: Callable[[], Machine]
    photos: list[Path]
    cuts: int
    unit: Machine = field(init=False)

    def _edgecount(self, arguments: str) -> list[dict[str, Any]]:
        said = self.unit.run(f"{_AS_ENGINEER} edgecount {arguments} --json")
        return [json.loads(line) for line in said.splitlines()]

    def _status(self) -> dict[str, Any]:
        return json.loads(self.unit.attempt("curl -s -m 20 127.0.0.1:8080/status").out or "{}")

    def _wait_for(self, holds: Callable[[dict[str, Any]], object]) -> dict[str, Any]:
        def seen() -> dict[str, Any] | None:
            time.sleep(1)
            return status if (status := self._status()) and holds(status) else None

        return until(seen, _PATIENCE_S)

    def _wait_until_counting(self) -> dict[str, Any]:
        return self._wait_for(
            lambda s: s["recording"] and not s["alarms"] and s["cameras"][0]["fps"]
        )

    def _survey(self) -> dict[str, Any]:
        return json.loads(
            self.unit.run(
                f"runuser -u edgecount -- python3 /media/usb/guest/last_looks.py {_SURVEY}"
            )
        )

    def install(self) -> str:
        self.unit.run("bash /media/usb/guest/pretend.sh")
        machine = self.unit.run("uname -m; cat /sys/devices/system/cpu/online; ls /sys/class/net")
        _require(machine.split() == ["aarch64", "0,3", "lo"], machine)
        self.unit.run(f"{_AS_ENGINEER} sudo bash /media/usb/bundle/jetson/install.sh")
        status = self._wait_for(lambda s: s["ready"] and not s["alarms"][0]["passes"])
        return f"installed with no network. With no camera, the page says: {status['problems'][0]}"

    def onnx_runtime(self) -> str:
        """It is only looked at: what it does is a finding, and no step depends on it."""
        self.unit.run("systemctl stop edgecount")
        found = []
        for path in ("", "/opt/fakes/gpu"):
            python = f"PYTHONPATH={path} {_PYTHON}"
            version = self.unit.run(f"{python} -c '{_VERSION}'").strip()
            for offline in ("2 3", "1 2"):
                self.unit.run(f"cores-offline {offline}")
                ran = self.unit.attempt(f"{python} -m edgecount.runtime.backends.ort_health")
                outcome = (
                    f"ends with {ran.status}: {ran.err.strip()[-40:]}" if ran.status else "runs"
                )
                found.append(f"{version} with cores {offline} offline {outcome}")
        return "; ".join(found)

    def export_and_bench(self) -> str:
        self.unit.run("systemctl stop edgecount")
        (export,) = self._edgecount("export --fp16")
        (check,) = export["gate"]["checks"]
        _require(
            (export["rung"], export["scan_rung"], check["name"]) == ("fp16", "fp16", "engine"),
            export,
        )
        (bench,) = self._edgecount("bench --frames 3 --warmup 1")
        _require((bench["backend"], bench["rung"]) == ("tensorrt", "fp16"), bench)
        return (
            f"the engine counts {check['count']} against {check['source_count']}, and bench ran it"
        )

    def count(self) -> str:
        command = [sys.executable, "-m", "edgecount", "count", *map(str, self.photos), "--json"]
        said = subprocess.check_output([*command, "--backend", "onnxruntime"], text=True)
        here = [json.loads(line)["count"] for line in said.splitlines()]
        engine = [one["count"] for one in self._edgecount("count /media/usb/photos")]
        self.unit.run("cores-offline 2 3")
        cpu = [
            one["count"] for one in self._edgecount("count /media/usb/photos --backend onnxruntime")
        ]
        self.unit.run("cores-offline 1 2")
        found = f"this machine {here}; the guest's CPU {cpu}; its fake FP16 engine {engine}"
        _require(cpu == here, found)
        _require(
            sum(abs(a - b) for a, b in zip(engine, here, strict=True)) <= 0.01 * sum(here), found
        )
        return found

    def usb_camera(self) -> str:
        """On the kernel's own test driver, with no Jetson, since there is no nvvidconv here."""
        self.unit.run("modprobe vivid; udevadm settle; mv /etc/nv_tegra_release /etc/hidden")
        self.unit.run("v4l2-ctl -c horizontal_movement=6")  # still colour bars are a frozen camera
        camera = "--camera /dev/video0 --sensor-mode 640x480@5"
        ran = self.unit.attempt(f"{_AS_ENGINEER} edgecount doctor -m /opt/toy {camera} --json")
        self.unit.run("mv /etc/hidden /etc/nv_tegra_release")
        (check,) = (c for c in json.loads(ran.out)["checks"] if c["name"].startswith("camera"))
        _require(check["status"] != "fail", check)
        return check["found"]

    def service(self) -> str:
        """The toy model has never been exported, so the service builds even its first engine."""
        self.unit.run("systemctl stop edgecount; rm -f /var/lib/edgecount/surveys/*")
        self.unit.run("cat /media/usb/guest/unit.toml >/etc/edgecount/unit.toml")
        for sms in (8, 16):
            gpu = json.dumps({"sms": sms, "gpu_library": "/opt/fakes/gpu"})
            self.unit.run(f"echo '{gpu}' >/etc/fake-unit.json; sync; systemctl restart edgecount")
            self._wait_for(lambda s: "Building the engine." in s["problems"])
            engine = self._wait_until_counting()["engine"]
        kept = self.unit.run("find /var/cache/edgecount -name '*.engine'").split()
        _require(len(kept) == 2, kept)
        refused = self.unit.attempt(f"{_IN_SANDBOX} touch /var/lib/edgecount/exports/x")
        _require("Read-only" in refused.err, refused)
        return f"in its sandbox it built for 8 and then 16 SMs, kept both, and runs {engine}"

    def argus_restart(self) -> str:
        def daemon() -> str:
            return self.unit.run("systemctl show -P InvocationID nvargus-daemon")

        before, requests = daemon(), "EDGECOUNT_REQUESTS=/run/edgecount"
        self.unit.run(f"systemctl show -P Environment edgecount | grep -q {requests}")
        self.unit.run(f"{_IN_SANDBOX} env {requests} {_PYTHON} -c '{_ASK_FOR_RESTART}'")
        until(lambda: daemon() != before)
        directly = self.unit.attempt(f"{_IN_SANDBOX} systemctl restart nvargus-daemon")
        _require(directly.status, "the service's user may restart daemons itself")
        until(lambda: self.unit.attempt("systemctl is-active edgecount-argus").out == "inactive\n")
        before = daemon()
        self.unit.run("systemctl restart edgecount")
        _require(daemon() == before, "restarting the service restarted the daemon")
        return "a request from the sandbox restarted the stand-in daemon"

    def bad_update(self) -> str:
        """To save time it compiles nothing ahead, and with --cpu builds no engine again."""
        self.unit.run("systemctl stop edgecount")
        self._edgecount("export /opt/toy --fp16")
        before = self.unit.run(_INSTALLED_STATE)
        install = "PIP_COMPILE=0 bash /media/usb/bad-update/jetson/install.sh --cpu"
        ran = self.unit.attempt(f"{_AS_ENGINEER} sudo {install}")
        _require(ran.status == 1 and "The one before it is running" in ran.err, ran)
        _require("edgecount.service" in ran.err and self.unit.run(_INSTALLED_STATE) == before, ran)
        self._wait_until_counting()
        return "its service did not start, and the release from before counts again"

    def power_cuts(self) -> str:
        rng, lost_s, unsynced_lost = random.Random(0), [], 0
        for _ in range(self.cuts):
            self._wait_until_counting()
            time.sleep(rng.uniform(2, 8))
            before = self._survey()
            self.unit.run("rm -f /unsynced; sync; echo written >/unsynced")
            time.sleep(rng.uniform(1, 3))
            cut_s = self.unit.cut_power_timed()
            self.unit = self.boot()
            unsynced_lost += "written" not in self.unit.attempt("cat /unsynced").out
            _require(self._wait_until_counting()["survey"] == Path(_SURVEY).name, "another survey")
            after, runs = self._survey(), len(before["last_looks_utc_s"])
            _require(
                after["integrity"] == "ok" and after["fruit"] >= before["fruit"] - _UNDECIDED_FRUIT,
                after,
            )
            _require(
                after["last_looks_utc_s"][: runs - 1] == before["last_looks_utc_s"][:-1], after
            )
            lost_s.append(cut_s - after["last_looks_utc_s"][runs - 1])
            print(f"cut {len(lost_s)}: whole, and at most {lost_s[-1]:.2f} s lost", flush=True)
        _require(0 < min(lost_s) <= max(lost_s) < _MOST_LOST_S, lost_s)
        _require(unsynced_lost, "no cut lost the page cache, so none was a power cut")
        self.unit.run(f"systemctl stop edgecount; install -o engineer {_SURVEY} /home/engineer")
        (report,) = self._edgecount(f"report {Path(_SURVEY).name}")
        held = self._survey()["fruit"]
        _require(report["count"] == held, f"the report has {report['count']} of {held} dots")
        return (
            f"{len(lost_s)} of {self.cuts} left a whole survey, which lost {min(lost_s):.2f} to"
            f" {max(lost_s):.2f} s. {unsynced_lost} lost a file that was not synced. Its report"
            f" has all {held} dots that it holds"
        )


STEPS = (
    Day.install,
    Day.service,
    Day.argus_restart,
    Day.power_cuts,
    Day.bad_update,
    Day.onnx_runtime,
    Day.export_and_bench,
    Day.count,
    Day.usb_camera,
)
