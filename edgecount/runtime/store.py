"""Where `export` puts a model when given no folder, and where the other commands look for it."""

import os
from pathlib import Path

from platformdirs import user_data_path

from edgecount.runtime.model import CARD_NAME, Model, open_model

MACHINE_STORE = Path("/var/lib/edgecount")
"""Shared by all users, a service's among them, once an administrator has made it."""


def _stores() -> list[Path]:
    if home := os.environ.get("EDGECOUNT_HOME"):
        return [Path(home)]
    own = user_data_path("edgecount")
    return [MACHINE_STORE, own] if os.access(MACHINE_STORE, os.W_OK) else [own, MACHINE_STORE]


def _folder(store: Path, model: Model) -> Path:
    return store / "exports" / model.identity[:16]


def export_folder(model: Model) -> Path:
    """A folder that `export` wrote is finished in place, since its own engine is tried first."""
    if model.card.gate is not None and os.access(model.folder, os.W_OK):
        return model.folder
    return _folder(_stores()[0], model)


def exports_of(model: Model) -> list[Model]:
    folders = (_folder(store, model) for store in _stores())
    return [open_model(folder) for folder in folders if os.path.isfile(folder / CARD_NAME)]
