"""Which backend runs a model here, and on which of its files."""

import shlex

from edgecount.common import defaults
from edgecount.common.choices import BackendName, Precision
from edgecount.common.errors import EdgecountError
from edgecount.common.machine import is_jetson
from edgecount.runtime.backends import trt_library
from edgecount.runtime.backends.base import Backend
from edgecount.runtime.backends.cuda import Cuda
from edgecount.runtime.backends.ort_health import require_onnxruntime
from edgecount.runtime.backends.trt import NoEngineError, TensorRTBackend
from edgecount.runtime.card import NO_GPU, EngineBuild
from edgecount.runtime.model import DamagedFileError, Model
from edgecount.runtime.store import exports_of

_CPU_ADVICE = "To run on the CPU, far more slowly, pass --backend onnxruntime."


def open_backend(
    model: Model,
    backend: BackendName = defaults.BACKEND,
    precision: Precision | None = None,
    threads: int | None = None,
    brief: bool = False,
) -> Backend:
    """Loads the model, by the arguments of `Counter.load`.

    `auto` is TensorRT on a Jetson, always, and elsewhere where there is an engine and a GPU.

    A `brief` run skips tuning for the CPU, which pays for its start only after about 150 frames.
    """
    if backend == "auto":
        backend = "tensorrt" if is_jetson() or _has_engine_and_gpu(model) else "onnxruntime"
    if backend == "onnxruntime":
        return _open_onnxruntime(model, precision, threads, brief)
    try:
        return _open_tensorrt(model, precision)
    except EdgecountError as error:
        raise type(error)(f"{error.problem} {_CPU_ADVICE}", error.source) from error


def _has_engine_and_gpu(model: Model) -> bool:
    return (
        trt_library.installed_module() is not None
        and trt_library.gpu_or_none() != NO_GPU
        and any(export.card.engines for export in exports_of(model))
    )


def _command(model: Model, precision: Precision) -> str:
    return f"`edgecount export {shlex.quote(model.called)} --{precision}`"


def _describe(build: EngineBuild) -> str:
    return f"TensorRT {build.tensorrt} on {build.gpu} ({build.options})"


def _open_tensorrt(model: Model, precision: Precision | None) -> Backend:
    here = trt_library.this_build(trt_library.load_tensorrt(), Cuda().gpu())
    exports = exports_of(model, precision)
    command = _command(
        model, exports[0].card.precision if exports else precision or defaults.EXPORT_PRECISION
    )
    engines = [(export, engine) for export in exports for engine in export.card.engines]
    if not engines:
        raise NoEngineError(f"the model has no engine yet. Build it with {command}.")
    newest = engines[0][1].build
    problem = f"the engine was built by {_describe(newest)}, and this is {_describe(here)}."
    for export, engine in engines:
        if engine.build == here:
            try:
                return TensorRTBackend(export.read_file(engine.file), engine.rung)
            except NoEngineError as error:
                problem = str(error)
            except DamagedFileError:
                problem = f"{export.folder / engine.file.name} is damaged or missing."
    raise NoEngineError(f"{problem} Rebuild it with {command}.")


def _open_onnxruntime(
    model: Model, precision: Precision | None, threads: int | None, brief: bool
) -> Backend:
    require_onnxruntime("running on the CPU")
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
