"""What a file's time means: dates, the months of a climatology, or an annual mean."""

import calendar
import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.grid.climatology import CLIMATOLOGY_PERIOD, month_axis, years_text
from xocean_ml.io.grids.tidy import is_woa
from xocean_ml.quantities.cf import bounds_name
from xocean_ml.quantities.marks import MARKS
from xocean_ml.quantities.provenance import STEPS, VERSION
from xocean_ml.quantities.time.averaging import producers_claims
from xocean_ml.quantities.time.dates import from_seconds, is_dates
from xocean_ml.quantities.time.periods import AVERAGING_PERIOD, LONGEST_MONTH, parse_period, period_text
from xocean_ml.quantities.time.steps import Steps

_MONTHS_SINCE = re.compile(r"months? since (\d+)-(\d+)", re.IGNORECASE)
_TITLE_MONTHS = {"annual": 12, "winter": 3, "spring": 3, "summer": 3, "autumn": 3, "fall": 3}
_TITLE_MONTHS |= {name.lower(): 1 for name in calendar.month_name[1:]}
_SEASONAL = "It is a seasonal climatology, which has no months. Use the monthly or the annual files."
_DAY = pd.Timedelta(days=1)


def _stated(time: xr.Variable, key: str, default: str = "") -> str:
    return str(time.attrs.get(key) or time.encoding.get(key) or default)


def _month_counts(values: np.ndarray, time: xr.Variable) -> np.ndarray:
    """Months since January of year 0, with the part of the month that has passed."""
    if not is_dates(values):
        if origin := _MONTHS_SINCE.match(_stated(time, "units")):
            return int(origin[1]) * 12 + int(origin[2]) - 1 + values.astype(float)
        import cftime

        with warnings.catch_warnings(action="ignore", category=cftime.CFWarning):
            units, kind = _stated(time, "units"), _stated(time, "calendar", "standard")
            values = np.asarray(cftime.num2date(values, units, kind, has_year_zero=True))
    date = xr.DataArray(values.ravel()).dt
    counts = date.year * 12 + date.month - 1 + (date.day - 1) / date.days_in_month
    return counts.values.reshape(values.shape)


def _months_averaged(ds: xr.Dataset, middle: float, bounds: np.ndarray | None) -> int:
    """How many months of each year a climatology of one step covers."""
    # The attributes come first, since the bounds in WOA files are not what CF asks for.
    if days := parse_period(ds.attrs.get("time_coverage_resolution")):
        return round(days * 12 / 365)
    for word in str(ds.attrs.get("title", "")).lower().split():
        if word in _TITLE_MONTHS:
            return _TITLE_MONTHS[word]
    if bounds is not None:
        return round(bounds[0, 1] - bounds[0, 0]) % 12 or 12
    if middle % 12 == 6:
        return 12
    return 1


