"""The span of time that each step of a time axis stands for, as far as the data show it.

The evidence, in order: time bounds, the marks that a verb left, and the spacing of an axis without gaps.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.quantities.cf import bounds_name, metadata
from xocean_ml.quantities.lookup import find_optional, loaded, only_along
from xocean_ml.quantities.marks import (
    Marks,
    gaps_between,
    holds,
    is_repeated,
    is_strided,
    new_marks,
    read_marks,
)
from xocean_ml.quantities.time.dates import (
    DAY,
    calendar_name,
    from_seconds,
    is_dates,
    month_counts,
    month_starts,
    to_seconds,
)
from xocean_ml.quantities.time.periods import DAILY, MEAN_MONTH, whole_months


def is_axis(ds: xr.Dataset, coordinate: str) -> bool:
    """Whether a coordinate labels steps of a field, and not samples that each have their own place."""
    described = metadata(ds)
    places = [find_optional(ds, name, described=described) for name in ("lat", "lon")]
    of_samples = {"obs", *(dim for name in places if name for dim in ds.variables[name].dims)}
    dims = ds.variables[coordinate].dims
    return len(dims) < 2 and of_samples.isdisjoint(dims)


@dataclass(frozen=True)
class Steps:
    """A coordinate of dates. Edges are (step, 2) seconds since 1970."""

    ds: xr.Dataset
    name: str

    @cached_property
    def dates(self) -> np.ndarray:
        return loaded(self.ds.variables[self.name]).values.ravel()

    @cached_property
    def seconds(self) -> np.ndarray:
        return to_seconds(self.dates)

    @cached_property
    def marks(self) -> Marks | None:
        marks = read_marks(self.ds, "time", self.name)
        if marks is None:  # A climatology whose months were given dates keeps its own marks.
            months = read_marks(self.ds, "month", self.name)
            is_spoilt = months is not None and months.averaged
            return months._replace(width=np.full(self.dates.size, MEAN_MONTH * DAY)) if is_spoilt else None  # type: ignore[union-attr]
        if marks.averaged:
            return marks
        own = calendar_name(self.dates)
        if self.ds.variables["time_check"].attrs.get("dates", own) != own or np.isnan(marks.width).all():
            return None
        if not holds(marks.edges, self.seconds):
            return None
        return marks._replace(averaged=is_repeated(marks.start, self.seconds))

    @property
    def averaged(self) -> bool:
        """Whether `coarsen`, `interp` or the like made these steps from others."""
        return self.marks is not None and self.marks.averaged

    @cached_property
    def _stated(self) -> np.ndarray | None:
        if (name := bounds_name(self.ds, self.name)) is None:
            return None
        bounds, dims = loaded(self.ds.variables[name]), self.ds.variables[self.name].dims
        if not is_dates(bounds.values):
            return None
        sides = [dim for dim in bounds.dims if dim not in dims and bounds.sizes[dim] == 2][-1:]
        kept = [dim for dim in (*dims, *sides) if dim in bounds.dims]
        seconds = only_along(xr.Variable(bounds.dims, to_seconds(bounds.values)), kept)
        if seconds.size != 2 * self.dates.size:
            return None
        edges = np.sort(seconds.transpose(*kept).values.reshape(-1, 2), axis=1).round()
        return edges if (edges[:, 1] > edges[:, 0]).all() and holds(edges, self.seconds) else None

    def _are_months(self, edges: np.ndarray) -> bool:
        months = month_counts(from_seconds(edges.mean(axis=1), self.dates))
        starts = [month_starts(months + later, self.dates) for later in (0, 1)]
        is_whole = (np.diff(edges) % DAY == 0).all()
        return bool(is_whole and np.abs(edges - np.column_stack(starts)).max() <= DAY)

    def _bounds(self) -> np.ndarray | None:
        """The stated bounds, unless they were averaged along with the data."""
        if (edges := self._stated) is None:
            return None
        widths, gaps = edges[:, 1] - edges[:, 0], gaps_between(edges)
        if is_repeated(edges[:, 0], self.seconds):
            return None
        if gaps.size and np.abs(gaps).max() < 0.1:
            return edges
        if self.marks is not None:
            is_stale = self.averaged and np.allclose(widths, self.marks.width, rtol=0.02)
            return None if is_stale else edges
        if ((widths >= 28 * DAY) & (widths <= 31 * DAY)).all():
            return edges if self._are_months(edges) else None
        is_year = (widths >= 360 * DAY).all()
        return None if is_strided(edges, 0.001) and not is_year else edges

    @cached_property
    def recorded(self) -> np.ndarray | None:
        """The edges according to bounds or marks."""
        if not self.dates.size or np.isnan(self.seconds).any():
            return None
        if (bounds := self._bounds()) is not None:
            return bounds
        if self.marks is None or self.averaged:
            return None
        edges = self.marks.edges
        if np.isnan(edges).any():  # Steps that joined the axis later have no marks.
            spaced = self._spaced()
            return None if spaced is None else np.where(np.isnan(edges), spaced, edges)
        return edges

    @cached_property
    def months(self) -> np.ndarray | None:
        """The calendar month around each date, if all dates lie at the same point of different months."""
        counts = month_counts(self.dates)
        if np.unique(counts).size < np.unique(self.seconds).size:
            return None
        edges = np.column_stack([month_starts(counts + later, self.dates) for later in (0, 1)])
        references = (edges[:, 0], edges.mean(axis=1), edges[:, 1])
        return edges if any(np.ptp(self.seconds - at) <= 1.51 * DAY for at in references) else None

    @cached_property
    def spacing(self) -> np.ndarray:
        """The days between successive distinct dates."""
        return np.diff(np.unique(self.seconds[np.isfinite(self.seconds)])) / DAY

    def _spaced(self) -> np.ndarray | None:
        if not self.spacing.size or np.isnan(self.seconds).any():
            return None
        low, high = self.spacing.min(), self.spacing.max()
        if high <= DAILY and high - low <= 0.01 * high:
            return self.lasting(float(np.median(self.spacing)))
        is_monthly = low >= 27 and high <= 32 and not self.averaged
        return self.months if is_monthly else None

    def lasting(self, days: float) -> np.ndarray:
        """The edges if each step lasts this long. A date is the start, unless the calendar says otherwise."""
        if months := whole_months(days):
            first = month_counts(self.dates)
            if months == 12 and not (self.seconds == month_starts(first, self.dates)).all():
                first = first - first % 12
            elif (month_starts(first + 1, self.dates) - self.seconds <= DAY).all():
                first = first + 1 - months
            elif not (self.seconds == month_starts(first, self.dates)).all():
                first = first - months // 2
            return np.column_stack([month_starts(first + later, self.dates) for later in (0, months)])
        length = max(round(days * DAY), 1)
        seconds = self.seconds.round()
        start = seconds - seconds % length if DAY % length == 0 else seconds
        return np.column_stack([start, start + length])

    @cached_property
    def shown(self) -> np.ndarray | None:
        """The edges according to bounds, marks, or a spacing of calendar months or of a day or less."""
        if self.recorded is not None:
            return self.recorded
        # Bounds at even gaps are those of a stride or of an average, and the spacing cannot say which.
        is_open = (
            self._stated is not None
            and self.marks is None
            and not is_repeated(self._stated[:, 0], self.seconds)
        )
        return None if is_open else self._spaced()

    def edges(self, claim: float | None = None) -> np.ndarray | None:
        """The edges that the data show, else those of a period in days that the spacing bears out."""
        if self.shown is not None or self.averaged or not claim or not self.spacing.size:
            return self.shown
        if np.isnan(self.seconds).any() or np.abs(self.spacing / claim - 1).max() > 0.1:
            return None
        return self.lasting(claim)

    def new_marks(self, claim: float | None = None) -> dict[str, xr.Variable]:
        """Marks for these steps; none if their length is unknown."""
        if (edges := self.edges(claim)) is None:
            return {}
        start, width = edges[:, 0], edges[:, 1] - edges[:, 0]
        return new_marks("time", self.ds.variables[self.name], start, width, dates=calendar_name(self.dates))


def calendar(ds: xr.Dataset, time: str) -> Any:
    """The `dt` accessor of each step's middle: some models stamp January's mean with 1 February."""
    stamps = loaded(ds.variables[time])
    middles = stamps.values
    is_recorded = "time_check" in ds.variables or bounds_name(ds, time)
    if is_recorded and stamps.ndim < 2 and (edges := Steps(ds, time).recorded) is not None:
        middles = from_seconds(edges.mean(axis=1), middles).reshape(stamps.shape)
    return xr.DataArray(xr.Variable(stamps.dims, middles)).dt


def _unrecorded_edges(steps: Steps) -> np.ndarray | None:
    """Of months, and of years that are stamped with their first or last day, as `resample` leaves them."""
    if steps.recorded is not None or not steps.spacing.size or np.isnan(steps.seconds).any():
        return None
    if steps.spacing.min() < 360:
        return steps.shown if steps.spacing.min() > DAILY else None
    clock = xr.DataArray(steps.dates).dt
    is_at_an_end = (clock.dayofyear == 1) | (clock.dayofyear == clock.days_in_year)
    return steps.lasting(12 * MEAN_MONTH) if is_at_an_end.all() else None


def decimal_years(ds: xr.Dataset, time: str) -> np.ndarray:
    """The middle of each step, or each sample's date, as a year with its fraction. NaN for a missing date."""
    clock, stamps = calendar(ds, time), ds.variables[time]
    if stamps.ndim == 1 and is_axis(ds, time) and (edges := _unrecorded_edges(Steps(ds, time))) is not None:
        clock = xr.DataArray(from_seconds(edges.mean(axis=1), loaded(stamps).values)).dt
    day = clock.dayofyear - 1 + (clock.hour + clock.minute / 60) / 24
    return np.asarray((clock.year + day / clock.days_in_year).values, float)


def month_numbers(ds: xr.Dataset, coordinate: str) -> np.ndarray:
    """The month (1 to 12, or NaN) of each value of a `month` or `time` coordinate."""
    values = loaded(ds.variables[coordinate]).values
    if is_dates(values):
        return np.asarray(calendar(ds, coordinate).month.values, float)
    if values.dtype.kind not in "fiu" or not np.isin(values[values == values], np.arange(1, 13)).all():
        raise ValueError(f"{coordinate!r} must hold dates, or months from 1 to 12. Decode or renumber it.")
    return values.astype(float)


def are_whole_months(ds: xr.Dataset, coordinate: str) -> bool:
    """Whether each label of a `month` coordinate still stands for that one month."""
    labels = loaded(ds.variables[coordinate]).values.ravel()
    if labels.dtype.kind not in "fiu" or not np.isin(labels, np.arange(1, 13)).all():
        return False
    if (marks := read_marks(ds, "month", coordinate)) is not None:
        return not marks.averaged
    # Without marks, the mean of three or five months shows only as evenly spaced floats.
    steps = np.unique(np.diff(np.unique(labels)))
    return not (labels.dtype.kind == "f" and steps.size == 1 and steps[0] == 2 * labels.min() - 1 > 1)
