"""A method's fits to all the samples and to parts of them, for each kind of input."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from xocean_ml.compute.threads import map_threads, one_blas_thread
from xocean_ml.learn.features.predictors import Encoder
from xocean_ml.learn.features.samples import Samples
from xocean_ml.learn.regressors.base import Regressor
from xocean_ml.learn.regressors.methods import Method

#: Ensembles are validated with at most this many members; more change the mean very little.
_VALIDATION_MEMBERS = 100
#: Measured predictors get a regressor of their own if they differ from the grid's by this share of their spread.
_LEAST_DIFFERENCE = 0.03


class Fits:
    """Each fit starts afresh."""

    def __init__(self, method: Method, samples: Samples) -> None:
        self.method, self.samples = method, samples

    def to(self, rows: np.ndarray, offsets: np.ndarray) -> tuple[Encoder, Regressor]:
        """Fit to some samples, less their offsets."""
        method = self.method
        if rows.size < len(self.samples) and method.settings.get("members", 0) > _VALIDATION_MEMBERS:
            method = replace(method, options={**method.options, "members": _VALIDATION_MEMBERS})
        return method.fit(replace(self.samples, offsets=offsets).take(rows))

    def to_all(self) -> tuple[Encoder, Regressor]:
        return self.to(np.arange(len(self.samples)), self.samples.offsets)

    def get_ready_for_folds(self) -> None:
        """Do the work that they share."""

    def each(self, function: Callable[[Any], Any], folds: Iterable[Any]) -> list[Any]:
        """Run folds one by one, since each fit uses all the cores."""
        return [*map(function, folds)]


class SharedFits(Fits):
    """The default method's, which share their scaling and the tuning of kriging."""

    def __init__(self, method: Method, samples: Samples, encoder: Encoder) -> None:
        super().__init__(method, samples)
        self.encoder, self.auto = encoder, method.auto_fits(encoder, samples)

    def to(self, rows: np.ndarray, offsets: np.ndarray) -> tuple[Encoder, Regressor]:
        y = self.samples.target.forward(self.samples.values) - offsets
        return self.encoder, self.auto.fit(rows, y[rows])

    def get_ready_for_folds(self) -> None:
        self.auto.kriging.inverse  # noqa: B018  Made here, it has all the cores.

    def each(self, function: Callable[[Any], Any], folds: Iterable[Any]) -> list[Any]:
        with one_blas_thread():
            return map_threads(function, folds)


class FitsByInput(NamedTuple):
    """For a grid's predictors, and for a ship's own. Often the two are one."""

    for_map: Fits
    for_measured: Fits


def fits_for(method: Method, samples: Samples) -> FitsByInput:
    """Only the default method learns from each kind of input apart."""
    if method.name != "auto":
        fits = Fits(method, samples)
        return FitsByInput(fits, fits)
    mapped = samples.as_mapped()
    encoder = method.encoder(mapped)
    for_map = SharedFits(method, mapped, encoder)
    apart = np.abs(encoder(samples.columns) - encoder(mapped.columns)).mean(axis=1)
    is_alike = (apart <= _LEAST_DIFFERENCE * encoder(mapped.columns).std(axis=1)).all()
    if is_alike or not samples.measured_quantities:
        return FitsByInput(for_map, for_map)
    return FitsByInput(for_map, SharedFits(method, samples, encoder))
