"""Least-squares slopes of many series, and their errors under serial correlation."""

import numpy as np
from scipy.special import ndtri, stdtrit

from xocean_ml.compute.jit import kernel

FEWEST_YEARS = 3
#: Beyond this, what lingers from year to year is a bend of the trend and no noise.
_MOST_LINGERING = 0.8


@kernel
def _sums(
    values: np.ndarray, tilts: np.ndarray, times: np.ndarray, season: np.ndarray, year: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From (step, cell), with each season's means taken off the times and the values.

    Gives the sums of time x (time, value, tilt), and for each year those of (1, time, value).
    """
    cells = values.shape[1]
    seasonal, yearly = np.zeros((season.max() + 1, 3, cells)), np.zeros((year.max() + 1, 3, cells))
    moments = np.zeros((3, cells))
    for step in range(times.size):
        row, sums = values[step], seasonal[season[step]]
        for cell in range(cells):
            if np.isfinite(row[cell]):
                sums[0, cell] += 1.0
                sums[1, cell] += times[step]
                sums[2, cell] += row[cell]
    for sums in seasonal:
        sums[1:] /= np.maximum(sums[0], 1.0)
    for step in range(times.size):
        row, tilt, means, sums = values[step], tilts[step], seasonal[season[step]], yearly[year[step]]
        for cell in range(cells):
            if np.isfinite(row[cell]):
                time, value = times[step] - means[1, cell], row[cell] - means[2, cell]
                moments[0, cell] += time * time
                moments[1, cell] += time * value
                moments[2, cell] += time * tilt[cell]
                sums[0, cell] += 1.0
                sums[1, cell] += time
                sums[2, cell] += value
    return moments, yearly


def _long_run_variance(residuals: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of (year, cell) residuals that follow a first-order autoregression, and its degrees of freedom."""
    count, earlier, later = present.sum(axis=0), residuals[:-1], residuals[1:]
    squares, products = (residuals**2).sum(axis=0), (earlier * later).sum(axis=0)
    # Taking off a line hides some correlation: about (2 + 4 r) / count of it.
    lingering = (count * np.nan_to_num(products / squares) + 2) / np.maximum(count - 4, count / 2)
    lingering = lingering.clip(0, _MOST_LINGERING)
    follows = present[:-1] & present[1:]
    fresh = (((later - lingering * earlier) * follows) ** 2).sum(axis=0) / follows.sum(axis=0)
    variance = np.fmax(fresh * count / (1 - lingering) ** 2, squares) / (count - 2)
    independent = count * (1 - lingering) / (1 + lingering)
    return variance, np.maximum(independent, np.minimum(count - 2, 3))


def slopes(
    values: np.ndarray,
    tilts: np.ndarray,
    years: np.ndarray,
    season: np.ndarray,
    yearly_ratio: float,
    level: float,
) -> np.ndarray:
    """For (step, cell) values: each cell's slope, its standard error, and how far its interval reaches."""
    year = (years // 1 - years.min() // 1).astype(np.int64)
    (spread, moment, tilted), yearly = _sums(values, tilts, years - years.mean(), season, year)
    counts, times, sums = yearly.swapaxes(0, 1)
    present = counts > 0
    with np.errstate(divide="ignore", invalid="ignore"):
        slope = np.where(present.sum(axis=0) >= FEWEST_YEARS, moment / spread, np.nan)
        variance, freedom = _long_run_variance((sums - slope * times) / np.sqrt(counts.clip(1)), present)
        scatter, doubt = np.sqrt(variance / spread), np.abs(tilted / spread)
        # Over a few years, the odd years that a model cannot see outweigh the error of its long-term rate.
        doubt *= np.maximum(1, yearly_ratio / np.sqrt(((times / counts.clip(1)) ** 2).sum(axis=0)))
    steps, step = np.unique(np.nan_to_num(freedom).round(1), return_inverse=True)
    reach = np.hypot(stdtrit(steps, 0.5 + level / 2)[step] * scatter, ndtri(0.5 + level / 2) * doubt)
    return np.array([slope, np.hypot(scatter, doubt), reach])
