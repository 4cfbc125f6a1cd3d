"""Listing a user's folders, without hidden files or edgecount's own marked pictures and videos."""

import logging
import os
from collections.abc import Collection, Sequence
from pathlib import Path

from natsort import natsorted

from edgecount.sources.video import VIDEO_SUFFIXES

_log = logging.getLogger(__name__)

MARKED_ENDING = ".marked.jpg"

_HIDDEN_STARTS = (".", "__MACOSX")
_MOST_LISTED = 3


def is_marked(path: Path) -> bool:
    """Says whether a file is named as the output of `count` or `scan` is, and so is no footage."""
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return path.stem.lower().rpartition(".")[2] == "marked"
    return path.name.endswith(MARKED_ENDING)


def listed(paths: Sequence[Path]) -> str:
    """Names the first few of these, for a message."""
    more = f" and {len(paths) - _MOST_LISTED} more" if len(paths) > _MOST_LISTED else ""
    return ", ".join(path.name for path in paths[:_MOST_LISTED]) + more


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return [entry for entry in entries if not entry.name.startswith(_HIDDEN_STARTS)]


def _is_wanted(path: Path, suffixes: Collection[str]) -> bool:
    return path.suffix.lower() in suffixes and not is_marked(path)


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Gives the files of these kinds that are directly in `folder`, in natural order."""
    entries = _entries(folder) if folder.is_dir() else []
    files = (Path(entry) for entry in entries if not entry.is_dir())
    return natsorted(path for path in files if _is_wanted(path, suffixes))


def file_beside(path: Path, suffix: str) -> Path:
    """Gives the file that is named as `path` but for that suffix, in any case. It may not exist."""
    wanted = (path.stem + suffix).lower()
    near = (other for other in path.resolve().parent.iterdir() if other.name.lower() == wanted)
    return next(near, path.with_suffix(suffix))


def folders_in(folder: Path) -> list[Path]:
    """Gives the folders that are directly in `folder`, linked ones too, in natural order."""
    return natsorted(Path(entry) for entry in _entries(folder) if entry.is_dir())


def files_below(root: Path, suffixes: Collection[str]) -> list[Path]:
    """Gives the files of these kinds in and below `root`, in natural order.

    Links to folders are followed, after the real ones, and no folder is entered twice.
    """
    found, real, linked = [], [root], list[Path]()
    entered = set(root.resolve().parents)  # a link back up would bring in the folders beside it
    while real or linked:
        folder = (real or linked).pop()
        if folder.resolve() in entered:
            continue
        entered.add(folder.resolve())
        for entry in _entries(folder):
            path = Path(entry)
            if entry.is_dir():
                (linked if entry.is_symlink() else real).append(path)
            elif _is_wanted(path, suffixes):
                found.append(path)
            elif entry.is_symlink() and not path.exists():
                _log.warning("%s is a link to nothing, so what it held is left out.", path)
    return natsorted(found)
