"""A model's scores on labelled photos, each with a 95% bootstrap interval over the photos.

python -m benchmarks.intervals MODEL PHOTOS
"""

import sys
from pathlib import Path

import numpy as np

from edgecount import Counter
from edgecount.modelling.evaluation.photos import score_photo, summarise
from edgecount.modelling.labels.discover import read_labels

_DRAWS = 2000


def main() -> None:
    with Counter.load(sys.argv[1]) as counter:
        photos = [score_photo(counter, sample) for sample in read_labels(Path(sys.argv[2]))]
    draws = np.random.default_rng(0).integers(len(photos), size=(_DRAWS, len(photos)))
    drawn = [summarise([photos[index] for index in draw]) for draw in draws]
    for name, value in summarise(photos).items():
        low, high = np.percentile(np.array([one[name] for one in drawn], float), [2.5, 97.5])
        print(f"{name:18}{value:9.3f}   {low:.3f} to {high:.3f}")


if __name__ == "__main__":
    main()
