"""The long-term term: a rate that varies smoothly with place and depth, times a clock that may bend."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.spatial.distance import cdist

from xocean_ml.compute.blocks import pointwise, run_blocks
from xocean_ml.grid.geometry.sphere import unit_vectors
from xocean_ml.learn.features.samples import Samples
from xocean_ml.learn.regressors.base import require
from xocean_ml.learn.storage import stored
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.door.uncertainty import YEARLY_RATIO, ErrorStructure

#: What a rate depends on, and how many rates are best computed at once.
PLACE, BLOCK = ("lat", "lon", "depth"), 4096
#: The kinds of pattern in a rate: how fast each changes along a unit vector's three parts and with depth.
KINDS = {
    "layers": (0, 0, 0, 1),
    "belts": (0, 0, 2.5, 1),
    "gradients": (1 / 3, 1 / 3, 1 / 3, 1 / 3),
    "regions": (1, 1, 1, 1),
}
#: Where no ship sailed, the rate is in doubt by this share of itself, beyond what the samples show.
_UNSEEN_SHARE = 0.5
#: Over as many years as the samples span, the rate may wander by this share of itself at least.
_LEAST_WANDER = 0.3
_FARTHEST_YEARS = 200
#: A rate's error is the same in every season.
_ALL_MONTHS = 1e9
#: The `structure` of a rate that is one number.
EVERYWHERE_ALIKE = {"systematic_share": 1.0, "correlated_share": 0.0, "horizontal_km": 1e4, "vertical_m": 5e4}


def root_depth(depth: np.ndarray) -> np.ndarray:
    """Rates change fastest near the surface."""
    return np.sqrt(np.maximum(depth, 0))


def likeness(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Nothing is like an unknown point."""
    return np.nan_to_num(np.exp(-cdist(points, centres, "sqeuclidean") / 2))


def independent(centres: np.ndarray) -> np.ndarray:
    """What turns `likeness` to these centres into a few functions whose weights are independent."""
    sizes, directions = np.linalg.eigh(likeness(centres, centres))
    kept = sizes > 1e-4 * sizes.max()
    return directions[:, kept] / np.sqrt(sizes[kept])


@stored
@dataclass(frozen=True)
class Patterns:
    """Smooth functions of which a rate is a sum: a constant, and some of each of `KINDS`."""

    #: What divides a unit vector's three parts and the root of the depth.
    lengths: np.ndarray
    #: (centre, 4), so divided. They are spread evenly through the sampled waters.
    centres: np.ndarray
    #: For each of `KINDS`: what turns the likenesses to the centres into functions whose weights are independent.
    bases: tuple[np.ndarray, ...]

    @classmethod
    def around(cls, lengths: np.ndarray, centres: np.ndarray) -> "Patterns":
        return cls(lengths, centres, tuple(independent(centres * stretch) for stretch in KINDS.values()))

    @property
    def has_depth(self) -> bool:
        return bool(self.centres[:, -1].any())

    def points(self, lat: np.ndarray, lon: np.ndarray, depth: np.ndarray) -> np.ndarray:
        roots = root_depth(depth) if self.has_depth else np.zeros(lat.size)
        return np.column_stack([unit_vectors(lat, lon), roots]) / self.lengths

    def at(self, points: np.ndarray) -> dict[str, np.ndarray]:
        """(point, function) for each kind. A row's squares sum to 1 among the samples."""
        found = {}
        for (kind, stretch), basis in zip(KINDS.items(), self.bases, strict=True):
            used = np.flatnonzero(stretch)
            found[kind] = likeness((points * stretch)[:, used], (self.centres * stretch)[:, used]) @ basis
        return found


class Change(NamedTuple):
    """A `Drift` at some places and times."""

    rate: np.ndarray
    rate_std: np.ndarray
    #: Years since the samples' mean date.
    since: np.ndarray
    clock: np.ndarray
    clock_std: np.ndarray
    is_in_reach: np.ndarray

    def shift(self) -> np.ndarray:
        return self.rate * self.clock

    def tilt(self) -> np.ndarray:
        """The standard error of the shift, negative before the mean date."""
        variance = (self.rate_std * self.since) ** 2 + (self.rate * self.clock_std) ** 2
        return np.copysign(np.sqrt(variance), self.since)


