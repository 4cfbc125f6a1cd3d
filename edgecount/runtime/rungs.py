"""The ways to build an engine, in the order that they are tried."""

from typing import NamedTuple

from edgecount.common.choices import Precision
from edgecount.runtime.card import Role, RungName


class Rung(NamedTuple):
    """One way to build an engine."""

    graph: Role
    precision: Precision
    """What the engine really computes in."""
    flags: tuple[str, ...]
    """TensorRT 10's builder flags. With none, the graph's own types decide."""
    described: str


RUNGS: dict[RungName, Rung] = {
    "int8": Rung("int8", "int8", (), "INT8, from the FP16-typed graph"),
    "int8_fp32": Rung("int8_fp32", "int8", ("FP16", "INT8"), "INT8, from the FP32-typed graph"),
    "fp16": Rung("fp16", "fp16", (), "FP16, from the typed graph"),
    "fp16_by_flag": Rung(
        "fp32", "fp16", ("FP16",), "FP16, from the FP32 graph with the builder's flag"
    ),
    "fp32": Rung("fp32", "fp32", (), "FP32"),
}

LADDERS: dict[Precision, tuple[RungName, ...]] = {
    # Q/DQ with FP16 scales is reported to fail on Orin: NVIDIA/TensorRT#4832.
    "int8": ("int8", "int8_fp32"),
    # Typed FP16 grouped convolutions fail in TensorRT 11.2: NVIDIA/TensorRT#4838.
    "fp16": ("fp16", "fp16_by_flag", "fp32"),
    "fp32": ("fp32",),
}
