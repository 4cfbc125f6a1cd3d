"""Which photos teach the weights, which fit the read-out, and which only judge the result."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from edgecount.errors import EdgecountError
from edgecount.labels.dataset import Dataset
from edgecount.labels.discover import read_labels, training_part, validation_part
from edgecount.labels.holdout import set_aside

_FIT_SHARE, _VALIDATION_SHARE = 0.12, 0.15


@dataclass
class Splits:
    train: Dataset = field(default_factory=list)
    fit: Dataset = field(default_factory=list)
    validation: dict[str, Dataset] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        """Of the names and labels, so that a run resumes on the same data in another place."""
        labels = b"".join(s.path.name.encode() + s.points_xy.tobytes() for s in self.train)
        return hashlib.sha256(labels).hexdigest()[:12]


def split(sources: list[Path]) -> Splits:
    splits = Splits()
    for source in sources:
        samples, given = read_labels(training_part(source)), validation_part(source)
        if len(samples) < (2 if given else 3):
            raise EdgecountError(
                f"{source} has {len(samples)} labelled photos to train on. It takes at least three:"
                " one to learn from, one to fit the count on, and one to validate."
            )
        name = f"{source.resolve().name}/{given.name if given else 'set aside'}"
        while name in splits.validation:
            name += "+"
        if given:
            splits.validation[name] = read_labels(given)
        else:
            samples, splits.validation[name] = set_aside(samples, _VALIDATION_SHARE)
        train, fit = set_aside(samples, _FIT_SHARE)
        splits.train += train
        splits.fit += fit
    judged = {s.path.resolve() for samples in splits.validation.values() for s in samples}
    if both := judged & {sample.path.resolve() for sample in splits.train + splits.fit}:
        raise EdgecountError(f"{min(both)} is in both the training and the validation labels.")
    for purpose, samples in (("training", splits.train), ("fitting the count", splits.fit)):
        if not any(len(sample.points_xy) for sample in samples):
            raise EdgecountError(f"the photos for {purpose} have no labelled object. Label more.")
    return splits
