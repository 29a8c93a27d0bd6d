"""Each cruise's offset, estimated together with the field by a Gaussian process of several terms.

A cruise shows an offset only as far as the other terms cannot explain it, so a lone cruise gets a wide error.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy.linalg
from scipy.spatial.distance import cdist
from scipy.special import ndtri

from xocean_ml.grid.geometry.sphere import EARTH_RADIUS, cell_numbers, unit_vectors
from xocean_ml.learn.features.crowding import group_numbers, layer_and_month
from xocean_ml.learn.features.samples import Samples

#: Rows are averaged by cruise, layer, month and cell of this many degrees.
_STATION_DEGREES = 0.25
#: How many of those means take part: in the estimate, and in finding the sizes of the terms.
_MOST_MEANS, _MOST_FOR_SIZES = 1500, 600
_ROUNDS, _SIZE_ROUNDS, _ROUGHNESS_ROUNDS, _FEWEST = 15, 4, 4, 30
#: Among the terms, those that belong to one cruise alone: its weather, its stations and its noise.
_OWN_TERMS = slice(-4, -1)
#: Offsets follow Student's t with these degrees of freedom, so that a lone large one is not shrunk away.
_FREEDOM = 3
#: Nothing is taken off unless some cruise differs at this level, for all the cruises together.
_CHANCE = 0.02


@dataclass(frozen=True)
class _Estimate:
    """By cruise, in units of the target's spread."""

    #: From the cruise's own samples against all the others', and its standard error.
    offset: np.ndarray
    std: np.ndarray
    #: Shrunk towards zero as far as it is in doubt.
    removed: np.ndarray


def _terms(x: np.ndarray, points: np.ndarray, cruise: np.ndarray, station: np.ndarray) -> np.ndarray:
    """(term, mean, mean) correlations of the field, of one cruise's own weather, and of one station's."""
    unlike = (cdist(x.T, x.T) / np.sqrt(len(x))).astype(np.float32)
    km = (cdist(points, points) * (EARTH_RADIUS / 1000)).astype(np.float32)
    alike, near, regional = np.exp(-unlike), np.exp(-km / 400), np.exp(-km / 2500)
    return np.array(
        [
            x.T @ x / len(x),
            np.exp(-(unlike**2) / 2),
            alike,
            # One size for both, or a real drift along a section would pass for its legs' offsets.
            regional * (1 + alike),
            near,
            near * alike,
            near * alike * (cruise[:, None] == cruise),
            station[:, None] == station,
        ],
        np.float32,
    )


def _inverse(covariance: np.ndarray) -> np.ndarray:
    """With a term for the overall level."""
    whole = covariance + 1 + 1e-6 * np.eye(len(covariance))
    return scipy.linalg.inv(whole, assume_a="pos", check_finite=False)


