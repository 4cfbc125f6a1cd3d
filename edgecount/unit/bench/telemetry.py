"""Power, clocks and heat while a bench runs, and what among them holds the unit back."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from statistics import fmean
from typing import Any, NamedTuple

from edgecount.common import machine
from edgecount.runtime.device import jetson, power
from edgecount.runtime.device.tegrastats import Tegrastats

_EVERY_S = 0.25
_FULL_SPEED = 0.9


class SensorSample(NamedTuple):
    """A Jetson's power, heat and clocks at one moment."""

    time_s: float
    """By `time.perf_counter`."""
    watts: float | None
    hottest_c: float | None
    gpu_mhz: float | None
    cpu_mhz: float | None
    throttled: bool
    overcurrent_events: int


def _sample(tool: Tegrastats) -> SensorSample:
    stats, clocks = tool.latest, power.clocks_mhz()
    return SensorSample(
        time.perf_counter(),
        stats.watts,
        max(power.temperatures_c().values(), default=stats.hottest_c),
        clocks.get("gpu", stats.gpu_mhz),
        clocks.get("cpu"),
        power.throttled_by_heat(),
        power.overcurrent_events(),
    )


@contextmanager
def sampling() -> Iterator[list[SensorSample]]:
    """Gives a list that grows with samples during the block. Off a Jetson it stays empty."""
    samples: list[SensorSample] = []
    if not machine.is_jetson():
        yield samples
        return
    stop = threading.Event()
    with closing(Tegrastats(round(1000 * _EVERY_S))) as tool:

        def follow() -> None:
            while not stop.wait(_EVERY_S):
                samples.append(_sample(tool))

        thread = threading.Thread(target=follow)
        thread.start()
        try:
            yield samples
        finally:
            stop.set()
            thread.join()
        samples.append(_sample(tool))


def summarise(samples: Sequence[SensorSample]) -> dict[str, Any]:
    """Gives the samples' mean power and clocks, and their worst heat."""

    def known(name: str) -> list[float]:
        return [value for sample in samples if (value := getattr(sample, name)) is not None]

    means = {name: known(name) for name in ("watts", "gpu_mhz", "cpu_mhz")}
    return {name: round(fmean(values), 2) if values else None for name, values in means.items()} | {
        "hottest_c": max(known("hottest_c"), default=None),
        "throttled": any(sample.throttled for sample in samples),
    }


def jetson_record(samples: Sequence[SensorSample], fps: float) -> dict[str, Any]:
    """Describes the unit during a run at that rate, with what held it back."""
    mode, clocks, usage = power.power_mode(), power.clocks_mhz(), summarise(samples)
    limits = [mode.advice] if mode and mode.advice else []
    for part in ("gpu", "cpu"):
        mean, top = usage[f"{part}_mhz"], clocks.get(f"{part}_max")
        if mean and top and mean < _FULL_SPEED * top and not usage["throttled"]:
            limits.append(
                f"The {part.upper()} ran at {mean:.0f} of {top:.0f} MHz, since it slows down"
                " between frames. To hold it up: sudo jetson_clocks"
            )
    if usage["throttled"]:
        limits.append("Heat slowed the clocks. Shade the unit, and check its fan.")
    if events := samples[-1].overcurrent_events - samples[0].overcurrent_events:
        limits.append(f"Over-current slowed it {events} time(s). Try the next lower power mode.")
    return usage | {
        "module": jetson.module_name(),
        "jetpack": jetson.installed_jetpack(),
        "power_mode": mode.name if mode else None,
        "clocks_mhz": clocks,
        "temperatures_c": power.temperatures_c(),
        "joules_per_frame": round(usage["watts"] / fps, 4) if usage["watts"] else None,
        "held_back_by": limits,
    }
