"""The metrics of `eval` and `train`, as people read them."""

from collections.abc import Mapping

_LINES = {
    "images": ("photos", "{:.0f}"),
    "sequences": ("sequences", "{:.0f}"),
    "objects": ("labelled objects", "{:.0f}"),
    "pmae": ("pMAE", "{:.1f}%"),
    "mae": ("MAE", "{:.2f}"),
    "rmse": ("RMSE", "{:.2f}"),
    "bias": ("bias", "{:+.2f}"),
    "bias_percent": ("bias of the total", "{:+.1f}%"),
    "bias_percent_low": ("its 95% interval, from", "{:+.1f}%"),
    "bias_percent_high": ("its 95% interval, to", "{:+.1f}%"),
    "precision": ("precision", "{:.3f}"),
    "recall": ("recall", "{:.3f}"),
    "f1": ("F1", "{:.3f}"),
    "r2": ("R2", "{:.3f}"),
    "map": ("point mAP", "{:.3f}"),
    "mar": ("point mAR", "{:.3f}"),
    "map_gated": ("mAP, gated matching", "{:.3f}"),
    "mar_gated": ("mAR, gated matching", "{:.3f}"),
    "density_sum_pmae": ("pMAE of the density sum", "{:.1f}%"),
    "psnr": ("PSNR", "{:.1f} dB"),
    "ssim": ("SSIM", "{:.3f}"),
    "ap50": ("AP at IoU 0.5", "{:.3f}"),
    "ap60": ("AP at IoU 0.6", "{:.3f}"),
    "ap70": ("AP at IoU 0.7", "{:.3f}"),
    "pair_accuracy": ("pair accuracy", "{:.4f}"),
    "pair_precision": ("pair precision", "{:.3f}"),
    "pair_recall": ("pair recall", "{:.3f}"),
    "pair_f1": ("pair F1", "{:.3f}"),
}


def worded(metrics: Mapping[str, float | None]) -> dict[str, str]:
    """Gives each metric's name and value as text."""
    fields = {}
    for key, value in metrics.items():
        name, _, of_class = key.partition(" ")
        label, form = _LINES[name]
        label += f", {of_class}" if of_class else ""
        fields[label] = "undefined" if value is None else form.format(value)
    return fields
