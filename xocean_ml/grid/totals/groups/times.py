"""Groups of time steps or of dated samples: months, seasons, years and the steps themselves."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.grid.geometry.labels import codes_among, read_labels
from xocean_ml.grid.totals.groups.grouping import Grouping, labelling
from xocean_ml.grid.totals.groups.ranges import by_classes, rising_edges
from xocean_ml.quantities.lookup import loaded
from xocean_ml.quantities.time.dates import is_dates
from xocean_ml.quantities.time.steps import calendar, month_numbers

SEASONS = {"DJF": (12, 1, 2), "MAM": (3, 4, 5), "JJA": (6, 7, 8), "SON": (9, 10, 11)}
MONTHS = np.arange(1, 13)


def is_dated(ds: xr.Dataset, clock: str | None) -> bool:
    return clock is not None and is_dates(loaded(ds.variables[clock]).values)


def dates_beside(ds: xr.Dataset, clock: str | None) -> str | None:
    """The time coordinate, if it is the clock or labels the same samples as a clock of months."""
    time = Axes.of(ds).time
    return time if time and clock and ds.variables[time].dims == ds.variables[clock].dims else None


def _months(ds: xr.Dataset, key: str, clock: str | None) -> xr.Variable:
    if clock is None:
        raise ValueError(f"by={key!r} needs a month or a time coordinate on the variable.")
    return xr.Variable(ds.variables[clock].dims, month_numbers(ds, clock))


def by_month(ds: xr.Dataset, clock: str | None) -> Grouping:
    months = _months(ds, "month", clock)
    present = np.intersect1d(MONTHS, months.values).astype(int)
    return replace(labelling("month", codes_among(months, present), present), months=tuple(present))


def _are_months(listed: Any) -> bool:
    months = np.ravel(listed)
    return months.dtype.kind in "iuf" and months.size > 0 and bool(np.isin(months, MONTHS).all())


def by_season(ds: xr.Dataset, key: str, clock: str | None, own: Any) -> Grouping:
    """The usual seasons that the data have, or all of the caller's `own`."""
    if own is not None and not (isinstance(own, Mapping) and own and all(map(_are_months, own.values()))):
        raise ValueError(
            f"by={{{key!r}: ...}} takes seasons with their months from 1 to 12, such as "
            f"{{'winter': [12, 1, 2], 'summer': [6, 7, 8]}}, not {own!r}."
        )
    months = _months(ds, key, clock)
    seasons = own or {name: held for name, held in SEASONS.items() if np.isin(held, months.values).any()}
    member = np.zeros((MONTHS.size + 1, len(seasons)))  # The last class is for a missing date.
    for number, held in enumerate(seasons.values()):
        member[np.ravel(held).astype(int) - 1, number] = 1
    used = tuple(MONTHS[member[:-1].any(axis=1)])
    coords = {"season": [str(name) for name in seasons]}
    return Grouping("season", codes_among(months, MONTHS), csr_array(member), coords, months=used)


def year_numbers(ds: xr.Dataset, clock: str | None) -> xr.Variable:
    """The calendar year of each date, else what the variable `year` holds."""
    if clock is not None and is_dated(ds, clock):
        return xr.Variable(ds.variables[clock].dims, calendar(ds, clock).year.values)
    if "year" not in ds.variables or ds.variables["year"].dtype.kind not in "fiu":
        raise ValueError(
            "by='year' needs a time coordinate on the variable, or numbers in a variable 'year'."
        )
    years = loaded(ds.variables["year"])
    return xr.Variable(years.dims, np.floor(years.values), years.attrs)


def by_year(ds: xr.Dataset, clock: str | None, option: Any) -> Grouping:
    years = year_numbers(ds, clock)
    if option is None:
        return replace(labelling("year", *read_labels(years, "'year'", "Round them down.")), each="year")
    edges = rising_edges("year", option, "the rising years in which periods begin and end")
    if (edges[np.isfinite(edges)] % 1 != 0).any():
        raise ValueError(f"by={{'year': ...}} takes whole years as edges, not {option!r}.")
    return by_classes("year", years + 0.5, edges)


def by_step(ds: xr.Dataset, time: str | None) -> Grouping:
    if time is None:
        raise ValueError("by='time' needs a time coordinate on the variable.")
    stamps = loaded(ds.variables[time])
    distinct = np.unique(stamps.values[stamps.notnull().values])
    return replace(labelling("time", codes_among(stamps, distinct), distinct), each="time")
