"""Pictures of an evaluation, and of a training run."""

import io
from pathlib import Path

from matplotlib.figure import Figure

from edgecount.capture.photos import MARKED_ENDING, read_photo
from edgecount.evaluation.boxes import OVERLAPS, RECALLS, BoxMatches, precision_curves
from edgecount.evaluation.photos import Scored
from edgecount.files import write_whole
from edgecount.runtime import marks

_WORST = 4
_YELLOW, _MAGENTA = (0, 255, 255), (255, 0, 255)


def _save(figure: Figure, path: Path) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110, bbox_inches="tight")
    write_whole(path, picture.getvalue())


def plot_counts(true: list[int], predicted: list[int], path: Path) -> None:
    top = 1.05 * max(*true, *predicted, 1)
    figure = Figure(figsize=(5, 5))
    axes = figure.subplots()
    axes.fill_between([0, top], [0, 0.9 * top], [0, 1.1 * top], color="0.92", label="within 10%")
    axes.plot([0, top], [0, top], color="0.5", linewidth=1)
    axes.scatter(true, predicted, s=18, zorder=3)
    axes.set(xlim=(0, top), ylim=(0, top), xlabel="labelled", ylabel="counted")
    axes.legend(loc="upper left")
    _save(figure, path)


def _plot_precision(photos: list[BoxMatches], path: Path) -> None:
    figure = Figure(figsize=(5, 5))
    axes = figure.subplots()
    for name, curves in precision_curves(photos).items():
        for overlap, curve in zip(OVERLAPS, curves, strict=True):
            axes.plot(RECALLS, curve, label=f"IoU {overlap}, AP {curve.mean():.3f}: {name}")
    axes.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="recall", ylabel="precision")
    for text in axes.legend(loc="lower left").get_texts():
        text.set_parse_math(False)  # a class's name stays text
    _save(figure, path)


def _draw_errors(photo: Scored, path: Path) -> None:
    bgr, match = read_photo(photo.sample.path), photo.gated
    marks.draw_points(bgr, photo.found.points_xy[match.correct])
    marks.draw_points(bgr, photo.found.points_xy[~match.correct], _MAGENTA)
    marks.draw_points(bgr, photo.sample.points_xy[~match.found], _YELLOW)
    marks.draw_caption(
        bgr,
        f"{photo.sample.path.name}: {photo.found.count} for {photo.true_count}."
        " Cyan right, magenta extra, yellow missed",
    )
    marks.save_picture(path, bgr)


def draw_evaluation(photos: list[Scored], folder: Path) -> None:
    true, counted = [p.true_count for p in photos], [p.found.count for p in photos]
    plot_counts(true, counted, folder / "counts.png")
    if boxes := [photo.boxes for photo in photos if photo.boxes]:
        _plot_precision(boxes, folder / "precision-recall.png")
    worst = sorted(photos, key=lambda photo: -abs(photo.found.count - photo.true_count))
    for rank, photo in enumerate(worst[:_WORST], 1):
        _draw_errors(photo, folder / f"worst-{rank}{MARKED_ENDING}")


def plot_curves(history: list[dict[str, float]], path: Path) -> None:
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
