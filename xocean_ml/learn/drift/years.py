"""The year of each sample or step, and giving years to a Dataset that has none."""

import json
import re
from collections.abc import Hashable, Sequence, Sized
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from xocean_ml.grid.climatology import years_of
from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.quantities.door.field import DERIVED_FROM
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import loaded
from xocean_ml.quantities.time.dates import is_dates
from xocean_ml.quantities.time.steps import decimal_years, is_axis, month_numbers

YEAR = "year"
#: One year, several, or the name of the variable that holds them.
Years: TypeAlias = float | Sequence[int] | str | None
_LAST_YEAR, _MOST_YEARS = 3000, 500


def is_year(label: object) -> bool:
    return isinstance(label, str) and label.strip().lower() == YEAR


def _time_of(ds: xr.Dataset) -> str | None:
    time = Axes.of(ds).time
    return time if time and is_dates(ds.variables[time].values) else None


def _stated_years(inputs: Inputs) -> xr.Variable | None:
    spellings = sorted((str(name) for name in inputs.ds.variables if is_year(name)), reverse=True)
    if (name := inputs.given.get(YEAR) or next(iter(spellings), None)) is None:
        return None
    inputs.used[name] = None
    years = loaded(inputs.ds.variables[name]).to_base_variable()
    if years.dtype.kind not in "fiu":
        raise ValueError(f"{name!r} holds {years.dtype} values, not years. Convert it to numbers.")
    if (wrong := (years.values < 0) | (years.values > _LAST_YEAR)).any():
        raise ValueError(
            f"{name!r} holds {years.values[wrong].flat[0]:g}, which is no year. Correct or mask it."
        )
    return xr.Variable(years.dims, years.values.astype(float))


def read_years(inputs: Inputs) -> xr.Variable | None:
    """Years with their fractions, from a `year` variable, else from dates.

    A whole year takes its fraction from the date, else from the middle of the month, else it is one half.
    """
    ds, stated, dated = inputs.ds, _stated_years(inputs), None
    if time := _time_of(ds):
        dated = xr.Variable(ds.variables[time].dims, decimal_years(ds, time))
        inputs.used[time] = None
    if stated is None:
        return dated
    if dated is not None and not stated.ndim and is_axis(ds, str(time)) and np.ptp(dated.values) > 1:
        raise ValueError(
            f"The Dataset has both one {YEAR!r} and dates in several years. Drop one of the two."
        )
    if not (stated % 1 > 0).any():
        fraction = xr.Variable((), np.nan) if dated is None else dated % 1
        if (month := Axes.of(ds).month) and (dated is None or month not in ds.dims):
            months = xr.Variable(ds.variables[month].dims, month_numbers(ds, month))
            fraction = xr.where(fraction.isnull(), (months - 0.5) / 12, fraction)
        stated = stated + fraction.fillna(0.5)
    return stated if dated is None else stated.fillna(dated)


def required_years(inputs: Inputs, remedy: str) -> xr.Variable:
    if (years := read_years(inputs)) is None:
        raise ValueError(f"The predictor {YEAR!r} needs dates in 'time', or a variable {YEAR!r}. {remedy}")
    return years


def series_years(ds: xr.Dataset, dims: set[Hashable]) -> xr.Variable | None:
    """The years of a time axis among `dims`, if it runs for more than one."""
    time = _time_of(ds)
    if time is None or not is_axis(ds, time) or dims.isdisjoint(ds.variables[time].dims):
        return None
    years = decimal_years(ds, time)
    return xr.Variable(ds.variables[time].dims, years) if years.size and np.ptp(years) > 1 else None


def _has_dates(name: str) -> ValueError:
    return ValueError(
        f"year= is for a Dataset without dates, and this one has {name!r}. Leave year= out; or first drop "
        f"{name!r}, or average a series with tracer.climatology()."
    )


