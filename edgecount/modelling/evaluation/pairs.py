"""The counting paper's matching metrics, over every pair of objects in two neighbouring frames."""

from dataclasses import dataclass

import numpy as np


@dataclass
class PairTally:
    """Running totals of all pairs, the right matches, those made, and those that are true."""

    pairs: int = 0
    right: int = 0
    predicted: int = 0
    true: int = 0

    def add(self, links: np.ndarray, true_links: np.ndarray, objects_before: int) -> None:
        """Adds two neighbouring frames.

        Links are each object's index in the frame before, or -1.
        """
        self.pairs += objects_before * len(links)
        self.right += int(((links == true_links) & (links >= 0)).sum())
        self.predicted += int((links >= 0).sum())
        self.true += int((true_links >= 0).sum())

    def metrics(self) -> dict[str, float | None]:
        """Gives the accuracy, precision, recall and F1 so far."""
        wrong = self.predicted + self.true - 2 * self.right
        ratios = {
            "pair_accuracy": (self.pairs - wrong, self.pairs),
            "pair_precision": (self.right, self.predicted),
            "pair_recall": (self.right, self.true),
            "pair_f1": (2 * self.right, self.predicted + self.true),
        }
        return {name: part / whole if whole else None for name, (part, whole) in ratios.items()}
