"""What `bench` prints."""

import textwrap
from collections.abc import Sequence
from typing import Any

from edgecount.cli.output import print_fields, print_table, printable
from edgecount.runtime.rungs import RUNGS
from edgecount.unit.bench import projection
from edgecount.unit.bench.driving import FRAMES_A_FRUIT
from edgecount.unit.bench.result import BenchResult

_SOAK_ROWS = 12


def _paragraph(text: str) -> None:
    print(f"\n{textwrap.fill(printable(text), 100)}")


def _cell(value: Any, form: str = ".2f") -> str:
    return "-" if value is None else format(value, form)


def print_result(result: BenchResult) -> None:
    """Prints what was timed, and each stage's percentiles."""
    fields = {
        "model": "{}, {}x{}, {} GFLOP".format(result.model, *result.input, result.gflops),
        "ran": f"{result.precision} on {result.backend}",
        "device": result.device,
        "versions": ", ".join(f"{name} {value}" for name, value in result.versions.items()),
        "frames": "{} of {}x{}, {}".format(result.frames, *result.frame, result.workload),
    }
    if result.rung:
        fields["engine"] = RUNGS[result.rung].described
    if unit := result.jetson:
        fields |= {
            "module": f"{unit['module']}, JetPack {unit['jetpack'] or 'unknown'}",
            "power": f"mode {unit['power_mode'] or 'unknown'}, {_cell(unit['watts'], '.1f')} W,"
            f" {_cell(unit['joules_per_frame'], '.3f')} J a frame",
            "clocks": f"GPU {_cell(unit['gpu_mhz'], '.0f')} MHz,"
            f" CPU {_cell(unit['cpu_mhz'], '.0f')} MHz",
            "hottest": f"{_cell(unit['hottest_c'], '.0f')} °C",
        }
    print_fields(fields)
    names = {"video": "video (alongside)"}
    stages = result.stage_percentiles_ms | {"whole frame": result.latency_ms}
    print_table(
        ("ms", "p50", "p90", "p99"),
        [(names.get(name, name), *map(_cell, ranks.values())) for name, ranks in stages.items()],
    )
    if result.soak:
        _print_soak(result)


def _print_soak(result: BenchResult) -> None:
    """The worst window of each part, so that a short bad spell shows."""
    step = -(-len(result.soak) // _SOAK_ROWS)
    parts = (result.soak[i : i + step] for i in range(0, len(result.soak), step))
    print_table(
        ("minute", "p50 ms", "p99 ms", "frames/s", "°C", "GPU MHz", "watts", "throttled"),
        [
            (
                *map(_cell, (w.minutes, w.latency_ms["p50"], w.latency_ms["p99"], w.fps)),
                *(_cell(value, ".0f") for value in (w.hottest_c, w.gpu_mhz, w.watts)),
                "-" if not result.jetson else "yes" if w.throttled else "no",
            )
            for w in (max(part, key=lambda w: w.latency_ms["p99"]) for part in parts)
        ],
    )


def print_side_by_side(results: Sequence[BenchResult], names: Sequence[str]) -> None:
    """Prints the results in columns under these names, and says what keeps them from comparing."""

    def drift(result: BenchResult, key: str, form: str) -> str:
        if result.precision == "fp32" and not result.count_drift:
            return "reference"
        return _cell((result.count_drift or {}).get(key), form)

    def of_unit(key: str, form: str) -> list[str]:
        return [_cell((result.jetson or {}).get(key), form) for result in results]

    first = results[0]
    rows = {
        "device": [(result.jetson or {}).get("module", result.device) for result in results],
        "backend": [result.backend for result in results],
        "precision": [result.precision for result in results],
        "power mode": of_unit("power_mode", ""),
        "p50 ms": [_cell(result.latency_ms["p50"]) for result in results],
        "p99 ms": [_cell(result.worst_p99_ms) for result in results],
        "frames/s": [_cell(result.sustained_fps, ".1f") for result in results],
        "against the first": [f"{r.sustained_fps / first.sustained_fps:.2f}x" for r in results],
        "joules a frame": of_unit("joules_per_frame", ".3f"),
        "hottest °C": of_unit("hottest_c", ".0f"),
    }
    if any(result.count_drift for result in results):
        rows["count bias %"] = [drift(result, "bias_percent", "+.2f") for result in results]
        rows["count drift %"] = [drift(result, "drift_percent", ".2f") for result in results]
    print_table(("", *names), [(k, *cells) for k, cells in rows.items() if set(cells) != {"-"}])
    for what, key in (("models", "model_sha256"), ("workloads", "workload"), ("frames", "frame")):
        if len({getattr(result, key) for result in results}) > 1:
            _paragraph(f"These are of different {what}, so they do not compare the units alone.")
    if any(result.backend == "onnxruntime" and result.precision != "fp32" for result in results):
        _paragraph("A CPU only imitates FP16 and INT8: their counts hold, but not their speed.")


def print_verdict(result: BenchResult) -> None:
    """Prints any projection, whether the budget is met, and the driving speed."""
    if result.projection_ms:
        _paragraph(f"A projection, not a measurement. {projection.METHOD}")
        print_table(
            ("projected ms a frame", "fp16", "int8"),
            [
                (module, *(f"{low} to {high}" for low, high in ends.values()))
                for module, ends in result.projection_ms.items()
            ],
        )
    for limit in (result.jetson or {}).get("held_back_by", ()):
        _paragraph(limit)
    _paragraph(
        f"In {result.precision}, {result.sustained_fps:.1f} frames a second"
        f" {'at its slowest' if result.soak else 'in this short run'}; p99 is"
        f" {'within' if result.within_budget else 'over'} the {result.budget_ms:g} ms budget."
    )
    if drive := result.driving:
        alone = "" if "matching" in result.stages_ms else " This is the model alone: see --scan."
        _paragraph(
            f"A {drive['fov_degrees']:g}° lens {drive['distance_m']:g} m away sees"
            f" {drive['view_m']} m of row. At {drive['fps']:g} frames a second, each fruit is in"
            f" {FRAMES_A_FRUIT} frames up to {drive['km_per_hour']} km/h, which needs a shutter of"
            f" {drive['longest_shutter_ms']} ms or less.{alone}"
        )
