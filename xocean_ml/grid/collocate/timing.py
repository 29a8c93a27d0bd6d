"""Where samples fall among a grid's months or dates."""

import numpy as np
import xarray as xr

from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.grid.geometry.locating import Bracket, bracket
from xocean_ml.quantities.cf import bounds_name
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import loaded
from xocean_ml.quantities.time.averaging import averaging_days, claimed_days
from xocean_ml.quantities.time.dates import DAY, from_seconds, is_dates
from xocean_ml.quantities.time.periods import AVERAGING_PERIOD, MONTH_DAYS, period_text
from xocean_ml.quantities.time.steps import Steps

_DAY = np.timedelta64(1, "D")
_EPOCH = np.datetime64("1970-01-01", "s")


def _as_numpy_dates(values: np.ndarray) -> np.ndarray:
    """Dates of any calendar as the same day of the same month; a 30 February squeezes that month."""
    if values.dtype.kind == "M":
        return values.astype("datetime64[s]")
    parts = [
        (12 * (d.year - 1970) + d.month - 1, d.day - 1 + (d.hour + d.minute / 60) / 24, d.daysinmonth)
        if hasattr(d, "calendar")
        else (0, np.nan, 1)
        for d in values.flat
    ]
    months, days, lengths = np.reshape(parts, (-1, 3)).T
    start = months.astype(np.int64).astype("datetime64[M]")
    seconds = 86_400 * days * np.minimum(1, (_days(start + 1) - _days(start)) / lengths)
    return (start + seconds.round().astype("timedelta64[s]")).reshape(values.shape)


def _days(dates: np.ndarray) -> np.ndarray:
    return (dates.astype("datetime64[s]") - _EPOCH) / _DAY


def _dates_of(ds: xr.Dataset, name: str) -> xr.Variable:
    variable = loaded(ds.variables[name])
    if variable.size and not is_dates(variable.values):
        raise ValueError(
            f"{name!r} holds {variable.dtype} values, not dates. Open the file with open_grid or "
            "read_observations, or convert them, for instance with pandas.to_datetime."
        )
    return xr.Variable(variable.dims, _as_numpy_dates(variable.values))


def _months_since_new_year(dates: np.ndarray) -> np.ndarray:
    days = _days(dates)
    if np.isnan(days).all():
        return days
    # NumPy's calendar is slow, so it is asked once for each day of the span and not for each sample.
    first = np.floor(np.nanmin(days))
    month = np.arange(int(first), int(np.nanmax(days)) + 2).astype("datetime64[D]").astype("datetime64[M]")
    start, day = _days(month), np.fmax(days - first, 0).astype(np.intp)
    length, number = _days(month + 1) - start, month.astype(np.int64) % MONTH_DAYS.size
    return number[day] + (days - start[day]) / length[day]


def year_position(samples: xr.Dataset, remedy: str) -> xr.Variable:
    """Months since New Year, from the samples' dates, else from the middle of their `month`."""
    axes = Axes.of(samples)
    if not axes.time and not axes.month:
        raise ValueError(
            f"The samples have no time or month. Add one, as in ds.assign_coords(month=5), or {remedy}."
        )
    position = xr.Variable((), np.nan)
    if axes.time:
        dates = _dates_of(samples, axes.time)
        position = xr.Variable(dates.dims, _months_since_new_year(dates.values))
    if axes.month:
        month = np.floor(loaded(Inputs(samples).get("month")))
        position = position.fillna(month - 0.5)
    return position


