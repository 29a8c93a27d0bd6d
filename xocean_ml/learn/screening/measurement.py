"""What laboratories say of their own values: below detection, or good to a stated error."""

from dataclasses import replace

import numpy as np
import scipy

from xocean_ml.learn.features.samples import Samples
from xocean_ml.learn.screening.neighbours import Neighbours

_CENSORING_ROUNDS, _PRECISION_ROUNDS = 40, 3


def with_censored_drawn(samples: Samples, neighbours: Neighbours, seed: int) -> Samples:
    """Each limit of detection replaced by a draw from below it, by stochastic expectation-maximisation.

    A draw keeps the scatter that the step from median to mean and the intervals need; an expected value would not.
    """
    from scipy.stats import truncnorm

    target, below, rng = samples.target, samples.censored, np.random.default_rng(seed)
    y = target.forward(samples.values)
    limits = y[below]
    floors = np.where(target.non_negative & (target.transform != "log") & (limits > 0), 0.0, -np.inf)
    for _ in range(_CENSORING_ROUNDS):
        expected = neighbours.mean(y, samples.precision)
        scatter = max(np.sqrt(np.average((y - expected) ** 2, weights=samples.weights)), 1e-12)
        ends = [(end - expected[below]) / scatter for end in (floors, limits)]
        y[below] = truncnorm.rvs(*ends, expected[below], scatter, random_state=rng)
    return replace(samples, values=np.where(below, target.quantile(y), samples.values))


def _own_variance(residuals: np.ndarray, errors: np.ndarray, weights: np.ndarray) -> float:
    """The variance that samples have beyond their stated errors."""

    def excess(variance: float) -> float:
        return float(np.average(residuals**2 / (variance + errors**2), weights=weights)) - 1

    least, most = 1e-4 * np.mean(errors**2) + 1e-300, float(np.max(residuals**2)) + 1e-300
    return scipy.optimize.brentq(excess, least, most) if excess(least) > 0 else least


def with_precision(samples: Samples, neighbours: Neighbours) -> Samples:
    """Errors on the fitted scale, and weights in inverse proportion to each sample's whole variance."""
    target = samples.target
    y, precision = target.forward(samples.values), samples.precision
    stated = np.where(np.isfinite(samples.errors), samples.errors, np.nanmedian(samples.errors))
    for _ in range(_PRECISION_ROUNDS):
        expected = neighbours.mean(y, precision)
        # Relative to the sample's own value, a low draw would look less precise and bias the fit upwards.
        errors = stated / target.slope(target.quantile(expected.clip(y.min(), y.max())))
        variance = _own_variance(y - expected, errors, samples.weights) + errors**2
        precision = np.quantile(variance, 0.25) / variance
    return replace(samples, errors=errors, precision=precision)
