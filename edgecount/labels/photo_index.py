"""From the name in a label file to the photo that it means."""

import unicodedata
from collections import defaultdict
from pathlib import Path, PurePath, PureWindowsPath

from edgecount.capture.photos import find_photos
from edgecount.errors import EdgecountError


def _parts(path: PurePath) -> list[str]:
    return [unicodedata.normalize("NFC", part).casefold() for part in path.parts]


class PhotoIndex:
    """The photos in and below a label file's folder.

    Labels keep the paths and letter case of the machine that they were made on. So a name means
    the photo that it points at, or else the one photo whose path ends most like it.
    """

    def __init__(self, labels: Path) -> None:
        self._labels = labels
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for photo in find_photos(labels.parent):
            self._by_name[_parts(photo)[-1]].append(photo)

    def find(self, name: str) -> Path:
        written = PureWindowsPath(name.strip())  # takes either kind of slash
        direct = self._labels.parent / written.as_posix()
        if direct.is_file():
            return direct
        wanted = _parts(written)
        matches = self._by_name.get(wanted[-1], []) if wanted else []
        for depth in range(2, len(wanted) + 1):
            matches = [m for m in matches if _parts(m)[-depth:] == wanted[-depth:]] or matches
        if not matches:
            raise EdgecountError(
                f"{self._labels} labels '{name}', but no such photo is in {self._labels.parent}."
            )
        if len(matches) > 1:
            raise EdgecountError(
                f"{self._labels} labels '{name}', which could be {matches[0]} or {matches[1]}."
                " Give its folder too."
            )
        return matches[0]
