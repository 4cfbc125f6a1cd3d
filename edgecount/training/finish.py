"""From trained weights to a checked, fitted and measured model."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import safetensors.torch
import torch
from torch import nn

from edgecount.capture.photos import read_photo
from edgecount.errors import EdgecountError
from edgecount.evaluation.photos import Metrics, score_photo, summarise
from edgecount.evaluation.plots import draw_evaluation
from edgecount.export.gate import as_input
from edgecount.export.graph import gflops, with_card, with_readout
from edgecount.labels.density import SIGMA_SHARES
from edgecount.runtime.backends.ort import OnnxRuntimeBackend
from edgecount.runtime.card import Card, Readout
from edgecount.runtime.counter import Counter
from edgecount.runtime.model import save_model
from edgecount.training.fit import fit_readout
from edgecount.training.loop import Trainer
from edgecount.training.recipes import RECIPES
from edgecount.training.settings import Naming, Settings
from edgecount.training.splits import Splits
from edgecount.training.to_onnx import Deployed, to_onnx

_log = logging.getLogger(__name__)

_LARGEST_DRIFT = 1e-3


def finish(
    trainer: Trainer,
    settings: Settings,
    naming: Naming,
    splits: Splits,
    usual_size_px: float,
    out: Path,
) -> Metrics:
    _log.info("Writing ONNX, fitting the count and validating.")
    deployed = Deployed(trainer.averaged)
    network = to_onnx(deployed, settings.size)
    card = Card(
        name=naming.name or out.resolve().name,
        classes=[naming.object_name or settings.kind],
        architecture=settings.arch,
        attention=settings.attention,
        gated=settings.gate,
        parameters=sum(weight.numel() for weight in deployed.parameters()),
        gflops=round(gflops(network), 2),
        input_wh=settings.size,
        readout=Readout(threshold=1.0),
        sigma_share=SIGMA_SHARES[settings.kind],
        sigma_bounds_px=RECIPES[settings.recipe].sigma_bounds_px,
        usual_size_px=round(usual_size_px, 2),
        licence=naming.licence,
        credit=naming.credit,
        training=_record(trainer, settings, splits),
    )
    check_against_torch(network, deployed, as_input(read_photo(splits.fit[0].path), card))
    readout = fit_readout(network, card, splits.fit)
    card = card.model_copy(update={"readout": readout})
    graph = with_readout(network, readout.floor, readout.gain)
    with Counter(card, OnnxRuntimeBackend(graph.SerializeToString(), "fp32")) as counter:
        scored = {
            name: [score_photo(counter, sample) for sample in samples]
            for name, samples in splits.validation.items()
        }
    accuracy = {name: summarise(photos) for name, photos in scored.items()}
    card = card.model_copy(update={"accuracy": accuracy})
    save_model(out, card, {"fp32": with_card(graph, card), "weights": _weights(deployed.network)})
    every_photo = [photo for photos in scored.values() for photo in photos]
    draw_evaluation(every_photo, out / "validation")
    return summarise(every_photo)


def _record(trainer: Trainer, settings: Settings, splits: Splits) -> dict[str, Any]:
    return {
        "settings": asdict(settings),
        "photos": len(splits.train),
        "objects": sum(len(sample.points_xy) for sample in splits.train),
        "fit_photos": len(splits.fit),
        "steps": trainer.progress.steps,
        "minutes": round(trainer.progress.seconds / 60, 1),
        "device": trainer.device.type,
    }


def check_against_torch(network: onnx.ModelProto, deployed: nn.Module, frame: np.ndarray) -> None:
    backend = OnnxRuntimeBackend(network.SerializeToString(), "fp32")
    backend.frame[:] = frame
    with torch.no_grad():
        expected = deployed(torch.from_numpy(frame[None]))
    for (name, got), wanted in zip(backend.run().items(), expected.values(), strict=True):
        drift = np.abs(got - wanted.numpy()).sum() / max(wanted.abs().sum().item(), 1.0)
        if not drift <= _LARGEST_DRIFT:
            raise EdgecountError(
                f"the ONNX graph's {name} differs from torch's by {drift:.2%}. The checkpoint is"
                " kept: repeat the command with other versions of torch and onnxscript."
            )


def _weights(network: nn.Module) -> bytes:
    """Convolutions in FP16, which halves the file. The graph and the checkpoint have all bits."""
    state = network.state_dict().items()
    packed = {name: (t.half() if t.ndim == 4 else t).contiguous() for name, t in state}
    return safetensors.torch.save(packed)
