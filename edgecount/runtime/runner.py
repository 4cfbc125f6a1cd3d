"""What every loaded model has: its card, its backend, a clock for its stages, and an end."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import cv2
import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.runtime.backends.base import Backend, Outputs
from edgecount.runtime.card import Card

Self = TypeVar("Self", bound="Runner")


class Runner:
    """Use one from one thread at a time."""

    def __init__(self, card: Card, backend: Backend) -> None:
        self.card, self.backend = card, backend
        self._stage_s: dict[str, float] = defaultdict(float)
        self._closed = False
        if backend.input.shape[2:0:-1] != card.input_wh:
            backend.close()
            raise EdgecountError("the card's input size is not its graph's. Export it again.")

    def take_stage_times(self) -> dict[str, float]:
        """Gives the seconds that it has spent in each stage since this was last called."""
        spent_s, self._stage_s = self._stage_s, defaultdict(float)
        return dict(spent_s)

    def _input(self) -> np.ndarray:
        if self._closed:
            raise EdgecountError(f"this {type(self).__name__} is closed.")
        return self.backend.input

    def _run(self) -> Outputs:
        with self._stage("inference"):
            outputs = self.backend.run()
        with self._stage("decode"):
            # One pass with no copy. A sum is finite only if every term is.
            if not all(math.isfinite(cv2.sumElems(v.reshape(1, -1))[0]) for v in outputs.values()):
                raise EdgecountError(
                    "the model's output is not finite, as after an FP16 overflow, so there is no"
                    " count. Export the model with --fp32."
                )
        return outputs

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self._stage_s[name] += time.perf_counter() - started

    def close(self) -> None:
        """Frees the model, and the GPU's memory with it. Closing again does nothing."""
        if not self._closed:
            self._closed = True
            self.backend.close()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
