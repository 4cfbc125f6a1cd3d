"""Training the patch matcher, on identities or on changed views of labelled stills."""

import hashlib
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from torch import Tensor, nn
from torch.nn import functional as F

from edgecount.common.errors import EdgecountError
from edgecount.modelling.evaluation.pairs import PairTally
from edgecount.modelling.evaluation.photos import rounded
from edgecount.modelling.evaluation.scores import Metrics
from edgecount.modelling.labels.dataset import Dataset
from edgecount.modelling.labels.discover import training_part, validation_part
from edgecount.modelling.labels.identities import Identities, labelled_sequences
from edgecount.modelling.networks.registry import create_network
from edgecount.modelling.training import patch_bank
from edgecount.modelling.training.deployed import DeployedMatcher
from edgecount.modelling.training.loop import Objective
from edgecount.modelling.training.patch_bank import MOST_SQUARES, Scene
from edgecount.modelling.training.settings import TrainingSettings
from edgecount.modelling.training.splits import split
from edgecount.modelling.training.task import Validation
from edgecount.runtime.backends.ort import OnnxRuntimeBackend
from edgecount.runtime.card import Card, Readout
from edgecount.runtime.matcher import PATCH_PX, PATCH_SIZES, Matcher, one_to_one

PAIRS_A_RUN = 128

_THRESHOLDS = (0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99)
_MOST_SCENES_SCORED = 50


class PairBatch(NamedTuple):
    """Pairs of patches, and whether each shows one fruit."""

    pairs: Any
    same: Any


class PairObjective:
    """One pair in three is of one fruit. The others are of two fruit from one scene."""

    def __init__(self, scenes: list[Scene], settings: TrainingSettings) -> None:
        self._scenes, self._settings = scenes, settings
        self.steps_per_epoch = sum(map(len, scenes)) / settings.batch

    def __getitem__(self, step: int) -> PairBatch:
        rng = np.random.default_rng([self._settings.seed, step])
        same = (np.arange(self._settings.batch) + step) % 3 == 0
        return PairBatch(np.stack([self._pair(one, rng) for one in same]), same.astype(np.int64))

    def _pair(self, same: bool, rng: np.random.Generator) -> np.ndarray:
        scene = self._scenes[rng.integers(len(self._scenes))]
        first = rng.integers(len(scene))
        second = first if same else (first + rng.integers(1, len(scene))) % len(scene)
        pair = np.stack([patch_bank.new_view(scene[i], scene, rng) for i in (first, second)], -1)
        return pair[:, ::-1] if rng.random() < 0.5 else pair

    def loss(self, network: nn.Module, batch: PairBatch) -> Tensor:
        """Runs the network on the batch, and gives its cross-entropy."""
        return F.cross_entropy(network(batch.pairs.permute(0, 3, 1, 2).float()), batch.same)


def _labels_digest(source: Path) -> str:
    """Of the boxes that the patches are cut by, since pixels may decode differently elsewhere."""
    if not (folders := labelled_sequences(training_part(source))):
        splits = split([source])
        return splits.digest + splits.labels_digest
    return "".join(Identities(folder).digest for folder in folders)


