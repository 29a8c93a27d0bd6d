"""A variable along years: a dated map, or a series from `mean` or `total`."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.grid.totals.groups.years import YEAR_IS_PARTIAL
from xocean_ml.quantities.door.field import Field
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import check_name, find, identify, loaded
from xocean_ml.quantities.time.dates import is_dates
from xocean_ml.quantities.time.periods import DAILY
from xocean_ml.quantities.time.steps import Steps, calendar, decimal_years, is_axis

_SUFFIXES = ("lower", "upper", "std", "tilt", "applicable", "coverage")
_NEARLY_A_YEAR = 300


@dataclass(frozen=True)
class Series:
    field: Field
    dim: str
    #: Each step's year with its fraction, and the number of its part of the year.
    years: np.ndarray
    seasons: np.ndarray
    #: Where a year stands for only some of its months.
    is_partial: xr.Variable

    @property
    def long_name(self) -> str:
        return str(self.field.attrs.get("long_name") or identify(self.field.name, self.field.attrs).long_name)

    def whole(self, values: xr.Variable) -> xr.Variable:
        """Without the partial years."""
        return values.where(~self.is_partial) if self.is_partial.any() else values


def _seasons(ds: xr.Dataset, time: str) -> np.ndarray:
    """Days of the year for daily or finer steps, months for longer ones, and one season for years."""
    clock, spacing = calendar(ds, time), Steps(ds, time).spacing
    labels = clock.month.values
    if spacing.size and np.median(spacing) > _NEARLY_A_YEAR:
        return np.zeros(labels.size, int)
    if spacing.size and np.median(spacing) <= DAILY:
        days = clock.day.values
        labels = 32 * labels + np.where(labels == 2, np.minimum(days, 28), days)
    return np.unique(labels, return_inverse=True)[1]


def _seasons_of_decimal(years: np.ndarray) -> np.ndarray:
    if years.size < 2 or 365 * np.median(np.diff(np.sort(years))) > _NEARLY_A_YEAR:
        return np.zeros(years.size, int)
    # A month may be stamped with its start, and that be rounded.
    return np.unique((12 * years + 0.1) // 1 % 12, return_inverse=True)[1]


def read_series(ds: xr.Dataset, name: str, verb: str) -> Series:
    found = name if check_name(name) in ds.variables else find(ds, name)
    dims, time = ds.variables[found].dims, Axes.of(ds).time
    field = Inputs(ds, guard=False).field(found, suffixes=_SUFFIXES)
    if field.is_flag or ds.variables[found].dtype.kind not in "fiu":
        raise ValueError(f"{found!r} is a flag or a label, not an amount. Choose another variable.")
    if "year" in dims and "year" in ds.variables and ds.variables["year"].dtype.kind in "fiu":
        years = ds.variables["year"].values.astype(float)
        is_partial = (
            loaded(ds.variables[YEAR_IS_PARTIAL]) > 0
            if YEAR_IS_PARTIAL in ds.variables
            else xr.Variable((), False)
        )
        series = Series(field, "year", years, _seasons_of_decimal(years), is_partial)
    elif time and is_axis(ds, time) and (along := [dim for dim in ds.variables[time].dims if dim in dims]):
        if not is_dates(ds.variables[time].values) or ds.variables[time].isnull().any():
            raise ValueError(
                f"{time!r} must hold a date for every step. Decode it, or drop the steps without."
            )
        series = Series(
            field, str(along[0]), decimal_years(ds, time), _seasons(ds, time), xr.Variable((), False)
        )
    else:
        raise ValueError(
            f"{verb} needs {found!r} along a 'time' or 'year' axis. Samples change place as well as date: fit "
            "them with the predictor 'year', and predict with year=range(...) or on a dated grid."
        )
    if np.unique(series.years).size < series.years.size and series.dim == "year":
        raise ValueError("'year' has repeated values. Drop or average those steps.")
    if series.is_partial.all():
        raise ValueError(
            f"Every year of {found!r} lacks some months, so its seasons would pass for a change. For samples, fit "
            f"with the predictor 'year'. To take the years as they are, drop the coordinate {YEAR_IS_PARTIAL!r}."
        )
    return series
