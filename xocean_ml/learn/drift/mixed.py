"""A linear model in which each group of weights is drawn from a normal distribution of unknown width."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy
from scipy.linalg import cho_factor, cho_solve

#: The variance of weights that are free, for columns and a target of about unit size.
FREE = 1e6
_MOST_DOUBLINGS = 10


@dataclass(frozen=True)
class Solution:
    weights: np.ndarray
    covariance: np.ndarray
    #: The noise's variance, by which all other variances are multiplied.
    noise: float
    #: Twice the negative log likelihood.
    misfit: float


class MixedModel:
    """`groups` names each column's group. Errors are independent and alike."""

    def __init__(self, columns: np.ndarray, y: np.ndarray, groups: np.ndarray) -> None:
        self.gram, self.moments, self.squares = columns.T @ columns, columns.T @ y, float(y @ y)
        self.groups, self.count = groups, y.size

    def solve(self, variances: Mapping[str, float]) -> Solution:
        """Groups that have no variance here are free."""
        priors = np.array([variances.get(group, FREE) for group in self.groups])
        root = np.sqrt(priors)
        factor = cho_factor(root[:, None] * self.gram * root + np.eye(root.size), check_finite=False)
        covariance = root[:, None] * cho_solve(factor, np.diag(root), check_finite=False)
        weights = covariance @ self.moments
        freedom = max(self.count - int((priors == FREE).sum()), 1)
        noise = max(self.squares - self.moments @ weights, 1e-12 * self.squares, 1e-300) / freedom
        misfit = freedom * np.log(noise) + 2 * np.log(factor[0].diagonal()).sum()
        return Solution(weights, covariance * noise, noise, float(misfit))

    def _noticed(self, group: str) -> float:
        """The variance at which the data just begin to show a group's weights."""
        return 1 / (self.gram.diagonal()[self.groups == group].mean() + 1e-12)

    def likeliest(self, most: Mapping[str, float]) -> dict[str, float]:
        """The groups' variances, none above its `most`."""
        names = [name for name in most if name in self.groups]
        members = np.array([self.groups == name for name in names], float).reshape(len(names), -1)
        noticed = np.log([self._noticed(name) for name in names])
        ceilings = np.log([most[name] for name in names])
        starts = np.minimum(noticed, ceilings)

        def misfit(logs: np.ndarray) -> tuple[float, np.ndarray]:
            found = self.solve(dict(zip(names, np.exp(logs), strict=True)))
            used = members @ (found.covariance.diagonal() + found.weights**2) / found.noise
            return found.misfit, members.sum(axis=1) - used / np.exp(logs)

        bounds = np.column_stack([starts - 12, ceilings])
        logs = scipy.optimize.minimize(misfit, starts, jac=True, method="L-BFGS-B", bounds=bounds).x
        return dict(zip(names, np.exp(logs), strict=True))

    def largest_plausible(self, variances: Mapping[str, float], group: str) -> float:
        """A group's variance, raised by about one standard error."""
        allowed, variance = self.solve(variances).misfit + 1, variances[group]
        for _ in range(_MOST_DOUBLINGS):
            larger = max(2 * variance, self._noticed(group) / 16)
            if self.solve({**variances, group: larger}).misfit > allowed:
                break
            variance = larger
        return variance
