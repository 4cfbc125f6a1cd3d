"""What every function of the API does alike: check its arguments, and word its errors."""

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from edgecount.common.errors import EdgecountError, UsageError, user_error

P = ParamSpec("P")
T = TypeVar("T")

_EXTRAS = {
    "report": ("matplotlib", "pyproj", "shapely", "shapefile", "jinja2"),
    "field": ("serial", "pynmea2", "gpxpy", "gpsdclient", "flask", "waitress"),
    "cluster": ("distributed", "dask"),
    "train": ("torch", "timm", "safetensors", "onnxscript", "cachetools"),
}
_FINITE = ConfigDict(allow_inf_nan=False)


def _checked(parameter: inspect.Parameter, value: Any) -> Any:
    """Gives the value as its annotation's type, if it is within that annotation's limits."""
    if value is parameter.default:
        return value
    value = list(value) if isinstance(value, Iterator) else value
    try:
        return TypeAdapter(parameter.annotation, config=_FINITE).validate_python(value)
    except ValidationError as error:
        # Of one value or many, the form that fitted it has the complaint that matters.
        problem = min(
            error.errors(), key=lambda one: one["type"].endswith(("_type", "instance_of"))
        )
        flag = parameter.name.rstrip("_").replace("_", "-")
        name = f"--{flag}" if parameter.kind is parameter.KEYWORD_ONLY else flag
        limit = problem["msg"].replace("Input should", "It must")
        raise UsageError(f"{name} is {problem['input']!r}. {limit}.") from None


def _missing_extra(command: str, module: str) -> EdgecountError | None:
    for extra, modules in _EXTRAS.items():
        if module in modules:
            wanted = "train" if command == "train" else extra  # which includes report
            return EdgecountError(
                f"this needs {module}. In edgecount's folder, run: pip install '.[{wanted}]'"
            )
    return None


def command(function: Callable[P, T]) -> Callable[P, T]:
    """Holds a function's arguments to their annotations, and makes its errors `EdgecountError`."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> T:
        given = signature.bind(*arguments, **keywords).arguments
        values = {name: _checked(signature.parameters[name], given[name]) for name in given}
        try:
            return function(**values)  # type: ignore[call-arg]
        except OSError as error:
            raise user_error(error) from error
        except ModuleNotFoundError as error:
            if missing := _missing_extra(function.__name__, (error.name or "").partition(".")[0]):
                raise missing from error
            raise

    return checked