def _of_photos(samples: Dataset, most: int) -> list[Scene]:
    return [
        patch_bank.scene_of_photo(sample, max(2, most // len(samples))) for sample in samples[:most]
    ]


def _of_sequences(folders: list[Path], most: int) -> list[Scene]:
    return [
        s for folder in folders for s in patch_bank.scenes_of_sequence(folder, most // len(folders))
    ]


def _scenes(source: Path, most: int) -> tuple[list[Scene], list[Scene], list[Scene]]:
    """To train on, to fit the threshold on, and to validate on."""
    if not (folders := labelled_sequences(training_part(source))):
        splits = split([source])
        (validation,) = splits.validation.values()
        return (
            _of_photos(splits.train, most),
            _of_photos(splits.fit, most // 8),
            _of_photos(validation, most // 8),
        )
    scenes, given = _of_sequences(folders, most), validation_part(source)
    spare = max(1, len(scenes) // 8)
    if given:
        return scenes[:-spare], scenes[-spare:], _of_sequences(labelled_sequences(given), most // 8)
    return scenes[: -2 * spare], scenes[-2 * spare : -spare], scenes[-spare:]


class MatcherTask:
    """The `Task` of a patch matcher."""

    def __init__(self, sources: list[Path], settings: TrainingSettings) -> None:
        train: list[Scene] = []
        self._fit: list[Scene] = []
        self._validation: dict[str, list[Scene]] = {}
        for source in sources:
            parts = [
                [s for s in part if len(s) > 1]
                for part in _scenes(source, MOST_SQUARES // len(sources))
            ]
            if not all(parts):
                raise EdgecountError(
                    "it has too little fruit to train on, fit on and validate on. It takes"
                    " three photos with two objects each, or about 100 identities.",
                    source,
                )
            train, self._fit = train + parts[0], self._fit + parts[1]
            self._validation[source.resolve().name] = parts[2]
        self.network = create_network(settings.arch)
        self.objective: Objective = PairObjective(train, settings)
        self.set_aside_objective: Objective = PairObjective(self._fit, settings)
        self.digests = {
            "data": hashlib.sha256(repr(list(map(len, train))).encode()).hexdigest()[:12],
            "labels": "".join(map(_labels_digest, sources)),
        }
        self.record: dict[str, Any] = {"scenes": len(train), "objects": sum(map(len, train))}
        self.card_fields: dict[str, Any] = {
            "task": "matcher",
            "classes": [settings.kind],
            "input_wh": (PATCH_PX, PATCH_PX),
            "usual_size_px": round(PATCH_PX / PATCH_SIZES, 2),
        }

    def deployed(self, network: nn.Module) -> nn.Module:
        """Gives the network with its softmax."""
        return DeployedMatcher(network)

    def examples(self, card: Card) -> Iterator[np.ndarray]:
        """Gives batches of the pairs that were set aside."""
        shape = PAIRS_A_RUN, PATCH_PX, PATCH_PX, 2
        return (
            np.resize(self.set_aside_objective[step].pairs, shape) for step in itertools.count()
        )

    def fit(self, network: onnx.ModelProto, card: Card) -> tuple[Readout, onnx.ModelProto]:
        """Fits the threshold on the fruit that was set aside."""
        scored = _similarities(network.SerializeToString(), card, self._fit)
        best = max(_THRESHOLDS, key=lambda threshold: _metrics(scored, threshold)["pair_f1"] or 0)
        return Readout(threshold=best), network

    def familiar(self, graph: bytes, card: Card) -> None:
        """Gives nothing, since a matcher sees only what a detector has already judged."""

    def score_start(self, start: str) -> None:
        """Gives nothing: a matcher's threshold is fitted anew, so its start does not compare."""

    def validate(self, graph: bytes, card: Card, out: Path) -> Validation:
        """Scores the graph's matches on each validation set."""
        scored = {name: _similarities(graph, card, s) for name, s in self._validation.items()}
        threshold = card.readout.threshold
        by_set = {f"{name}, changed views": _metrics(s, threshold) for name, s in scored.items()}
        return Validation(by_set, _metrics([one for s in scored.values() for one in s], threshold))


def _similarities(
    graph: bytes, card: Card, scenes: list[Scene]
) -> list[tuple[np.ndarray, np.ndarray]]:
    some = scenes[:: 1 + len(scenes) // _MOST_SCENES_SCORED]
    with Matcher(card, OnnxRuntimeBackend(graph, "fp32")) as matcher:
        frames = (patch_bank.two_frames(scene, seed) for seed, scene in enumerate(some))
        return [(matcher.similarity(two.before, two.after), two.links) for two in frames]


def _metrics(scored: list[tuple[np.ndarray, np.ndarray]], threshold: float) -> Metrics:
    tally = PairTally()
    for similarity, true_links in scored:
        tally.add(one_to_one(similarity, threshold), true_links, len(similarity))
    return rounded(tally.metrics())
