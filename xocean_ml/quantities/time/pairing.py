"""Pairing the months of a climatology with the dates of a series."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.compute.blocks import is_lazy
from xocean_ml.quantities.door.field import DERIVED_FROM
from xocean_ml.quantities.lookup import find_optional
from xocean_ml.quantities.time.dates import DAY
from xocean_ml.quantities.time.periods import LONGEST_MONTH
from xocean_ml.quantities.time.steps import Steps, calendar, is_axis


def _has_dated_result(ds: xr.Dataset, time: str) -> bool:
    """Whether we computed a variable for these dates, which then holds for them and for no other month."""
    return any(
        "month" not in variable.dims and time in json.loads(variable.attrs.get(DERIVED_FROM, "[]"))
        for variable in ds.data_vars.variables.values()
    )


def _are_longer_than_months(ds: xr.Dataset, time: str) -> bool:
    steps = Steps(ds, time)
    if steps.recorded is not None:
        return bool((np.diff(steps.recorded) > LONGEST_MONTH * DAY).any())
    is_sparse = steps.spacing.size == 0 or steps.spacing.min() > LONGEST_MONTH
    return is_sparse and _has_dated_result(ds, time)


def _are_mostly_runs(position: np.ndarray) -> bool:
    return position.size > 0 and (np.diff(position) == 1).sum() >= position.size // 2


def _repeated(variable: xr.Variable, position: np.ndarray, dim: Any) -> xr.Variable:
    """Slices of the months, end to end. Picking by index would copy them, and dask does that for all years first."""
    if "month" not in variable.dims:
        return variable
    if dim in variable.dims:
        return variable.isel(month=xr.Variable(dim, position))
    runs = np.split(position, np.flatnonzero(np.diff(position) != 1) + 1)
    joined = xr.Variable.concat([variable.isel(month=slice(run[0], run[-1] + 1)) for run in runs], "month")
    return xr.Variable(
        [dim if each == "month" else each for each in joined.dims], joined.data, variable.attrs
    )


def _refuse_other_months(ds: xr.Dataset, dims: set[Any]) -> None:
    """After `sel(month=7)` on a series, its predictors are July's and its dates still every month's."""
    time = find_optional(ds, "time")
    if time not in dims or "month" not in ds.variables or not _has_dated_result(ds, str(time)):
        return
    month = ds.variables["month"].values
    if (calendar(ds, str(time)).month.values != month).any():
        raise ValueError(
            f"The climatology was cut to month {month}, but {time!r} has dates in other months. Select the dates "
            f"instead, as in ds.sel({time}=ds.{time}.dt.month == {month})."
        )


def on_time_axis(ds: xr.Dataset, variables: list[xr.Variable]) -> list[xr.Variable]:
    """Where some variables follow dates and others a `month` axis, give each date its month's values."""
    dims = {dim for variable in variables for dim in variable.dims}
    if "month_check" in ds.variables and not ds.variables["month_check"].ndim:
        _refuse_other_months(ds, dims)
    if "month" not in dims or (time := find_optional(ds, "time")) is None:
        return variables
    if time not in dims and (ds.variables[time].ndim or not _has_dated_result(ds, time)):
        return variables
    if is_axis(ds, time) and _are_longer_than_months(ds, time):
        raise ValueError(
            f"The steps of {time!r} may be longer than a month, so no one month of the climatology suits them. "
            "Compute this on the monthly steps, and average afterwards."
        )
    wanted = calendar(ds, time).month.values
    position = ds.indexes["month"].get_indexer(pd.Index(wanted.ravel()))
    if (position < 0).any():
        raise ValueError(
            f"{time!r} has dates in month {wanted.ravel()[position < 0][0]}, which the 'month' axis lacks. "
            "Select the dates that the climatology covers."
        )
    pick = {"month": xr.Variable(ds.variables[time].dims, position.reshape(wanted.shape))}
    if any(map(is_lazy, variables)):  # Or each month would be copied at once, for every year.
        variables = [each.chunk() if "month" in each.dims else each for each in variables]
        if wanted.ndim == 1 and is_axis(ds, time) and _are_mostly_runs(position):
            (dim,) = ds.variables[time].dims
            return [_repeated(each, position, dim) for each in variables]
    return [variable.isel(pick, missing_dims="ignore") for variable in variables]
