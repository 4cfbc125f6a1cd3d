"""How far the count moves when the same photos are taken another way.

    python -m benchmarks.robustness MODEL PHOTOS

Each row has the change in the total, and the mean absolute change in a photo over the mean count.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from edgecount import Counter
from edgecount.common.pictures import PAD_GREY, halved
from edgecount.modelling.evaluation.counts import count_errors
from edgecount.modelling.labels.discover import read_labels
from edgecount.sources.photos import read_photo

_GAMMA = 2.2


def scaled(bgr: np.ndarray, factor: float) -> np.ndarray:
    return cv2.convertScaleAbs(bgr, alpha=factor)


def jpeg(bgr: np.ndarray) -> np.ndarray:
    _, data = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 50])
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))


def far(bgr: np.ndarray) -> np.ndarray:
    down, across = bgr.shape[0] // 4, bgr.shape[1] // 4
    return np.pad(halved(bgr), ((down, down), (across, across), (0, 0)), constant_values=PAD_GREY)


def quarters(bgr: np.ndarray) -> list[np.ndarray]:
    return [quarter for half in np.array_split(bgr, 2) for quarter in np.array_split(half, 2, 1)]


CHANGES: dict[str, Callable[[np.ndarray], list[np.ndarray]]] = {
    "a stop more light": lambda bgr: [scaled(bgr, 2 ** (1 / _GAMMA))],
    "a stop less": lambda bgr: [scaled(bgr, 2 ** (-1 / _GAMMA))],
    "pixel values doubled": lambda bgr: [scaled(bgr, 2)],
    "pixel values halved": lambda bgr: [scaled(bgr, 0.5)],
    "JPEG quality 50": lambda bgr: [jpeg(bgr)],
    "7 px of motion blur": lambda bgr: [cv2.blur(bgr, (7, 1))],
    "7 px of blur up and down": lambda bgr: [cv2.blur(bgr, (1, 7))],
    "mirror image": lambda bgr: [cv2.flip(bgr, 1)],
    "half size, on grey": lambda bgr: [far(bgr)],
    "twice the size, in quarters": quarters,
}


def main() -> None:
    photos = [read_photo(sample.path) for sample in read_labels(Path(sys.argv[2]))]
    with Counter.load(sys.argv[1]) as counter:
        before = [counter(photo).count for photo in photos]
        for name, change in CHANGES.items():
            after = [sum(counter(part).count for part in change(photo)) for photo in photos]
            moved = count_errors(after, before)
            print(f"{name:28}{moved['bias_percent']:+6.1f}% {moved['pmae']:5.1f}%")


if __name__ == "__main__":
    main()