def _mid_months(samples: xr.Dataset) -> xr.Variable:
    """In days, for samples that have a year and a month but no day, such as monthly means."""
    year, month = loaded(samples.variables["year"]), loaded(Inputs(samples).get("month"))
    months = 12 * (year // 1 - 1970) + month // 1 - 1
    known = np.isfinite(months.values)
    starts = np.where(known, months.values, 0).astype(np.int64).astype("datetime64[M]")
    return xr.Variable(months.dims, np.where(known, (_days(starts) + _days(starts + 1)) / 2, np.nan))


class Calendar:
    """A grid's time axis: months of any year, or dates."""

    def __init__(self, grid: xr.Dataset, field: str) -> None:
        axes = Axes.of(grid)
        on_axis = [
            name
            for name in (axes.month, axes.time)
            if name and len(dims := grid.variables[name].dims) == 1 and dims[0] in grid.variables[field].dims
        ]
        on_axis.sort(key=lambda name: name not in grid.dims)
        #: None for a field that holds at every time.
        self.dim = str(grid.variables[on_axis[0]].dims[0]) if on_axis else None
        if self.dim is None:
            return
        name, single = on_axis[0], grid.sizes[self.dim] == 1
        coordinate = loaded(grid.variables[name])
        self.cyclic = name == axes.month or "climatology" in coordinate.attrs | coordinate.encoding
        period = averaging_days(grid, field)
        is_one_month = period and 28 <= period <= 31 and AVERAGING_PERIOD in grid[field].attrs
        annual = self.cyclic and not is_one_month
        if single and name == axes.time and (annual or not is_dates(coordinate.values)):
            self.dim = None
        elif name == axes.month:
            self._set_months(name, coordinate.values)
        elif self.cyclic:
            self._set_months(name, np.floor(_months_since_new_year(_dates_of(grid, name).values)) + 1)
        else:
            self._set_dates(grid, name, field, period)

    def _set_months(self, name: str, months: np.ndarray) -> None:
        if not np.isin(months, range(1, 13)).all() or np.unique(months).size < months.size:
            raise ValueError(f"The grid's {name!r} must hold distinct months from 1 to 12. Relabel it.")
        self.centres = months - 0.5
        self.bounds = self.centres[:, None] + [-0.5, 0.5]
        self.monthly = True

    def _set_dates(self, grid: xr.Dataset, name: str, field: str, period: float | None) -> None:
        dates = _dates_of(grid, name).values
        self.centres = _days(dates)
        steps = np.diff(np.sort(self.centres))
        if not dates.size or np.isnat(dates).any() or (steps == 0).any():
            raise ValueError(f"The grid's {name!r} has no, missing or repeated dates. Drop those steps.")
        if not period:
            period = float(np.median(steps)) if steps.size else claimed_days(grid.variables[field]) or 1.0
        own = Steps(grid, name)
        if (edges := own.recorded) is not None:
            lengths = np.diff(edges) / DAY
            # Snapshots, and shorter steps whose length only their spacing gave, are centred on their dates.
            if bounds_name(grid, name) or lengths.min() > 1 or not steps.size:
                self.bounds = _days(_as_numpy_dates(from_seconds(edges, own.dates)))
                self.centres = self.bounds.mean(axis=1)
                self.monthly = bool(np.median(lengths) >= 28)
                return
            period = float(np.median(lengths))
        self.monthly = period >= 28
        unit = {"P1M": "M", "P1Y": "Y"}.get(period_text(period))
        if unit or (period == 1 and not steps.size):
            start = dates.astype(f"datetime64[{unit or 'D'}]")
            self.bounds = np.column_stack([_days(start), _days(start + 1)])
            self.centres = self.bounds.mean(axis=1)
            return
        # Steps meet halfway, except across a gap in the record.
        typical = float(np.median(steps)) if steps.size else period
        reach = np.concatenate([[typical], np.where(steps > 1.5 * typical, typical, steps), [typical]]) / 2
        rank = np.argsort(np.argsort(self.centres))
        self.bounds = self.centres[:, None] + np.column_stack([-reach[:-1], reach[1:]])[rank]

    def moments(self, samples: xr.Dataset) -> xr.Variable:
        """The samples' times on this axis."""
        if self.cyclic:
            return year_position(samples, "select one month of the grid with grid.sel(month=5)")
        axes = Axes.of(samples)
        if axes.time is None and axes.month and "year" in samples.variables and self.monthly:
            return _mid_months(samples)
        if (time := axes.time) is None:
            raise ValueError(
                "The grid has dates and the samples have none. Add a time to the samples, select one step "
                f"with grid.isel({self.dim}=0), or match by month on grid.tracer.climatology()."
            )
        dates = _dates_of(samples, time)
        return xr.Variable(dates.dims, _days(dates.values))

    def locate(self, moments: np.ndarray, interpolate: bool | None) -> Bracket:
        """The steps of some moments. By default only steps shorter than a month are interpolated."""
        found = bracket(self.centres, self.bounds, moments, 12 if self.cyclic else None, closed=False)
        if interpolate is None:
            interpolate = not self.monthly
        return found if interpolate else found.nearest()
