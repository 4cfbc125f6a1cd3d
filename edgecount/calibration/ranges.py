"""Measuring how large each activation gets on real frames, and the file that keeps the result."""

import io
import math
from collections.abc import Iterable
from contextlib import redirect_stdout
from typing import Literal

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from pydantic import BaseModel, ConfigDict, ValidationError

from edgecount.calibration.balance import channel_divisors
from edgecount.calibration.layers import Layers
from edgecount.errors import EdgecountError, first_problem
from edgecount.runtime.backends.base import INPUT_NAME

Method = Literal["minmax", "percentile", "entropy"]

_SAMPLES = 500_000  # values kept of each tensor, however many frames there are
_BINS, _LEVELS = 2048, 255
_STATISTICS = ("peak", "mean", "sample")


class Range(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    peaks: list[float]
    """Each channel's largest magnitude in the source graph, from which its balance follows."""
    means: list[float]
    """Each channel's mean in the source graph."""
    limit: float
    """The magnitude, once balanced, that becomes 127."""


class Ranges(BaseModel):
    format_version: Literal[1] = 1
    model_sha256: str
    tensors: dict[str, Range]
    fp16_layers: list[str] = []
    """Those that the gate found too sensitive."""

    @classmethod
    def parse(cls, data: bytes) -> "Ranges":
        try:
            return cls.model_validate_json(data)
        except ValidationError as error:
            raise EdgecountError(
                f"the INT8 ranges cannot be read ({first_problem(error)}). Give --images."
            ) from error

    def divisors(self, model: onnx.ModelProto, layers: Layers) -> dict[str, np.ndarray]:
        peaks = {name: np.array(one.peaks) for name, one in self.tensors.items()}
        return channel_divisors(model, layers, peaks)


def _with_statistics(source: onnx.ModelProto, layers: Layers, tensors: list[str]) -> bytes:
    """The graph reduces each tensor as soon as it is made, so that a frame's never pile up."""
    graph, node, nodes = source.graph, helper.make_node, []
    constants = {"but_channels": [0, 2, 3]}
    for original in graph.node:
        nodes.append(original)
        if (t := original.output[0]) in tensors:
            constants[f"{t}/rows"] = [*layers.shapes[t][:2], -1]
            nodes += [
                node("Abs", [t], [f"{t}/size"]),
                node("ReduceMax", [f"{t}/size", "but_channels"], [f"{t}/peak"], keepdims=0),
                node("ReduceMean", [t, "but_channels"], [f"{t}/mean"], keepdims=0),
                node("Reshape", [t, f"{t}/rows"], [f"{t}/flat"]),
                node("Gather", [f"{t}/flat", f"{t}/cells"], [f"{t}/sample"], axis=2),
            ]
    cells = [helper.make_tensor_value_info(f"{t}/cells", TensorProto.INT64, ["n"]) for t in tensors]
    for index, value in enumerate(cells):
        value.type.tensor_type.shape.dim[0].dim_param = f"n{index}"
    outputs = [onnx.ValueInfoProto(name=f"{t}/{part}") for t in tensors for part in _STATISTICS]
    added = [numpy_helper.from_array(np.array(v, np.int64), k) for k, v in constants.items()]
    whole = helper.make_graph(
        nodes, "statistics", [*graph.input, *cells], outputs, [*graph.initializer, *added]
    )
    return helper.make_model(
        whole, opset_imports=source.opset_import, ir_version=source.ir_version
    ).SerializeToString()


def _limit(values: np.ndarray, peak: float, method: Method, percentile: float) -> float:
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
    method: Method,
    percentile: float,
) -> Ranges:
    """`frames` gives `count` inputs, one at a time."""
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
