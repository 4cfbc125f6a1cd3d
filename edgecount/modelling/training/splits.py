"""Which photos teach the weights, which fit the read-out, and which only judge the result."""

import hashlib
import logging
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from edgecount.common import defaults
from edgecount.common.errors import EdgecountError
from edgecount.modelling.labels.classes import choose_classes, with_every_class_named
from edgecount.modelling.labels.dataset import Dataset
from edgecount.modelling.labels.discover import for_judging, read_labels
from edgecount.modelling.labels.holdout import set_aside
from edgecount.modelling.labels.likeness import near_identical

_log = logging.getLogger(__name__)

_FIT_SHARE, _VALIDATION_SHARE = 0.12, 0.15


@dataclass
class Splits:
    """A run's photos by their purpose. Each source has its own validation set."""

    train: Dataset = field(default_factory=list)
    shares: list[float] = field(default_factory=list)
    """How often each of `train` is used. A source gets the square root of its objects."""
    fit: Dataset = field(default_factory=list)
    validation: dict[str, Dataset] = field(default_factory=dict)

    @property
    def every_photo(self) -> Dataset:
        """The photos of all the splits."""
        return self.train + self.fit + [s for samples in self.validation.values() for s in samples]

    @property
    def digest(self) -> str:
        """Of the training photos' names and points, which are the same in another place."""
        labels = b"".join(os.fsencode(s.path.name) + s.points_xy.tobytes() for s in self.train)
        return hashlib.sha256(labels).hexdigest()[:12]

    @property
    def labels_digest(self) -> str:
        """Of all else that the weights learn from: the boxes, the classes and the files' sizes."""
        digest = hashlib.sha256()
        for photo in self.train:
            boxes = b"" if photo.boxes_wh is None else photo.boxes_wh.tobytes()
            classes = [] if photo.classes is None else photo.classes.tolist()
            digest.update(boxes + ascii((classes, photo.path.stat().st_size)).encode())
        return digest.hexdigest()[:12]


def split(
    sources: list[Path], classes: Sequence[str] = (), kind: str = defaults.OBJECT_KIND
) -> Splits:
    """Reads the sources' labels with the chosen classes, and divides their photos.

    If no label names a class, that is `kind`.
    """
    splits, sets = Splits(), [read_labels(source) for source in sources]
    picked = choose_classes([sample for samples in sets for sample in samples], classes)
    chosen = iter(with_every_class_named(picked, kind))
    for source, everything in zip(
        sources, [list(islice(chosen, len(s))) for s in sets], strict=True
    ):
        samples, given = (
            [s for s in everything if s.split in ("train", None)],
            for_judging(everything),
        )
        if len(samples) < (2 if given else 3):
            raise EdgecountError(
                f"it has {len(samples)} labelled photos outside val and test. It takes"
                " at least three: one to learn from, one to fit the count on, and one to"
                " validate.",
                source,
            )
        paths = [sample.path for sample in samples]
        copies = [(paths[one], paths[other]) for one, other in near_identical(paths)]
        name = f"{source.resolve().name}/{given[0].split if given else 'set aside'}"
        while name in splits.validation:
            name += "+"
        if not given:
            samples, given = set_aside(samples, _VALIDATION_SHARE, copies)
        splits.validation[name] = given
        train, fit = set_aside(samples, _FIT_SHARE, copies)
        splits.train += train
        objects = sum(len(sample.points_xy) for sample in train)
        splits.shares += [math.sqrt(objects + len(train)) / len(train)] * len(train)
        splits.fit += fit
    if any(sample.model_labelled for samples in splits.validation.values() for sample in samples):
        _log.warning("Some validation labels are a model's own, which flatters the score.")
    judged = {s.path.resolve() for samples in splits.validation.values() for s in samples}
    if both := judged & {sample.path.resolve() for sample in splits.train + splits.fit}:
        raise EdgecountError("it is in both the training and the validation labels.", min(both))
    for purpose, samples in (("training", splits.train), ("fitting the count", splits.fit)):
        if not any(len(sample.points_xy) for sample in samples):
            raise EdgecountError(f"the photos for {purpose} have no labelled object. Label more.")
    return splits
