"""A model's scores, as `train` and `eval` give them."""

from dataclasses import dataclass, field
from typing import Any

from edgecount.common.results import Result

Metrics = dict[str, float | None]


@dataclass(frozen=True)
class Scores(Result):
    """A score that does not apply to the model or the data is None. docs/training.md defines each.

    Attributes:
        measured: Those that apply, with any of single classes, such as `ap50 ripe`.
    """

    measured: Metrics = field(repr=False)
    images: int | None = None
    sequences: int | None = None
    objects: int | None = None
    mae: float | None = None
    rmse: float | None = None
    pmae: float | None = None
    bias: float | None = None
    bias_percent: float | None = None
    bias_percent_low: float | None = None
    bias_percent_high: float | None = None
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    r2: float | None = None
    map: float | None = None
    mar: float | None = None
    map_gated: float | None = None
    mar_gated: float | None = None
    density_sum_pmae: float | None = None
    psnr: float | None = None
    ssim: float | None = None
    ap50: float | None = None
    ap60: float | None = None
    ap70: float | None = None
    pair_accuracy: float | None = None
    pair_precision: float | None = None
    pair_recall: float | None = None
    pair_f1: float | None = None

    @classmethod
    def of(cls, metrics: Metrics) -> "Scores":
        """Gives the scores that these metrics are."""
        overall: dict[str, Any] = {name: metrics[name] for name in metrics if " " not in name}
        return cls(metrics, **overall)

    def as_json(self) -> dict[str, Any]:
        """Gives the scores that apply."""
        return dict(self.measured)
