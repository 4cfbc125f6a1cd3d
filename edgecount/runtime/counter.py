"""Counting one picture: resize, run, decode."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from edgecount.common import defaults, pictures
from edgecount.common.choices import ZOOM_LIMITS, BackendName, PeakFinder, Precision
from edgecount.common.errors import EdgecountError
from edgecount.runtime import decode, framing
from edgecount.runtime.backends.base import Backend, Outputs
from edgecount.runtime.backends.choose import open_backend
from edgecount.runtime.card import Card
from edgecount.runtime.familiarity import Impression
from edgecount.runtime.model import open_model
from edgecount.runtime.result import Found
from edgecount.runtime.runner import Runner
from edgecount.runtime.stitch import Stitcher
from edgecount.runtime.zoom import CLEAR_TIMES, Inference, Reach, infer_at_best_zoom

_LONGEST_SCALED_PX = 40_000


class Counter(Runner):
    """Counts and locates the fruit in a picture: `Counter.load("apple")(bgr)`.

    Use one from one thread at a time, and close it, or use it in a `with` block, to free the GPU.

    Attributes:
        card: The model's card, with its `classes` and `readout.threshold`.
    """

    def __init__(
        self, card: Card, backend: Backend, finder: PeakFinder = defaults.PEAK_FINDER
    ) -> None:
        super().__init__(card, backend)
        self._finder = finder

    @classmethod
    def load(
        cls,
        model: str | Path = defaults.COUNT_MODEL,
        backend: BackendName = defaults.BACKEND,
        precision: Precision | None = None,
        finder: PeakFinder = defaults.PEAK_FINDER,
        threads: int | None = None,
        brief: bool = False,
    ) -> "Counter":
        """Loads a density model or a detector.

        Args:
            model: A shipped model's name, a folder from `train` or `export`, or its ONNX file.
            backend: What runs it. On a Jetson, `auto` is always TensorRT.
            precision: The default is the one that was last exported, and FP32 on a CPU.
            finder: With `skimage`, the paper's own function finds the peaks.
            threads: For ONNX Runtime. The default is the machine's cores, up to eight.
            brief: Whether to skip tuning for the CPU, which pays only after about 150 pictures.
        """
        opened = open_model(model)
        if opened.card.task == "matcher":
            raise EdgecountError("it is a patch matcher, and cannot find objects by itself.", model)
        return cls(opened.card, open_backend(opened, backend, precision, threads, brief), finder)

    def __call__(
        self, bgr: np.ndarray, zoom: float | None = None, least_score: float | None = None
    ) -> Found:
        """Gives the fruit in one picture.

        Args:
            bgr: (H, W, 3) uint8, as OpenCV reads it.
            zoom: Fixes the scale, against the model's own. Without it, a picture whose objects
                look unusually large or small is run again at the scale that the model knows best.
            least_score: Lets in objects down to this score, though the model would not count them.
        """
        if zoom is None:
            return self.infer_at_best_zoom(bgr, least_score).found
        return self.infer(bgr, zoom, least_score).found

    def infer_at_best_zoom(self, bgr: np.ndarray, least_score: float | None = None) -> Inference:
        """Runs the picture at one scale after another, until its objects have the usual size."""
        return infer_at_best_zoom(lambda zoom: self.infer(bgr, zoom, least_score), self.reach(bgr))

    def reach(self, bgr: np.ndarray) -> Reach:
        """Gives the zooms at which this picture fills the input, and shows each of its pixels."""
        return Reach(fitted=1 / self.card.zoom, full_resolution=1 / self._natural_scale(bgr))

    def _natural_scale(self, bgr: np.ndarray) -> float:
        shape, dtype = np.shape(bgr), getattr(bgr, "dtype", type(bgr).__name__)
        if len(shape) != 3 or shape[2] != 3 or dtype != np.uint8 or 0 in shape:
            raise EdgecountError(f"expected an (H, W, 3) uint8 BGR array, and got {shape} {dtype}.")
        return self.card.zoom * framing.natural_scale((shape[1], shape[0]), self.card.input_wh)

    def infer(
        self, bgr: np.ndarray, zoom: float = 1.0, least_score: float | None = None
    ) -> Inference:
        """Runs the picture once, at that scale. The arguments are those of a call."""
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
            scaled = pictures.resize(bgr, plan.scaled_wh, in_place)
        stitcher = Stitcher(plan, card.stride)
        for x, y in plan.windows:
            with self._stage("copy"):
                framing.fill(self._input()[0], scaled, x.start, y.start)
            outputs = self._run()
            with self._stage("decode"):
                stitcher.add(outputs, x, y)
        with self._stage("decode"):
            grid = decode.Grid(card.stride, np.divide(picture_wh, plan.scaled_wh), picture_wh)
            return self._read(stitcher.whole(), grid, zoom, scale, least_score)

    def _read(
        self,
        outputs: Outputs,
        grid: decode.Grid,
        zoom: float,
        scale: float,
        least_score: float | None,
    ) -> Inference:
        card, threshold = self.card, self.card.readout.threshold
        found = decode.found_in(outputs, grid, min(least_score or 1, threshold), self._finder)
        sure = int((found.scores >= threshold).sum())
        clear = int((found.scores >= min(CLEAR_TIMES * threshold, (1 + threshold) / 2)).sum())
        size = outputs["relative_size"].item() if "relative_size" in outputs else None
        found = replace(found, size_px=card.usual_size_px * (size or 1) / scale)
        impression = None
        if "appearance" in outputs:
            hesitation = (np.count_nonzero(outputs["peaks"] >= threshold / 2) + 2) / (clear + 1)
            impression = Impression(outputs["appearance"].copy(), sure, float(hesitation))
            if card.familiar:
                found = replace(found, strangeness=impression.strangeness(card.familiar))
        return Inference(found, sure, clear, zoom, size, impression)
