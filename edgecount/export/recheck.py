"""Counting a model's reference pictures again, on whatever runs it here."""

from contextlib import closing
from typing import NamedTuple

from edgecount.common.choices import BackendName, Precision
from edgecount.export.gate import limits_of
from edgecount.export.readers import backend_reader
from edgecount.export.references import references_of
from edgecount.runtime.backends.choose import open_backend
from edgecount.runtime.model import Model
from edgecount.runtime.store import exports_of


class Recheck(NamedTuple):
    """What ran the reference pictures, and what it found."""

    runs: str
    is_engine: bool
    passed: bool | None
    """None if it ran, and there was no known count to hold it to."""
    found: str


def recheck(model: Model, backend: BackendName, precision: Precision | None) -> Recheck:
    """Counts the model's reference pictures on what that backend and precision choose."""
    holders = (*exports_of(model, precision), model)
    holder = next((one for one in holders if "references" in one.card.files), model)
    references = references_of(holder)
    with closing(open_backend(model, backend, precision, brief=True)) as opened:
        read, ran = backend_reader(opened, holder.card), (opened.described, bool(opened.rung))
        if not (references and references.count):
            read(opened.input.copy())
            return Recheck(*ran, None, "it has no reference pictures with a known count")
        limits = limits_of(holder.card, opened.precision)
        check = references.check("now", read, limits, opened.precision)
    counts = f"it counts {check.count} in {references.described} that hold {check.source_count}"
    return Recheck(*ran, check.passed, counts if check.passed else f"{counts} ({check})")
