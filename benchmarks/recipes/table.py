"""Each trial against its control, with paired 95% bootstrap intervals over the held-out photos.

python -m benchmarks.recipes.table OUT
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.recipes.trials import TRIALS


def figures(photos: np.ndarray) -> np.ndarray:
    """pMAE and the mean of mAP and mAR, in percent, of (..., photos, 3)."""
    true, count, score = np.moveaxis(photos, -1, 0)
    return 100 * np.stack([np.abs(count - true).sum(-1) / true.sum(-1), score.mean(-1)], -1)


def main() -> None:
    photos: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    for path in sorted(Path(sys.argv[1]).glob("*/*/scores.json")):
        for name, scored in json.loads(path.read_text()).items():
            photos[name] += [(one["true"], one["count"], one["score"]) for one in scored]
    count = len(photos["both"])
    draws = np.random.default_rng(0).integers(count, size=(5000, count))
    for name in [*TRIALS, "weights not averaged"]:
        control = "control" if TRIALS.get(name, TRIALS["control"]).start else "both"
        if len(photos[name]) == count:
            ours, theirs = np.array(photos[name]), np.array(photos[control])
            low, high = np.percentile(figures(ours[draws]) - figures(theirs[draws]), [2.5, 97.5], 0)
            cells = (
                f"{v:.1f} | {a:+.1f} to {b:+.1f}"
                for v, a, b in zip(figures(ours), low, high, strict=True)
            )
            print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
