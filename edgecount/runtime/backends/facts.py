"""What TensorRT and CUDA say of themselves, for `doctor`."""

import importlib
from typing import Any

from edgecount.runtime.backends.cuda import Cuda
from edgecount.runtime.backends.trt_library import load_tensorrt


def tensorrt_version() -> str:
    """Gives TensorRT's version, or raises what keeps it from loading."""
    importlib.import_module("tensorrt")  # by itself first, for its own error
    return str(load_tensorrt().__version__)


def cuda_facts() -> dict[str, Any]:
    """Gives the GPU's name, and the CUDA versions of the bindings and the driver."""
    cuda = Cuda()
    versions = {"bindings": cuda.version("Runtime"), "driver": cuda.version("Driver")}
    return {"gpu": cuda.gpu()} | versions
