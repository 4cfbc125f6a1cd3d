"""Counting one picture: resize, run, decode."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from edgecount.errors import EdgecountError
from edgecount.runtime import decode, framing
from edgecount.runtime.backends.base import Backend
from edgecount.runtime.backends.choose import BackendName, open_backend
from edgecount.runtime.card import Card, Precision
from edgecount.runtime.model import open_model
from edgecount.runtime.peaks import PeakFinder
from edgecount.runtime.result import Found
from edgecount.runtime.runner import Runner
from edgecount.runtime.stitch import Stitcher
from edgecount.runtime.zoom import ZOOM_LIMITS, Look, best_look

_LONGEST_SCALED_PX = 40_000


class Counter(Runner):
    """`Counter.load("apple")(bgr)` counts a picture."""

    def __init__(self, card: Card, backend: Backend, finder: PeakFinder = "fast") -> None:
        super().__init__(card, backend)
        self._finder = finder

    @classmethod
    def load(
        cls,
        model: str | Path = "apple",
        backend: BackendName = "auto",
        precision: Precision | None = None,
        finder: PeakFinder = "fast",
        threads: int | None = None,
        brief: bool = False,
    ) -> "Counter":
        opened = open_model(model)
        if opened.card.task == "matcher":
            raise EdgecountError(f"{model} is a patch matcher, and cannot find objects by itself.")
        return cls(opened.card, open_backend(opened, backend, precision, threads, brief), finder)

    def __call__(
        self, bgr: np.ndarray, zoom: float | None = None, least_score: float | None = None
    ) -> Found:
        """`bgr` is (H, W, 3) uint8. `zoom` is relative to the model's own scale.

        With no zoom given, a picture whose objects look unusually large or small is run again at
        the scale that the model knows best. `least_score` is as in `look`.
        """
        if zoom is None:
            return self.best_look(bgr, least_score).found
        return self.look(bgr, zoom, least_score).found

    def best_look(self, bgr: np.ndarray, least_score: float | None = None) -> Look:
        return best_look(
            lambda zoom: self.look(bgr, zoom, least_score), 1 / self._natural_scale(bgr)
        )

    def _natural_scale(self, bgr: np.ndarray) -> float:
        shape, dtype = np.shape(bgr), getattr(bgr, "dtype", type(bgr).__name__)
        if len(shape) != 3 or shape[2] != 3 or dtype != np.uint8 or 0 in shape:
            raise EdgecountError(f"expected an (H, W, 3) uint8 BGR array, and got {shape} {dtype}.")
        return self.card.zoom * framing.natural_scale((shape[1], shape[0]), self.card.input_wh)

    def look(self, bgr: np.ndarray, zoom: float = 1.0, least_score: float | None = None) -> Look:
        """One pass at one scale. `least_score` lets in objects too doubtful to count in a photo."""
        if not ZOOM_LIMITS[0] <= zoom <= ZOOM_LIMITS[1]:
            raise EdgecountError(f"zoom is {zoom}, outside {ZOOM_LIMITS[0]} to {ZOOM_LIMITS[1]}.")
        card, scale = self.card, zoom * self._natural_scale(bgr)
        if scale * max(bgr.shape) > max(_LONGEST_SCALED_PX, *bgr.shape):
            raise EdgecountError(
                f"at zoom {zoom:g} the picture would be over {_LONGEST_SCALED_PX} px long."
            )
        with self._stage("resize"):
            picture_wh = bgr.shape[1], bgr.shape[0]
            plan = framing.plan(picture_wh, card.input_wh, scale)
            width, height = plan.scaled_wh
            in_place = self._input()[0, :height, :width] if len(plan.windows) == 1 else None
            scaled = framing.resize(bgr, plan.scaled_wh, in_place)
        stitcher = Stitcher(plan, card.stride)
        for x, y in plan.windows:
            with self._stage("copy"):
                framing.fill(self._input()[0], scaled, x.start, y.start)
            outputs = self._run()
            with self._stage("decode"):
                stitcher.add(outputs, x, y)
        with self._stage("decode"):
            outputs, threshold = stitcher.whole(), card.readout.threshold
            grid = decode.Grid(card.stride, np.divide(picture_wh, plan.scaled_wh), picture_wh)
            found = decode.found_in(outputs, grid, min(least_score or 1, threshold), self._finder)
            size = outputs["relative_size"].item() if "relative_size" in outputs else None
            found = replace(found, size_px=card.usual_size_px * (size or 1) / scale)
        return Look(found, int((found.scores >= threshold).sum()), zoom, size)
