"""The drift in samples that are fitted without "year"."""

import numpy as np
from scipy.special import stdtr

from xocean_ml.learn.drift.fitting import spans_years
from xocean_ml.learn.drift.term import EVERYWHERE_ALIKE, Drift
from xocean_ml.learn.features.samples import Samples
from xocean_ml.learn.screening.neighbours import Neighbours
from xocean_ml.learn.screening.outliers import stray_dates

#: A drift is clear if chance gives one so seldom, and it moves the samples by this share of their scatter.
_CHANCE, _LEAST_SHARE = 0.002, 0.15
#: One that is not clear is taken to need about this many years to move them by their whole scatter.
_SLOW_YEARS = 30.0


def ignored_drift(samples: Samples, neighbours: Neighbours) -> Drift | None:
    """From how each sample differs from its likes on other cruises, in value and in date."""
    years = samples.place("year")
    years = np.where(stray_dates(years), np.nan, years)
    if np.isnan(years).mean() > 0.5 or not spans_years(years[np.isfinite(years)]):
        return None
    weights = samples.weights * samples.precision * np.isfinite(years)
    middle = float(np.average(np.nan_to_num(years), weights=weights))
    years, y = np.where(np.isnan(years), middle, years), samples.target.forward(samples.values)
    higher, later = (values - neighbours.mean(values, samples.precision) for values in (y, years))
    if not (leverage := weights @ later**2) > 0:
        return None
    rate = float(weights @ (later * higher) / leverage)
    # The samples of one year share its weather, and count as one piece of evidence.
    _, year = np.unique(years // 1, return_inverse=True)
    pulls = np.bincount(year, weights * later * (higher - rate * later))
    freedom = pulls.size - 2
    std = max(float(np.sqrt(pulls @ pulls * pulls.size / freedom) / leverage), 1e-150)
    scatter = float(np.sqrt(np.average(higher**2, weights=weights)))
    spread = float(np.sqrt(np.average((years - middle) ** 2, weights=weights)))
    is_clear = 2 * stdtr(freedom, -abs(rate) / std) < _CHANCE and abs(rate) * spread > _LEAST_SHARE * scatter
    trusted = 1.0 if is_clear else scatter**2 / (scatter**2 + (std * _SLOW_YEARS) ** 2)
    return Drift(
        is_fitted=False,
        middle=middle,
        knots=np.array([years.min(), years.max()]),
        weights=np.zeros(1),
        covariance=np.array([[(trusted * rate) ** 2 + trusted * std**2]]),
        mean_rate=rate,
        mean_rate_std=std,
        structure=EVERYWHERE_ALIKE,
        is_clear=bool(is_clear),
    )
