"""Picking and merging classes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.modelling.labels.dataset import UNNAMED, Dataset, class_names, with_class
from edgecount.modelling.labels.plausibility import refuse_uncountable


def _renaming(choices: Sequence[str], present: list[str], strict: bool) -> dict[str, str]:
    renaming: dict[str, str] = {}
    for choice in choices:
        for part in (
            [choice] if choice.casefold() in present else filter(str.strip, choice.split(","))
        ):
            new, _, olds = (text.strip() for text in part.casefold().partition("="))
            for old in (
                present if olds == "*" else [o.strip() for o in olds.split("+")] if olds else [new]
            ):
                if strict and old not in present:
                    names = ", ".join(present) or "none"
                    raise EdgecountError(f"the labels have no class '{old}'. They have: {names}.")
                if not new or renaming.setdefault(old, new) != new:
                    raise EdgecountError(f"--classes must give '{old}' one name.")
    return renaming


def choose_classes(samples: Dataset, choices: Sequence[str], strict: bool = True) -> Dataset:
    """Gives the photos with only the chosen classes.

    `apple` picks a class, `fruit=ripe+green` merges two, and `fruit=*` merges all. If not `strict`,
    a choice that names none of these labels' classes changes nothing. A class that is kept must be
    of single objects.
    """
    named = with_class(samples, UNNAMED)
    present = class_names(named)
    renaming = _renaming(choices, present, strict)
    if renaming.keys().isdisjoint(present):
        refuse_uncountable(samples, present)
        return samples
    refuse_uncountable(samples, renaming)
    if UNNAMED not in renaming:
        _refuse_unnamed(samples, "--classes would drop them")
    chosen = []
    for sample in named:
        assert sample.classes is not None
        names = sample.classes.tolist()
        kept = [index for index, name in enumerate(names) if name in renaming]
        boxes = None if sample.boxes_wh is None else sample.boxes_wh[kept]
        classes = np.array([renaming[names[index]] for index in kept], str)
        points = sample.points_xy[kept]
        chosen.append(
            replace(sample, points_xy=points, boxes_wh=boxes, classes=classes, regions=())
        )
    return chosen


def with_every_class_named(samples: Dataset, default: str) -> Dataset:
    """Gives labels that name no class the one class that the others have, or else `default`."""
    names = class_names(samples)
    if len(names) > 1:
        _refuse_unnamed(samples, f"the others are of several ({', '.join(names)})")
    return with_class(samples, names[0] if names else default)


def _refuse_unnamed(samples: Dataset, why: str) -> None:
    for sample in samples:
        if sample.classes is None:
            raise EdgecountError(
                f"its labels name no class, and {why}. Say what they are, as in"
                f" --classes apple=apple+{UNNAMED}, or merge all with --classes 'fruit=*'.",
                sample.path,
            )
