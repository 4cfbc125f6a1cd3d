"""`edgecount eval`"""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from edgecount.cli import options
from edgecount.cli.config import Config
from edgecount.cli.output import print_fields, print_json, progress_bar

_log = logging.getLogger(__name__)

_LINES = {
    "images": ("photos", "{:.0f}"),
    "objects": ("labelled objects", "{:.0f}"),
    "pmae": ("pMAE", "{:.1f}%"),
    "mae": ("MAE", "{:.2f}"),
    "rmse": ("RMSE", "{:.2f}"),
    "bias": ("bias", "{:+.2f} a photo"),
    "bias_percent": ("bias of the total", "{:+.1f}%"),
    "map": ("mAP", "{:.3f}"),
    "mar": ("mAR", "{:.3f}"),
    "map_gated": ("mAP, gated matching", "{:.3f}"),
    "mar_gated": ("mAR, gated matching", "{:.3f}"),
    "density_sum_pmae": ("pMAE of the density sum", "{:.1f}%"),
    "psnr": ("PSNR", "{:.1f} dB"),
    "ssim": ("SSIM", "{:.3f}"),
}


def print_metrics(metrics: Mapping[str, float | None], as_json: bool) -> None:
    if as_json:
        print_json(metrics)
        return
    print_fields(
        {
            label: "undefined" if metrics[key] is None else form.format(metrics[key])
            for key, (label, form) in _LINES.items()
            if key in metrics
        }
    )


def evaluate(
    data: Annotated[Path, typer.Argument(help="Labelled photos. Its val folder, if it has one.")],
    model: options.ModelOption = "apple",
    out: Annotated[Path | None, typer.Option(help="A folder for plots and worst photos.")] = None,
    peaks: options.Peaks = "fast",
    backend: options.Backend = "auto",
    precision: options.Precision = None,
    as_json: options.Json = False,
    config: Config = None,
) -> None:
    """Score a model on labelled photos, with the papers' metrics."""
    from edgecount.evaluation.photos import score_photo, summarise
    from edgecount.labels.discover import read_labels, validation_part
    from edgecount.runtime.counter import Counter

    if out:
        from edgecount.evaluation.plots import draw_evaluation
    samples = read_labels(validation_part(data) or data)
    scored = []
    with Counter.load(model, backend, precision, peaks) as counter, progress_bar("Scoring") as show:
        for sample in samples:
            scored.append(score_photo(counter, sample))
            show(len(scored) / len(samples), "")
    print_metrics(summarise(scored), as_json)
    if out:
        draw_evaluation(scored, out)
        _log.info("The plots and the worst photos are in %s.", out)
