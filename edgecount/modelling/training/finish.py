"""From trained weights to a checked, fitted and measured model."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import cast

import safetensors.torch
from torch import nn

from edgecount.export.evidence import references_file
from edgecount.export.graph import gflops, with_card
from edgecount.export.readers import Graph
from edgecount.modelling.evaluation.scores import Metrics
from edgecount.modelling.training.loop import Trainer
from edgecount.modelling.training.results_page import PAGE_NAME, write_results_page
from edgecount.modelling.training.settings import Attribution, TrainingSettings
from edgecount.modelling.training.task import Task
from edgecount.modelling.training.to_onnx import to_onnx
from edgecount.modelling.training.verdict import verdict
from edgecount.runtime.card import Card, Readout
from edgecount.runtime.card_records import TrainingRecord
from edgecount.runtime.model import open_model, save_model

_log = logging.getLogger(__name__)


def finish(
    task: Task, trainer: Trainer, settings: TrainingSettings, attribution: Attribution, out: Path
) -> Metrics:
    """Writes the trained network into `out` as a model, and gives its validation metrics."""
    _log.info("Writing ONNX, fitting the threshold and validating.")
    progress = trainer.progress
    effort = {
        "steps": progress.steps,
        "minutes": round(progress.seconds / 60, 1),
        "device": trainer.device.type,
    }
    card = Card(
        name=attribution.name or out.resolve().name,
        architecture=settings.arch,
        parameters=sum(weight.numel() for weight in trainer.averaged.parameters()),
        gflops=0,
        readout=Readout(threshold=1.0),
        licence=attribution.licence,
        credit=attribution.credit,
        training=cast(TrainingRecord, {"settings": _that_apply(settings), **task.record, **effort}),
        **task.card_fields,
    )
    network = to_onnx(task.deployed(trainer.averaged), next(task.examples(card)))
    readout, graph = task.fit(network, card)
    card = card.model_copy(update={"readout": readout, "gflops": round(gflops(graph), 2)})
    familiar = task.familiar(graph.SerializeToString(), card)
    validation = task.validate(graph.SerializeToString(), card, out)
    card = card.model_copy(update={"accuracy": validation.by_set, "familiar": familiar})
    source = Graph(with_card(graph, card), "fp32")
    references = references_file(source, card, "photos", task.examples(card))
    weights = _weights(trainer.averaged)
    save_model(out, card, {"fp32": source.data, "weights": weights, "references": references})
    before = task.score_start(settings.start) if settings.start else None
    in_words = " ".join(verdict(validation.overall, before, settings, progress.steps))
    write_results_page(card, in_words, out)
    _log.info("%s", in_words)
    _log.info("The model is %s, and its results are in %s.", out, out / PAGE_NAME)
    return validation.overall


def _that_apply(settings: TrainingSettings) -> dict[str, object]:
    every = asdict(settings)
    if settings.start:
        every["start"] = open_model(settings.start).card.name  # and not a path on this machine
    return (
        {k: every[k] for k in ("recipe", "batch", "seed")} if settings.arch == "matcher" else every
    )


def _weights(network: nn.Module) -> bytes:
    """Convolutions in FP16, which halves the file. The graph and the checkpoint have all bits."""
    state = network.state_dict().items()
    packed = {name: (t.half() if t.ndim == 4 else t).cpu().contiguous() for name, t in state}
    return safetensors.torch.save(packed)
