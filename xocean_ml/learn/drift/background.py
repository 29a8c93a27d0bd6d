"""What a trend must be told apart from: the field itself, and all that a cruise or a station has of its own.

Ships do not return to the same places, so a change of route looks like a change of the ocean. Kriging the field
together with the trend puts that doubt into the trend's error.
"""

import numpy as np
import pandas as pd
from scipy.linalg import cholesky, solve_triangular

from xocean_ml.compute.threads import thread_count
from xocean_ml.grid.geometry.sphere import cell_numbers, unit_vectors
from xocean_ml.learn.features.crowding import group_numbers, layer_and_month
from xocean_ml.learn.features.samples import Samples
from xocean_ml.learn.regressors.auto.tuning import Settings, Sites, tuned, without_outliers

MOST_SITES = 2000
#: Rows of one cruise, month and layer are averaged in the smallest of these cells that leaves few enough.
_CELL_DEGREES = (0.01, 0.5, 1.0, 2.5, 5.0)
#: Without labels, a cruise is the samples of one year in a cell of this many degrees.
_CRUISE_DEGREES = 20.0


def _cruises(samples: Samples, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    years = samples.place("year") // 1
    unlabelled = group_numbers(years, cell_numbers(lat, lon, _CRUISE_DEGREES))
    if "cruise" not in samples.places:
        return unlabelled
    labels, _ = pd.factorize(pd.Series(samples.places["cruise"].values).replace("", np.nan))
    # A time series keeps one label for decades.
    return group_numbers(np.where(labels < 0, -1 - unlabelled, labels), years)


class Background:
    """Means of the samples, called sites, and their covariance once the trend is gone."""

    def __init__(self, samples: Samples, x: np.ndarray, seed: int) -> None:
        self.precision, self.seed = samples.precision, seed
        lat, lon = (np.nan_to_num(samples.place(axis)) for axis in ("lat", "lon"))
        layer, month = layer_and_month(samples.places)
        cruise = _cruises(samples, lat, lon)
        for side in _CELL_DEGREES:
            station = group_numbers(cruise, month, cell_numbers(lat, lon, side))
            group = group_numbers(station, layer)
            if group.max() < MOST_SITES:
                break
        leaders = np.random.default_rng(seed).permutation(np.unique(group, return_index=True)[1])
        # Years with few samples keep more of theirs: they are most often the first, which fix the trend.
        year = group_numbers(samples.place("year")[leaders] // 1)
        turn = pd.Series(year).groupby(year).cumcount().to_numpy() / np.sqrt(np.bincount(year)[year])
        #: A row for each site, and each row's site or -1.
        self.leaders = leaders[np.argsort(turn, kind="stable")[:MOST_SITES]]
        self.site = pd.Index(group[self.leaders]).get_indexer(group)
        used = self.site >= 0
        self.sites = Sites(
            np.array([self.means(feature) for feature in x]),
            np.nan_to_num(unit_vectors(samples.place("lat"), samples.place("lon")))[self.leaders].T,
            np.array([cruise, station])[:, self.leaders],
            np.zeros(self.leaders.size),
            np.bincount(self.site[used], self.precision[used]),
        )
        self.settings = Settings.usual(len(x))
        self.covariance = np.empty((0, 0))

    def means(self, values: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """Each site's mean over some rows, and NaN if it has none of them."""
        rows = np.arange(values.size) if rows is None else rows
        rows = rows[self.site[rows] >= 0]
        site, precision = self.site[rows], self.precision[rows]
        totals = np.bincount(site, precision, self.leaders.size)
        return np.bincount(site, precision * values[rows], totals.size) / np.where(totals, totals, np.nan)

    def tune(self, detrended: np.ndarray) -> None:
        """Find the covariance, up to a factor, from each site's value without the trend."""
        y = (detrended - detrended.mean()) / (detrended.std() or 1.0)
        sites = Sites(**vars(self.sites) | {"y": y})
        self.settings = tuned(sites, self.settings, self.seed)
        trusted = without_outliers(self.settings, sites)
        self.covariance = self.settings.matrix(trusted, float, thread_count())

    def factor(self, seen: np.ndarray) -> np.ndarray:
        """The Cholesky factor among some sites."""
        return cholesky(self.covariance[np.ix_(seen, seen)], lower=True, overwrite_a=True, check_finite=False)


def whitened(factor: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(site, column) values, turned so that the background's errors are independent and alike."""
    return solve_triangular(factor, columns, lower=True, check_finite=False)
