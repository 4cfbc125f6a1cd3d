"""The outputs of overlapping windows, joined as if the network had seen the whole picture."""

import numpy as np

from edgecount.runtime.backends.base import Outputs
from edgecount.runtime.framing import Framing, Span

_OF_THE_WHOLE_WINDOW = ("density_sum", "relative_size", "appearance")


class Stitcher:
    """Joins the outputs of one picture's windows."""

    def __init__(self, plan: Framing, stride: int) -> None:
        self._plan, self._stride = plan, stride
        self._maps: Outputs = {}
        self._sizes: list[tuple[float, float]] = []
        self._appearances: list[np.ndarray] = []

    def add(self, outputs: Outputs, x: Span, y: Span) -> None:
        """Takes the outputs of the window with these spans."""
        if len(self._plan.windows) == 1:
            self._maps = outputs
            return
        (columns, own_columns), (rows, own_rows) = self._slices(x), self._slices(y)
        last_x, last_y = self._plan.windows[-1]
        shape = last_y.keep_to // self._stride, last_x.keep_to // self._stride
        for name, values in outputs.items():
            if name not in _OF_THE_WHOLE_WINDOW:
                if name not in self._maps:
                    self._maps[name] = np.empty(values.shape[:2] + shape, values.dtype)
                self._maps[name][..., rows, columns] = values[..., own_rows, own_columns]
        if "relative_size" in outputs:
            evidence = np.square(outputs["peaks"][..., own_rows, own_columns]).sum()
            self._sizes.append((outputs["relative_size"].item(), float(evidence) + 1e-6))
        if "appearance" in outputs:
            self._appearances.append(outputs["appearance"].copy())

    def _slices(self, span: Span) -> tuple[slice, slice]:
        start, first, last = (px // self._stride for px in span)
        return slice(first, last), slice(first - start, last - start)

    def whole(self) -> Outputs:
        """Gives the outputs of the whole picture, once every window has been added."""
        if self._sizes:
            sizes, weights = np.transpose(self._sizes)
            self._maps["relative_size"] = np.exp(np.average(np.log(sizes), weights=weights))
            if self._appearances:
                self._maps["appearance"] = np.average(self._appearances, 0, weights)
        if "density" in self._maps and "density_sum" not in self._maps:
            self._maps["density_sum"] = self._maps["density"].sum()
        return self._maps
