"""Training a density model or a detector on labelled photos."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from torch import nn

from edgecount.capture.photos import read_photo
from edgecount.errors import EdgecountError
from edgecount.evaluation.photos import score_photo, summarise
from edgecount.evaluation.plots import draw_evaluation
from edgecount.export.probes import as_input
from edgecount.labels.dataset import Dataset, class_names
from edgecount.labels.density import SIGMA_SHARES
from edgecount.labels.scale import scale_of
from edgecount.networks.registry import create_network
from edgecount.runtime.backends.ort import OnnxRuntimeBackend
from edgecount.runtime.card import Card, Readout
from edgecount.runtime.counter import Counter
from edgecount.training.box_lesson import BoxLesson
from edgecount.training.crops import Crops
from edgecount.training.density_lesson import DensityLesson
from edgecount.training.deployed import DeployedDensity, DeployedDetector
from edgecount.training.fit import fit_readout
from edgecount.training.loop import Lesson
from edgecount.training.recipes import density_recipe
from edgecount.training.settings import Settings
from edgecount.training.splits import split
from edgecount.training.task import Validation

_FEWEST_FIT, _MOST_FIT = 4, 300


class PhotoTask:
    def __init__(self, sources: list[Path], settings: Settings) -> None:
        splits = self._splits = split(sources, settings.classes)
        self._settings, self._detects = settings, settings.arch.startswith("centernet")
        self._classes = self._checked_classes(splits.train + splits.fit)
        self.network = create_network(
            settings.arch, settings.attention, settings.gate, len(self._classes)
        )
        scale = scale_of(splits.train, settings.size, settings.zoom)
        self._usual_size_px, self._recipe = scale.size_px, density_recipe(settings, scale.size_px)
        self.lesson = self._lesson(Crops(splits.train, settings, scale))
        self.set_aside_lesson = self._lesson(Crops(splits.fit, settings, scale))
        self.digest = splits.digest
        self.record: dict[str, Any] = {
            "photos": len(splits.train),
            "objects": sum(len(sample.points_xy) for sample in splits.train),
            "fit_photos": len(splits.fit),
            "model_labelled": sum(s.model_labelled for s in splits.every_photo),
        }
        self.card_fields: dict[str, Any] = {
            "task": "boxes" if self._detects else "density",
            "classes": self._classes,
            "input_wh": settings.size,
            "zoom": scale.zoom,
            "usual_size_px": self._usual_size_px,
            "sigma_share": SIGMA_SHARES[settings.kind],
            "sigma_bounds_px": None if self._detects else self._recipe.sigma_bounds_px,
        }

    def _checked_classes(self, samples: Dataset) -> list[str]:
        names = class_names(samples)
        if self._detects and any(sample.boxes_wh is None for sample in samples):
            raise EdgecountError("a detector needs boxes, and these are points. Use agregnet-edge.")
        if not self._detects and len(names) > 1:
            raise EdgecountError(
                f"the labels have {len(names)} classes ({', '.join(names[:5])}), and a density"
                " model counts one. Pick one with --classes NAME, merge them with"
                " --classes 'fruit=*', or use --arch centernet-edge."
            )
        return names or [self._settings.kind]

    def _lesson(self, crops: Crops) -> Lesson:
        if self._detects:
            return BoxLesson(crops, self._settings, self._classes)
        return DensityLesson(crops, self._settings, self._recipe, self.network.stride)

    def deployed(self, network: nn.Module) -> nn.Module:
        if self._detects:
            return DeployedDetector(network, self._usual_size_px)
        return DeployedDensity(network)

    def examples(self, card: Card) -> Iterator[np.ndarray]:
        samples = sorted(self._splits.fit + self._splits.train, key=lambda s: -len(s.points_xy))
        return (as_input(read_photo(sample.path), card) for sample in samples)

    def fit(self, network: onnx.ModelProto, card: Card) -> tuple[Readout, onnx.ModelProto]:
        fit, train = self._splits.fit, self._splits.train
        # One or two photos give a wilder threshold than the bias of photos that it has learnt.
        more = train[:: max(1, len(train) // _FEWEST_FIT)][: max(0, _FEWEST_FIT - len(fit))]
        return fit_readout(network, card, fit[:: 1 + len(fit) // _MOST_FIT] + more)

    def validate(self, graph: bytes, card: Card, out: Path) -> Validation:
        with Counter(card, OnnxRuntimeBackend(graph, "fp32")) as counter:
            scored = {
                name: [score_photo(counter, sample) for sample in samples]
                for name, samples in self._splits.validation.items()
            }
        every_photo = [photo for photos in scored.values() for photo in photos]
        draw_evaluation(every_photo, out / "validation")
        by_set = {name: summarise(photos) for name, photos in scored.items()}
        return Validation(by_set, summarise(every_photo))
