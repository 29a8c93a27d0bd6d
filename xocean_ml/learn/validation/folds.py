"""Fitting without each fold, and predicting it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from xocean_ml.learn.features.predictors import Encoder
from xocean_ml.learn.regressors.base import Regressor, in_blocks
from xocean_ml.learn.regressors.blend import Blend
from xocean_ml.learn.screening.screen import Screened
from xocean_ml.learn.validation.fits import Fits

#: The kinds of input: predictors as a map has them, and as a ship measures them.
MAP, MEASURED = "map", "measured"
#: A fold's training and test rows.
Rows: TypeAlias = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class View:
    """One kind of input, the samples that have it, and the fits that are to predict from it."""

    columns: np.ndarray
    usable: np.ndarray
    fits: Fits


@dataclass(frozen=True)
class Predicted:
    """Predictions as (part, sample), so that a blend can be weighted afterwards."""

    rows: np.ndarray
    means: np.ndarray
    spreads: np.ndarray


@dataclass(frozen=True)
class Fold:
    train: np.ndarray
    test: np.ndarray
    views: dict[str, Predicted]
    #: The numbers of some of the map's rows, and (part, predictor, row) with each predictor shuffled in turn.
    permuted: np.ndarray
    shuffled: np.ndarray
    #: Every sample's offset, as the training samples show it.
    offsets: np.ndarray


def _parts(regressor: Regressor) -> tuple[Regressor, ...]:
    return regressor.parts if isinstance(regressor, Blend) else (regressor,)


def _predicted(parts: tuple[Regressor, ...], x: np.ndarray, rows: np.ndarray) -> Predicted:
    if not rows.size:
        return Predicted(rows, *np.empty((2, len(parts), 0)))
    return Predicted(
        rows, *np.array([in_blocks(part.predict_with_spread, x) for part in parts]).swapaxes(0, 1)
    )


def _shuffled(
    encoder: Encoder, parts: tuple[Regressor, ...], own: np.ndarray, donors: np.ndarray
) -> np.ndarray:
    """(part, predictor, row) predictions from the columns `own`, with each predictor in turn from `donors`."""
    count, owners = len(encoder.stated), encoder.owners
    if not own.size:
        return np.empty((len(parts), count, 0))
    mixed, donors = np.repeat(encoder(own)[:, None], count, axis=1), encoder(donors)
    mixed[np.arange(owners.size), owners] = donors[: owners.size]
    return np.array(
        [in_blocks(part.predict, mixed.reshape(len(mixed), -1)).reshape(count, -1) for part in parts]
    )


def run_fold(
    screened: Screened, views: Mapping[str, View], rows: Rows, seed: int, permuted_rows: int
) -> Fold:
    """One fold's predictions for each kind of input, and for some of the map's rows with shuffled predictors."""
    train, test = rows
    spaced, mapped = screened.samples.spaced, views[MAP]
    offsets, drift = screened.offsets_from(train), screened.drift_from(train)
    shifts = drift.shifts(screened.samples) if drift else np.zeros(offsets.size)
    fitted = {
        fits: fits.to(train, offsets + shifts) for fits in dict.fromkeys(view.fits for view in views.values())
    }
    found = {}
    for name, view in views.items():
        encoder, regressor = fitted[view.fits]
        tested = test[view.usable[test]]
        steady = _predicted(_parts(regressor), encoder(view.columns[:, tested]), tested)
        found[name] = replace(steady, means=steady.means + shifts[tested])
    encoder, regressor = fitted[mapped.fits]
    tested, rng = found[MAP].rows, np.random.default_rng([seed, test[0]])
    permuted = np.sort(rng.permutation(np.flatnonzero(spaced[tested]))[:permuted_rows])
    donors = rng.choice(np.flatnonzero(mapped.usable & spaced), permuted.size)
    shuffled = _shuffled(
        encoder, _parts(regressor), mapped.columns[:, tested[permuted]], mapped.columns[:, donors]
    )
    shuffled += shifts[tested[permuted]]
    if drift:
        own, years = screened.samples.take(tested[permuted]), screened.samples.place("year")
        moved = drift.rates_of(own) * drift.clock(years[donors]) - shifts[tested[permuted]]
        shuffled = np.concatenate([shuffled, (found[MAP].means[:, permuted] + moved)[:, None]], axis=1)
    return Fold(train, test, found, permuted, shuffled, offsets)
