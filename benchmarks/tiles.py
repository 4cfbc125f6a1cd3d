"""Tiled against whole-picture counts at equal scale, on 24-megapixel mosaics of the photos.

python -m benchmarks.tiles MODEL PHOTOS
"""

import itertools
import sys
from pathlib import Path

import numpy as np
import onnx

from edgecount.common import pictures
from edgecount.export.graph import resized
from edgecount.runtime import framing
from edgecount.runtime.backends.ort import OnnxRuntimeBackend
from edgecount.runtime.counter import Counter
from edgecount.runtime.model import open_model
from edgecount.sources.photos import photos_of, read_photo

_SIZE_WH, _PART_WH = (6016, 4000), (1024, 640)


def main() -> None:
    model, photos = open_model(sys.argv[1]), itertools.cycle(photos_of(Path(sys.argv[2])))
    rows = [
        [pictures.resize(read_photo(next(photos)), _PART_WH) for _ in range(6)] for _ in range(7)
    ]
    mosaic = np.vstack([np.hstack(row) for row in rows])[: _SIZE_WH[1], : _SIZE_WH[0]].copy()
    with Counter.load(sys.argv[1]) as counter:
        every_pixel = 1 / framing.natural_scale(_SIZE_WH, model.card.input_wh)
        tiled, chosen = counter(mosaic, every_pixel).count, counter.infer_at_best_zoom(mosaic)
    graph = resized(onnx.load_from_string(model.read("fp32")), (1, *_SIZE_WH[::-1], 3))
    card = model.card.model_copy(update={"input_wh": _SIZE_WH})
    with Counter(card, OnnxRuntimeBackend(graph.SerializeToString(), "fp32")) as counter:
        whole = counter(mosaic, 1).count
    print(f"tiled {tiled}, whole {whole}: {100 * (tiled / whole - 1):+.2f}% (target 2)")
    print(f"with no --zoom: {chosen.found.count}, at zoom {chosen.zoom:.1f} of {every_pixel:.1f}")


if __name__ == "__main__":
    main()
