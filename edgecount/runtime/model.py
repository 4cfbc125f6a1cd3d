"""A model on disk: a card, and the files that it names."""

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from edgecount.common.errors import EdgecountError
from edgecount.common.files import write_whole
from edgecount.runtime.card import Card, Role, StoredFile, parse_card

CARD_NAME = "card.json"
CARD_PROPERTY = "edgecount.card"
"""The ONNX metadata key under which a graph carries its card, so that it is a model on its own."""
SHIPPED = Path(__file__).parents[1] / "pretrained"

_FILE_NAMES = {
    "fp32": "fp32-{}.onnx",
    "fp16": "fp16-{}.onnx",
    "int8": "int8-{}.onnx",
    "int8_fp32": "int8-fp32-{}.onnx",
    "ranges": "ranges-{}.json",
    "weights": "weights-{}.safetensors",
    "references": "references-{}.npz",
    "engine": "tensorrt-{}.engine",
}


class DamagedFileError(EdgecountError):
    """A file that a card names is missing, or is not what the card says."""


@dataclass(frozen=True)
class Model:
    """A model's folder and its card. Nothing is loaded."""

    folder: Path
    card: Card
    called: str = field(compare=False)
    """What to type on a command line to mean this model."""

    @property
    def identity(self) -> str:
        """The hash that is the same for a model and all of its exports."""
        return self.card.identity

    def path(self, role: Role) -> Path:
        """Gives where the file of that role is."""
        return self.folder / self.card.files[role].name

    def read(self, role: Role) -> bytes:
        """Gives the checked bytes of the file of that role."""
        return self.read_file(self.card.files[role])

    def read_file(self, file: StoredFile) -> bytes:
        """Gives the file's bytes, checked, since one flipped bit would still give a count."""
        path = self.folder / file.name
        if not path.is_file():
            raise DamagedFileError("it is missing. Copy or export the model again.", path)
        data = path.read_bytes()
        if hashlib.sha256(data).hexdigest() != file.sha256:
            raise DamagedFileError(
                "it is damaged: its hash is not the card's. Copy or export the model again.", path
            )
        return data


def shipped_names() -> list[str]:
    """Lists the models that come with edgecount."""
    return sorted(card.parent.name for card in SHIPPED.glob(f"*/{CARD_NAME}"))


def open_model(name: str | Path) -> Model:
    """Opens a shipped model by its name, a folder from `train` or `export`, or its ONNX file."""
    called = str(name)
    if isinstance(name, str) and name in shipped_names():
        return _open_shipped(name)
    path = Path(name)
    if path.is_file() and path.name != CARD_NAME:
        return _open_graph(path)
    card_path = path if path.is_file() else path / CARD_NAME
    if not card_path.is_file():
        raise EdgecountError(
            f"it is not a model. Give a shipped name ({', '.join(shipped_names())}), a folder"
            f" with a {CARD_NAME} from a finished `train` or `export`, or an ONNX file from one.",
            name,
        )
    card = parse_card(card_path.read_bytes(), card_path)
    if card.precision not in card.files:
        raise EdgecountError("it does not list its files. Export the model again.", card_path)
    return Model(card_path.parent, card, called)


def _open_shipped(name: str) -> Model:
    model = replace(open_model(SHIPPED / name), called=name)
    if Path(name, CARD_NAME).is_file() and open_model(Path(name)).identity != model.identity:
        raise EdgecountError(
            f"'{name}' is a shipped model, and also another one in a folder here. Write ./{name}"
            f" for the folder, or {SHIPPED / name} for the shipped one."
        )
    return model


def _open_graph(path: Path) -> Model:
    import onnx
    from google.protobuf.message import DecodeError

    data = path.read_bytes()
    try:
        properties = {p.key: p.value for p in onnx.load_from_string(data).metadata_props}
    except DecodeError as error:
        raise EdgecountError("it is not an ONNX model, or is cut off.", path) from error
    if CARD_PROPERTY not in properties:
        raise EdgecountError(
            "it has no edgecount card in it, so what its outputs mean is unknown."
            " Give an ONNX file from `edgecount train` or `edgecount export`.",
            path,
        )
    card = parse_card(properties[CARD_PROPERTY], path)
    stored = StoredFile.model_construct(name=path.name, sha256=hashlib.sha256(data).hexdigest())
    return Model(
        path.parent, card.model_copy(update={"files": {card.precision: stored}}), str(path)
    )


def store_file(folder: Path, role: Role | Literal["engine"], data: bytes) -> StoredFile:
    """Writes one of a model's files.

    It is named by its hash, so it lies beside the folder's old files until a card names it.
    """
    digest = hashlib.sha256(data).hexdigest()
    file = StoredFile(name=_FILE_NAMES[role].format(digest[:8]), sha256=digest)
    write_whole(folder / file.name, data)
    return file


def _file_names(card: Card) -> set[str]:
    return {file.name for file in (*card.files.values(), *(one.file for one in card.engines))}


def save_card(folder: Path, card: Card) -> Model:
    """Replaces the folder's model in one step, with one whose files are stored already."""
    card_path = folder / CARD_NAME
    before = parse_card(card_path.read_bytes(), card_path) if card_path.is_file() else card
    write_whole(card_path, card.model_dump_json(indent=2).encode() + b"\n")
    for name in _file_names(before) - _file_names(card):
        (folder / name).unlink(missing_ok=True)
    return Model(folder, card, str(folder))


def save_model(folder: Path, card: Card, contents: dict[Role, bytes]) -> Model:
    """Replaces the folder's model with one of these files, and no engine."""
    files = {role: store_file(folder, role, data) for role, data in contents.items()}
    return save_card(
        folder, card.model_copy(update={"files": files, "engines": [], "engine_graph": None})
    )
