"""From held-out errors to a `Calibration`. A crowd of rows counts as the few places that it covers."""

from dataclasses import dataclass, replace

import numpy as np

from xocean_ml.compute.blocks import rows_of_arrays
from xocean_ml.grid.geometry.sphere import unit_vectors
from xocean_ml.learn.features.samples import Samples
from xocean_ml.learn.features.target import Target
from xocean_ml.learn.regressors.base import in_blocks
from xocean_ml.learn.uncertainty.correlation import error_structure
from xocean_ml.learn.uncertainty.domain import Domain, applicability_threshold
from xocean_ml.learn.uncertainty.intervals import Calibration, ErrorScale, signs_of_doubt
from xocean_ml.learn.validation import dealing


@dataclass(frozen=True)
class HeldOut:
    """Predictions on the fitted scale, fold after fold. A row comes once for each split that tested it."""

    rows: np.ndarray
    fold: np.ndarray
    mean: np.ndarray
    spread: np.ndarray

    def take(self, kept: np.ndarray) -> "HeldOut":
        return HeldOut(**rows_of_arrays(self, kept))


@dataclass(frozen=True)
class Roles:
    """Masks of the folds."""

    #: The main split's.
    reported: np.ndarray
    #: Those that show what a map's errors are like: the same, unless the main split is by years.
    typical: np.ndarray
    #: Those that withhold years, and so test places that were sampled in others.
    revisiting: np.ndarray


@dataclass(frozen=True)
class Calibrated:
    """A calibration, and what it says of the main split's held-out samples."""

    target: Target
    calibration: Calibration
    held_out: HeldOut
    #: How far each 90 % interval reaches, calibrated without its fold; missing if there is but one fold.
    reach: np.ndarray
    #: Each error in standard errors.
    scores: np.ndarray


def _doubt_of_the_mean(target: Target, tested: Samples, mean: np.ndarray, std: np.ndarray) -> float:
    """The share of a cell's variance that the step from median to mean is in doubt by. Rare extremes raise it."""
    if target.transform == "none":
        return 0.0
    predicted = target.mean(mean)
    misses = tested.weights * (tested.values - predicted)
    own = tested.weights @ (target.slope(predicted) * std)
    return float(misses @ misses / max(own**2, 1e-300))


def calibrate(
    samples: Samples,
    points: np.ndarray,
    inputs: np.ndarray,
    weights: np.ndarray,
    trained_on: list[np.ndarray],
    held: HeldOut,
    roles: Roles,
    yearly_std: float,
    seed: int,
) -> Calibrated:
    """Calibrate for one kind of input.

    `points` and `inputs` are the features that were fitted and that were predicted from, and `weights` weigh
    them. `trained_on` has each fold's training rows. A whole year lies
    `yearly_std` off the trend.
    """
    truth = samples.target.forward(samples.values)
    is_typical, counted = roles.typical[held.fold], samples.spaced[held.rows]
    counted = counted if counted[is_typical].any() else np.ones_like(counted)
    errors, typical = truth[held.rows] - held.mean, held.take(is_typical)
    own_errors = np.full(len(samples), np.abs(errors[counted]).mean())
    own_errors[typical.rows] = np.abs(errors[is_typical])
    lat, lon = samples.place("lat"), samples.place("lon")
    domain = Domain(weights, points[: weights.size].T * weights, own_errors, unit_vectors(lat, lon))
    compared = []
    for number in np.unique(held.fold):
        train, rows = trained_on[number], held.rows[held.fold == number]
        seen = domain.smoothed(train[samples.spaced[train]] if samples.spaced[train].any() else train)
        compared.append([*in_blocks(seen.compare, inputs[:, rows]), *seen.remoteness(lat[rows], lon[rows])])
    nearest, distance, local_error, remoteness = np.hstack(compared)
    signs = signs_of_doubt(distance, local_error, held.spread, remoteness, samples.target.size(held.mean))
    largest = float(truth[samples.spaced].std())

    def scale_from(kept: np.ndarray) -> ErrorScale:
        again = kept & roles.revisiting[held.fold]
        return ErrorScale.fit(signs[:, kept], errors[kept], largest).widened(signs[:, again], errors[again])

    scale = scale_from(counted)

    reach = np.full(held.rows.size, np.nan)
    for number in np.flatnonzero(roles.reported):
        own = held.fold == number
        if (others := counted & ~np.isin(held.rows, held.rows[own]))[is_typical].any():
            blind = scale_from(others)
            reach[own] = blind.reach(0.9) * blind(signs[:, own])

    std = np.maximum(scale.rms * scale(signs), 1e-300)
    tested = samples.take(typical.rows)
    target = samples.target.smeared(tested.values, typical.mean, tested.weights * tested.precision)
    least_shared = _doubt_of_the_mean(target, tested, typical.mean, std[is_typical])
    spaced = is_typical & counted
    tested = samples.take(held.rows[spaced])
    tested = replace(tested, places=tested.places.assign(weight=("obs", np.ones(len(tested)))))
    is_spatial = dealing.units(tested.places) is not None
    groups = dealing.blocks(tested.places)[0] if is_spatial else np.zeros(len(tested), int)
    least_shared = 2 * least_shared + (yearly_std / std[spaced].mean()) ** 2
    structure = error_structure(tested, (errors / std)[spaced], groups, least_shared, seed)
    calibration = Calibration(
        domain.smoothed(samples.spaced), applicability_threshold(nearest[spaced]), scale, structure
    )
    reported = roles.reported[held.fold]
    return Calibrated(target, calibration, held.take(reported), reach[reported], (errors / std)[reported])
