"""The tracker's memory as the survey stores it: NumPy's own format, with nothing pickled."""

import io
import zipfile
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from edgecount.survey.store import SurveyError
from edgecount.tracking.archive import Block
from edgecount.tracking.fruit import FRUIT
from edgecount.tracking.row_counter import Memory


def packed(arrays: Mapping[str, Any]) -> bytes:
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def packed_block(block: Block) -> bytes:
    return packed({name: value for name, value in vars(block).items() if name != "key"})


def unpacked_memory(state: bytes, blocks: Iterable[tuple[int, bytes]]) -> Memory:
    def block(key: int, data: bytes) -> Block:
        parts = np.load(io.BytesIO(data))
        numbers = parts["behind"].item(), parts["travelled"].item()
        return Block(parts["fruit"].astype(FRUIT), parts["counted"], *numbers, key)

    try:
        return Memory(dict(np.load(io.BytesIO(state))), {key: block(key, b) for key, b in blocks})
    except (ValueError, TypeError, KeyError, zipfile.BadZipFile) as error:
        raise SurveyError(f"the survey cannot be carried on ({error}). Start a new one.") from error
