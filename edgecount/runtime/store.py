"""Where `export` puts a model when given no folder, and where the other commands look for it."""

import os
from pathlib import Path

from platformdirs import user_data_path

from edgecount.files import write_whole
from edgecount.runtime.card import Precision
from edgecount.runtime.model import CARD_NAME, Model, open_model

MACHINE_STORE = Path("/var/lib/edgecount")
"""Shared by all users, a service's among them, once an administrator has made it."""

_IN_USE = "in-use"


def _stores() -> list[Path]:
    if home := os.environ.get("EDGECOUNT_HOME"):
        return [Path(home)]
    own = user_data_path("edgecount")
    return [MACHINE_STORE, own] if os.access(MACHINE_STORE, os.W_OK) else [own, MACHINE_STORE]


def _folder(store: Path, model: Model) -> Path:
    """It has a folder for each precision, and a file that names the one in use."""
    return store / "exports" / model.identity[:16]


def finished_folder() -> Path:
    """Where a cluster's results are kept, for a second run to skip."""
    return _stores()[0] / "finished"


def stored_folder(model: Model, name: str) -> Path:
    return _folder(_stores()[0], model) / name


def export_folder(model: Model, precision: Precision) -> Path:
    """A folder that `export` wrote is finished in place, since its own engine is tried first."""
    if model.card.gate is not None and os.access(model.folder, os.W_OK):
        return model.folder
    return stored_folder(model, precision)


def put_in_use(export: Model) -> None:
    """If it is in the store, commands that are given no precision run it from now on."""
    precision = export.card.precision
    if export.folder.resolve() == stored_folder(export, precision).resolve():
        write_whole(export.folder.parent / _IN_USE, precision.encode())


def exports_of(model: Model, precision: Precision | None = None) -> list[Model]:
    exports = []
    for folder in (_folder(store, model) for store in _stores()):
        in_use = (folder / _IN_USE).read_text() if os.path.isfile(folder / _IN_USE) else None
        if (name := precision or in_use) and os.path.isfile(folder / name / CARD_NAME):
            exports.append(open_model(folder / name))
    return exports
