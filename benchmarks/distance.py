"""Count error when the fruit is half and twice its usual size in the frame.

    python -m benchmarks.distance MODEL LABELLED_PHOTOS

Half: a photo four times over as one picture. Twice: each quarter of a photo on its own, summed.
"""

import sys
from pathlib import Path

import numpy as np

from edgecount import Counter
from edgecount.capture.photos import read_photo
from edgecount.evaluation.counts import count_errors
from edgecount.labels.discover import read_labels


def main() -> None:
    samples = read_labels(Path(sys.argv[2]))
    photos, true = [read_photo(s.path) for s in samples], [len(s.points_xy) for s in samples]
    with Counter.load(sys.argv[1]) as counter:
        half = [counter(np.tile(photo, (2, 2, 1))).count / 4 for photo in photos]
        quarters = [
            [q for top in np.array_split(photo, 2) for q in np.array_split(top, 2, 1)]
            for photo in photos
        ]
        twice = [float(sum(counter(quarter).count for quarter in four)) for four in quarters]
    for name, counts in (("half", half), ("twice", twice)):
        errors = count_errors(counts, true)
        print(f"{name}: pMAE {errors['pmae']:.1f}%, bias {errors['bias_percent']:+.1f}%")


if __name__ == "__main__":
    main()
