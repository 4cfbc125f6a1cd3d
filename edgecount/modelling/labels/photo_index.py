"""From the name in a label file to the photo that it means."""

import os
import re
import unicodedata
from collections import defaultdict
from functools import cache
from pathlib import Path, PurePath, PureWindowsPath

from edgecount.common.errors import EdgecountError
from edgecount.modelling.labels.dataset import Split
from edgecount.sources.folders import files_below
from edgecount.sources.photos import SUFFIXES

_SPLITS: dict[Split, str] = {
    "train": r"train(ing)?",
    "val": r"val(id(ation)?)?",
    "test": r"test(ing)?",
}


def split_named(*names: str) -> Split | None:
    """Gives the split in names such as val, train2017 or instances_val.

    The last name that says one thing decides.
    """
    for name in reversed(names):
        words = re.split(r"[^a-z]+", name.lower())
        said = [s for s, form in _SPLITS.items() if any(re.fullmatch(form, word) for word in words)]
        if len(said) == 1:
            return said[0]
    return None


@cache
def _listed_splits(folder: Path, changed_ns: int) -> dict[str, Split]:
    lists = {path.stem: path for path in folder.glob("*.txt")}
    return {
        line.strip(): split
        for split in ("train", "test", "val")
        if split in lists
        for line in lists[split].read_text("utf-8-sig", "replace").splitlines()
    }  # type: ignore[misc]


def listed_split(folder: Path, stem: str) -> Split | None:
    """Gives the split that has this name in a folder's train.txt, val.txt or test.txt."""
    return _listed_splits(folder, folder.stat().st_mtime_ns).get(stem) if folder.is_dir() else None


def _parts(path: PurePath) -> list[str]:
    return [unicodedata.normalize("NFC", part).casefold() for part in path.parts]


class PhotoIndex:
    """The photos in and below a data set's folder.

    Labels keep the paths and letter case of the machine that they were made on. So a name means
    the photo that it points at, or else the one photo whose path is most like it.
    """

    def __init__(self, root: Path) -> None:
        self.root, self.photos = root, files_below(root, SUFFIXES)
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for photo in self.photos:
            self._by_name[name := _parts(photo)[-1]].append(photo)
            self._by_stem[PurePath(name).stem].append(photo)
        self.find = cache(self._find)

    def split_of(self, labels: Path, photo: Path) -> Split | None:
        """Gives a photo's split.

        By the folders below the root, and by a label file's name if it is not the photo's.
        """
        label_parts, photo_parts = (
            Path(os.path.relpath(p, self.root)).parts for p in (labels, photo)
        )
        own_name = [] if _parts(photo.with_suffix(""))[-1] in _parts(labels)[-1] else [labels.stem]
        folders = () if ".." in photo_parts else photo_parts[:-1]
        return split_named(*folders, *label_parts[:-1], *own_name)

    def twin_of(self, labels: Path, stem: str | None = None) -> Path | None:
        """Finds the photo with a label file's own stem."""
        matches = self._by_stem.get(_parts(PurePath(stem or labels.stem))[-1], [])
        return self._only(matches, labels, labels.stem) if matches else None

    def named_in(self, labels: Path) -> Path | None:
        """Finds the photo that a label file is named for, as tree.csv or tree.jpg.csv is."""
        if PurePath(labels.stem).suffix.lower() in SUFFIXES:
            return self.find(labels.stem, labels)
        return self.twin_of(labels)

    def _find(self, name: str, labels: Path) -> Path:
        written = PureWindowsPath(name.strip())  # takes either kind of slash
        if os.path.isfile(direct := labels.parent / written.as_posix()):
            return Path(os.path.normpath(direct))
        wanted = _parts(written)
        matches = (
            (self._by_name.get(wanted[-1]) or self._by_stem.get(wanted[-1], [])) if wanted else []
        )
        for depth in range(2, len(wanted) + 1):
            matches = [m for m in matches if _parts(m)[-depth:] == wanted[-depth:]] or matches
        if not matches:
            raise MissingPhotoError(
                f"it labels '{name}', but no such photo is in {self.root}.", labels
            )
        return self._only(matches, labels, name)

    def _only(self, matches: list[Path], labels: Path, name: str) -> Path:
        def likeness(photo: Path) -> tuple[int, bool]:
            shared = set(_parts(photo.parent)) & set(_parts(labels.parent))
            own = split_named(*Path(os.path.relpath(photo, self.root)).parts[:-1])
            return len(shared), own == self.split_of(labels, photo)

        ranked = sorted(matches, key=likeness, reverse=True) if len(matches) > 1 else matches
        if len(ranked) > 1 and likeness(ranked[0]) == likeness(ranked[1]):
            raise EdgecountError(
                f"it labels '{name}', which could be {ranked[0]} or {ranked[1]}."
                " Give its folder too.",
                labels,
            )
        return ranked[0]


class MissingPhotoError(EdgecountError):
    """A label file names a photo that is not there."""
