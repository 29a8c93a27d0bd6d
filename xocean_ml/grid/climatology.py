"""A time series averaged into a `month` axis, and the years that a climatology covers."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.grid.fields import field_names
from xocean_ml.grid.geometry.axes import Axes, with_one_version
from xocean_ml.grid.monthly import by_month
from xocean_ml.grid.totals.durations import durations
from xocean_ml.quantities.cf import is_flag
from xocean_ml.quantities.door.companions import APPLICABLE_MEANINGS, COMPANIONS, at_every_step
from xocean_ml.quantities.door.field import Field, put
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.door.outputs import quantity_attrs
from xocean_ml.quantities.lookup import plain
from xocean_ml.quantities.provenance import Step, with_step
from xocean_ml.quantities.table import describe
from xocean_ml.quantities.time.averaging import averaging_days, claimed_days
from xocean_ml.quantities.time.dates import is_dates
from xocean_ml.quantities.time.periods import AVERAGING_PERIOD, DAILY, LONGEST_MONTH, MEAN_MONTH
from xocean_ml.quantities.time.steps import Steps, calendar

#: A global attribute: the first and last year of a climatology, as "1991-2020".
CLIMATOLOGY_PERIOD = "climatology_period"
CLIMATOLOGY_METHODS = "time: mean within years time: mean over years"


def years_of(period: Any, keyword: str = CLIMATOLOGY_PERIOD) -> tuple[int, int]:
    """The first and last year of a period written as "1991-2020", as a pair of years, or as one year."""
    text = "-".join(map(str, period)) if isinstance(period, list | tuple | np.ndarray) else str(period)
    if found := re.fullmatch(r"(\d{4})(?:\s*(?:[-/\N{EN DASH}]|to)\s*(\d{4}))?", text.strip()):
        first, last = int(found[1]), int(found[2] or found[1])
        if 0 < first <= last < 9999:
            return first, last
    raise ValueError(
        f"{keyword}={period!r} is not a span of years. Write the first and the last, as "
        "'1991-2020' or (1991, 2020)."
    )


def years_text(first: int, last: int) -> str:
    """The value of the attribute `climatology_period`."""
    return f"{first:04d}-{last:04d}"


def month_axis(months: Any) -> xr.Variable:
    """The `month` coordinate for month numbers from 1 to 12."""
    return xr.Variable("month", np.asarray(months, np.int64), {"long_name": describe("month").long_name})


def _time_axis(ds: xr.Dataset) -> tuple[str, str]:
    """The time coordinate and its dimension."""
    axes = Axes.of(ds)
    time = ds.variables[axes.time] if axes.time else None
    if time is None or time.ndim != 1 or not time.size or not is_dates(time.values):
        raise ValueError("A climatology needs a time axis of dates. Open a time series with open_grid.")
    if time.dims[0] in axes.horizontal:
        raise ValueError("These are samples, each with its own date. Average them with tracer.bin instead.")
    if any({"month", *time.dims} <= {*variable.dims} for variable in ds.variables.values()):
        raise ValueError(
            "A variable lies along both 'month' and time. Select the variables that lie along time."
        )
    if time.isnull().any() or np.unique(time.values).size < time.size:
        raise ValueError(f"{axes.time!r} has missing or repeated dates. Drop those steps.")
    return str(axes.time), str(time.dims[0])


def _step_weights(ds: xr.Dataset, time: str, dim: str) -> np.ndarray:
    """The length of each step, at least in proportion."""
    series = [str(name) for name in ds.data_vars if dim in ds.variables[name].dims]
    found = durations(ds, next(iter(series), time), time)
    spacing = Steps(ds, time).spacing
    if found.sized:
        longest = found.days.max()
    else:
        longest = max((averaging_days(ds, name) or 0 for name in series), default=0)
        is_monthly = all(claimed_days(ds.variables[name]) == MEAN_MONTH for name in series)
        if spacing.size and not is_monthly:
            longest = max(longest, spacing.min())
    if longest > LONGEST_MONTH:
        raise ValueError(
            f"The steps of {time!r} cover {longest:.0f} days, too long to give months. If they are monthly "
            f"means, set each variable's {AVERAGING_PERIOD!r} attribute to 'P1M'."
        )
    return found.days


def _with_wind_moments(ds: xr.Dataset, dim: str) -> xr.Dataset:
    """Add the speed and its square while gusts are still resolved: no mean of u and v can give them."""
    inputs = Inputs(ds)

    def is_resolved(quantity: str) -> bool:
        name = inputs.name(quantity)
        days = averaging_days(ds, name) if name and dim in ds.variables[name].dims else None
        return days is not None and days <= DAILY

    added = {}
    if is_resolved("wind_speed"):
        speed = inputs.get("wind_speed")
    elif not inputs.has("wind_speed") and is_resolved("eastward_wind") and is_resolved("northward_wind"):
        east, north = inputs.get("eastward_wind"), inputs.get("northward_wind")
        speed = added["wind_speed"] = (east**2 + north**2) ** 0.5
    else:
        return ds
    if not inputs.has("wind_speed_squared"):
        added["wind_speed_squared"] = speed**2
    return ds.assign({name: (v.dims, v.data, quantity_attrs(describe(name))) for name, v in added.items()})


def _monthly_field(field: Field, dim: str, groups: list[np.ndarray], days: xr.Variable) -> Field:
    said = {AVERAGING_PERIOD: "P1M", "cell_methods": CLIMATOLOGY_METHODS}
    coverage = field.companions.get("coverage")
    # With a coverage, the mean is over the sea and the time that have values, and so keeps the total.
    weights = days if coverage is None else days * coverage.fillna(0)
    companions = {}
    for suffix, companion in field.companions.items():
        kind = COMPANIONS[suffix]
        if kind.averages != "never":
            mean = by_month(companion, dim, groups, days if kind.moves == "weight" else weights)
            if kind.of_the_values and dim in companion.dims:  # It must describe every value in the mean.
                lacking = (field.values.notnull() & companion.isnull()).astype(np.float32)
                mean = mean.where(by_month(lacking, dim, groups, days) == 0)
            mean = at_every_step(mean) if kind.averages == "every" else mean
            companions[suffix] = xr.Variable(mean.dims, mean.data, companion.attrs | said)
    values = by_month(field.values, dim, groups, weights)
    return replace(field, values=values, attrs=field.attrs | said, companions=companions, vouched=None)


def climatology(ds: xr.Dataset) -> xr.Dataset:
    """Average a time series into one field for each month of the year. Dask in, dask out.

    A step belongs to the month of its middle and counts by its length: that of its time bounds, else the
    days in its month for monthly data, else equally. Missing values and fills are left out.

    Daily or finer winds also give `wind_speed` and `wind_speed_squared`, made before averaging, which `flux`
    needs. Monthly u and v give neither, because the speed of their means is not the mean speed.

    Parameters
    ----------
    ds
        A grid with a time axis of NumPy or cftime dates.

    Returns
    -------
    xarray.Dataset
        The months that the series holds, with its years in the attribute `climatology_period`. Variables
        without time are kept. Text and flags along time are dropped, except `<name>_applicable`, which is 1
        where it was at every step.

    Raises
    ------
    ValueError
        For no time axis, missing or repeated dates, steps longer than a month, or samples.

    Examples
    --------
    >>> time = pd.date_range("2001-01-01", periods=24, freq="MS")
    >>> series = xr.Dataset({"sst": ("time", np.arange(24.0), {"units": "degC"})}, {"time": time})
    >>> months = series.tracer.climatology()
    >>> months.sst.values[:3], months.attrs["climatology_period"]
    (array([6., 7., 8.]), '2001-2002')
    """
    ds = with_one_version(plain(ds))
    time, dim = _time_axis(ds)
    days, middles = xr.Variable(dim, _step_weights(ds, time, dim)), calendar(ds, time)
    ds = _with_wind_moments(ds, dim)
    month_of_step = middles.month.values
    months = np.unique(month_of_step)
    groups = [np.flatnonzero(month_of_step == month) for month in months]
    inputs = Inputs(ds, guard=False)
    series = [name for name in field_names(ds, anywhere=True) if dim in ds.variables[name].dims]
    amounts = [name for name in series if not is_flag(ds.variables[name])]
    means = [_monthly_field(inputs.field(name, mend=True), dim, groups, days) for name in amounts]
    for name in series:  # Such a flag may also stand alone.
        if ds.variables[name].attrs.get("flag_meanings") == " ".join(APPLICABLE_MEANINGS):
            flag = _monthly_field(inputs.field(name), dim, groups, days)
            means.append(replace(flag, values=at_every_step(flag.values)))
    if "month" in ds.dims:  # The climatology from which a series was predicted.
        if not np.isin(months, ds["month"]).all():
            raise ValueError(
                "The Dataset's 'month' axis lacks some of the series' months. Drop its variables."
            )
        ds = ds.sel(month=months)
    result = put(ds.drop_dims(dim).assign_coords(month=month_axis(months)), means)
    stale = ("time_coverage", "temporal_range", "frequency", AVERAGING_PERIOD)
    result.attrs = {key: value for key, value in ds.attrs.items() if not str(key).startswith(stale)}
    years = middles.year.values
    if years.max() > 1:  # A daily climatology is dated in year 1, and keeps the years that it states.
        result.attrs[CLIMATOLOGY_PERIOD] = years_text(years.min(), years.max())
    return with_step(result, Step("climatology"))
