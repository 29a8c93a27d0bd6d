"""Gaussian process regression."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg

from xocean_ml.compute.nearest import Nearest
from xocean_ml.compute.threads import map_threads, thread_count
from xocean_ml.learn.regressors.base import Regressor, Training, check_count, require, thinned
from xocean_ml.learn.regressors.covariance import KERNELS, fill_rows, local_variance, padded, weighted_sum
from xocean_ml.learn.storage import stored

#: Up to this many samples the solve is exact; beyond it, this many inducing points stand in for them.
EXACT_LIMIT, INDUCING_POINTS = 8000, 3000
#: The variance at a point is conditioned on this many nearest samples.
NEIGHBOURS = 16
_ROWS_AT_ONCE = 4096


@stored
@dataclass(frozen=True)
class GaussianProcess(Regressor):
    """prediction = intercept + slopes . x + sum(weights x correlation(x / lengths, centres))"""

    kernel: str
    lengths: np.ndarray
    #: (feature, centre), divided by the lengths.
    centres: np.ndarray
    weights: np.ndarray
    intercept: float
    slopes: np.ndarray
    signal_variance: float
    #: The noise's variance over the signal's.
    noise: float

    def _points(self, x: np.ndarray) -> np.ndarray:
        return padded(x / self.lengths[:, None])

    @cached_property
    def _search(self) -> Nearest:
        return Nearest(self.centres)

    def predict(self, x: np.ndarray) -> np.ndarray:
        local = weighted_sum(KERNELS.index(self.kernel), self._points(x), padded(self.centres), self.weights)
        return self.intercept + np.einsum("f,fn->n", self.slopes, x) + local

    def predict_with_spread(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The spread is the standard deviation of a new sample, given the nearest `NEIGHBOURS` alone."""
        points = self._points(x)
        nearest = self._search.query(points[: len(x)], NEIGHBOURS)[1]
        left = local_variance(KERNELS.index(self.kernel), points, padded(self.centres), nearest, self.noise)
        return self.predict(x), np.sqrt(self.signal_variance * (left + self.noise))

    def check(self, width: int) -> None:
        require(self.kernel in KERNELS and self.centres.shape == (width, *self.weights.shape))
        require(self.lengths.shape == self.slopes.shape == (width,))


def _correlations(
    kind: int, rows: np.ndarray, columns: np.ndarray | None = None, dtype: Any = float
) -> np.ndarray:
    """The matrix between rows and columns, or else the lower triangle among the rows."""
    first, second = padded(rows), padded(rows if columns is None else columns)
    out = np.zeros((first.shape[1], second.shape[1]), dtype)
    step = thread_count()
    map_threads(lambda start: fill_rows(kind, first, second, start, step, columns is None, out), range(step))
    return out


def _factor(lower: np.ndarray, noise: float | np.ndarray) -> tuple[np.ndarray, bool]:
    lower.flat[:: len(lower) + 1] += noise
    return scipy.linalg.cho_factor(lower.T, overwrite_a=True, check_finite=False)


def _solve_exactly(
    kind: int, points: np.ndarray, sides: np.ndarray, noise: np.ndarray, quick: bool
) -> tuple[np.ndarray, ...]:
    """The centres, and for the right-hand `sides` their weights and K^-1 sides."""
    # Single precision is twice as fast, and enough while the noise dwarfs its rounding errors.
    dtype = np.float32 if quick and noise.min() > 2e-4 else np.float64
    factor = _factor(_correlations(kind, points, dtype=dtype), noise)
    solved = scipy.linalg.cho_solve(factor, sides.astype(dtype), check_finite=False).astype(float)
    return points, solved, solved


