"""Time: the period over which a variable was averaged, and the lengths of months and steps."""

import re
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.quantities.lookup import bounds_name, find_optional, loaded

#: The attribute that records a variable's averaging period, as an ISO 8601 duration ("PT0S": instantaneous).
AVERAGING_PERIOD = "averaging_period"
MONTH_DAYS = np.array([31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31], float)
MEAN_MONTH = 365 / 12
WEEK = 7.0

_NUMBER = r"(\d+\.?\d*)"
_ISO = re.compile("P(?:#Y)?(?:#M)?(?:#W)?(?:#D)?(?:T(?:#H)?(?:#M)?(?:#S)?)?".replace("#", _NUMBER))
_ISO_DAYS = (365, MEAN_MONTH, WEEK, 1, 1 / 24, 1 / 1440, 1 / 86400)
_WORD_DAYS = {"year": 365, "yr": 365, "annual": 365, "season": 365 / 4, "mon": MEAN_MONTH, "week": WEEK}
_WORD_DAYS |= {"day": 1, "daily": 1, "hour": 1 / 24, "hr": 1 / 24, "instant": 0}
_WORDS = re.compile(rf"{_NUMBER}?[- ]?({'|'.join(_WORD_DAYS)})")


def parse_period(text: Any) -> float | None:
    """Days in a period written as "P1M", "monthly", "8-hour" or "3hr"; None for anything else."""
    text = str(text).strip()
    if (iso := _ISO.fullmatch(text)) and any(iso.groups()):
        return sum(float(part or 0) * days for part, days in zip(iso.groups(), _ISO_DAYS, strict=True))
    if words := _WORDS.match(text.lower()):
        return float(words[1] or 1) * _WORD_DAYS[words[2]]
    return None


def period_text(days: float) -> str:
    """The ISO 8601 duration for a number of days."""
    if 360 <= days <= 366:
        return "P1Y"
    if 28 <= days <= 31:
        return "P1M"
    if days >= 1:
        return f"P{days:.6g}D"
    return f"PT{days * 24:.6g}H" if days * 24 >= 1 else f"PT{days * 86400:.0f}S"


def is_dates(values: np.ndarray) -> bool:
    """Whether an array holds NumPy or cftime dates."""
    return values.dtype.kind == "M" or (values.size > 0 and hasattr(values.flat[0], "calendar"))


def days_between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Days from `start` to `end`, for NumPy or cftime dates."""
    return np.asarray(end - start).astype("timedelta64[us]") / np.timedelta64(1, "D")


def _time_bounds(ds: xr.Dataset, time: str) -> np.ndarray | None:
    if (name := bounds_name(ds, time)) is None:
        return None
    bounds = loaded(ds.variables[name]).transpose(*ds.variables[time].dims, ...).values
    return bounds if is_dates(bounds) else None


def bounded_days(ds: xr.Dataset, time: str) -> np.ndarray | None:
    """The length of each time step according to its bounds, if it has any."""
    bounds = _time_bounds(ds, time)
    return None if bounds is None else np.abs(days_between(bounds[..., 0], bounds[..., 1]))


def calendar(ds: xr.Dataset, time: str) -> Any:
    """The `dt` accessor of each step's middle: some models stamp January's mean with 1 February."""
    bounds, stamps = _time_bounds(ds, time), loaded(ds.variables[time])
    middles = stamps.values if bounds is None else bounds[..., 0] + (bounds[..., 1] - bounds[..., 0]) / 2
    return xr.DataArray(xr.Variable(stamps.dims, middles)).dt


def _stated_days(ds: xr.Dataset, variable: xr.Variable, time: str | None) -> float | None:
    if (days := parse_period(variable.attrs.get(AVERAGING_PERIOD))) is not None:
        return days
    methods = str(variable.attrs.get("cell_methods", ""))
    if re.search(r"time: point", methods):
        return 0.0
    if time and (lengths := bounded_days(ds, time)) is not None and lengths.size:
        return float(np.median(lengths))
    if "over years" in methods:
        return MEAN_MONTH
    if words := re.match(r"(monthly|weekly|daily|annual)\b", str(variable.attrs.get("long_name")).lower()):
        return parse_period(words[1])
    return None


def time_step_days(ds: xr.Dataset, name: str) -> float | None:
    """The typical spacing of a variable's own time axis, or None if it has no such axis."""
    time = find_optional(ds, "time")
    if time is None or time not in ds.variables[name].dims:
        return None
    dates = ds.variables[time].values
    if not is_dates(dates) or (dates := np.unique(dates)).size < 2:
        return None
    return float(np.nanmedian(days_between(dates[:-1], dates[1:])))


def averaging_days(ds: xr.Dataset, name: str) -> float | None:
    """Days over which a variable was averaged (0: instantaneous), or None where nothing says.

    The evidence, in order: its `month` axis, its own attributes and time bounds, the spacing of its time
    axis, a scalar `month`, the Dataset's attributes.
    """
    variable = ds.variables[name]
    time, month = find_optional(ds, "time"), find_optional(ds, "month")
    time = time if time and set(ds.variables[time].dims) <= set(variable.dims) else None
    stated = _stated_days(ds, variable, time)
    if month in variable.dims:
        return max(stated or 0.0, MEAN_MONTH)
    if stated is not None:
        return stated
    if (step := time_step_days(ds, name)) is not None:
        return step
    if month and ds.variables[month].ndim == 0:
        return MEAN_MONTH
    for key in (AVERAGING_PERIOD, "temporal_range", "time_coverage_resolution", "frequency"):
        if (days := parse_period(ds.attrs.get(key))) is not None:
            return days
    return None


def on_time_axis(ds: xr.Dataset, variables: list[xr.Variable]) -> list[xr.Variable]:
    """Where some variables follow dates and others a `month` axis, give each date its month's values."""
    dims = {dim for variable in variables for dim in variable.dims}
    if "month" not in dims or (time := find_optional(ds, "time")) not in dims:
        return variables
    wanted = calendar(ds, str(time)).month.values
    position = ds.indexes["month"].get_indexer(pd.Index(wanted))
    if (position < 0).any():
        raise ValueError(
            f"{time!r} has dates in month {wanted[position < 0][0]}, which the 'month' axis lacks. "
            "Select the dates that the climatology covers."
        )
    pick = {"month": xr.Variable(str(time), position)}
    return [variable.isel(pick, missing_dims="ignore") for variable in variables]
