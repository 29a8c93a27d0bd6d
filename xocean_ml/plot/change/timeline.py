"""Means and totals by time, and the axis of years along which they are drawn."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator

from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.plot.parts import labels
from xocean_ml.plot.parts.selection import Selection
from xocean_ml.quantities.time.dates import is_dates
from xocean_ml.quantities.time.steps import decimal_years

#: A record that spans more years than this is drawn by year, and an axis is ticked by year.
_FEW_YEARS = 3
_MOST_TICKS = 6


def _dates(chosen: Selection) -> str | None:
    """The name of the variable's dates."""
    time = chosen.axes.time
    if time is None or chosen.ds.variables[time].ndim != 1:
        return None
    dates = chosen.ds.variables[time]
    return time if dates.dims[0] in chosen.variable.dims and is_dates(dates.values) else None


def own_step(chosen: Selection) -> str | None:
    """The dimension of years or dates along which a variable lies. Samples have none."""
    if "year" in chosen.variable.dims and "year" in chosen.ds.coords:
        return "year"
    time = _dates(chosen)
    return time if time in chosen.variable.dims else None


def is_summary(chosen: Selection) -> bool:
    """Whether a variable is already by year or time, and holds no cells. `mean` labels its bands with ranges."""
    axes, variables = chosen.axes, chosen.ds.variables
    places = [name for name in (axes.lat, axes.lon, axes.depth) if name and f"{name}_range" not in variables]
    cells = {dim for name in places for dim in variables[name].dims}
    return own_step(chosen) is not None and cells.isdisjoint(chosen.variable.dims)


def by_time(chosen: Selection, every: str | None) -> Mapping[str, None]:
    """The `by=` that keeps a map's years or steps. Maps that are already by year need none."""
    if every not in (None, "year", "time"):
        raise ValueError(f"every must be 'year' or 'time' (each step), not {every!r}.")
    if own_step(chosen) == "year" and every != "time":
        return {}
    if (time := _dates(chosen)) is None:
        years = chosen.ds.variables.get("year")
        if every != "time" and years is not None and set(years.dims) & set(chosen.variable.dims):
            return {"year": None}  # Samples with a year, but no day.
        raise ValueError(
            f"{chosen.name!r} has no dates. Predict on a grid with a 'time', or draw a climatology with "
            "seasonal_cycle()."
        )
    dates = decimal_years(chosen.ds, time)
    is_long = np.nanmax(dates) - np.nanmin(dates) > _FEW_YEARS
    return {every or ("year" if is_long else "time"): None}


def years_of(summary: xr.Dataset, step: str) -> np.ndarray:
    """Each step as a year with its fraction. A whole year stands at its middle."""
    if step == "year":
        return summary["year"].values + 0.5
    return decimal_years(summary, str(Axes.of(summary).time))


def _as_day(year: float) -> np.datetime64:
    start, end = (np.datetime64(int(year // 1) - 1970 + later, "Y").astype("M8[D]") for later in (0, 1))
    return start + round(year % 1 * (end - start).astype(int))


def _as_years(days: np.ndarray) -> np.ndarray:
    year = days.astype("M8[Y]")
    start, end = year.astype("M8[D]"), (year + 1).astype("M8[D]")
    return 1970 + year.astype(int) + (days - start) / (end - start)


class _CalendarTicks(Locator):
    """Years, months or days. Matplotlib's own dates know no year 0, which a model's run may start beside."""

    def _unit(self) -> str:
        span = np.ptp(self.axis.get_view_interval())  # type: ignore[union-attr]
        if span > _FEW_YEARS:
            return "Y"
        return "M" if span > 0.25 else "D"

    def __call__(self) -> Any:
        low, high = sorted(self.axis.get_view_interval())  # type: ignore[union-attr]
        if (unit := self._unit()) == "Y":
            return MaxNLocator(_MOST_TICKS + 2, steps=[1, 2, 5, 10], integer=True).tick_values(low, high)
        first, last = (_as_day(end).astype(f"M8[{unit}]") for end in (low, high))
        starts = np.arange(first, last + 1)
        strides = (1, 2, 3, 6) if unit == "M" else (1, 2, 7, 14, 21)
        stride = next((each for each in strides if each * _MOST_TICKS >= starts.size), strides[-1])
        return _as_years(starts[starts.astype(int) % stride == 0].astype("M8[D]"))

    def label(self, year: float, _: Any = None) -> str:
        number, month, day = (int(part) for part in str(_as_day(year)).rsplit("-", 2))
        parts = {"D": str(day), "M": labels.MONTHS[month - 1][:3], "Y": str(number)}
        return " ".join([*parts.values()][[*parts].index(self._unit()) :])


def year_ticks(axis: Axis) -> None:
    """Tick an axis of years with their fractions."""
    ticks = _CalendarTicks()
    axis.set_major_locator(ticks)
    axis.set_major_formatter(FuncFormatter(ticks.label))
