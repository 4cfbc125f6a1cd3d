"""Where `export` puts a model when given no folder, and where the other commands look for it."""

import os
from pathlib import Path

from platformdirs import user_data_path

from edgecount.common.choices import Precision
from edgecount.common.files import write_whole
from edgecount.runtime.model import CARD_NAME, Model, open_model

MACHINE_STORE = Path("/var/lib/edgecount")
"""Shared by all users, a service's among them, once an administrator has made it."""
SERVICE_STORE = Path("/var/cache/edgecount")
"""Where the service, whose sandbox cannot write to the others, keeps the engines that it builds."""

_IN_USE = "in-use"


def _stores() -> list[Path]:
    """In the order that they are read, so that the engineer's choice wins over the service's."""
    if home := os.environ.get("EDGECOUNT_HOME"):
        return [Path(home)]
    own = user_data_path("edgecount")
    first = [MACHINE_STORE, own] if os.access(MACHINE_STORE, os.W_OK) else [own, MACHINE_STORE]
    return [*first, SERVICE_STORE]


def _written_store() -> Path:
    stores = _stores()
    shared = (store for store in (MACHINE_STORE, SERVICE_STORE) if store in stores)
    return next((store for store in shared if os.access(store, os.W_OK)), stores[0])


def _folder(store: Path, model: Model) -> Path:
    """It has a folder for each precision, and a file that names the one in use."""
    return store / "exports" / model.identity[:16]


def finished_folder() -> Path:
    """Says where a cluster's results are kept, for a second run to skip."""
    return _written_store() / "finished"


def stored_folder(model: Model, name: str) -> Path:
    """Says where the model's export of that name goes, in the store that this user can write to."""
    return _folder(_written_store(), model) / name


def is_in_store(folder: Path) -> bool:
    """Says whether the folder is one of that store's exports."""
    return _written_store().resolve() / "exports" in folder.resolve().parents


def export_folder(model: Model, precision: Precision) -> Path:
    """Says where the model is exported to, when no folder is given.

    A folder that `export` wrote is finished in place, since its own engine is tried first.
    """
    if model.card.gate is not None and os.access(model.folder, os.W_OK):
        return model.folder
    return stored_folder(model, precision)


def put_in_use(export: Model) -> None:
    """Has commands that are given no precision run this export, if it is in the store."""
    precision = export.card.precision
    if export.folder.resolve() == stored_folder(export, precision).resolve():
        write_whole(export.folder.parent / _IN_USE, precision.encode())


def exports_of(model: Model, precision: Precision | None = None) -> list[Model]:
    """Gives the model's exports at that precision, or else at the one in use.

    The first is in charge.

    The others are the same export in other places, and may have engines for other power modes.
    """
    folders = [_folder(store, model) for store in _stores()]
    own = [model] if model.card.gate and precision in (None, model.card.precision) else []
    in_use = (f.read_text() for folder in folders if os.path.isfile(f := folder / _IN_USE))
    first_in_use = next(in_use, None)
    name = model.card.precision if own else precision or first_in_use
    stored = (folder / name for folder in folders if name)
    exports = own + [open_model(folder) for folder in stored if os.path.isfile(folder / CARD_NAME)]
    return [export for export in exports if export.card.computes_as(exports[0].card)]