@stored
@dataclass(frozen=True)
class Drift:
    """shift = rate(place) x clock(year), on the fitted scale. It is about zero at the samples' mean date."""

    #: False for a model without "year". Its rate is zero, with an error as large as the drift that it ignores.
    is_fitted: bool
    middle: float
    #: Years at even steps from the first sample to the last.
    knots: np.ndarray
    #: Of the constant and the patterns.
    weights: np.ndarray
    covariance: np.ndarray
    #: The samples' rate as a mean over their waters, its standard error, and whether an ignored one is beyond doubt.
    mean_rate: float
    mean_rate_std: float
    #: The fields of an `ErrorStructure` for the rate.
    structure: dict[str, float]
    is_clear: bool = False
    patterns: Patterns | None = None
    #: The variances of each kind's weights before any sample is seen.
    priors: np.ndarray = field(default_factory=lambda: np.zeros(len(KINDS)))
    #: At the knots: the clock, less the years since `middle`.
    bend: np.ndarray = field(default_factory=lambda: np.zeros(2))
    #: The variance of the clock's pace at either end, and its growth with each year beyond.
    pace_variance: np.ndarray = field(default_factory=lambda: np.zeros(2))
    wander: float = 0.0
    #: The mean correlation of the rate's errors between the sampled waters.
    correlation: float = 1.0
    #: How far a single year lies off the trend, in all waters alike.
    yearly_std: float = 0.0

    @property
    def first(self) -> float:
        return float(self.knots[0])

    @property
    def last(self) -> float:
        return float(self.knots[-1])

    def rates(self, lat: np.ndarray, lon: np.ndarray, depth: np.ndarray) -> list[np.ndarray]:
        """The change per year and its standard error."""
        if self.patterns is None:
            return [np.full(lat.size, self.weights[0]), np.full(lat.size, np.sqrt(self.covariance[0, 0]))]
        parts = self.patterns.at(self.patterns.points(lat, lon, depth))
        functions = np.column_stack([np.ones(lat.size), *parts.values()])
        rate = functions @ self.weights
        variance = ((functions @ self.covariance) * functions).sum(axis=1)
        unseen = {kind: (1 - (part**2).sum(axis=1)).clip(0) for kind, part in parts.items()}
        variance += self.priors @ [*unseen.values()] + (_UNSEEN_SHARE * rate * unseen["regions"] ** 4) ** 2
        return [rate, np.sqrt(variance)]

    def _beyond(self, years: np.ndarray) -> np.ndarray:
        """Years after the last sample, or as a negative number before the first."""
        return years - years.clip(self.first, self.last)

    def clock(self, years: np.ndarray) -> np.ndarray:
        """Beyond the samples it keeps the pace that it had at their end."""
        paces, beyond = np.diff(self.bend) / np.diff(self.knots), self._beyond(years)
        bend = np.interp(years, self.knots, self.bend) + beyond * np.where(beyond > 0, paces[-1], paces[0])
        return years - self.middle + bend

    def _clock_std(self, years: np.ndarray) -> np.ndarray:
        """In years: none among the samples, and growing ever faster beyond them."""
        beyond = self._beyond(years)
        wander = max(self.wander, _LEAST_WANDER**2 / (self.last - self.first))
        pace_variance = np.where(beyond > 0, self.pace_variance[-1], self.pace_variance[0])
        # One place strays further than the mean of all, in the future as it did among the samples.
        return np.abs(beyond) * np.sqrt(
            (pace_variance + wander * np.abs(beyond) / 3) / max(self.correlation, 0.25)
        )

    def _times(self, years: np.ndarray) -> list[np.ndarray]:
        reach = (self.last - self.first) / 2 if self.is_fitted else np.inf
        return [
            years - self.middle,
            self.clock(years),
            self._clock_std(years),
            np.abs(self._beyond(years)) <= reach,
        ]

    def checked(self, years: xr.Variable) -> xr.Variable:
        """Years of two digits, and the year 1 of a climatology or a model run, are no dates to predict for."""
        if (far := np.abs(self._beyond(years.values)) > _FARTHEST_YEARS).any():
            raise ValueError(
                f"The year {int(years.values[far].flat[0])} lies over {_FARTHEST_YEARS} years from the samples, of "
                f"{int(self.first)} to {int(self.last)}. Give true years, or drop 'time' and pass year=."
            )
        return years

    def rates_in(self, inputs: Inputs) -> list[xr.Variable]:
        """`rates` at a Dataset's places. An unknown place gets the rate that all share, with a wider error."""
        needed = PLACE if self.patterns and self.patterns.has_depth else PLACE[:2] * bool(self.patterns)
        unknown = xr.Variable((), np.nan)
        place = [inputs.get(name) if name in needed and inputs.has(name) else unknown for name in PLACE]
        return pointwise(self.rates, place, 2, BLOCK)

    def change_in(self, inputs: Inputs, years: xr.Variable) -> list[xr.Variable]:
        """The fields of a `Change`."""
        return [*self.rates_in(inputs), *pointwise(self._times, [years], 4)]

    def tilt_attrs(self) -> dict[str, object]:
        structure = ErrorStructure("none", months=_ALL_MONTHS, **self.structure)
        return structure.to_attrs() | {YEARLY_RATIO: self.yearly_std / self.mean_rate_std}

    def shifts(self, samples: Samples) -> np.ndarray:
        if not self.is_fitted:
            return np.zeros(len(samples))
        return self.rates_of(samples) * self.clock(samples.place("year"))

    def rates_of(self, samples: Samples) -> np.ndarray:
        rate, _ = run_blocks(self.rates, [samples.place(name) for name in PLACE], 2, BLOCK)
        return rate

    def check(self) -> None:
        parts = self.patterns.at(self.patterns.centres).values() if self.patterns else []
        count = 1 + sum(part.shape[1] for part in parts)
        require(self.weights.shape == (count,) and self.covariance.shape == (count, count))
        require(self.bend.shape == self.knots.shape and self.last > self.first)
