"""Finding TensorRT, for the builder and the backend."""

import functools
import importlib
import importlib.util
from typing import Any

from edgecount.common.errors import EdgecountError
from edgecount.runtime.backends.cuda import Cuda, CudaError
from edgecount.runtime.card import NO_GPU, EngineBuild
from edgecount.runtime.device.jetson import FLASH_ADVICE

BUILD_OPTIONS = "strongly typed, no TF32"
"""Change this with the builder's settings, so that older engines are rebuilt."""
INSTALL_ADVICE = (
    "On a Jetson it comes with JetPack (`sudo apt install nvidia-jetpack`), and a virtual"
    " environment sees it only if made with `python3 -m venv --system-site-packages`."
)

_MODULES = ("tensorrt", "tensorrt_rtx", "tensorrt_rtx_bindings")
_OLDEST = (10, 3)


def installed_module() -> str | None:
    """Gives the name of the TensorRT that is installed, if any is, without importing it."""
    return next((name for name in _MODULES if importlib.util.find_spec(name)), None)


def load_tensorrt() -> Any:
    """Imports TensorRT, or raises an error that says how to get a new enough one."""
    name = installed_module()
    if name is None:
        raise EdgecountError(f"TensorRT is not installed. {INSTALL_ADVICE}")
    try:
        trt = importlib.import_module(name)
    except (ImportError, OSError) as error:
        raise EdgecountError(f"TensorRT cannot be imported ({error}). {INSTALL_ADVICE}") from error
    if name == "tensorrt" and tuple(map(int, trt.__version__.split(".")[:2])) < _OLDEST:
        raise EdgecountError(f"TensorRT is {trt.__version__}, and 10.3 is needed. {FLASH_ADVICE}")
    return trt


@functools.cache
def logger(trt: Any) -> Any:
    """Gives the one logger. TensorRT keeps the first that it is given, so that must live on."""
    return trt.Logger(trt.Logger.ERROR)


def gpu_or_none() -> str:
    """Describes the first GPU, or gives `NO_GPU`."""
    try:
        return Cuda().gpu()
    except CudaError:
        return NO_GPU


def this_build(trt: Any, gpu: str) -> EngineBuild:
    """Gives all that an engine which is built here would be tied to."""
    version = f"RTX {trt.__version__}" if "rtx" in trt.__name__ else trt.__version__
    return EngineBuild(tensorrt=version, gpu=gpu, options=BUILD_OPTIONS)
