"""Peak memory of `train` on a data set, and on ten shifted copies of it.

python -m benchmarks.training_memory DATA
"""

import os
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from edgecount.common.csv_files import write_csv
from edgecount.modelling.labels.discover import read_labels
from edgecount.sources.photos import read_photo

_STEPS = 400  # small ones, and enough to visit every photo


def main() -> None:
    samples = read_labels(Path(sys.argv[1]))
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            lines = []
            for number, (copy, sample) in enumerate((c, s) for c in range(copies) for s in samples):
                bgr = np.roll(read_photo(sample.path), 97 * copy, 1)
                cv2.imwrite(f"{folder}/{number}.jpg", bgr)
                points = (sample.points_xy + np.array([97 * copy, 0])) % sample.size_wh
                lines += [(f"{number}.jpg", x, y) for x, y in points.tolist()]
            write_csv(Path(folder, "points.csv"), ("image", "x", "y"), lines)
            flags = f"train {folder} --out {folder}/run --steps {_STEPS} --batch 2 --crop 64 --json"
            child = os.spawnv(
                os.P_NOWAIT, sys.executable, [sys.executable, "-m", "edgecount", *flags.split()]
            )
            megabytes = os.wait4(child, 0)[2].ru_maxrss / 1024
        print(f"{copies * len(samples)} photos: {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
