"""Setting photos aside so that near copies of them are not trained on."""

import re
from collections import defaultdict
from itertools import chain

from natsort import natsorted

from edgecount.labels.dataset import Dataset

_LAST_WORD = re.compile(r"[-_ ][^-_ ]*$")
_FEWEST_GROUPS = 8
_BLOCKS = 24


def _groups(samples: Dataset) -> list[Dataset]:
    """Runs of neighbours by name. Photos that differ only in the last word share a run."""
    ordered = natsorted(samples, key=lambda sample: sample.path)
    by_name = defaultdict(list)
    for sample in ordered:
        by_name[sample.path.parent, _LAST_WORD.sub("", sample.path.stem)].append(sample)
    groups = list(by_name.values())
    if max(map(len, groups)) > len(ordered) / _FEWEST_GROUPS:  # IMG_0001 and on say nothing
        groups = [[sample] for sample in ordered]
    run = max(1, len(groups) // _BLOCKS)
    return [list(chain(*groups[i : i + run])) for i in range(0, len(groups), run)]


def set_aside(samples: Dataset, share: float) -> tuple[Dataset, Dataset]:
    """(kept, set aside): whole groups, spread evenly over two or more photos."""
    groups = _groups(samples)
    wanted = max(1, round(share * len(groups)))
    picked = {int((i + 0.5) * len(groups) / wanted) for i in range(wanted)}
    kept = [s for i, group in enumerate(groups) if i not in picked for s in group]
    return kept, [s for i in sorted(picked) for s in groups[i]]
