"""Length scales and noise of a Gaussian process, by the likelihood of blocks of samples taken as independent."""

from dataclasses import dataclass, replace

import numpy as np
import scipy
from scipy.linalg import lapack

from xocean_ml.compute.threads import one_blas_thread
from xocean_ml.learn.regressors.base import Training
from xocean_ml.learn.regressors.covariance import fill_rows, length_gradient, padded

_LENGTHS, _NOISES = (1e-2, 1e3), (1e-6, 1e2)
#: A weak pull of each log length towards their mean, so that small data sets cannot switch features off.
_LENGTH_PRIOR = 0.5


@dataclass(frozen=True)
class Hyperparameters:
    lengths: np.ndarray
    #: The noise's variance over the signal's.
    noise: float
    signal_variance: float


def _blocks(x: np.ndarray, size: int, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Blocks made of clumps of near neighbours: clumps show the noise, and their spacing the length scales."""
    total = x.shape[1]
    if total <= 2 * size:
        return [np.arange(total)]
    clumps = [rng.permutation(total)]
    while clumps[0].size > size // 4:
        halves = []
        for clump in clumps:
            centred = x[:, clump] - x[:, clump].mean(axis=1, keepdims=True)
            direction = np.linalg.eigh(centred @ centred.T)[1][:, -1]
            direction = direction * np.sign(direction[np.abs(direction).argmax()])
            halves += np.array_split(clump[np.argsort((direction @ centred).round(6), kind="stable")], 2)
        clumps = [halves[number] for number in rng.permutation(len(halves))]
    per_block = size // clumps[0].size
    starts = range(0, min(len(clumps), count * per_block), per_block)
    return [np.concatenate(clumps[start : start + per_block]) for start in starts]


def _objective(
    logs: np.ndarray, kind: int, blocks: list[Training], width: int
) -> tuple[float, np.ndarray, float]:
    """Twice the negative log likelihood per sample, its gradient, and the signal's variance, profiled out."""
    lengths, noise = np.exp(logs[:-1]), np.exp(logs[-1])
    solved_blocks, squares, log_determinant, count = [], 1e-300, 0.0, 0
    for block in blocks:
        x, y = block.x, block.y
        points, correlation = padded(x / lengths[:, None]), np.zeros((y.size, y.size))
        fill_rows(kind, points, points, 0, 1, True, correlation)
        correlation.flat[:: y.size + 1] += noise / block.precision
        factor, _ = lapack.dpotrf(correlation.T, clean=False)
        solved, _ = lapack.dpotrs(factor, y)
        log_determinant += 2 * np.log(factor.diagonal()).sum()
        solved_blocks.append((points, correlation, lapack.dpotri(factor, overwrite_c=True)[0].T, solved))
        squares, count = squares + y @ solved, count + y.size
    by_length, by_noise = np.zeros(width), 0.0
    for block, (points, correlation, inverse, solved) in zip(blocks, solved_blocks, strict=True):
        solved = solved * np.sqrt(count / squares)
        by_length += 2 * length_gradient(kind, points, correlation, inverse, solved)[:width]
        by_noise += (noise / block.precision) @ (inverse.diagonal() - solved**2)
    apart = logs[:-1] - logs[:-1].mean()
    by_length = (by_length if lengths.size > 1 else by_length.sum(keepdims=True)) + 2 * _LENGTH_PRIOR * apart
    value = count * np.log(squares / count) + log_determinant + _LENGTH_PRIOR * apart @ apart
    return value / count, np.append(by_length, by_noise) / count, squares / count


def estimate(kind: int, training: Training, ard: bool, block_size: int, block_count: int) -> Hyperparameters:
    """Maximise the likelihood of a detrended target."""
    x = training.x
    spread = np.where(x.std(axis=1) > 0, x.std(axis=1), 1.0)
    unit = spread if ard else np.full_like(spread, np.sqrt((spread**2).mean()))
    x = x / unit[:, None]
    rows = _blocks(x, block_size, block_count, np.random.default_rng(training.seed))
    blocks = [replace(training, x=x).take(block) for block in rows]
    free = len(x) if ard else 1
    variances = []

    def objective(logs: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient, variance = _objective(logs, kind, blocks, len(x))
        variances.append(variance)
        return value, gradient

    with one_blas_thread():
        found = scipy.optimize.minimize(
            objective,
            np.log([np.sqrt(len(x)) * (4 if kind == 0 else 1)] * free + [0.03]),
            jac=True,
            method="L-BFGS-B",
            bounds=np.log([_LENGTHS] * free + [_NOISES]),
            options={"maxiter": 40, "ftol": 1e-6, "gtol": 3e-4},
        )
    return Hyperparameters(np.exp(found.x[:-1]) * unit, float(np.exp(found.x[-1])), variances[-1])
