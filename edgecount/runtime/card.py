"""The model card: everything about a model but its weights. docs/formats.md has the format."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from edgecount.common.choices import Precision
from edgecount.common.errors import EdgecountError, first_problem
from edgecount.runtime.card_records import CalibrationRecord, GateRecord, TrainingRecord

FORMAT_VERSION = 2
NO_GPU = "no GPU"

Role = Literal["fp32", "fp16", "int8", "int8_fp32", "ranges", "weights", "references"]
RungName = Literal["int8", "int8_fp32", "fp16", "fp16_by_flag", "fp32"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Readout(_Record):
    """How maps become a count, as fitted on training photos that were set aside for it."""

    threshold: PositiveFloat
    """The least score of a peak that is counted, or of a pair that may match."""
    floor: float = 0.0
    """Density, in objects a cell, that is taken off as background. A constant in the graph."""
    gain: PositiveFloat = 1.0
    """What the density is then multiplied by, also in the graph."""


class Spread(_Record):
    """How a graph's features varied over the pictures that it learnt from."""

    mean: list[float]
    deviation: list[PositiveFloat]
    limit: PositiveFloat
    """The distance, as `familiarity.Impression` gives it, past which a picture is unfamiliar."""


class Familiar(_Record):
    """What the training pictures look like to the model: the two rows of its `appearance`."""

    fruit: Spread
    foliage: Spread


class StoredFile(_Record):
    """A file of the model's folder, with the hash that it must have."""

    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class EngineBuild(_Record):
    """With the graph's hash, all that an engine is tied to."""

    tensorrt: str
    gpu: str
    options: str

    @property
    def has_gpu(self) -> bool:
        """Whether it was built for a real GPU, and so can be run."""
        return self.gpu != NO_GPU


class StoredEngine(_Record):
    """An engine that passed the gate where it was built, if there was a GPU."""

    build: EngineBuild
    rung: RungName
    """The way that it was built: a key of `rungs.RUNGS`."""
    file: StoredFile


class Card(_Record):
    """What a model is, what it was trained and checked on, and which files it has."""

    format_version: Literal[2] = 2
    name: str
    task: Literal["density", "boxes", "matcher"] = "density"
    classes: list[str]
    architecture: str
    parameters: int
    gflops: float
    input_wh: tuple[PositiveInt, PositiveInt]
    stride: PositiveInt = 4
    zoom: PositiveFloat = 1.0
    """How much the training photos were enlarged, over fitting them to the input."""
    readout: Readout
    sigma_share: PositiveFloat = 0.25
    sigma_bounds_px: tuple[PositiveFloat, PositiveFloat] | None = None
    usual_size_px: PositiveFloat
    """Of the front row's objects in the training photos, in pixels of the input."""
    familiar: Familiar | None = None
    licence: str | None = None
    credit: str | None = None
    training: TrainingRecord = {}
    accuracy: dict[str, dict[str, int | float | None]] = {}
    """For each validation set, the metrics that `eval` gives."""
    precision: Precision = "fp32"
    """The graph that the last export checked."""
    gate: GateRecord | None = None
    calibration: CalibrationRecord | None = None
    engines: list[StoredEngine] = []
    """One for each TensorRT and GPU, the newest first. A power mode can make another GPU."""
    engine_graph: Role | None = None
    """The graph that the last export built its engine from, if it built one."""
    files: dict[Role, StoredFile] = {}

    @property
    def identity(self) -> str:
        """The hash of the graph that all the other files come from."""
        return (self.files.get("fp32") or self.files[self.precision]).sha256

    @property
    def last_engine(self) -> StoredEngine | None:
        """The one that the last export built."""
        return self.engines[0] if self.engine_graph and self.engines else None

    def computes_as(self, other: "Card") -> bool:
        """Says whether an engine of the one will do for the other."""
        same_ranges = self.precision != "int8" or self.files.get("ranges") == other.files.get(
            "ranges"
        )
        return (self.identity, self.precision) == (other.identity, other.precision) and same_ranges


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """It had at most one engine, built from a graph in the way that still has the graph's name."""
    build, files = fields.pop("engine", None), fields.get("files")
    if build and isinstance(files, dict):
        rung = fields.get("engine_graph") or fields.get("precision")
        fields["engines"] = [{"build": build, "rung": rung, "file": files.pop("engine", None)}]
    return fields | {"format_version": 2}


def parse_card(text: str | bytes, source: Path) -> Card:
    """Reads a card of any format up to today's. Errors name `source`."""
    try:
        fields = json.loads(text)
        version = fields.get("format_version") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise EdgecountError(
                f"it has model format {version}, and this edgecount reads up to"
                f" {FORMAT_VERSION}. Upgrade edgecount.",
                source,
            )
        return Card.model_validate(_from_format_1(fields) if version == 1 else fields)
    except ValueError as error:
        problem = first_problem(error) if isinstance(error, ValidationError) else error
        raise EdgecountError(
            f"it is not a model card ({problem}). Delete it, then copy or export again.", source
        ) from error
