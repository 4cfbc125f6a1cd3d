"""Count errors (equations 7 and 8 of the AgRegNet paper)."""

from collections.abc import Sequence

import numpy as np


def count_errors(predicted: Sequence[float], true: Sequence[float]) -> dict[str, float | None]:
    """Compares counts with the true ones.

    `pmae` is MAE over the mean true count, in percent. `bias` is the mean signed error.
    """
    errors, mean = np.subtract(predicted, true), float(np.mean(true))
    mae, bias = float(np.abs(errors).mean()), float(errors.mean())
    return {
        "mae": mae,
        "rmse": float(np.sqrt(np.square(errors).mean())),
        "pmae": 100 * mae / mean if mean else None,
        "bias": bias,
        "bias_percent": 100 * bias / mean if mean else None,
    }
