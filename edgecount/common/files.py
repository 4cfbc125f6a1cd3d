"""Writing files so that a power cut or a full disk leaves the old ones or the new ones, whole."""

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

WriteFile = Callable[[Path, bytes], None]


def _flush(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _staging() -> Iterator[Callable[[Path], Path]]:
    """Gives a function that names a hidden file to write in place of another.

    If the block ends well, all of them are synced, and only then does any take its place.
    """
    partials: dict[Path, Path] = {}

    def partial_for(path: Path) -> Path:
        if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            return path
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        hidden = path.with_name(f".{uuid.uuid4().hex}.partial{path.suffix}")
        return partials.setdefault(path, hidden)

    try:
        yield partial_for
        for partial in partials.values():
            _flush(partial, os.O_RDWR)
        for path, partial in partials.items():
            partial.replace(path)
    finally:
        for partial in partials.values():
            partial.unlink(missing_ok=True)
    if os.name == "posix":  # a new name is safe only once its folder is on the disk too
        for folder in {path.parent for path in partials}:
            _flush(folder, os.O_RDONLY)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a hidden file to write, which takes the place of `path` if the block ends well."""
    with _staging() as partial_for:
        yield partial_for(path)


@contextmanager
def writing_together() -> Iterator[WriteFile]:
    """Gives a function that writes a file. None is replaced unless all could be written."""
    with _staging() as partial_for:

        def write(path: Path, data: bytes) -> None:
            try:
                partial_for(path).write_bytes(data)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(path)) from error

        yield write


def write_whole(path: Path, data: bytes) -> None:
    """Replaces the file at `path` with one that holds `data`, or else leaves it as it was."""
    with writing_together() as write:
        write(path, data)


def nearest_existing(path: Path) -> Path:
    """Gives the path itself if it exists, and otherwise the nearest folder above it that does."""
    return next(one for one in (path.absolute(), *path.absolute().parents) if one.exists())
