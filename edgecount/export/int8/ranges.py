"""Measuring how large each activation gets on real frames, and the file that keeps the result."""

import io
import math
from collections.abc import Iterable
from contextlib import redirect_stdout
from typing import Literal

import numpy as np
import onnx
from onnx import TensorProto, helper
from pydantic import BaseModel, ConfigDict, ValidationError

from edgecount.common.choices import CalibrationMethod
from edgecount.common.errors import EdgecountError, first_problem
from edgecount.export.int8.balance import channel_divisors
from edgecount.export.int8.layers import Layers
from edgecount.runtime.backends.base import INPUT_NAME
from edgecount.runtime.graph_edit import GraphEdit

_SAMPLES = 500_000  # values kept of each tensor, however many frames there are
_BINS, _LEVELS = 2048, 255
_STATISTICS = ("peak", "mean", "sample")


class Range(BaseModel):
    """What calibration measured of one tensor."""

    model_config = ConfigDict(allow_inf_nan=False)

    peaks: list[float]
    """Each channel's largest magnitude in the source graph, from which its balance follows."""
    means: list[float]
    """Each channel's mean in the source graph."""
    limit: float
    """The magnitude, once balanced, that becomes 127."""


class Ranges(BaseModel):
    """The ranges file: each tensor's range, for the weights of that hash."""

    format_version: Literal[1] = 1
    model_sha256: str
    tensors: dict[str, Range]
    fp16_layers: list[str] = []
    """Those that the gate found too sensitive."""

    @classmethod
    def parse(cls, data: bytes) -> "Ranges":
        """Reads a ranges file."""
        try:
            return cls.model_validate_json(data)
        except ValidationError as error:
            raise EdgecountError(
                f"the INT8 ranges cannot be read ({first_problem(error)}). Give --images."
            ) from error

    def divisors(self, model: onnx.ModelProto, layers: Layers) -> dict[str, np.ndarray]:
        """Gives the channels' divisors that balance the model under these ranges."""
        peaks = {name: np.array(one.peaks) for name, one in self.tensors.items()}
        return channel_divisors(model, layers, peaks)


def _with_statistics(source: onnx.ModelProto, layers: Layers, tensors: list[str]) -> bytes:
    """The graph reduces each tensor as soon as it is made, so that a frame's never pile up."""
    edit, node, nodes = GraphEdit(source), helper.make_node, []
    edit.set_constant("but_channels", [0, 2, 3], np.int64)
    for original in edit.nodes:
        nodes.append(original)
        if (t := original.output[0]) in tensors:
            edit.set_constant(f"{t}/rows", [*layers.shapes[t][:2], -1], np.int64)
            nodes += [
                node("Abs", [t], [f"{t}/size"]),
                node("ReduceMax", [f"{t}/size", "but_channels"], [f"{t}/peak"], keepdims=0),
                node("ReduceMean", [t, "but_channels"], [f"{t}/mean"], keepdims=0),
                node("Reshape", [t, f"{t}/rows"], [f"{t}/flat"]),
                node("Gather", [f"{t}/flat", f"{t}/cells"], [f"{t}/sample"], axis=2),
            ]
    edit.inputs.extend(
        helper.make_tensor_value_info(f"{t}/cells", TensorProto.INT64, [f"n{index}"])
        for index, t in enumerate(tensors)
    )
    outputs = [onnx.ValueInfoProto(name=f"{t}/{part}") for t in tensors for part in _STATISTICS]
    return edit.finish(nodes, outputs).SerializeToString()


def _limit(values: np.ndarray, peak: float, method: CalibrationMethod, percentile: float) -> float:
    from onnxruntime.quantization.calibrate import HistogramCollector

    entropy = method == "entropy"
    if entropy:  # a ReLU's zeros are exact at any scale, and would swamp the divergence
        values = values[values != 0]
    collector = HistogramCollector(
        method="entropy" if entropy else "percentile",
        symmetric=True,
        num_bins=_BINS,
        num_quantized_bins=_LEVELS,
        percentile=100.0 if method == "minmax" else percentile,
        scenario="same",
    )
    with redirect_stdout(io.StringIO()):  # it prints as it goes
        collector.collect({"": np.append(values, [-peak, 0, peak]).astype(np.float32)})
        low, high, *_ = collector.compute_collection_result()[""]
    # On a sparse histogram the divergence is least at a range that cuts off most of the signal.
    least = float(np.percentile(np.abs(values), 99.9)) if entropy and len(values) else 0.0
    return max(-float(low), float(high), least)


def _short(values: Iterable[float]) -> list[float]:
    return [float(f"{value:.3g}") for value in values]


def measure_ranges(
    model: onnx.ModelProto,
    sha256: str,
    frames: Iterable[np.ndarray],
    count: int,
    method: CalibrationMethod,
    percentile: float,
) -> Ranges:
    """Runs the model on real frames, and chooses each tensor's range by `method`.

    `frames` gives `count` inputs, one at a time.
    """
    from edgecount.runtime.backends.ort import open_session

    layers, rng = Layers(model), np.random.default_rng(0)
    tensors = layers.measured_tensors()
    session = open_session(_with_statistics(model, layers, tensors), frugal=True)
    names = [output.name for output in session.get_outputs()]
    seen: dict[str, np.ndarray] = {}
    for index, frame in enumerate(frames):
        inputs = {INPUT_NAME: frame}
        for tensor in tensors:
            batch, channels, *sides = layers.shapes[tensor]
            wanted = min(math.ceil(_SAMPLES / count / batch / channels), math.prod(sides))
            inputs[f"{tensor}/cells"] = rng.choice(math.prod(sides), wanted, replace=False)
        for name, values in zip(names, session.run(names, inputs), strict=True):
            if name not in seen:  # once: small arrays among the graph's large ones pin its memory
                seen[name] = np.empty((count, *values.shape), np.float32)
            seen[name][index] = values
    peaks = {t: np.array(_short(np.max(seen[f"{t}/peak"], 0))) for t in tensors}
    if not all(np.isfinite(peak).all() for peak in peaks.values()):
        raise EdgecountError("the source model's own activations are not finite. Train it again.")
    divisors, ranges = channel_divisors(model, layers, peaks), {}
    for tensor, peak in peaks.items():
        divisor = divisors.get(tensor, np.ones(len(peak)))
        sample = seen.pop(f"{tensor}/sample") / divisor[:, None]
        ranges[tensor] = Range(
            peaks=peak.tolist(),
            means=_short(np.mean(seen[f"{tensor}/mean"], 0)),
            limit=_limit(sample.ravel(), (peak / divisor).max(), method, percentile),
        )
    return Ranges(model_sha256=sha256, tensors=ranges)
