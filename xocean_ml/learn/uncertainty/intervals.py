"""Intervals whose width follows how little the model knows, calibrated on held-out errors."""

from dataclasses import dataclass, replace

import numpy as np

from xocean_ml.learn.regressors.base import Regressor
from xocean_ml.learn.storage import stored
from xocean_ml.learn.uncertainty.domain import Domain

_LEVELS = np.linspace(0, 1, 1001)
#: Errors grow with distance from the nearest ship over about these ranges: a basin's, and an eddy field's.
_REMOTE_KM, _NEAR_KM = 3000.0, 200.0
#: The pull of each sign of doubt towards an equal share: errors come from few independent places.
_SHRINKAGE = 0.2
#: The places, among the signs, of the errors nearby and of the value's size.
_LOCAL, _SIZE = 2, 5
_HIGHEST_FLOOR = 4.0


def signs_of_doubt(
    distance: np.ndarray,
    local_error: np.ndarray,
    spread: np.ndarray,
    remoteness: np.ndarray,
    size: np.ndarray,
) -> np.ndarray:
    """(sign, sample) terms whose weighted sum is the squared scale of the error."""
    remote, away = (-np.expm1(-remoteness / reach) for reach in (_REMOTE_KM, _NEAR_KM))
    local = local_error**2
    return np.array([np.ones_like(distance), distance**2, local, spread**2, remote, size**2, away * local])


@stored
@dataclass(frozen=True)
class ErrorScale:
    """An error is `scale x score`, where the scores' sizes have these `quantiles` and this `rms`."""

    weights: np.ndarray
    largest: float
    quantiles: np.ndarray
    rms: float
    #: The scale's square is at least this many times that of the errors among the nearest samples.
    least: float = 0.0

    @classmethod
    def fit(cls, signs: np.ndarray, errors: np.ndarray, largest: float) -> "ErrorScale":
        """Fit the weights by the likelihood of Laplace errors, which outliers sway little."""
        from scipy.optimize import minimize

        size = np.abs(errors)
        typical, means = max(float(size.mean()), 1e-150), np.maximum(signs.mean(axis=1), 1e-300)
        terms, sizes, even = signs / means[:, None], size / typical, 1 / len(signs)

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            scale = np.sqrt(weights @ terms)
            value = np.mean(sizes / scale + np.log(scale)) + _SHRINKAGE * ((weights - even) ** 2).sum()
            return value, terms @ ((1 - sizes / scale) / scale**2) / (2 * size.size) + 2 * _SHRINKAGE * (
                weights - even
            )

        bounds = [(0.02, None)] + [(0.0, None)] * (len(signs) - 1)
        found = minimize(loss, np.full(len(signs), even), jac=True, bounds=bounds, method="L-BFGS-B").x
        weights = np.where(signs.any(axis=1), found / means, 0.0) * typical**2
        scale = np.sqrt(weights @ signs)
        score = size / scale
        # As in conformal prediction, few errors push the quantiles outwards.
        quantiles = np.quantile(score, np.minimum(_LEVELS * (1 + 1 / size.size), 1))
        rms = np.sqrt(np.mean(np.minimum(score, np.quantile(score, 0.995)) ** 2))
        return cls(weights, max(largest, float(np.quantile(scale, 0.99))), quantiles, float(rms))

    def widened(self, signs: np.ndarray, errors: np.ndarray) -> "ErrorScale":
        """With the floor at which 90 % intervals hold these errors. Being near a sample of another year is no
        help against this year's weather, which spatial splits cannot show.
        """
        if not errors.size or not self.reach(0.9):
            return self
        needed = np.abs(errors) / self.reach(0.9)
        floors = np.where(needed > self(signs), needed**2 / np.maximum(signs[_LOCAL], 1e-300), 0.0)
        return replace(self, least=min(float(np.quantile(floors, 0.9)), _HIGHEST_FLOOR))

    def variance(self, signs: np.ndarray) -> np.ndarray:
        variance = np.einsum("s,sn->n", self.weights, signs[: self.weights.size])  # Format 1 lacks the last.
        return np.maximum(variance, self.least * signs[_LOCAL]) if self.least else variance

    def with_size(self, variance: np.ndarray, size: np.ndarray | float) -> np.ndarray:
        """The scale, from the `variance` of signs that lacked the value's size."""
        return np.minimum(np.sqrt(variance + self.weights[_SIZE] * size**2), self.largest)

    def __call__(self, signs: np.ndarray) -> np.ndarray:
        return self.with_size(self.variance(signs), 0.0)

    def reach(self, level: float) -> float:
        """How many scales the interval reaches to either side."""
        return float(np.interp(level, _LEVELS, self.quantiles))


@stored
@dataclass(frozen=True)
class Calibration:
    domain: Domain
    #: The model is applicable within this distance of a training sample.
    threshold: float
    scale: ErrorScale
    #: The fields of an `ErrorStructure`.
    structure: dict[str, float]
    #: How far a prediction moves when its place is unknown, as a scale of error to add to the usual one.
    worth_of_place: float = 0.0


@stored
@dataclass(frozen=True)
class ForMeasured:
    """What replaces a model's own parts where these `quantities` were all measured."""

    quantities: tuple[str, ...]
    smearing: tuple[float, ...]
    calibration: Calibration | None
    #: None if the model's own serves.
    regressor: Regressor | None = None
