"""One bench result, as it is printed with --json and saved. docs/bench.md describes the format."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, PositiveFloat, ValidationError
from typing_extensions import TypedDict

from edgecount.errors import EdgecountError, first_problem
from edgecount.files import write_whole
from edgecount.runtime.card import RungName

_LARGEST_BYTES = 10_000_000


class Ranks(TypedDict):
    p50: float
    p90: float
    p99: float


class Window(BaseModel):
    """A part of a soak."""

    minutes: float
    fps: float
    latency_ms: Ranks
    watts: float | None
    hottest_c: float | None
    gpu_mhz: float | None
    cpu_mhz: float | None
    throttled: bool


class Result(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    format_version: Literal[1] = 1
    model: str
    model_sha256: str
    backend: str
    precision: str
    rung: RungName | None = None
    """The way that the engine was built."""
    input: tuple[int, int]
    gflops: float
    device: str
    versions: dict[str, str]
    workload: str
    frame: tuple[int, int]
    frames: int
    latency_ms: Ranks
    stages_ms: dict[str, float]
    """Medians."""
    stage_percentiles_ms: dict[str, Ranks]
    fps: PositiveFloat
    sustained_fps: PositiveFloat
    """Of a soak's slowest window."""
    budget_ms: float
    within_budget: bool
    """By p99, and in a soak by that of its worst window."""
    soak: list[Window] = []
    jetson: dict[str, Any] | None = None
    projection_ms: dict[str, dict[str, tuple[float, float]]] | None = None
    driving: dict[str, float] | None = None
    count_drift: dict[str, Any] | None = None

    @property
    def worst_p99_ms(self) -> float:
        return max([self.latency_ms["p99"], *(part.latency_ms["p99"] for part in self.soak)])


def save_results(path: Path, results: list[Result]) -> None:
    write_whole(path, "".join(f"{result.model_dump_json()}\n" for result in results).encode())


def load_results(path: Path) -> list[Result]:
    """JSON objects one after another, however an editor has laid them out."""
    results: list[Result] = []
    decoder = json.JSONDecoder()
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise ValueError("it is too large")
        text = path.read_text("utf-8-sig").strip()
        while text or not results:
            fields, end = decoder.raw_decode(text)
            results.append(Result.model_validate(fields))
            text = text[end:].lstrip()
    except ValueError as error:
        problem = first_problem(error) if isinstance(error, ValidationError) else error
        raise EdgecountError(f"{path} is not a result from `bench --save` ({problem}).") from error
    return results
