"""The coordinates that say how much time lies behind each group."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from xocean_ml.grid.totals.groups.grouping import Grouping
from xocean_ml.grid.totals.groups.times import MONTHS, is_dated
from xocean_ml.quantities.lookup import loaded
from xocean_ml.quantities.marks import new_marks
from xocean_ml.quantities.time.dates import DAY, calendar_name, month_starts
from xocean_ml.quantities.time.periods import LONGEST_MONTH
from xocean_ml.quantities.time.steps import Steps, are_whole_months, is_axis, month_numbers

YEAR_IS_PARTIAL, DAYS_COVERED = "year_is_partial", "days_covered"
#: The share of a year that rounded bounds may leave uncovered.
_SLACK = 1e-4


def partial_flag(is_partial: xr.Variable) -> xr.Variable:
    return xr.Variable("year", is_partial.data, {"long_name": "whether the data cover only part of the year"})


def _covered_until(moments: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The seconds that the steps cover before each moment. Time in two steps counts once."""
    start, end = edges[np.argsort(edges[:, 0])].T
    end = np.maximum.accumulate(end)
    start = np.maximum(start, np.append(-np.inf, end[:-1]))
    after = np.cumsum(end - start)
    before = after - (end - start)
    return np.interp(moments, np.column_stack([start, end]).ravel(), np.column_stack([before, after]).ravel())


def _lack_days(years: np.ndarray, months: np.ndarray, edges: np.ndarray, dates: np.ndarray) -> np.ndarray:
    counts = 12 * (years[:, None] - 1970) + months - 1
    start, end = (month_starts(counts.ravel() + later, dates).reshape(counts.shape) for later in (0, 1))
    lacking = (end - start) - (_covered_until(end, edges) - _covered_until(start, edges))
    return lacking.sum(axis=1) > _SLACK * 365 * DAY


def _lack_months(ds: xr.Dataset, clock: str, year: Grouping, months: np.ndarray) -> np.ndarray:
    """For samples, and steps whose length is unknown or is a month."""
    own, count = ds.variables[clock], year.shown.stop
    if is_dated(ds, clock):
        spacing = Steps(ds, clock).spacing
        if is_axis(ds, clock) and spacing.size and spacing.min() > LONGEST_MONTH:  # Seasons or years.
            steps = np.bincount(year.classes.values.ravel(), minlength=count)[:count]
            return steps < round(365 / np.median(spacing) * months.size / 12)
    elif is_axis(ds, clock) and not are_whole_months(ds, clock):
        return np.zeros(count, bool)
    sizes = {**year.classes.sizes, **own.sizes}
    month = xr.Variable(own.dims, np.nan_to_num(month_numbers(ds, clock)).astype(int))
    has = np.zeros((count + 1, 13), bool)
    has[year.classes.set_dims(sizes).values, month.set_dims(sizes).values] = True
    return np.asarray(~has[:count, months].all(axis=1))


def _empty_months(ds: xr.Dataset, clock: str, values: xr.Variable, months: np.ndarray) -> xr.Variable:
    """A table of years and months pads its first and last year with missing values. Dask in, dask out."""
    own = ds.variables[clock]
    has = values.notnull().any([dim for dim in values.dims if dim not in ("year", *own.dims)])
    wanted = xr.Variable(own.dims, np.isin(loaded(own).values, months))
    return (wanted & ~has).any(own.dims)


def partial_years(
    ds: xr.Dataset,
    clock: str | None,
    values: xr.Variable,
    groups: Sequence[Grouping],
    edges: np.ndarray | None,
) -> xr.Variable:
    """Whether each year lacks part of the months that are in a group. `edges` are the steps', in seconds."""
    year = next(grouping for grouping in groups if grouping.each == "year")
    years = np.asarray(year.coords["year"])
    months = np.array(min((one.months for one in groups if one.months), key=len, default=MONTHS))
    if clock is None:
        if YEAR_IS_PARTIAL in ds.coords and "year" in ds.indexes:  # An earlier result of ours.
            return partial_flag(ds[YEAR_IS_PARTIAL].sel(year=years).variable)
        return partial_flag(xr.Variable("year", np.zeros(years.size, bool)))
    if edges is not None:
        dates = loaded(ds.variables[clock]).values.ravel()
        return partial_flag(xr.Variable("year", _lack_days(years, months, edges, dates)))
    is_partial = xr.Variable("year", _lack_months(ds, clock, year, months))
    if year.classes.dims == ("year",) and year.classes.size == years.size:
        in_order = {"year": np.argsort(year.classes.values)}
        is_partial = is_partial | _empty_months(ds, clock, values, months).isel(in_order)
    return partial_flag(is_partial)


def step_marks(by_step: Grouping, edges: np.ndarray) -> dict[str, xr.Variable]:
    """The marks by which a result's steps keep their lengths."""
    dates = np.asarray(by_step.coords["time"])
    start, end = edges[np.unique(by_step.classes.values, return_index=True)[1]].T
    return new_marks("time", xr.Variable("time", dates), start, end - start, dates=calendar_name(dates))
