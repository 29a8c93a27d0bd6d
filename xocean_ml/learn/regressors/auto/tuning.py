"""The lengths and variances of kriging, by the likelihood of blocks of samples taken as independent."""

from dataclasses import dataclass, replace

import numpy as np
import scipy
from scipy.linalg import lapack

from xocean_ml.compute.blocks import rows_of_arrays
from xocean_ml.compute.nearest import compact_order
from xocean_ml.compute.threads import map_threads
from xocean_ml.learn.regressors.auto.covariance import PLACE_ROWS, fill_lower, slopes

_CLUMP, _BLOCK, _BLOCKS, _STEPS = 32, 256, 8, 20
#: The pull of each logarithm towards its usual value, and of each feature's length towards the others'.
_PULL, _LENGTH_PULL = 0.3, 1.0
#: Noise follows Student's t with these degrees of freedom.
_FREEDOM = 4
#: Single precision needs the noise to be this share of the signal at least.
_LEAST_NOISE = 1e-3


@dataclass(frozen=True)
class Sites:
    """Samples, or means of them, with a target of about unit variance."""

    x: np.ndarray
    #: (3, site) unit vectors, or zeros.
    place: np.ndarray
    #: (2, site) numbers of the cruise and the station.
    groups: np.ndarray
    y: np.ndarray
    weights: np.ndarray

    def take(self, rows: np.ndarray) -> "Sites":
        return Sites(**rows_of_arrays(self, rows))


def scaled_points(x: np.ndarray, place: np.ndarray, lengths: np.ndarray, unknown: float) -> np.ndarray:
    """Points as the kernels take them. Those with no place lie at `unknown` along a fourth axis."""
    points = np.zeros((PLACE_ROWS + -(-len(x) // 4) * 4, x.shape[1]), np.float32)
    points[:3], points[3] = place / lengths[0], unknown * ~place.any(axis=0)
    points[PLACE_ROWS : PLACE_ROWS + len(x)] = x / lengths[1:, None]
    return points


@dataclass(frozen=True)
class Settings:
    """The noise; a, b, c and s of the covariance; the cruise's and the station's variance; and the lengths."""

    values: np.ndarray

    @classmethod
    def usual(cls, width: int) -> "Settings":
        return cls(np.array([0.1, 0.3, 0.5, 0.2, 2.0, 0.02, 0.02, 0.2, *[1.5 * np.sqrt(width)] * width]))

    @property
    def shape(self) -> tuple[np.float32, ...]:
        rough, smooth, near, rate = self.values[1:5]
        return tuple(np.array([rough + smooth, smooth, near, rate], np.float32))

    @property
    def lengths(self) -> np.ndarray:
        return self.values[7:]

    def points(self, sites: Sites) -> np.ndarray:
        return scaled_points(sites.x, sites.place, self.lengths, 100.0)

    def noise(self, weights: np.ndarray) -> np.ndarray:
        return self.values[0] / weights + _LEAST_NOISE * (0.2 + self.values[1:4].sum()) / weights.clip(max=1)

    def matrix(self, sites: Sites, dtype: type, threads: int = 1) -> np.ndarray:
        """The lower triangle of the sites' covariance, with a unit variance for the overall level."""
        out: np.ndarray = np.zeros((sites.y.size, sites.y.size), dtype)
        points = self.points(sites)
        shared = tuple(np.array([1, *self.values[5:7]], np.float32))
        groups = np.ascontiguousarray(sites.groups)
        map_threads(
            lambda first: fill_lower(self.shape, points, groups, shared, first, threads, out), range(threads)
        )
        out.flat[:: len(out) + 1] += self.noise(sites.weights)
        return out


def _inverse(settings: Settings, block: Sites) -> tuple[np.ndarray, np.ndarray, float]:
    """The lower triangle of the inverse covariance, that times the target, and the log determinant."""
    factor, _ = lapack.dpotrf(settings.matrix(block, float).T, overwrite_a=True, clean=False)
    solved, log_determinant = lapack.dpotrs(factor, block.y)[0], 2 * np.log(factor.diagonal()).sum()
    return lapack.dpotri(factor, overwrite_c=True)[0].T, solved, log_determinant


def _misfit(settings: Settings, block: Sites) -> np.ndarray:
    """Twice the negative log likelihood, and then its gradient by the settings' logarithms."""
    inverse, solved, log_determinant = _inverse(settings, block)
    pull = (inverse - np.outer(solved, solved)).astype(np.float32)
    own = pull.diagonal().copy()
    pull.flat[:: len(pull) + 1] /= 2
    found = 2 * slopes(settings.shape, settings.points(block), np.ascontiguousarray(block.groups), pull)
    gradient = np.append(own @ (1 / block.weights), found[: settings.values.size - 1])
    gradient[2] += gradient[1]
    gradient[1:4] += _LEAST_NOISE * own @ (1 / block.weights.clip(max=1))
    gradient[:7] *= settings.values[:7]
    return np.append(block.y @ solved + log_determinant, gradient)


def _runs(order: np.ndarray, size: int) -> list[np.ndarray]:
    return np.split(order, range(size, order.size, size))


def without_outliers(settings: Settings, sites: Sites) -> Sites:
    """With less weight on the sites that their neighbours do not bear out."""
    weights = sites.weights.copy()
    for rows in _runs(compact_order(settings.points(sites), _BLOCK // 2), _BLOCK // 2):
        inverse, solved, _ = _inverse(settings, sites.take(rows))
        variance, noise = 1 / inverse.diagonal(), settings.noise(weights[rows])
        excess = np.maximum((solved**2 * variance - 1) / (_FREEDOM + 1) - 0.2, 0)
        weights[rows] *= noise / (noise + excess * variance)
    return replace(sites, weights=weights)


def tuned(sites: Sites, start: Settings, seed: int) -> Settings:
    """Blocks are made of clumps of neighbours: clumps show the noise, and their spacing the lengths."""
    clumps = _runs(compact_order(Settings.usual(len(sites.x)).points(sites), _CLUMP), _CLUMP)
    order = np.concatenate([clumps[n] for n in np.random.default_rng(seed).permutation(len(clumps))])
    blocks = [sites.take(rows) for rows in _runs(order, _BLOCK)[:_BLOCKS]]
    usual, count = np.log(Settings.usual(len(sites.x)).values), sum(block.y.size for block in blocks)

    def objective(logs: np.ndarray) -> tuple[float, np.ndarray]:
        total = np.sum([_misfit(Settings(np.exp(logs)), block) for block in blocks], axis=0)
        moved = logs - usual
        apart = np.append(np.zeros(8), moved[8:] - moved[8:].mean())
        penalty = _PULL * moved @ moved + _LENGTH_PULL * apart @ apart
        return (total[0] + penalty) / count, (
            total[1:] + 2 * _PULL * moved + 2 * _LENGTH_PULL * apart
        ) / count

    found = scipy.optimize.minimize(
        objective,
        np.log(start.values),
        jac=True,
        method="L-BFGS-B",
        bounds=np.column_stack([usual - 7, usual + 4]),
        options={"maxfun": _STEPS, "ftol": 1e-5},
    )
    return Settings(np.exp(found.x))