def _stated_years(ds: xr.Dataset, bounds: np.ndarray | None) -> str | None:
    time, attrs = ds.variables["time"], ds.attrs
    coverage = f"{attrs.get('time_coverage_start')} {attrs.get('time_coverage_end')}"
    for pattern, text in (
        (r"(\d{4})/\d+/\d+ *- *(\d{4})", time.attrs.get("climo_period")),
        (r"\b([12]\d{3})-([12]\d{3})\b", attrs.get("title")),
        (r"^([12]\d{3})\S* ([12]\d{3})", coverage),
    ):
        if (found := re.search(pattern, str(text))) and found[1] <= found[2]:
            return years_text(int(found[1]), int(found[2]))
    if bounds is not None and bounds.min() >= 24 and not _MONTHS_SINCE.match(_stated(time, "units")):
        return years_text(int(bounds.min() // 12), int((bounds.max() - 0.01) // 12))
    return None


def _with_period(ds: xr.Dataset, period: str) -> xr.Dataset:
    ds = ds.copy()
    for name in ds.data_vars:
        ds.variables[name].attrs.setdefault(AVERAGING_PERIOD, period)
    return ds


def as_months(ds: xr.Dataset, months: Any) -> xr.Dataset:
    """The Dataset with `month` in place of its time axis or its scalar time."""
    dims = ds.variables["time"].dims
    ds = ds.drop_vars(["time", "time_bnds", "time_width", "time_check"], errors="ignore")
    if not dims:
        return ds.assign_coords(month=month_axis(months)[0])
    return (
        ds.drop_vars("month", errors="ignore")
        .rename_dims(time="month")
        .assign_coords(month=month_axis(months))
    )


def _read_climatology(ds: xr.Dataset) -> xr.Dataset:
    time = ds.variables["time"]
    name = bounds_name(ds, "time", "climatology") or bounds_name(ds, "time")
    middles = _month_counts(np.atleast_1d(time.values), time)
    stated = ds.variables[name].values.reshape(-1, 2) if name else None
    bounds = None if stated is None or pd.isna(stated).any() else _month_counts(stated, time)
    if CLIMATOLOGY_PERIOD not in ds.attrs and (years := _stated_years(ds, bounds)):
        ds = ds.assign_attrs({CLIMATOLOGY_PERIOD: years})
    ds = ds.drop_vars([name] if name else []).copy()
    # A first of the month in year 1 moves by two days between calendars.
    months = np.floor(middles + (0.1 if middles.max() < 24 and middles.size > 1 else 0)).astype(int) % 12 + 1
    if np.unique(months).size < months.size:  # A daily climatology keeps its dates.
        ds.variables["time"].attrs.pop("climatology", None)
        return _decoded(ds)
    if VERSION in ds.attrs and bounds is not None:
        length = round(bounds[0, 1] - bounds[0, 0]) % 12 or 12
    elif months.size == 1:
        length = _months_averaged(ds, middles[0], bounds)
    else:
        length = 3 if months.size == 4 and (np.diff(np.sort(months)) == 3).all() else 1
    if length >= 12:
        return _with_period(ds.isel(time=0, missing_dims="ignore").drop_vars("time"), "P1Y")
    if length > 1:
        raise ValueError(_SEASONAL)
    return as_months(ds, months)


def _decoded(ds: xr.Dataset) -> xr.Dataset:
    """Dates in place of numbers, also for "months since", which xarray refuses."""
    time = ds.variables.get("time")
    if time is not None and _MONTHS_SINCE.match(str(time.attrs.get("units"))):
        for name in filter(None, (bounds_name(ds, "time"), "time")):
            counts = _month_counts(ds.variables[name].values, time) - 1970 * 12
            month = np.floor(counts).astype(int).astype("datetime64[M]")
            start, end = month.astype("datetime64[s]"), (month + 1).astype("datetime64[s]")
            attrs = {k: v for k, v in ds.variables[name].attrs.items() if k not in ("units", "calendar")}
            ds = ds.assign_coords(
                {name: (ds.variables[name].dims, start + (end - start) * (counts % 1), attrs)}
            )
    dated = [name for name, v in ds.variables.items() if " since " in str(v.attrs.get("units"))]
    dated += [bounds for name in dated if (bounds := bounds_name(ds, name)) and bounds not in dated]
    if not dated:
        return ds
    try:
        dates = xr.decode_cf(xr.Dataset({name: ds.variables[name] for name in dated}), decode_timedelta=False)
    except (ValueError, OverflowError) as error:
        units = ds.variables[dated[0]].attrs["units"]
        raise ValueError(
            f"The time unit {units!r} cannot be read. Give the right one, as in "
            f"units={{{dated[0]!r}: 'days since 1950-01-01'}}."
        ) from error
    return ds.assign({name: dates.variables[name] for name in dated})


def _coverage(ds: xr.Dataset) -> list[Any]:
    """The start and end that the global attributes state, or NaT."""
    stated = [
        ds.attrs.get("time_coverage_start"),
        ds.attrs.get("time_coverage_end", ds.attrs.get("time_coverage_stop")),
    ]
    return [pd.to_datetime(str(text), errors="coerce", utc=True).tz_localize(None) for text in stated]


def _with_bounds_from_attrs(ds: xr.Dataset) -> xr.Dataset:
    """Bounds for a producer's one step, where its stated coverage is one day or one stated period."""
    time = ds.variables.get("time")
    is_producers = VERSION not in ds.attrs and STEPS not in ds.attrs and not MARKS & ds.variables.keys()
    if not is_producers or time is None:
        return ds
    if time.shape != (1,) or time.dtype.kind != "M" or bounds_name(ds, "time"):
        return ds
    start, end = _coverage(ds)
    days = next(iter(producers_claims(ds)), 1.0)
    if not (start <= pd.Timestamp(time.values[0]) <= end and abs((end - start) / _DAY - days) <= 0.15 * days):
        return ds
    edges = from_seconds(Steps(ds, "time").lasting(days), time.values)
    return ds.assign_coords(
        time=(time.dims, time.values, time.attrs | {"bounds": "time_bnds"}),
        time_bnds=((*time.dims, "nv"), edges),
    )


def _time_from_attrs(ds: xr.Dataset) -> xr.Dataset:
    """The time of a satellite composite, which only its global attributes give."""
    start, end = _coverage(ds)
    if pd.isna(start):
        return ds
    if pd.isna(end) or end <= start:
        return ds.expand_dims(time=[start])
    days = parse_period(ds.attrs.get("temporal_range")) or (end - start) / _DAY
    if end - start > 370 * _DAY:
        # Orbits spill a few hours over each end of the period.
        first, last, product = start + _DAY, end - _DAY, str(ds.attrs.get("product_name"))
        if re.search(r"L3m[._]SC", product):
            raise ValueError(_SEASONAL)
        ds = ds.assign_attrs({CLIMATOLOGY_PERIOD: years_text(first.year, last.year)})
        if first.month == last.month and not re.search(r"L3m[._]CU", product):
            return _with_period(ds.expand_dims("month").assign_coords(month=month_axis([first.month])), "P1M")
        return _with_period(ds, "P1Y")
    # Whole days and months, so that the files of different variables share one axis.
    if 25 * _DAY < end - start < LONGEST_MONTH * _DAY and period_text(days) == "P1M":
        month = (start + (end - start) / 2).to_period("M")
        start, end = month.start_time, (month + 1).start_time
    elif days >= 1 and start.round("D") < end.round("D"):
        start, end = start.round("D"), end.round("D")
    ds = _with_period(ds, period_text((end - start) / _DAY)).expand_dims("time")
    edges = np.array([[start, end]], "datetime64[ns]")
    middle = edges[:, 0] + (edges[:, 1] - edges[:, 0]) / 2
    return ds.assign_coords(time=("time", middle, {"bounds": "time_bnds"}), time_bnds=(("time", "nv"), edges))


def with_time(ds: xr.Dataset, file_name: str) -> xr.Dataset:
    """The Dataset with dates along `time`, a `month` coordinate, or neither for an annual mean."""
    if "time" in ds.coords:
        time = ds.variables["time"]
        dated = is_dates(time.values) or " since " in _stated(time, "units")
        if not dated and re.fullmatch("months?", _stated(time, "units").lower()):
            ds = as_months(ds, np.atleast_1d(time.values))
        elif not dated:
            raise ValueError(
                "Its time is not dates. Give the unit, as in units={'time': 'days since 1950-01-01'}."
            )
        else:
            marked = (
                any(_stated(time, key) for key in ("climatology", "climo_period")) or "modulo" in time.attrs
            )
            marked |= is_woa(ds) and bool(_MONTHS_SINCE.match(_stated(time, "units")))
            if marked and time.size and time.dims in ((), ("time",)):
                ds = _read_climatology(ds)
    elif "month" not in ds.variables and VERSION not in ds.attrs:
        named = re.search(r"month(\d\d)", file_name)
        if named and ("mimoc" in file_name.lower() or "DEPTH_MIXED_LAYER" in ds.variables):
            ds = ds.expand_dims("month").assign_coords(month=month_axis([int(named[1])]))
        else:
            ds = _time_from_attrs(ds)
    if "month" in ds.dims and ("month" not in ds.coords or not np.isin(ds.month, range(1, 13)).all()):
        raise ValueError("Its months are not numbered from 1 to 12. Open it with xarray and renumber them.")
    return _with_bounds_from_attrs(_decoded(ds))
