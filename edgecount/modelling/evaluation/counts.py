"""Count errors (equations 7 and 8 of the AgRegNet paper)."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

_FEWEST_FOR_INTERVAL = 3
_UPPER_QUANTILE = 0.975  # for a 95% interval


def _bias_interval_percent(errors: np.ndarray, true: np.ndarray) -> tuple[float, float] | None:
    """Student's, for a ratio of two sums, with the photos taken as a random sample."""
    if len(true) < _FEWEST_FOR_INTERVAL or not true.any():
        return None
    bias = errors.sum() / true.sum()
    standard_error = (errors - bias * true).std(ddof=1) / np.sqrt(len(true)) / true.mean()
    reach = stdtrit(len(true) - 1, _UPPER_QUANTILE) * standard_error
    return float(100 * max(bias - reach, -1)), float(100 * (bias + reach))


def count_errors(predicted: Sequence[float], true: Sequence[float]) -> dict[str, float | None]:
    """Compares counts with the true ones.

    `pmae` is MAE over the mean true count, in percent. `bias` is the mean signed error.
    """
    errors, mean = np.subtract(predicted, true), float(np.mean(true))
    mae, bias = float(np.abs(errors).mean()), float(errors.mean())
    low, high = _bias_interval_percent(errors, np.asarray(true)) or (None, None)
    return {
        "mae": mae,
        "rmse": float(np.sqrt(np.square(errors).mean())),
        "pmae": 100 * mae / mean if mean else None,
        "bias": bias,
        "bias_percent": 100 * bias / mean if mean else None,
        "bias_percent_low": low,
        "bias_percent_high": high,
    }
