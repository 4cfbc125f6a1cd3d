"""Refusing labels that are well formed, but cannot be the truth about a count."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import numpy as np

from edgecount.common.errors import EdgecountError
from edgecount.modelling.labels.dataset import UNNAMED, Dataset, class_names, class_of, with_class

_LARGE_PERCENTILE = 90
_LARGEST_OF_LARGE = 1.5  # one object is no longer than this many of its class's large ones
_WHOLE_SPAN = 0.8  # share of a photo's width or height that no usual fruit reaches
_TREE_SPAN = 0.4  # the same for a class that is named as trees; smaller trees can be counted
_TREE = re.compile(r"(?<![a-z])(trees?|canopy|canopies|crowns?|vines?|bush(es)?|rows?)$")


def _region_error(samples: Dataset, name: str) -> EdgecountError | None:
    """Finds a label that looks like several objects, and is too large to be one behind leaves."""
    regions = [(s, region) for s in samples for region in s.regions if class_of(region) == name]
    if not regions:
        return None
    region_sides = np.array([max(region.size_wh or (0,)) for _, region in regions], np.float32)
    sides = np.concatenate(
        [[], *(s.sizes_px[s.classes == name] for s in samples if s.sizes_px is not None)]
    )
    single_sides = list((Counter(sides.tolist()) - Counter(region_sides.tolist())).elements())
    large = np.percentile(single_sides, _LARGE_PERCENTILE) if single_sides else 0
    if region_sides.max() <= _LARGEST_OF_LARGE * large:
        return None
    sample, region = regions[region_sides.argmax()]
    return EdgecountError(
        f"its '{name}' at ({region.x:.0f}, {region.y:.0f}) is one mask or group for several"
        " objects, as in a crowd region or a semantic mask, which has no count. Label each object"
        " by itself, or leave the class out with --classes.",
        sample.path,
    )


def _tree_error(samples: Dataset, name: str) -> EdgecountError | None:
    """Finds whether a class's usual box is too large for a fruit or a flower."""
    spans = [
        (span, sample.path)
        for sample in samples
        if sample.boxes_wh is not None
        for span in (sample.boxes_wh[sample.classes == name] / sample.size_wh).max(1).tolist()
    ]
    if not spans:
        return None
    span, photo = sorted(spans)[(len(spans) - 1) // 2]
    if span < (_TREE_SPAN if _TREE.search(name) else _WHOLE_SPAN):
        return None
    return EdgecountError(
        f"the usual '{name}' box spans {span:.0%} of its photo, as here, so these are labels of"
        " whole trees or whole pictures. Label each fruit, or leave the class out with --classes.",
        photo,
    )


def _class_error(samples: Dataset, name: str) -> EdgecountError | None:
    named = with_class(samples, UNNAMED)
    return _region_error(named, name) or _tree_error(named, name)


def refuse_uncountable(samples: Dataset, names: Collection[str]) -> None:
    """Raises an error if the labels of any of these classes are not of single objects."""
    for name in names:
        if error := _class_error(samples, name):
            raise error


def refuse_useless(samples: Dataset, source: Path) -> None:
    """Raises an error if no choice of classes could make these labels the truth about a count."""
    places = np.concatenate([sample.points_xy for sample in samples])
    if len(places) and places.max() <= 1:
        raise EdgecountError("it gives places as shares of the photo. Give them in pixels.", source)
    has_objects = len(places) or any(sample.strays for sample in samples)
    if not has_objects and any(sample.is_tagged for sample in samples):
        raise EdgecountError(
            "it has only classes or tags of whole pictures, which give no count."
            " Mark each object with a point or a box.",
            source,
        )
    names = class_names(with_class(samples, UNNAMED))
    if all(_class_error(samples, name) for name in names):
        refuse_uncountable(samples, names)
