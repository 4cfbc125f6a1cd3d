"""Which backend runs a model here, and on which of its files."""

import shlex
from typing import Literal

from edgecount.device.jetson import is_jetson
from edgecount.errors import EdgecountError
from edgecount.runtime.backends import trt_library
from edgecount.runtime.backends.base import Backend
from edgecount.runtime.backends.cuda import Cuda
from edgecount.runtime.backends.trt import TensorRTBackend
from edgecount.runtime.card import NO_GPU, EngineBuild, Precision
from edgecount.runtime.model import Model
from edgecount.runtime.store import exports_of

BackendName = Literal["auto", "tensorrt", "onnxruntime"]

_CPU_ADVICE = "To run on the CPU, far more slowly, pass --backend onnxruntime."


def open_backend(
    model: Model,
    backend: BackendName = "auto",
    precision: Precision | None = None,
    threads: int | None = None,
    brief: bool = False,
) -> Backend:
    """`auto` is TensorRT on a Jetson, always, and elsewhere where there is an engine and a GPU.

    A `brief` run skips tuning for the CPU, which pays for its start only after about 150 frames.
    """
    if backend == "auto":
        backend = "tensorrt" if is_jetson() or _has_engine_and_gpu(model) else "onnxruntime"
    if backend == "onnxruntime":
        return _open_onnxruntime(model, precision, threads, brief)
    try:
        here = trt_library.this_build(trt_library.load_tensorrt(), Cuda().gpu())
        export = _export_with_engine(model, precision, here)
        return TensorRTBackend(export.read("engine"), export.card.precision)
    except EdgecountError as error:
        raise EdgecountError(f"{error} {_CPU_ADVICE}") from error


def _has_engine_and_gpu(model: Model) -> bool:
    return (
        trt_library.installed_module() is not None
        and trt_library.gpu_or_none() != NO_GPU
        and any(export.card.engine for export in (model, *exports_of(model)))
    )


def _command(model: Model, precision: Precision) -> str:
    return f"`edgecount export {shlex.quote(model.called)} --{precision}`"


def _describe(build: EngineBuild) -> str:
    return f"TensorRT {build.tensorrt} on {build.gpu} ({build.options})"


def _export_with_engine(model: Model, precision: Precision | None, here: EngineBuild) -> Model:
    stale = None
    for export in (model, *exports_of(model, precision)):
        if export.card.engine and precision in (None, export.card.precision):
            if export.card.engine == here:
                return export
            stale = stale or (export.card.engine, export.card.precision)
    if stale:
        raise EdgecountError(
            f"the engine was built by {_describe(stale[0])}, and this is {_describe(here)}."
            f" Rebuild it with {_command(model, stale[1])}."
        )
    raise EdgecountError(
        f"the model has no engine yet. Build it with {_command(model, precision or 'fp16')}."
    )


def _open_onnxruntime(
    model: Model, precision: Precision | None, threads: int | None, brief: bool
) -> Backend:
    # Imported here because it can abort a Jetson that has cores offline.
    from edgecount.runtime.backends.ort import OnnxRuntimeBackend

    # CPUs run the others by converting them, so FP32 is the faster graph.
    precision = precision or ("fp32" if "fp32" in model.card.files else model.card.precision)
    holders = [model] if precision in model.card.files else exports_of(model, precision)
    for holder in holders:
        if precision in holder.card.files:
            graph = holder.read(precision)
            if precision == "fp32" and not brief:
                from edgecount.runtime.backends.cpu_graph import for_cpu

                graph = for_cpu(graph)
            return OnnxRuntimeBackend(graph, precision, threads)
    raise EdgecountError(
        f"the model has no {precision} graph. Make one with {_command(model, precision)}."
    )
