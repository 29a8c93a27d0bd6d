"""A quick, blind guess at each sample from its likes on other cruises or stations, whatever the method."""

import math

import numpy as np
from scipy.spatial import KDTree

from xocean_ml.compute.threads import thread_count
from xocean_ml.learn.features.predictors import Encoder
from xocean_ml.learn.features.samples import Samples
from xocean_ml.learn.regressors.linear import plane
from xocean_ml.learn.validation import dealing

_COUNT, _FOLDS, _MOST_CANDIDATES = 11, 4, 4000


class Neighbours:
    """Each sample's nearest others among the predictors, none of them from its own cruise or station."""

    def __init__(self, samples: Samples) -> None:
        self.weights = samples.weights
        self.x = Encoder.fit(samples.predictors, samples.columns, "zscore", self.weights)(samples.columns)
        units = dealing.units(samples.places)
        fold = dealing.deal(samples.places, np.arange(len(samples)) if units is None else units, _FOLDS, 0)
        self.nearest = np.empty((len(samples), _COUNT), int)
        for number in np.unique(fold):
            others = np.flatnonzero((fold != number) & samples.spaced)
            if others.size:
                others = others[:: math.ceil(others.size / _MOST_CANDIDATES)]
            else:
                others = np.flatnonzero(fold != number)
            ranks = np.arange(_COUNT) % others.size + 1
            tree = KDTree(self.x[:, others].T)
            found = tree.query(self.x[:, fold == number].T, ranks, eps=0.5, workers=thread_count())[1]
            self.nearest[fold == number] = others[found]

    def median(self, y: np.ndarray) -> np.ndarray:
        """A guess that a few wrong values cannot move."""
        return np.median(y[self.nearest], axis=1)

    def mean(self, y: np.ndarray, precision: np.ndarray) -> np.ndarray:
        """A closer guess: a plane, plus the neighbours' mean departure from it."""
        trend = plane(self.x, y, self.weights * precision).predict(self.x)
        return trend + np.average((y - trend)[self.nearest], 1, precision[self.nearest])
