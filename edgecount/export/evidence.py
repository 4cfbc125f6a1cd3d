"""The frames that an export is checked on, and the source model's readings of them."""

import itertools
import logging
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import onnx

from edgecount.export.footage import MOST_HELD_OUT, Footage, varied_frames
from edgecount.export.probes import inputs_from, synthetic_pictures
from edgecount.export.readers import Graph, cpu_reader, read_on_cpu
from edgecount.export.references import (
    MOST_PICTURES,
    References,
    pack_references,
    references_of,
    unpack_references,
)
from edgecount.export.request import ExportRequest
from edgecount.runtime.backends.ort_health import onnxruntime_fault
from edgecount.runtime.card import Card
from edgecount.runtime.card_records import PictureKind
from edgecount.runtime.graph_edit import shape_of
from edgecount.runtime.model import Model

_log = logging.getLogger(__name__)

_FEWEST_INT8_FRAMES = 12
_MOST_PHOTOS, _HEAVY_FRAMES, _HEAVY_GFLOPS = 32, 2, 50


class Evidence(NamedTuple):
    """The pictures that an export is checked on, carries, and is calibrated on."""

    checked_on: References
    references_file: bytes
    """For the exported model to carry."""
    footage: Footage | None = None
    """Other frames than `checked_on`, to calibrate INT8 on."""


def _most(card: Card, frames: int) -> int:
    return _HEAVY_FRAMES if card.gflops > _HEAVY_GFLOPS else frames


def references_file(
    source: Graph, card: Card, kind: PictureKind, frames: Iterable[np.ndarray]
) -> bytes:
    """Reads the first of these frames with the source graph, for a model to carry."""
    with cpu_reader(source, card) as read:
        return pack_references(
            kind, itertools.islice(frames, _most(card, MOST_PICTURES)), card, read
        )


def _inputs(pictures: Iterable[np.ndarray], source: Graph, card: Card) -> Iterable[np.ndarray]:
    shape = shape_of(onnx.load_from_string(source.data).graph.input[0])
    return inputs_from(pictures, card, tuple(shape))


def drawn_references_file(source: Graph, card: Card) -> bytes:
    """Reads drawn scenes with the source graph, for a model to carry."""
    scenes = synthetic_pictures(card, MOST_PICTURES)
    return references_file(source, card, "synthetic", _inputs(scenes, source, card))


def gather_evidence(
    source: Graph, card: Card, request: ExportRequest, holders: list[Model]
) -> Evidence:
    """Takes pictures from `request.images`, or else from the first of `holders` that has any."""
    if request.images:
        return _from_images(source, card, request)
    for holder in holders:
        if carried := references_of(holder):
            data = holder.read("references")
            if not carried.readings or holder.card.readout != card.readout:
                data = references_file(source, card, carried.kind, carried.frames)
            break
    else:
        _log.info("The model carries no reference pictures, so drawn scenes are read for it.")
        data = drawn_references_file(source, card)
    references = unpack_references(data, card)
    _log.info("Checking counts on the model's references: %s.", references.described)
    return Evidence(references, data)


def _from_images(source: Graph, card: Card, request: ExportRequest) -> Evidence:
    footage = None
    if request.calibrates_int8:
        wanted = request.calibration.frames
        varied = varied_frames(request.images, wanted + MOST_HELD_OUT, _FEWEST_INT8_FRAMES)
        footage, held_out = varied.split()
        footage = footage.first(wanted)
    else:
        most = MOST_PICTURES if onnxruntime_fault() else _MOST_PHOTOS
        held_out = varied_frames(request.images, _most(card, most), 1)
    frames = list(_inputs(held_out.pictures(), source, card))
    readings = read_on_cpu(source, card, frames)
    busiest = sorted(range(len(frames)), key=lambda index: -readings[index].count)
    data = references_file(source, card, "photos", (frames[index] for index in busiest))
    return Evidence(References("photos", frames, readings), data, footage)
