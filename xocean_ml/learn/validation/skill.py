"""Scores of predictions against observations."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from xocean_ml.learn.features.target import Target
from xocean_ml.learn.storage import Frame, stored

SCORES = ("r2", "r", "rmse", "mae", "mape", "bias")


@stored
@dataclass(frozen=True)
class Validation:
    """What the held-out samples showed. The main split comes first."""

    #: One {"name", "description", scores...} for each row of the skill table.
    skill: tuple[dict[str, Any], ...]
    #: Per predictor, the rise in RMSE on the fitted scale when it is shuffled.
    importance: np.ndarray
    #: (column, sample) of the main split, named by `HELD_OUT_COLUMNS`.
    held_out: np.ndarray
    #: Which row of the input each of those is, and how much it counts. Format 1 lacks this.
    identities: Frame | None = None


HELD_OUT_COLUMNS = ("observed", "predicted", "lower", "upper", "lat", "lon", "depth", "fold")


def scores(observed: ArrayLike, predicted: ArrayLike, weights: ArrayLike | None = None) -> dict[str, float]:
    """R2, Pearson's r, RMSE, MAE, MAPE (%, without zeros) and bias (predicted - observed), over complete pairs.

    Parameters
    ----------
    observed, predicted
        As many of each, in one unit.
    weights
        How much each pair counts. By default all count alike.

    Returns
    -------
    dict
        "r2", "r", "rmse", "mae", "mape", "bias", and "n", the number of complete pairs.

    Examples
    --------
    >>> found = xo.scores([1.0, 2.0, 3.0, np.nan], [1.5, 2.5, 3.5, 4.0])
    >>> found["bias"], found["n"]
    (0.5, 3)
    """
    observed, predicted = np.ravel(observed).astype(float), np.ravel(predicted).astype(float)
    if observed.size != predicted.size:
        raise ValueError(
            f"There are {observed.size} observed values and {predicted.size} predicted. Pair them up."
        )
    complete = np.isfinite(observed) & np.isfinite(predicted)
    if not complete.any():
        return dict.fromkeys(SCORES, np.nan) | {"n": 0}
    share = (np.ones(observed.size) if weights is None else np.ravel(weights).astype(float))[complete]
    observed, predicted, share = observed[complete], predicted[complete], share / share.sum()
    error, nonzero = predicted - observed, observed != 0
    # Less one value first, so that a constant has no spread at all.
    seen, said = (values - values[0] - share @ (values - values[0]) for values in (observed, predicted))
    variance, spreads = share @ seen**2, np.sqrt((share @ seen**2) * (share @ said**2))
    relative = np.abs(error[nonzero] / observed[nonzero])
    return {
        "r2": float(1 - share @ error**2 / variance) if variance else np.nan,
        "r": float(share @ (seen * said) / spreads) if spreads else np.nan,
        "rmse": float(np.sqrt(share @ error**2)),
        "mae": float(share @ np.abs(error)),
        "mape": float(100 * np.average(relative, weights=share[nonzero])) if nonzero.any() else np.nan,
        "bias": float(share @ error),
        "n": int(complete.sum()),
    }


def scores_on_both_scales(
    target: Target, observed: np.ndarray, fitted: np.ndarray, weights: np.ndarray | None = None
) -> dict[str, float]:
    """Scores in real units, and as `<score>_transformed` on the scale of the `fitted` predictions."""
    with np.errstate(divide="ignore", invalid="ignore"):
        transformed = scores(target.forward(observed), fitted, weights)
    return scores(observed, target.mean(fitted), weights) | {
        f"{name}_transformed": transformed[name] for name in SCORES
    }
