"""What TensorRT and CUDA say of themselves, for `doctor`."""

import importlib
from typing import Any

from edgecount.runtime.backends.cuda import Cuda
from edgecount.runtime.backends.trt_library import load_tensorrt


def tensorrt_version() -> str:
    importlib.import_module("tensorrt")  # by itself first, for its own error
    return str(load_tensorrt().__version__)


def cuda_facts() -> dict[str, Any]:
    cuda = Cuda()
    versions = {"bindings": cuda.version("Runtime"), "driver": cuda.version("Driver")}
    return {"gpu": cuda.gpu()} | versions
