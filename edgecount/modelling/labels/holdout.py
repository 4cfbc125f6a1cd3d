"""Setting photos aside so that tiles and near copies of them are not trained on."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from edgecount.modelling.labels.dataset import Dataset

_ROBOFLOW = re.compile(r"(_(jpe?g|png))?\.rf\.[0-9a-f]+$", re.IGNORECASE)
_TILE = re.compile(
    r"([-_ .]*(tile|crop|patch|slice|aug)[-_ ]?\d.*|([-_ .][xyrc]?\d{1,4}){2,4}|[-_ ]r\d+c\d+)$",
    re.IGNORECASE,
)
_LAST_WORD = re.compile(r"[-_ ][^-_ ]*$")
_FEWEST_GROUPS = 4
_BLOCKS = 24


def _stems(paths: list[Path]) -> list[str]:
    """Each name, less what only tells the parts of one photo apart."""
    stems = [_ROBOFLOW.sub("", path.stem) for path in paths]
    untiled = [_TILE.sub("", stem) for stem in stems]
    for _ in range(4):
        shorter = [_LAST_WORD.sub("", stem) for stem in stems]
        largest = max(Counter(shorter).values())
        only_tiles = all(
            len(new) >= len(whole) for new, whole in zip(shorter, untiled, strict=True)
        )
        # IMG_0001 and on say nothing, and must not become one group.
        if largest <= len(stems) / _FEWEST_GROUPS or (only_tiles and largest <= 0.6 * len(stems)):
            stems = shorter
        if not only_tiles:
            break
    return stems


def _groups(samples: Dataset, copies: Iterable[tuple[Path, Path]]) -> list[Dataset]:
    """Runs of neighbours, in the order given."""
    paths = [sample.path for sample in samples]
    related = DisjointSet(paths)
    first: dict[str, Path] = {}
    for path, stem in zip(paths, _stems(paths), strict=True):
        related.merge(first.setdefault(stem, path), path)
    for one, other in copies:
        if one in related and other in related:
            related.merge(one, other)
    by_root = defaultdict(list)
    for sample in samples:
        by_root[related[sample.path]].append(sample)
    groups = list(by_root.values()) if len(by_root) > 1 else [[sample] for sample in samples]
    run = max(1, len(groups) // _BLOCKS)
    return [list(chain(*groups[i : i + run])) for i in range(0, len(groups), run)]


def set_aside(
    samples: Dataset, share: float, copies: Iterable[tuple[Path, Path]] = ()
) -> tuple[Dataset, Dataset]:
    """Gives the photos that are kept, and about that share that is set aside.

    It takes whole groups, spread evenly over two or more photos.
    """
    groups = _groups(samples, copies)
    wanted = max(1, round(share * len(groups)))
    picked = {int((i + 0.5) * len(groups) / wanted) for i in range(wanted)}
    kept = [s for i, group in enumerate(groups) if i not in picked for s in group]
    return kept, [s for i in sorted(picked) for s in groups[i]]