def _in_reference_year(ds: xr.Dataset, year: float) -> xr.Dataset:
    if not 0 < year <= _LAST_YEAR:
        raise ValueError(f"year={year!r} is no year. Give one such as 2010, or range(1990, 2021).")
    own = ds.variables.get(YEAR)
    if time := _time_of(ds):
        raise _has_dates(time)
    if own is not None and own.ndim:
        raise _has_dates(YEAR)
    holders = [
        name
        for name, variable in ds.data_vars.items()
        if YEAR in json.loads(variable.attrs.get(DERIVED_FROM, "[]"))
    ]
    if own is not None and float(own.values) != year and holders:
        raise ValueError(
            f"{holders[0]!r} is that of the year {float(own.values):g}. Predict for {year:g} on the grid itself, "
            "or give both years, as in year=[1990, 2010]."
        )
    return ds.assign_coords({YEAR: ((), year, {"long_name": "reference year"})})


def _steps(ds: xr.Dataset, years: np.ndarray, monthly: bool) -> np.ndarray:
    """(step, 2) first days of each step and of the next."""
    month = Axes.of(ds).month
    if month and ds.variables[month].dims not in ((), ("month",)):
        raise ValueError(
            f"Each sample has its own {month!r}, so it cannot follow a series of months. Drop {month!r}, or "
            "give one year."
        )
    months = np.arange(1, 13) if monthly else np.ones(1)
    if month:
        months = np.sort(month_numbers(ds, month).ravel())
    starts = (12 * (years[:, None] - 1970) + months.astype(int) - 1).ravel()
    length = 1 if monthly or month else 12
    return np.column_stack([starts, starts + length]).astype("datetime64[M]").astype("datetime64[s]")


def _over_years(ds: xr.Dataset, given: Sequence[int], monthly: bool) -> xr.Dataset:
    if len(given) > _MOST_YEARS:
        raise ValueError(
            f"year= names {len(given):,} years, more than the limit of {_MOST_YEARS}. Give fewer."
        )
    years = np.asarray(given)
    is_whole = years.ndim == 1 and years.dtype.kind in "fiu" and years.size and not (years % 1).any()
    if not is_whole or years.min() < 1 or years.max() > _LAST_YEAR or (np.diff(years) <= 0).any():
        raise ValueError(f"year={given!r} is not a rising list of years. Write it like range(1990, 2021).")
    if isinstance(given, tuple) and years.size == 2 and years[1] > years[0] + 1:
        raise ValueError(
            f"year={given!r} may mean two years or all between. Write [{years[0]}, {years[1]}] or "
            f"range({years[0]}, {years[1] + 1})."
        )
    edges = _steps(ds, years.astype(int), monthly)
    middles = edges[:, 0] + (edges[:, 1] - edges[:, 0]) // 2
    if time := _time_of(ds):
        if np.array_equal(ds.variables[time].values, middles):
            return ds
        raise _has_dates(time)
    if YEAR in ds.variables:
        raise _has_dates(YEAR)
    ds = ds if "month" in ds.dims else ds.drop_vars(["month", "month_check"], errors="ignore")
    return ds.assign_coords(
        time=("time", middles, {"bounds": "time_bnds"}), time_bnds=(("time", "nv"), edges)
    )


def with_years(ds: xr.Dataset, year: Any, monthly: bool) -> xr.Dataset:
    """A Dataset without dates, in one reference year or with a time axis through several.

    The steps are the Dataset's months. If it has none they are all twelve if `monthly`, and else whole years.
    """
    if isinstance(year, xr.DataArray):
        year = year.values.tolist()
    if isinstance(year, str) and re.match(r"\s*\d", year):  # As a recipe writes them.
        first, last = years_of(year, "year")
        year = first if year.strip().isdigit() else range(first, last + 1)
    if isinstance(year, str) or not isinstance(year, Real | Sized):
        raise ValueError(
            f"year={year!r} is no variable and no years. Write it like 2010 or range(1990, 2021)."
        )
    if isinstance(year, Real):
        return _in_reference_year(ds, year)  # type: ignore[arg-type]
    return _over_years(ds, year, monthly)  # type: ignore[arg-type]
