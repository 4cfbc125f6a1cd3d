"""What a training run has come to, in words."""

from edgecount.modelling.evaluation.scores import Metrics
from edgecount.modelling.training.settings import TrainingSettings

# The edge networks adapt to another orchard in 250 steps from learnt weights, and the first 30 of
# any run only warm up.
_FEWEST_STEPS_FROM_LEARNT, _FEWEST_STEPS_FROM_RANDOM = 100, 1000
_CLEAR_PMAE_POINTS = 2.0  # another seed alone moves pMAE by about 1.6
_CLEAR_F1 = 0.02
_FEW_PHOTOS = 10


def _how_good(metrics: Metrics) -> str:
    pmae, f1 = metrics["pmae"], metrics["f1"]
    return f"is out by {pmae:.1f}% on a photo's count, with an F1 of {f1:.2f}"


def _comparison(before: Metrics, after: Metrics, start: str) -> str:
    count_gain = ((before["pmae"] or 0) - (after["pmae"] or 0)) / _CLEAR_PMAE_POINTS
    f1_gain = ((after["f1"] or 0) - (before["f1"] or 0)) / _CLEAR_F1
    is_better, is_worse = max(count_gain, f1_gain) >= 1, min(count_gain, f1_gain) <= -1
    if is_better and is_worse:
        return "So it is better in one way, and worse in the other."
    if is_worse:
        return f"So training has made it worse: {start} is the one to count with."
    return "So training has helped." if is_better else "So training has made no clear difference."


def verdict(
    after: Metrics, before: Metrics | None, settings: TrainingSettings, steps: int
) -> list[str]:
    """Gives a few sentences on the new model's scores, and on those `before` it of its start."""
    sentences = []
    if (pair_f1 := after.get("pair_f1")) is not None:
        sentences.append(f"On fruit that it was not trained on, its pair F1 is {pair_f1:.2f}.")
    elif after.get("pmae") is None:
        sentences.append("The validation data has no labelled object, so the model is not judged.")
    else:
        photos = after["images"] or 0
        sentences.append(
            f"On {photos:.0f} photo(s) that it was not trained on, the model {_how_good(after)}."
        )
        if before and settings.start:
            sentences.append(f"{settings.start}, which it started from, {_how_good(before)}.")
            sentences.append(_comparison(before, after, settings.start))
        if photos < _FEW_PHOTOS:
            sentences.append("With so few photos, those figures are rough.")
    fewest = _FEWEST_STEPS_FROM_LEARNT if settings.pretrained else _FEWEST_STEPS_FROM_RANDOM
    if steps < fewest:
        sentences.append(
            f"It made only {steps} step(s), and needs at least {fewest} to learn. Repeat the"
            " command with more --minutes or --steps, which carries on from here."
        )
    return sentences
