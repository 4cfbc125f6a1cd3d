"""FP16 against FP32 in true half arithmetic (onnx.reference), on a crop from each photo.

python -m benchmarks.half_arithmetic MODEL PHOTOS
"""

import sys
from pathlib import Path

import onnx

from edgecount.export import gate
from edgecount.export.half import to_half
from edgecount.export.probes import as_input
from edgecount.runtime.model import open_model
from edgecount.sources.photos import photos_of, read_photo

_CROP = slice(None), slice(192, 448), slice(384, 640)


def main() -> None:
    model = open_model(sys.argv[1])
    source = onnx.load_from_string(model.read("fp32"))
    crops = [as_input(read_photo(path), model.card)[_CROP] for path in photos_of(Path(sys.argv[2]))]
    print(gate.true_half_check(source, to_half(source), model.card, crops))


if __name__ == "__main__":
    main()
