"""Samples in a product that tells the years apart."""

import numpy as np
import xarray as xr

from xocean_ml.learn.drift.years import YEAR, required_years
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.time.dates import days_between


def _mid_month(years: np.ndarray, months: np.ndarray) -> np.ndarray:
    counts = 12 * (np.floor(years) - 1970) + np.floor(months) - 1
    return np.asarray(counts, float).astype("datetime64[M]").astype("datetime64[s]") + np.timedelta64(14, "D")


def dated_for(samples: xr.Dataset, grid: xr.Dataset) -> xr.Dataset:
    """A year and a month are date enough for a grid of dated months."""
    if "time" not in grid.dims or "time" in samples.variables or not {YEAR, "month"} <= {*samples.variables}:
        return samples
    if (np.abs(days_between(grid["time"].values[:-1], grid["time"].values[1:])) < 28).any():
        return samples
    return samples.assign_coords(time=("obs", _mid_month(samples[YEAR].values, samples["month"].values)))


def binned_by_year(samples: xr.Dataset, grid: xr.Dataset, target: str) -> xr.Dataset:
    """The means in the grid's cells for each month of each year, dated in its middle."""
    years = np.floor(required_years(Inputs(samples), "Add a column of dates.").values)
    parts = []
    for year in np.unique(years[np.isfinite(years)]):
        cells = samples.isel(obs=years == year).tracer.bin(grid, variables=target, as_samples=True)
        parts.append(
            cells.drop_vars("month").assign_coords(time=("obs", _mid_month(year, cells["month"].values)))
        )
    return xr.concat(parts, "obs", data_vars="minimal", coords="different", compat="equals")
