"""`api.export`"""

import logging
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from edgecount.api.arguments import AnyPath, Many, Positive, as_path, as_paths
from edgecount.api.command import command
from edgecount.common import defaults
from edgecount.common.choices import CalibrationMethod, Precision
from edgecount.common.errors import refuse_if
from edgecount.common.progress import Progress, ignore
from edgecount.common.results import Result
from edgecount.export.gate import LIMITS
from edgecount.export.int8.search import CalibrationSettings
from edgecount.export.job import export_model
from edgecount.export.request import ExportRequest
from edgecount.runtime.card import RungName
from edgecount.runtime.card_records import GateRecord
from edgecount.runtime.device import jetson
from edgecount.runtime.model import Model, open_model
from edgecount.runtime.store import export_folder, put_in_use

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ExportResult(Result):
    """Where an export is, and what it was checked on.

    Attributes:
        model: The folder, which is a whole model.
        precision: What was asked for.
        onnx: The graph that an engine is built from.
        engine: The engine, if one was built.
        rung: The way that it was built.
        int8_share: For INT8, the share of the convolutions' work that is in it.
        scan_model: With no model named, the folder of the second one, for `scan` and `serve`.
        scan_engine: Its engine.
        scan_rung: The way that this was built.
        gate: The checks that the first model passed.
    """

    _LEFT_OUT_IF_NONE = ("int8_share",)

    model: str
    precision: Precision
    onnx: str
    engine: str | None
    rung: RungName | None
    int8_share: float | None
    scan_model: str | None
    scan_engine: str | None
    scan_rung: RungName | None
    gate: GateRecord

    def as_json(self) -> dict[str, Any]:
        """Gives the object that `export --json` prints."""
        values = super().as_json() | {"gate": asdict(self.gate)}
        return {k: v for k, v in values.items() if self.scan_model or not k.startswith("scan_")}


@command
def export(
    model: AnyPath | None = None,
    *,
    fp16: bool = False,
    int8: bool = False,
    fp32: bool = False,
    images: Many[AnyPath] = None,
    method: CalibrationMethod = defaults.CALIBRATION_METHOD,
    percentile: Annotated[float, Field(ge=90, le=100)] = defaults.CALIBRATION_PERCENTILE,
    frames: Annotated[int, Field(ge=6, le=1900)] = defaults.CALIBRATION_FRAMES,
    max_bias: Positive | None = None,
    max_drift: Positive | None = None,
    out: AnyPath | None = None,
    jetpack: str = defaults.JETPACK,
    progress: Progress = ignore,
) -> ExportResult:
    """Writes a checked ONNX graph, and builds its TensorRT engine where there is TensorRT.

    Nothing is changed unless the graph, or the engine, counts as the source model does.

    Args:
        model: The default is both `apple` and `apple-boxes`, or with `out` only the first.
        fp16: Half precision, which is the default.
        int8: 8 bits, where the gate allows.
        fp32: Full precision.
        images: Photos or videos to check counts on, and to calibrate INT8.
        method: How INT8 ranges are chosen.
        percentile: For the method of that name.
        frames: The most to calibrate on.
        max_bias: The gate's limit on the total's error, in percent.
        max_drift: Its limit on a frame's mean error, in percent.
        out: The folder to write. The default is the store that the other commands look in.
        jetpack: The release to lint the graph for.
        progress: Gets the share that is done, and a note.
    """
    is_asked: dict[Precision, bool] = {"fp16": fp16, "int8": int8, "fp32": fp32}
    refuse_if(sum(is_asked.values()) > 1, "give one of --fp16, --int8 and --fp32.")
    precision: Precision = next((p for p in is_asked if is_asked[p]), defaults.EXPORT_PRECISION)
    calibration = CalibrationSettings(method, percentile, frames)
    refuse_if(
        calibration != CalibrationSettings() and int8 and not images,
        "--method, --percentile and --frames need --images to work on.",
    )
    limits = replace(
        LIMITS[precision],
        bias_percent=max_bias or LIMITS[precision].bias_percent,
        drift_percent=max_drift or LIMITS[precision].drift_percent,
    )
    request = ExportRequest(
        precision, limits, as_paths(images), calibration, jetson.jetpack(jetpack)
    )
    first = _export(model or defaults.COUNT_MODEL, request, as_path(out))
    for_scan = None
    if model is None and out is None:
        progress(0.5, "")
        _log.info("Now %s, for scan and serve.", defaults.SCAN_MODEL)
        for_scan = _export(defaults.SCAN_MODEL, request, None)
    progress(1.0, "")
    _say_what_is_left(first)
    return _result(first, for_scan)


def _export(name: AnyPath, request: ExportRequest, out: Path | None) -> Model:
    source = open_model(name)
    done = export_model(
        source, request, (out or export_folder(source, request.precision)).absolute()
    )
    put_in_use(done)
    return done


def _engine_and_rung(done: Model | None) -> tuple[str | None, RungName | None]:
    if done and (engine := done.card.last_engine):
        return str(done.folder / engine.file.name), engine.rung
    return None, None


def _result(done: Model, for_scan: Model | None) -> ExportResult:
    card = done.card
    engine, rung = _engine_and_rung(done)
    scan_engine, scan_rung = _engine_and_rung(for_scan)
    assert card.gate is not None
    return ExportResult(
        model=str(done.folder),
        precision=card.precision,
        onnx=str(done.path(card.engine_graph or card.precision)),
        engine=engine,
        rung=rung,
        int8_share=card.calibration.int8_share
        if card.precision == "int8" and card.calibration
        else None,
        scan_model=str(for_scan.folder) if for_scan else None,
        scan_engine=scan_engine,
        scan_rung=scan_rung,
        gate=card.gate,
    )


def _say_what_is_left(done: Model) -> None:
    engine = done.card.last_engine
    if engine is None or not engine.build.has_gpu:
        _log.info(
            "%s To finish, copy the model's folder to the Jetson and run there:"
            " edgecount export FOLDER --%s",
            "This machine has no GPU, so the engine only shows that the graph builds."
            if engine
            else "There is no TensorRT with a GPU here, so no engine was built.",
            done.card.precision,
        )
