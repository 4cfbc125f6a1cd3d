"""Pictures of an evaluation, and of a training run."""

import io
from pathlib import Path

from matplotlib.figure import Figure

from edgecount.common import drawing
from edgecount.common.files import WriteFile, write_whole, writing_together
from edgecount.modelling.evaluation.boxes import OVERLAPS, RECALLS, BoxMatches, precision_curves
from edgecount.modelling.evaluation.photos import Scored
from edgecount.sources.folders import MARKED_ENDING
from edgecount.sources.photos import read_photo

_WORST = 4
_YELLOW, _MAGENTA = (0, 255, 255), (255, 0, 255)


def _save(figure: Figure, path: Path, write: WriteFile = write_whole) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110, bbox_inches="tight")
    write(path, picture.getvalue())


def plot_counts(
    true: list[int], predicted: list[int], path: Path, write: WriteFile = write_whole
) -> None:
    """Plots counted against labelled, as a PNG file."""
    top = 1.05 * max(*true, *predicted, 1)
    figure = Figure(figsize=(5, 5))
    axes = figure.subplots()
    axes.fill_between([0, top], [0, 0.9 * top], [0, 1.1 * top], color="0.92", label="within 10%")
    axes.plot([0, top], [0, top], color="0.5", linewidth=1)
    axes.scatter(true, predicted, s=18, zorder=3)
    axes.set(xlim=(0, top), ylim=(0, top), xlabel="labelled", ylabel="counted")
    axes.legend(loc="upper left")
    _save(figure, path, write)


def _plot_precision(photos: list[BoxMatches], path: Path, write: WriteFile) -> None:
    figure = Figure(figsize=(5, 5))
    axes = figure.subplots()
    for name, curves in precision_curves(photos).items():
        for overlap, curve in zip(OVERLAPS, curves, strict=True):
            axes.plot(RECALLS, curve, label=f"IoU {overlap}, AP {curve.mean():.3f}: {name}")
    axes.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="recall", ylabel="precision")
    for text in axes.legend(loc="lower left").get_texts():
        text.set_parse_math(False)  # a class's name stays text
    _save(figure, path, write)


def _draw_errors(photo: Scored, path: Path, write: WriteFile) -> None:
    bgr, match = read_photo(photo.sample.path), photo.gated
    drawing.draw_points(bgr, photo.found.points_xy[match.correct])
    drawing.draw_points(bgr, photo.found.points_xy[~match.correct], _MAGENTA)
    drawing.draw_points(bgr, photo.sample.points_xy[~match.found], _YELLOW)
    drawing.draw_caption(
        bgr,
        f"{photo.sample.path.name}: {photo.found.count} for {photo.true_count}."
        " Cyan right, magenta extra, yellow missed",
    )
    drawing.save_picture(path, bgr, write)


def draw_evaluation(photos: list[Scored], folder: Path) -> None:
    """Draws the counts, a detector's precision and the worst photos, in place of any before."""
    true, counted = [p.true_count for p in photos], [p.found.count for p in photos]
    worst = sorted(photos, key=lambda photo: -abs(photo.found.count - photo.true_count))[:_WORST]
    worst_paths = [folder / f"worst-{rank}{MARKED_ENDING}" for rank in range(1, _WORST + 1)]
    precision_path, stale = folder / "precision-recall.png", worst_paths[len(worst) :]
    with writing_together() as write:
        plot_counts(true, counted, folder / "counts.png", write)
        if boxes := [photo.boxes for photo in photos if photo.boxes]:
            _plot_precision(boxes, precision_path, write)
        else:
            stale.append(precision_path)
        for photo, path in zip(worst, worst_paths, strict=False):
            _draw_errors(photo, path, write)
    for path in stale:  # it would pass for a part of this evaluation
        path.unlink(missing_ok=True)


def plot_curves(history: list[dict[str, float]], path: Path) -> None:
    """Plots a training run's loss and learning rate, as a PNG file."""
    figure = Figure(figsize=(9, 3.5), layout="constrained")
    losses, rates = figure.subplots(1, 2)
    steps = [row["step"] for row in history]
    losses.semilogy(steps, [row["loss"] for row in history], ".-", label="training")
    losses.semilogy(steps, [row["set_aside_loss"] for row in history], ".-", label="set aside")
    losses.set(xlabel="step", title="loss")
    losses.legend()
    rates.plot(steps, [row["rate"] for row in history], ".-")
    rates.set(xlabel="step", title="learning rate")
    _save(figure, path)
