"""One bench result, as it is printed with --json and saved. docs/bench.md describes the format."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError
from typing_extensions import TypedDict

from edgecount.common.errors import EdgecountError, first_problem
from edgecount.common.files import write_whole
from edgecount.runtime.card import RungName

_LARGEST_BYTES = 10_000_000


class Percentiles(TypedDict):
    """The times that a half, nine tenths and 99 in 100 of the frames were within."""

    p50: float
    p90: float
    p99: float


class SoakWindow(BaseModel):
    """A part of a soak."""

    minutes: float
    fps: float
    latency_ms: Percentiles
    watts: float | None
    hottest_c: float | None
    gpu_mhz: float | None
    cpu_mhz: float | None
    throttled: bool


class BenchResult(BaseModel):
    """One timing, with all that it must be quoted with. Times are in milliseconds a frame."""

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
    latency_ms: Percentiles
    stages_ms: dict[str, float]
    """Medians."""
    stage_percentiles_ms: dict[str, Percentiles]
    fps: PositiveFloat
    sustained_fps: PositiveFloat
    """Of a soak's slowest window."""
    budget_ms: float
    within_budget: bool
    """By p99, and in a soak by that of its worst window."""
    soak: list[SoakWindow] = []
    jetson: dict[str, Any] | None = None
    projection_ms: dict[str, dict[str, tuple[float, float]]] | None = None
    driving: dict[str, float] | None = None
    count_drift: dict[str, Any] | None = None
    saved_in: Path | None = Field(default=None, exclude=True)
    """The file that it was read from, or None if it has just been measured."""

    @property
    def worst_p99_ms(self) -> float:
        """The p99 that meets the budget."""
        return worst_p99_ms(self.latency_ms, self.soak)

    def as_json(self) -> dict[str, Any]:
        """Gives the object that `bench --json` prints."""
        return self.model_dump()


def worst_p99_ms(whole: Percentiles, windows: list[SoakWindow]) -> float:
    """Gives the highest p99, of the whole run or of any window of its soak."""
    return max([whole["p99"], *(window.latency_ms["p99"] for window in windows)])


def save_results(path: Path, results: list[BenchResult]) -> None:
    """Writes the results as one JSON object a line."""
    write_whole(path, "".join(f"{result.model_dump_json()}\n" for result in results).encode())


def load_results(path: Path) -> list[BenchResult]:
    """Reads JSON objects one after another, however an editor has laid them out."""
    results: list[BenchResult] = []
    decoder = json.JSONDecoder()
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise ValueError("it is too large")
        text = path.read_text("utf-8-sig").strip()
        while text or not results:
            fields, end = decoder.raw_decode(text)
            results.append(BenchResult.model_validate(fields).model_copy(update={"saved_in": path}))
            text = text[end:].lstrip()
    except ValueError as error:
        problem = first_problem(error) if isinstance(error, ValidationError) else error
        raise EdgecountError(
            f"it is not a result from `bench --save` ({problem}).", path
        ) from error
    return results