def _sizes(terms: np.ndarray, y: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Better variances for the terms, by MacKay's updates towards the greatest likelihood."""
    flat = terms.reshape(len(terms), -1)
    for _ in range(_SIZE_ROUNDS):
        inverse = _inverse((sizes @ flat).reshape(y.size, y.size))
        solved = inverse @ y
        explained, expected = flat @ np.outer(solved, solved).ravel(), flat @ inverse.ravel()
        sizes = (sizes * (explained / expected).clip(0.1, 10)).clip(1e-7)
    return sizes


class Offsets:
    """The offsets of some samples' cruises. `removed` can be asked again for each fold's own samples."""

    def __init__(self, samples: Samples, x: np.ndarray, seed: int) -> None:
        self.samples = samples
        labels = pd.Series(samples.places["cruise"].values).replace("", np.nan)
        #: -1 for a row without a label, which takes no part.
        self.cruise, self.labels = pd.factorize(labels, sort=True)
        y = samples.target.forward(samples.values) - samples.offsets
        self.spread = float(y.std()) or 1.0
        self.y = (y - y.mean()) / self.spread
        lat, lon = samples.place("lat"), samples.place("lon")
        station = group_numbers(self.cruise, cell_numbers(lat, lon, _STATION_DEGREES))
        group = group_numbers(station, *layer_and_month(samples.places))
        first = np.unique(group, return_index=True)[1]
        first = first[(self.cruise[first] >= 0) & np.isfinite(lat + lon)[first]]
        first = np.random.default_rng(seed).permutation(first)
        # Every cruise keeps a mean, and small ones keep more of theirs than large ones.
        rank = pd.Series(first).groupby(self.cruise[first]).cumcount().to_numpy()
        turn = rank / np.sqrt(np.bincount(self.cruise[first])[self.cruise[first]])
        first = first[np.argsort(turn, kind="stable")[:_MOST_MEANS]]
        #: Each row's mean, or -1; and each mean's cruise.
        self.mean_of, self.owner = pd.Index(group[first]).get_indexer(group), self.cruise[first]
        self.is_known = first.size >= _FEWEST and np.unique(self.owner).size > 1
        if self.is_known:
            everything = np.arange(len(samples))
            centres = np.array([self._means(feature, everything) for feature in x])
            self._fit(_terms(centres, unit_vectors(lat[first], lon[first]), self.owner, station[first]))

    def _means(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        rows = rows[self.mean_of[rows] >= 0]
        mean, precision = self.mean_of[rows], self.samples.precision[rows]
        totals = np.bincount(mean, precision, self.owner.size)
        return np.bincount(mean, precision * values[rows], totals.size) / np.where(totals, totals, np.nan)

    def _fit(self, terms: np.ndarray) -> None:
        """Find the terms' sizes, and in turn how rough each cruise's own samples are.

        A bias shifts all of a cruise's samples alike. One in a river's plume is rough, and so proves little.
        """
        everything, few = np.arange(len(self.samples)), slice(_MOST_FOR_SIZES)
        y, noise = self._means(self.y, everything), self._means(1 / self.samples.precision, everything)
        terms = np.concatenate([terms, [np.diag(noise), self.owner[:, None] == self.owner]], dtype=np.float32)
        sizes, counts = np.full(len(terms), 0.1), np.bincount(self.owner)
        for _ in range(_ROUGHNESS_ROUNDS):
            sizes = _sizes(terms[:, few, few].astype(float), y[few], sizes)
            inverse = _inverse(np.tensordot(sizes, terms, 1))
            surprises = (inverse @ y) ** 2 / inverse.diagonal()
            rougher = np.sqrt((np.bincount(self.owner, surprises) + 2) / (counts + 2))[self.owner]
            terms[_OWN_TERMS] *= np.outer(rougher, rougher)
        sizes = _sizes(terms[:, few, few].astype(float), y[few], sizes)
        self.covariance = np.tensordot(sizes[:-1], terms[:-1], 1) + 1 + 1e-6 * np.eye(y.size)
        self.typical_variance = sizes[-1]

    def _estimate(self, rows: np.ndarray) -> _Estimate:
        y = self._means(self.y, rows)
        seen = np.isfinite(y)
        member = (self.owner[seen, None] == np.arange(self.labels.size)).astype(float)
        factor = scipy.linalg.cho_factor(self.covariance[np.ix_(seen, seen)], check_finite=False)
        solved = scipy.linalg.cho_solve(factor, member, check_finite=False)
        information, evidence = member.T @ solved, solved.T @ y[seen]
        priors, is_seen = np.full(self.labels.size, self.typical_variance), member.any(axis=0)
        found = self._settled(information, evidence, priors, is_seen)
        is_clear = np.abs(found.offset / found.std) > ndtri(1 - _CHANCE / 2 / self.labels.size)
        if not is_clear.any():
            return replace(found, removed=np.zeros(priors.size))
        # From a narrow start, one large offset among many of none would stay shrunk to nothing.
        return self._settled(information, evidence, np.where(is_clear, found.offset**2, priors), is_seen)

    def _settled(
        self, information: np.ndarray, evidence: np.ndarray, priors: np.ndarray, is_seen: np.ndarray
    ) -> _Estimate:
        """Estimate the offsets and each one's prior variance in turn."""
        for _ in range(_ROUNDS):
            posterior, used = np.linalg.inv(information + np.diag(1 / priors)), priors
            shrunk, variance = posterior @ evidence, posterior.diagonal()
            priors = (_FREEDOM * self.typical_variance + shrunk**2 + variance) / (_FREEDOM + 1)
        own_precision = np.where(is_seen, np.maximum(1 / variance - 1 / used, 1e-12), np.nan)
        return _Estimate(shrunk / variance / own_precision, own_precision**-0.5, shrunk)

    def removed(self, rows: np.ndarray) -> np.ndarray:
        """What to take off every sample on the fitted scale, as the samples `rows` alone show it."""
        return np.append(self._estimate(rows).removed * self.spread, 0.0)[self.cruise]

    def table(self) -> pd.DataFrame:
        found = self._estimate(np.arange(len(self.samples)))
        columns = {"offset": found.offset, "error": ndtri(0.95) * found.std, "removed": found.removed}
        counts = np.bincount(self.cruise[self.cruise >= 0])
        return pd.DataFrame(
            {"cruise": self.labels} | {k: v * self.spread for k, v in columns.items()} | {"samples": counts}
        )
