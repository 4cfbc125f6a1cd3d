"""`edgecount bench`"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgecount.cli import options
from edgecount.cli.config import Config
from edgecount.cli.output import print_fields, print_json

if TYPE_CHECKING:
    from edgecount.bench.latency import Latency


def bench(
    model: options.ModelArgument = "apple",
    image: Annotated[
        Path | None, typer.Option(help="A photo to time, in place of a synthetic 1920x1080 frame.")
    ] = None,
    frames: Annotated[int, typer.Option(min=1, max=10**6, help="Frames to time.")] = 200,
    seconds: Annotated[
        float, typer.Option(callback=options.positive, help="Stop sooner, after this long.")
    ] = 20.0,
    warmup: Annotated[int, typer.Option(min=1, help="Frames to run before timing.")] = 20,
    threads: Annotated[int | None, typer.Option(min=1, max=256, help="For ONNX Runtime.")] = None,
    backend: options.Backend = "auto",
    precision: options.Precision = None,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Time whole frames on this machine, and each stage of them."""
    from edgecount.bench.latency import conditions, measure
    from edgecount.bench.workloads import open_workload

    runner, job, described = open_workload(model, image, backend, precision, threads)
    with runner:
        latency = measure(runner, job, warmup, frames, seconds)
        facts = conditions(runner) | described
    if as_json:
        print_json(facts | asdict(latency))
    else:
        _print_table(facts, latency)


def _print_table(facts: dict[str, Any], latency: "Latency") -> None:
    print_fields(
        {
            "model": "{}, {}x{}, {} GFLOP".format(facts["model"], *facts["input"], facts["gflops"]),
            "ran": f"{facts['precision']} on {facts['backend']}",
            "device": facts["device"],
            "versions": ", ".join(f"{name} {value}" for name, value in facts["versions"].items()),
            "frames": "{} of {}x{}, {}".format(latency.frames, *facts["frame"], facts["workload"]),
        }
    )
    print(f"\n{'ms':12}{'p50':>9}{'p90':>9}{'p99':>9}")
    for name, ranks in (latency.stage_percentiles_ms | {"whole frame": latency.latency_ms}).items():
        print(f"{name:12}" + "".join(f"{ms:9.2f}" for ms in ranks.values()))
    verdict = "within" if latency.within_budget else "over"
    print(
        f"\n{latency.fps:.1f} frames a second; p99 is {verdict} the {latency.budget_ms} ms budget."
    )
