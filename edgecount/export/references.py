"""The pictures that a model carries, with its readings of them.

An engine is gated against these, so a unit needs no second runtime. docs/formats.md has the format.
"""

import io
import lzma
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from edgecount.common.choices import Precision
from edgecount.common.pictures import PAD_GREY
from edgecount.export.gate import compare
from edgecount.export.probes import Reading
from edgecount.export.readers import Reader
from edgecount.runtime.card import Card
from edgecount.runtime.card_records import GateCheck, GateLimits, PictureKind
from edgecount.runtime.model import Model

MOST_PICTURES = 6
MOST_BYTES = 900_000

_BYTES_FOR_NAMES = 10_000  # the archive's own headers
_WEBP_QUALITY = 50
# A detector's maps have no empty cells, and at all ten bits would outweigh their pictures.
_HEAT_MANTISSA_BITS = 6
# In INT8 one real fruit in fifty crosses the threshold, either way. Over the 64 frames that pass
# the ranges that cancels, but four photos of a sound graph would miss a 1% limit one time in five.
_INT8_FLIPS_A_ROOT_OBJECT = 0.6


@dataclass(frozen=True, eq=False)
class References:
    """Pictures with the source graph's readings of them."""

    kind: PictureKind
    frames: list[np.ndarray]
    """Inputs of the graph."""
    readings: list[Reading]
    """What the source graph finds in each."""
    carried: bool = False
    """Whether these are a model's own few pictures, and not all that the user has just given."""

    @property
    def count(self) -> int:
        """The objects in all of them."""
        return sum(reading.count for reading in self.readings)

    @property
    def described(self) -> str:
        """How many pictures there are and of what kind, in words."""
        return f"{len(self.frames)} {'real photo' if self.kind == 'photos' else 'drawn scene'}(s)"

    @property
    def are_carried_photos(self) -> bool:
        """Whether they are the few real photos that a model carries."""
        return self.carried and self.kind == "photos"

    def check(self, name: str, read: Reader, limits: GateLimits, precision: Precision) -> GateCheck:
        """Runs the frames through `read`, which computes in `precision`, and compares."""
        if precision == "int8" and self.are_carried_photos:
            by_chance = _INT8_FLIPS_A_ROOT_OBJECT * limits.bias_percent * math.sqrt(self.count)
            limits = replace(limits, spare_objects=math.floor(by_chance))
        return compare(name, self.readings, list(map(read, self.frames)), limits)


def _encoded(frame: np.ndarray) -> bytes:
    """A matcher's pairs of grey patches are laid out as one tall picture."""
    if frame.shape[-1] == 3:
        pixels = frame[0, ..., ::-1]
    else:
        pixels = np.hstack([frame[..., patch].reshape(-1, frame.shape[2]) for patch in (0, 1)])
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "WEBP", quality=_WEBP_QUALITY)
    return file.getvalue()


def _decoded(webp: bytes, card: Card) -> np.ndarray:
    """WebP decodes in integers, so every machine gets the pixels that were read."""
    rgb = np.asarray(Image.open(io.BytesIO(webp)))
    if card.task != "matcher":
        return rgb[None, ..., ::-1].copy()
    width, height = card.input_wh
    return np.stack(np.hsplit(rgb[..., 1], 2), -1).reshape(-1, height, width, 2)


def _packed_map(values: np.ndarray, card: Card) -> bytes:
    """FP16, as differences between neighbours, which compress to half the size."""
    bits = values.astype("<f2").view("<u2").ravel()
    if card.task == "boxes":
        step = 2 ** (np.finfo(np.float16).nmant - _HEAT_MANTISSA_BITS)
        bits = (np.rint(bits / step) * step).astype("<u2")
    return lzma.compress(np.diff(bits, prepend=np.uint16(0)).tobytes())


def _unpacked_map(data: bytes, shape: np.ndarray) -> np.ndarray:
    bits = np.frombuffer(lzma.decompress(data), "<u2").cumsum(dtype="<u2")
    return bits.view("<f2").reshape(shape).astype(np.float32)


def _entry(frame: np.ndarray, card: Card, read: Reader) -> dict[str, np.ndarray]:
    webp = _encoded(frame)
    reading = read(_decoded(webp, card))
    return {
        "picture": np.frombuffer(webp, np.uint8),
        "points": reading.points.astype(np.int32),
        "map": np.frombuffer(_packed_map(reading.main_map, card), np.uint8),
        "shape": np.array(reading.main_map.shape),
    }


def _size(entries: list[dict[str, np.ndarray]]) -> int:
    return _BYTES_FOR_NAMES + sum(part.nbytes for entry in entries for part in entry.values())


def pack_references(
    kind: PictureKind, frames: Iterable[np.ndarray], card: Card, read: Reader
) -> bytes:
    """Gives the file, with as many of the first frames as fit. `read` runs the source graph."""
    entries: list[dict[str, np.ndarray]] = []
    for frame in frames:
        entry, rows = _entry(frame, card, read), frame.shape[1]
        while not entries and _size([entry]) > MOST_BYTES and rows:  # of a very large input
            rows, frame = rows // 2, frame.copy()
            frame[:, rows:] = PAD_GREY
            entry = _entry(frame, card, read)
        if entries and _size([*entries, entry]) > MOST_BYTES:
            break
        entries.append(entry)
    arrays = {f"{name}{i}": part for i, entry in enumerate(entries) for name, part in entry.items()}
    file = io.BytesIO()
    np.savez(file, kind=kind, pictures=len(entries), threshold=card.readout.threshold, **arrays)  # type: ignore[arg-type]
    return file.getvalue()


def unpack_references(data: bytes, card: Card) -> References:
    """Reads a references file.

    It has no readings if the card's threshold has been edited since they were made.
    """
    stored = np.load(io.BytesIO(data))
    numbers = range(stored["pictures"])
    frames = [_decoded(stored[f"picture{i}"].tobytes(), card) for i in numbers]
    readings = [
        Reading(
            stored[f"points{i}"], _unpacked_map(stored[f"map{i}"].tobytes(), stored[f"shape{i}"])
        )
        for i in numbers
        if stored["threshold"] == card.readout.threshold
    ]
    return References(stored["kind"].item(), frames, readings, carried=True)


def references_of(model: Model) -> References | None:
    """Gives the pictures that the model carries.

    A lone ONNX file or a card of format 1 has none.
    """
    if "references" not in model.card.files:
        return None
    return unpack_references(model.read("references"), model.card)
