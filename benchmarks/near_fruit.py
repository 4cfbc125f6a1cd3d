"""How far the other fruit's count moves when a few hang near the camera.

    python -m benchmarks.near_fruit MODEL PHOTOS

The near fruit is simulated: the photo's own largest, enlarged and pasted where it hides no label.
The other things are drawn: a shaded red ball, a jacket and a patch of soil.
Each row has the change in the total away from it, and the mean absolute change in a photo over the
mean count.
"""

import sys
from collections.abc import Iterable
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from edgecount import Counter
from edgecount.modelling.evaluation.counts import count_errors
from edgecount.modelling.labels.dataset import LabelledPhoto
from edgecount.modelling.labels.discover import read_labels
from edgecount.sources.photos import read_photo

NEAR_COUNTS, TIMES_USUAL = (1, 3), (2, 3, 5)
THINGS = {
    "a red tractor's wing": ((30, 25, 200), (0.11, 0.1), 0.01),
    "an orange jacket": ((30, 100, 235), (0.07, 0.16), 0.05),
    "red soil": ((60, 80, 150), (0.3, 0.07), 0.15),
}
"""Each one's colour, its half width and half height in heights of the picture, and its grain."""
_PLACES_TRIED = 200


def with_near_fruit(
    bgr: np.ndarray, photo: LabelledPhoto, count: int, times: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Gives the photo with the near fruit in it, and a mask of the pixels that it covers."""
    assert photo.boxes_wh is not None
    side = round(times * float(np.median(photo.boxes_wh.max(1))))
    disc = np.zeros((side, side), np.uint8)
    cv2.circle(disc, (side // 2, side // 2), side // 2, 1, cv2.FILLED)
    pasted, covered, taken_xy = bgr.copy(), np.zeros(bgr.shape[:2], bool), photo.points_xy
    for index in np.argsort(-photo.boxes_wh.min(1))[:count]:
        width, height = photo.boxes_wh[index].round().astype(int).tolist()
        fruit = cv2.getRectSubPix(bgr, (width, height), photo.points_xy[index].tolist())
        corners = rng.integers(np.subtract(photo.size_wh, side), size=(_PLACES_TRIED, 2))
        room = np.linalg.norm(corners[:, None] + side / 2 - taken_xy, axis=2).min(1)
        x, y = corners[room.argmax()]
        place = np.s_[y : y + side, x : x + side]
        cv2.copyTo(cv2.resize(fruit, (side, side)), disc, pasted[place])
        covered[place] = True
        taken_xy = np.vstack([taken_xy, (x + side / 2, y + side / 2)])
    return pasted, covered


def with_thing(bgr: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Gives the photo with one of `THINGS` low in it, and a mask of the pixels that it covers."""
    colour, shares_wh, grain = THINGS[name]
    y, x = np.indices(bgr.shape[:2]) / len(bgr)
    reach = np.hypot((x - 0.4) / shares_wh[0], (y - 0.88) / shares_wh[1])
    noise = np.random.default_rng(0).normal(0, grain, reach.shape)
    paint = (1.1 - 0.5 * reach**2 + noise)[..., None] * colour
    return np.where(reach[..., None] < 1, paint.clip(0, 255).astype(np.uint8), bgr), reach < 1.1


def count_outside(points_xy: np.ndarray, covered: np.ndarray) -> int:
    x, y = points_xy.astype(int).clip(0, np.subtract(covered.shape[::-1], 1)).T
    return int((~covered[y, x]).sum())


def main() -> None:
    photos = [(read_photo(photo.path), photo) for photo in read_labels(Path(sys.argv[2]))]
    rng = np.random.default_rng(0)
    with Counter.load(sys.argv[1]) as counter:
        plain = [counter(bgr).points_xy for bgr, _ in photos]

        def report(name: str, changed: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
            before, after = [], []
            for (bgr, covered), points_xy in zip(changed, plain, strict=True):
                before.append(count_outside(points_xy, covered))
                after.append(count_outside(counter(bgr).points_xy, covered))
            moved = count_errors(after, before)
            print(f"{name:28}{moved['bias_percent']:+6.1f}% {moved['pmae']:5.1f}%")

        for count, times in product(NEAR_COUNTS, TIMES_USUAL):
            changed = (with_near_fruit(bgr, photo, count, times, rng) for bgr, photo in photos)
            report(f"{count} at {times} times the size", changed)
        for name in THINGS:
            report(name, (with_thing(bgr, name) for bgr, _ in photos))


if __name__ == "__main__":
    main()
