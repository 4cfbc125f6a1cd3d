"""Training a density model or a detector on labelled photos."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from torch import nn

from edgecount.common.errors import EdgecountError
from edgecount.export.probes import as_input
from edgecount.modelling.evaluation.photos import score_photo, summarise
from edgecount.modelling.evaluation.plots import draw_evaluation
from edgecount.modelling.evaluation.scores import Metrics
from edgecount.modelling.labels.dataset import Dataset, class_names
from edgecount.modelling.labels.density import SIGMA_SHARES
from edgecount.modelling.labels.scale import scale_of
from edgecount.modelling.networks.registry import create_network
from edgecount.modelling.training.box_objective import BoxObjective
from edgecount.modelling.training.crops import Crops
from edgecount.modelling.training.density_objective import DensityObjective
from edgecount.modelling.training.deployed import DeployedDensity, DeployedDetector
from edgecount.modelling.training.familiar import measure_familiar
from edgecount.modelling.training.fit import fit_readout
from edgecount.modelling.training.loop import Objective
from edgecount.modelling.training.recipes import density_recipe
from edgecount.modelling.training.settings import TrainingSettings
from edgecount.modelling.training.splits import split
from edgecount.modelling.training.task import Validation
from edgecount.runtime.backends.ort import OnnxRuntimeBackend
from edgecount.runtime.card import Card, Familiar, Readout
from edgecount.runtime.counter import Counter
from edgecount.sources.photos import read_photo

_FEWEST_FIT, _MOST_FIT = 4, 300


class PhotoTask:
    """The `Task` of a density model or a detector."""

    def __init__(self, sources: list[Path], settings: TrainingSettings) -> None:
        splits = self._splits = split(sources, settings.classes, settings.kind)
        self._settings, self._detects = settings, settings.arch.startswith("centernet")
        self._classes = self._checked_classes(splits.train + splits.fit)
        scale = scale_of(splits.train, settings.size, settings.zoom)
        self.network = create_network(
            settings.arch, settings.attention, settings.gate, len(self._classes), scale.size_px
        )
        self._usual_size_px, self._recipe = scale.size_px, density_recipe(settings, scale.size_px)
        self.objective = self._objective(Crops(splits.train, settings, scale, splits.shares))
        self.set_aside_objective = self._objective(Crops(splits.fit, settings, scale))
        self.digests = {"data": splits.digest, "labels": splits.labels_digest}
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
        return names

    def _objective(self, crops: Crops) -> Objective:
        if self._detects:
            return BoxObjective(crops, self._settings, self._classes)
        return DensityObjective(crops, self._settings, self._recipe, self.network.stride)

    def deployed(self, network: nn.Module) -> nn.Module:
        """Gives the network with what its graph adds."""
        if self._detects:
            return DeployedDetector(network, self._usual_size_px)
        return DeployedDensity(network)

    def examples(self, card: Card) -> Iterator[np.ndarray]:
        """Gives the training photos as inputs, those with the most objects first."""
        samples = sorted(self._splits.fit + self._splits.train, key=lambda s: -len(s.points_xy))
        return (as_input(read_photo(sample.path), card) for sample in samples)

    def fit(self, network: onnx.ModelProto, card: Card) -> tuple[Readout, onnx.ModelProto]:
        """Fits the read-out on the photos that were set aside."""
        fit, train = self._splits.fit, self._splits.train
        # One or two photos give a wilder threshold than the bias of photos that it has learnt.
        more = train[:: max(1, len(train) // _FEWEST_FIT)][: max(0, _FEWEST_FIT - len(fit))]
        return fit_readout(network, card, fit[:: 1 + len(fit) // _MOST_FIT] + more)

    def familiar(self, graph: bytes, card: Card) -> Familiar | None:
        """Measures what the training photos look like to the graph."""
        with Counter(card, OnnxRuntimeBackend(graph, "fp32")) as counter:
            return measure_familiar(counter, self._splits.fit + self._splits.train)

    def score_start(self, start: str) -> Metrics:
        """Scores the points of the model that the run started from, on the validation photos."""
        photos = [photo for photos in self._splits.validation.values() for photo in photos]
        with Counter.load(start, "onnxruntime", brief=True) as counter:
            return summarise([score_photo(counter, photo, with_boxes=False) for photo in photos])

    def validate(self, graph: bytes, card: Card, out: Path) -> Validation:
        """Scores the graph on each validation set, and draws its errors into `out`."""
        with Counter(card, OnnxRuntimeBackend(graph, "fp32")) as counter:
            scored = {
                name: [score_photo(counter, sample) for sample in samples]
                for name, samples in self._splits.validation.items()
            }
        every_photo = [photo for photos in scored.values() for photo in photos]
        draw_evaluation(every_photo, out / "validation")
        by_set = {name: summarise(photos) for name, photos in scored.items()}
        return Validation(by_set, summarise(every_photo))
