"""Mixed precision, on the GPUs and CPUs that are quicker with it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode


def half_type(device: torch.device) -> torch.dtype | None:
    """Gives the 16-bit type to train in, or None for a CPU that would only emulate one."""
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if has_bfloat16 else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else None


class _DepthwiseInFullPrecision(TorchFunctionMode):
    """On a CPU, the gradients of depthwise filters take five times as long in bfloat16."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is torch.conv2d and args[-1] != 1:  # its last argument is the groups
            with torch.autocast("cpu", enabled=False):
                return func(args[0].float(), *args[1:]).to(args[0].dtype)
        return func(*args, **kwargs or {})


@contextmanager
def mixed_precision(device: torch.device, half: torch.dtype | None) -> Iterator[None]:
    """Computes in `half` where that is safe and quick."""
    with torch.autocast(device.type, half, enabled=half is not None):
        if half is not None and device.type == "cpu":
            with _DepthwiseInFullPrecision():
                yield
        else:
            yield
