"""Trains and scores trials on one of two folds of tree rows. It skips those that are done.

    python -m benchmarks.recipes.run OUT FOLD DATA... [--only TRIAL...]

A photo's name must start with its row. Validation photos are never read.
"""

import argparse
import json
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import safetensors.torch
import torch
from torch import nn
from torch.nn import functional as F

from benchmarks.recipes.trials import TRIALS, TrialNetwork, TrialObjective
from edgecount.common import pictures
from edgecount.modelling.evaluation.localisation import localise
from edgecount.modelling.labels.dataset import Dataset, LabelledPhoto
from edgecount.modelling.labels.discover import read_labels
from edgecount.modelling.labels.scale import scale_of
from edgecount.modelling.training import crops
from edgecount.modelling.training.fit import LEAST_THRESHOLD, matching_threshold
from edgecount.modelling.training.loop import Trainer
from edgecount.modelling.training.process_group import joined_group
from edgecount.modelling.training.recipes import optimisation
from edgecount.modelling.training.settings import Budget, TrainingSettings
from edgecount.runtime import framing, peaks
from edgecount.sources.photos import read_photo


@dataclass(frozen=True)
class CpuMinutes(Budget):
    """Other work on the machine takes nothing from a trial."""

    started_s: float = field(default_factory=time.process_time)

    def spent(self, steps: int, seconds: float) -> float:
        return super().spent(steps, time.process_time() - self.started_s)


def row_of(sample: LabelledPhoto) -> str:
    return sample.path.name.split("-")[0]


def two_folds(samples: Dataset) -> tuple[Dataset, Dataset]:
    folds: tuple[Dataset, Dataset] = [], []
    for row, _ in Counter(map(row_of, samples)).most_common():
        min(folds, key=len).extend(s for s in samples if row_of(s) == row)
    return folds


@torch.inference_mode()
def candidates(network: nn.Module, sample: LabelledPhoto) -> tuple[np.ndarray, np.ndarray]:
    """Points and scores, as the graph's read-out gives them."""
    scale = framing.natural_scale(sample.size_wh, TrainingSettings().size)
    width, height = (round(side * scale) for side in sample.size_wh)
    frame = np.empty((height + -height % 32, width + -width % 32, 3), np.uint8)
    framing.fill(frame, pictures.resize(read_photo(sample.path), (width, height)))
    density = network(torch.from_numpy(frame)[None].permute(0, 3, 1, 2).float()).density
    tops = (density == F.max_pool2d(density, 3, 1, 1)) * 9 * F.avg_pool2d(density, 3, 1, 1)
    cells, scores = peaks.peak_cells(tops[0, 0].numpy(), LEAST_THRESHOLD)
    return peaks.centres(density[0, 0].numpy(), cells) * 4 / scale, scores


def scored(network: nn.Module, samples: Dataset) -> list[dict[str, object]]:
    """At the threshold that makes the fold add up, so that its luck hides no difference."""
    found = [candidates(network.eval(), sample) for sample in samples]
    labelled = sum(len(sample.points_xy) for sample in samples)
    threshold = matching_threshold(np.concatenate([scores for _, scores in found]), labelled)
    photos: list[dict[str, object]] = []
    for sample, (points, scores) in zip(samples, found, strict=True):
        kept = points[scores >= threshold]
        match = localise(sample.points_xy, kept, 0.25, sample.size_wh)
        score = (match.precision + match.recall) / 2
        photos.append({"true": len(sample.points_xy), "count": len(kept), "score": score})
    return photos


def trained(name: str, folder: Path) -> nn.Module:
    network = TrialNetwork(TRIALS[name])
    network.load_state_dict(safetensors.torch.load_file(folder / name / "weights.safetensors"))
    return network.to(memory_format=torch.channels_last).eval().requires_grad_(False)


def run(name: str, folder: Path, train: Dataset, held_out: Dataset) -> None:
    trial, out = TRIALS[name], folder / name
    out.mkdir(parents=True, exist_ok=True)
    (out / "checkpoint.safetensors").unlink(missing_ok=True)  # a trial's time is in one piece
    torch.manual_seed(trial.settings.seed)
    network = TrialNetwork(trial)
    if trial.start:
        network.load_state_dict(trained(trial.start, folder).state_dict(), strict=False)
    views = crops.Crops(train, trial.settings, scale_of(train, trial.settings.size))
    objective = TrialObjective(
        views, trial, trained(trial.teacher, folder) if trial.teacher else None
    )
    with joined_group() as group, ExitStack() as changes:
        for constant, value in trial.constants:
            changes.enter_context(patch.object(crops, constant, value))
        trainer = Trainer(network, optimisation(trial.settings), out, {}, group)
        trainer.train(objective, CpuMinutes(minutes=trial.minutes), dict, lambda *_: None)
    weights = {key: value.contiguous() for key, value in trainer.averaged.state_dict().items()}
    safetensors.torch.save_file(weights, out / "weights.safetensors")
    results = {name: scored(trainer.averaged, held_out)}
    if name == "control":
        results["weights not averaged"] = scored(network, held_out)
    (out / "scores.json").write_text(json.dumps(results))
    print(f"{name}: {trainer.progress.steps} steps", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("fold", type=int, choices=(0, 1))
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--only", nargs="+", default=TRIALS, choices=TRIALS)
    given = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    folds = two_folds([s for path in given.data for s in read_labels(path) if s.split != "val"])
    folder = given.out / str(given.fold)
    for name in given.only:
        if not (folder / name / "scores.json").exists():
            run(name, folder, folds[1 - given.fold], folds[given.fold])


if __name__ == "__main__":
    main()
