"""Counting one picture: resize, run, decode."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from edgecount.errors import EdgecountError
from edgecount.runtime import framing, peaks
from edgecount.runtime.backends.base import Backend, Outputs
from edgecount.runtime.backends.choose import BackendName, open_backend
from edgecount.runtime.card import Card, Precision
from edgecount.runtime.model import open_model
from edgecount.runtime.result import Density, Found
from edgecount.runtime.stitch import Stitcher
from edgecount.runtime.zoom import ZOOM_LIMITS, Look, best_look


class Counter:
    """`Counter.load("apple")(bgr)` counts a picture. Use one Counter from one thread at a time."""

    def __init__(self, card: Card, backend: Backend, finder: peaks.PeakFinder = "fast") -> None:
        self.card, self.backend, self._finder = card, backend, finder
        self.stage_s: dict[str, float] = defaultdict(float)
        """Seconds spent so far in each stage."""
        self._closed = False
        if backend.frame.shape[1::-1] != card.input_wh:
            backend.close()
            raise EdgecountError("the card's input size is not its graph's. Export it again.")

    @classmethod
    def load(
        cls,
        model: str | Path = "apple",
        backend: BackendName = "auto",
        precision: Precision | None = None,
        finder: peaks.PeakFinder = "fast",
        threads: int | None = None,
    ) -> "Counter":
        opened = open_model(model)
        return cls(opened.card, open_backend(opened, backend, precision, threads), finder)

    def __call__(self, bgr: np.ndarray, zoom: float | None = None) -> Found:
        """`bgr` is (H, W, 3) uint8. `zoom` is relative to fitting it to the model's input.

        With no zoom given, a picture whose objects look unusually large or small is run again at
        the scale that the model knows best.
        """
        if zoom is not None:
            return self.look(bgr, zoom).found
        return best_look(lambda zoom: self.look(bgr, zoom), 1 / self._natural_scale(bgr)).found

    def _natural_scale(self, bgr: np.ndarray) -> float:
        shape, dtype = np.shape(bgr), getattr(bgr, "dtype", type(bgr).__name__)
        if len(shape) != 3 or shape[2] != 3 or dtype != np.uint8 or 0 in shape:
            raise EdgecountError(f"expected an (H, W, 3) uint8 BGR array, and got {shape} {dtype}.")
        return framing.natural_scale((shape[1], shape[0]), self.card.input_wh)

    def look(self, bgr: np.ndarray, zoom: float = 1.0) -> Look:
        """One pass over the picture, at one scale."""
        if self._closed:
            raise EdgecountError("this Counter is closed.")
        if not ZOOM_LIMITS[0] <= zoom <= ZOOM_LIMITS[1]:
            raise EdgecountError(f"zoom is {zoom}, outside {ZOOM_LIMITS[0]} to {ZOOM_LIMITS[1]}.")
        scale = zoom * self._natural_scale(bgr)
        with self._stage("resize"):
            picture_wh = bgr.shape[1], bgr.shape[0]
            plan = framing.plan(picture_wh, self.card.input_wh, scale)
            scaled = framing.resize(bgr, plan.scaled_wh)
        stitcher = Stitcher(plan, self.card.stride)
        for x, y in plan.windows:
            with self._stage("copy"):
                framing.fill(self.backend.frame, scaled, x.start, y.start)
            with self._stage("inference"):
                outputs = self.backend.run()
            with self._stage("decode"):
                stitcher.add(outputs, x, y)
        with self._stage("decode"):
            outputs = stitcher.whole()
            cell_px = self.card.stride * np.divide(picture_wh, plan.scaled_wh)
            found = self._decode(outputs, cell_px, picture_wh)
        size = outputs.get("relative_size")
        return Look(found, zoom, None if size is None else size.item())

    def _decode(self, outputs: Outputs, cell_px: np.ndarray, picture_wh: tuple[int, int]) -> Found:
        density = outputs["density"][0, 0].copy()
        scored = outputs["peaks"][0, 0] if self._finder == "fast" else peaks.skimage_peaks(density)
        cells, scores = peaks.peak_cells(scored, self.card.readout.threshold)
        points = (peaks.centres(density, cells) * cell_px).clip(0, np.subtract(picture_wh, 0.5))
        total = outputs["density_sum"].item()
        return Found(points, scores.clip(max=1), Density(density, float(cell_px.mean()), total))

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.stage_s[name] += time.perf_counter() - started

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self.backend.close()

    def __enter__(self) -> "Counter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
