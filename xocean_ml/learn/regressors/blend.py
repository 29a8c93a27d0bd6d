"""Weighted means of regressors."""

from dataclasses import dataclass

import numpy as np
import scipy

from xocean_ml.learn.regressors.base import Regressor, require
from xocean_ml.learn.storage import stored

_LEAST_WEIGHT = 0.03
#: The pull towards the prior weights, relative to the mean squared error: folds are few and noisy.
_SHRINKAGE = 2.0


def combine(weights: np.ndarray, means: np.ndarray, spreads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The blend of (part, sample) predictions, and a spread that includes their disagreement."""
    mean = np.einsum("p,pn->n", weights, means)
    return mean, np.sqrt(np.einsum("p,pn->n", weights, spreads**2 + (means - mean) ** 2))


def choose_weights(prior: np.ndarray, means: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Weights that are not negative and sum to 1, from held-out (part, sample) predictions."""
    errors = means - truth
    # Each sample is scaled down by its typical error, so that this is nearly least absolute error.
    typical = np.abs(errors).mean(axis=0)
    if not typical.any():
        return prior
    errors = errors / np.sqrt(typical + 0.1 * typical.mean())
    errors /= np.sqrt((errors**2).mean(axis=1).min() * truth.size) + 1e-12 * np.abs(errors).max()
    pull, held = np.sqrt(_SHRINKAGE), 100.0
    system = np.vstack([errors.T, pull * np.eye(prior.size), np.full(prior.size, held)])
    weights = scipy.optimize.nnls(system, np.concatenate([np.zeros(truth.size), pull * prior, [held]]))[0]
    weights[weights < _LEAST_WEIGHT * weights.sum()] = 0
    return weights / weights.sum()


@stored
@dataclass(frozen=True)
class Blend(Regressor):
    names: tuple[str, ...]
    parts: tuple[Regressor, ...]
    weights: np.ndarray

    def reweighted(self, weights: np.ndarray) -> "Blend":
        """With new weights, and without the parts that get none."""
        kept = np.flatnonzero(weights)
        return Blend(tuple(self.names[k] for k in kept), tuple(self.parts[k] for k in kept), weights[kept])

    def predict(self, x: np.ndarray) -> np.ndarray:
        return np.einsum("p,pn->n", self.weights, np.array([part.predict(x) for part in self.parts]))

    def predict_with_spread(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means, spreads = np.array([part.predict_with_spread(x) for part in self.parts]).swapaxes(0, 1)
        return combine(self.weights, means, spreads)

    @property
    def _pooled(self) -> bool:
        """Whether the parts are ensembles of one size and weight, whose members can stand side by side."""
        return (
            len({(part.member_count, weight) for part, weight in zip(self.parts, self.weights, strict=True)})
            == 1
        )

    @property
    def member_count(self) -> int:
        return sum(part.member_count if self._pooled else 1 for part in self.parts)

    def members(self, x: np.ndarray) -> np.ndarray:
        return np.vstack([part.members(x) if self._pooled else part.predict(x) for part in self.parts])

    def check(self, width: int) -> None:
        require(len(self.parts) == self.weights.size > 0)
        for part in self.parts:
            part.check(width)