def _solve_sparsely(
    kind: int, points: np.ndarray, sides: np.ndarray, noise: np.ndarray, seed: int
) -> tuple[np.ndarray, ...]:
    """The same through inducing points (the subset of regressors), in time linear in the samples."""
    weights = noise.min() / noise
    drawn = np.random.default_rng(seed).choice(noise.size, INDUCING_POINTS, False, weights / weights.sum())
    centres, roots = np.unique(points[:, drawn], axis=1), np.sqrt(weights)[:, None]
    normal = np.asfortranarray(noise.min() * _correlations(kind, centres).T)
    projected = np.zeros((centres.shape[1], sides.shape[1]))
    parts = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(sides), _ROWS_AT_ONCE)]
    for part in parts:
        cross = _correlations(kind, points[:, part], centres)
        cross *= roots[part]
        normal = scipy.linalg.blas.dsyrk(1.0, cross.T, 1.0, normal, overwrite_c=True)
        projected += cross.T @ (roots[part] * sides[part])
    weights = scipy.linalg.cho_solve(_factor(normal.T, 1e-13 * normal.trace()), projected)
    fitted = np.concatenate([_correlations(kind, points[:, part], centres) @ weights for part in parts])
    return centres, weights, (sides - fitted) / noise[:, None]


def fit_gp(
    training: Training,
    *,
    kernel: str = "exponential",
    ard: bool = False,
    trend: str = "constant",
    length_scale: float | Sequence[float] | None = None,
    noise: float | None = None,
    quick: bool = False,
    exact_limit: int = EXACT_LIMIT,
) -> GaussianProcess:
    """Fit length scales on blocks of samples, then solve once with all of them.

    `ard` gives each feature its own length scale. `length_scale` (in scaled features) and `noise` (its
    variance over the signal's) skip the estimate. `quick` uses fewer, smaller blocks and single precision.
    """
    from xocean_ml.learn.regressors.gp_likelihood import estimate

    if kernel not in KERNELS or trend not in ("constant", "linear"):
        raise ValueError(
            f"kernel must be one of {', '.join(KERNELS)} and trend 'constant' or 'linear', "
            f"not {kernel!r} and {trend!r}."
        )
    check_count("exact_limit", exact_limit, 30_000)
    kind, x, y = KERNELS.index(kernel), training.x, training.y
    width, count = x.shape
    basis = np.vstack([np.ones(count), x] if trend == "linear" else [np.ones(count)]).T
    _, level, spread = training.standardised()
    centred, signal = y - level, spread**2
    if length_scale is None or noise is None:
        # The near copies along a track would show no noise at all.
        rows = thinned(training.weights / training.precision)
        detrended = centred[rows] - basis[rows] @ np.linalg.lstsq(basis[rows], centred[rows], rcond=1e-8)[0]
        spaced = replace(training.take(rows), y=detrended)
        block_size, block_count = (128, 12) if quick else (320, 16)
        found = estimate(kind, spaced, ard, block_size, block_count)
        length_scale = found.lengths.tolist() if length_scale is None else length_scale
        noise = found.noise if noise is None else noise
        signal = found.signal_variance
    lengths = np.asarray(length_scale, float)
    if lengths.shape not in ((), (width,)) or not ((lengths > 0).all() and noise > 0):
        raise ValueError(f"length_scale must be one or {width} positive numbers, and noise positive.")
    lengths = lengths * np.ones(width)
    points, sides = x / lengths[:, None], np.column_stack([basis, centred])
    noises = (
        np.maximum(noise, training.precision * training.errors**2 / max(signal, 1e-300)) / training.weights
    )
    if count <= max(exact_limit, INDUCING_POINTS):
        centres, weights, solved = _solve_exactly(kind, points, sides, noises, quick)
    else:
        centres, weights, solved = _solve_sparsely(kind, points, sides, noises, training.seed)
    # Generalised least squares for the trend, with a unit prior that tames collinear features.
    beta = np.linalg.solve(basis.T @ solved[:, :-1] + np.eye(basis.shape[1]), basis.T @ solved[:, -1])
    mix = np.append(-beta, 1.0)
    variance = max(float((sides @ mix) @ (solved @ mix)) / (training.weights / training.precision).sum(), 0.0)
    slopes = beta[1:] if trend == "linear" else np.zeros(width)
    intercept = float(level + beta[0])
    return GaussianProcess(kernel, lengths, centres, weights @ mix, intercept, slopes, variance, float(noise))
