"""The model card: everything about a model but its weights. docs/models.md describes the format."""

import json
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from edgecount.errors import EdgecountError, first_problem

FORMAT_VERSION = 1

Precision = Literal["fp32", "fp16"]
Role = Literal["fp32", "fp16", "weights", "engine"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Readout(_Record):
    """How density becomes a count. These are constants in the graph; the card only records them."""

    floor: float
    """Density, in objects a cell, below which a cell is background."""
    gain: PositiveFloat


class StoredFile(_Record):
    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class EngineBuild(_Record):
    """With the graph's hash, all that an engine is tied to."""

    tensorrt: str
    gpu: str
    options: str


class Card(_Record):
    format_version: Literal[1] = 1
    name: str
    task: Literal["density"] = "density"
    classes: list[str]
    architecture: str
    attention: bool = True
    gated: bool = True
    parameters: int
    gflops: float
    input_wh: tuple[PositiveInt, PositiveInt]
    stride: PositiveInt = 4
    readout: Readout
    sigma_share: PositiveFloat
    sigma_bounds_px: tuple[PositiveFloat, PositiveFloat]
    usual_size_px: PositiveFloat
    """Of the front row's objects in the training photos, in pixels of the input."""
    licence: str | None = None
    credit: str | None = None
    training: dict[str, Any] = {}
    accuracy: dict[str, dict[str, float | None]] = {}
    precision: Precision = "fp32"
    """The graph that the last export checked, and built the engine from."""
    gate: dict[str, Any] | None = None
    engine: EngineBuild | None = None
    files: dict[Role, StoredFile] = {}


def parse_card(text: str | bytes, source: object) -> Card:
    try:
        fields = json.loads(text)
        version = fields.get("format_version") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise EdgecountError(
                f"{source} has model format {version}, and this edgecount reads up to"
                f" {FORMAT_VERSION}. Upgrade edgecount."
            )
        return Card.model_validate(fields)
    except ValueError as error:
        problem = first_problem(error) if isinstance(error, ValidationError) else error
        raise EdgecountError(
            f"{source} is not a model card ({problem}). Copy or export the model again."
        ) from error
