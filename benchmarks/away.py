"""A model in orchards that it was never trained on.

    python -m benchmarks.away MODEL DATA

DATA is the folder that holds the data sets of docs/results.md.
"""

import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgecount import Counter, Found
from edgecount.modelling.evaluation.counts import count_errors
from edgecount.modelling.evaluation.hits import count_hits, hit_rates
from edgecount.modelling.labels.classes import choose_classes
from edgecount.modelling.labels.dataset import Dataset, LabelledPhoto
from edgecount.modelling.labels.discover import read_labels
from edgecount.sources.photos import read_photo

HOME = ("apples-ripe/val", "apples-green/val")
SHEETS, ITALY = "apples-australia-sheets", "apples-italy/tagged.csv"
TILES = ("apples-australia/val", "apples-australia/test")
OTHER_CROPS = ("oranges", "flowers/val")
FAR_OUT = 0.3

_TAGGED_SIZE_PX = 50
_TAPE_REDNESS = 2.0  # red over green; those Fuji apples stay under this
_TAPE_REACH_PX, _BLACK_LEVEL = 5, 8


class Counted(NamedTuple):
    photo: LabelledPhoto
    found: Found

    @property
    def is_far_out(self) -> bool:
        labelled = len(self.photo.points_xy)
        return abs(self.found.count - labelled) > FAR_OUT * labelled

    @property
    def hits(self) -> int:
        return count_hits(self.photo, self.found.points_xy, _TAGGED_SIZE_PX)


def count_all(counter: Counter, photos: Dataset) -> list[Counted]:
    return [Counted(photo, counter(read_photo(photo.path))) for photo in photos]


def tagged_apples(data: Path) -> Dataset:
    return choose_classes(read_labels(data / ITALY), ["apple"])


def points_on_tape(counted: Counted) -> int:
    """The tape is not labelled, but nothing else there is as red. Its pale parts are missed."""
    _, green, red = cv2.split(cv2.blur(read_photo(counted.photo.path), (5, 5)).astype(np.float32))
    around = np.ones((2 * _TAPE_REACH_PX + 1,) * 2)
    redness = cv2.dilate(cv2.divide(red, green + _BLACK_LEVEL), around)
    x, y = counted.found.points_xy.astype(int).clip(0, np.subtract(red.shape[::-1], 1)).T
    return int((redness[y, x] > _TAPE_REDNESS).sum())


def recall_by_date(italy: list[Counted]) -> dict[str, float]:
    totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
    for one in italy:
        totals[one.photo.path.stem.rpartition("-")[0]] += one.hits, len(one.photo.points_xy)
    return {date: hits / tagged for date, (hits, tagged) in totals.items() if tagged}


def flagged(counted: list[Counted]) -> str:
    return f"{sum(bool(one.found.unfamiliar) for one in counted)} of {len(counted)}"


def print_scores(name: str, counted: list[Counted]) -> None:
    counts = [one.found.count for one in counted]
    labelled = [len(one.photo.points_xy) for one in counted]
    f1 = hit_rates(sum(one.hits for one in counted), sum(counts), sum(labelled))["f1"]
    errors = count_errors(counts, labelled)
    print(
        f"{name:26}F1 {f1:.3f}, pMAE {errors['pmae']:.1f}%, {sum(counts)} of {sum(labelled)};"
        f" unfamiliar {flagged(counted)},"
        f" and of those far out {flagged([one for one in counted if one.is_far_out])}",
        flush=True,
    )


def main() -> None:
    data = Path(sys.argv[2])
    with Counter.load(sys.argv[1]) as counter:
        for name in (*HOME, SHEETS, *OTHER_CROPS):
            print_scores(name, count_all(counter, read_labels(data / name)))
        tiles = [photo for name in TILES for photo in read_labels(data / name)]
        print_scores("the sheets, as tiles", count_all(counter, tiles))
        italy = count_all(counter, tagged_apples(data))
    recall = sum(one.hits for one in italy) / sum(len(one.photo.points_xy) for one in italy)
    print(
        f"{'apples-italy':26}recall {recall:.3f}, and on the worst date"
        f" {min(recall_by_date(italy).values()):.3f}; {sum(map(points_on_tape, italy))} points on"
        f" the tape; unfamiliar {flagged(italy)}"
    )


if __name__ == "__main__":
    main()
