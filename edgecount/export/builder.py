"""ONNX to a TensorRT engine. The graph's own types set the precision, on every TensorRT version."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

from edgecount.common.errors import EdgecountError
from edgecount.common.files import write_whole
from edgecount.common.machine import is_jetson
from edgecount.runtime.backends.cuda import Cuda
from edgecount.runtime.backends.trt_library import (
    gpu_or_none,
    installed_module,
    load_tensorrt,
    logger,
    this_build,
)
from edgecount.runtime.card import NO_GPU, EngineBuild, RungName
from edgecount.runtime.rungs import RUNGS

_WORKSPACE_BYTES = 2 << 30  # by default it may take all memory, which a Jetson's CPU shares


class Engine(NamedTuple):
    """A serialised TensorRT engine, with what built it and in which way."""

    plan: bytes
    build: EngineBuild
    rung: RungName


def can_build() -> bool:
    """Says whether an engine can be built here.

    On a Jetson an export without an engine has failed, so there this raises what is wrong.
    """
    if is_jetson():
        load_tensorrt()
        Cuda().gpu()
        return True
    module = installed_module()
    return module is not None and ("rtx" in module or gpu_or_none() != NO_GPU)


def can_run() -> bool:
    """Says whether an engine that is built here can also be run, and so checked."""
    return installed_module() is not None and gpu_or_none() != NO_GPU


def has_precision_flags() -> bool:
    """Says whether TensorRT can run an FP32-typed graph in FP16. Only version 10 can."""
    return hasattr(load_tensorrt().BuilderFlag, "FP16")


def build_engine(graph: bytes, cache_folder: Path, rung: RungName) -> Engine:
    """Builds the graph in the way of that rung, with a timing cache in `cache_folder`."""
    trt = load_tensorrt()
    # TensorRT-RTX builds with no GPU. TensorRT itself does not, and CUDA says why more clearly.
    build = this_build(trt, gpu_or_none() if "rtx" in trt.__name__ else Cuda().gpu())
    builder = trt.Builder(logger(trt))
    flags = RUNGS[rung].flags if has_precision_flags() else ()
    strongly_typed = 1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
    network = builder.create_network(0 if flags else strongly_typed)
    parser = trt.OnnxParser(network, logger(trt))
    if not parser.parse(graph):
        problems = "; ".join(str(parser.get_error(i)) for i in range(parser.num_errors))
        raise EdgecountError(f"TensorRT {build.tensorrt} cannot read the graph: {problems}")
    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, _WORKSPACE_BYTES)
    config.clear_flag(trt.BuilderFlag.TF32)  # it has FP16's ten bits, and FP32 should mean FP32
    if flags:
        _set_version_10_flags(trt, network, config, flags)
    key = hashlib.sha256(build.model_dump_json().encode()).hexdigest()[:16]
    cache_path = cache_folder / f"timing-{key}.cache"
    cache = _attach_timing_cache(config, cache_path)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise EdgecountError(
            f"TensorRT {build.tensorrt} could not build the engine; its own message is above."
            " If memory ran out, close other programs and try again."
        )
    if cache is not None and (timings := cache.serialize()) is not None:
        write_whole(cache_path, bytes(timings))
    return Engine(bytes(plan), build, rung)


def _set_version_10_flags(trt: Any, network: Any, config: Any, flags: tuple[str, ...]) -> None:
    config.set_flag(trt.BuilderFlag.FP16)
    if "INT8" in flags:
        config.set_flag(trt.BuilderFlag.INT8)
    config.set_flag(trt.BuilderFlag.PREFER_PRECISION_CONSTRAINTS)
    for layer in map(network.get_layer, range(network.num_layers)):
        if layer.type == trt.LayerType.REDUCE:  # sums lose count in FP16
            layer.precision = trt.float32


def _attach_timing_cache(config: Any, path: Path) -> Any:
    """The saved timings, or none if TensorRT rejects them: they only shorten the build."""
    for saved in ([path.read_bytes()] if path.is_file() else []) + [b""]:
        cache = config.create_timing_cache(saved)
        if cache is not None and config.set_timing_cache(cache, ignore_mismatch=False):
            return cache
    return None
