"""How much each time step counts in a mean or total."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import xarray as xr

from xocean_ml.quantities.lookup import loaded
from xocean_ml.quantities.time.averaging import claimed_days
from xocean_ml.quantities.time.dates import DAY, is_dates, month_counts
from xocean_ml.quantities.time.periods import (
    LONGEST_MONTH,
    MEAN_MONTH,
    MONTH_DAYS,
    parse_period,
    whole_months,
)
from xocean_ml.quantities.time.steps import Steps, are_whole_months, month_numbers


class Durations(NamedTuple):
    days: np.ndarray
    #: Each step's month of the year.
    months: np.ndarray
    #: Whether `days` are true, and not just in proportion.
    sized: bool
    #: If they are not even that.
    doubt: ValueError | None = None
    #: For dated steps of known length: their (step, 2) edges in seconds since 1970.
    edges: np.ndarray | None = None


def unknown_period(name: str, coordinate: str) -> ValueError:
    return ValueError(
        f"The data do not show how long each step of {name!r} along {coordinate!r} lasts, as after resample, "
        "coarsen or groupby and a selection. Pass period=, such as period='P1M' for monthly means, 'P1Y' for "
        "yearly or 'P1D' for daily ones; or add time bounds."
    )


def period_days(period: str | None) -> float | None:
    """The days in the caller's `period=`."""
    days = None if period is None else parse_period(period)
    if period is not None and not days:
        raise ValueError(f"period={period!r} is not a length of time. Write it like 'P1M', 'P8D' or 'PT6H'.")
    return days


def _of_months(ds: xr.Dataset, name: str, coordinate: str, period: float | None) -> Durations:
    labels = loaded(ds.variables[coordinate]).values.ravel()
    if labels.dtype.kind not in "fiu" or not ((labels >= 1) & (labels <= 12)).all():
        month_numbers(ds, coordinate)  # Refuses what cannot be months, or means of months.
    months = labels.astype(float)
    if period is not None and whole_months(period) != 1:
        return Durations(np.full(labels.size, period), months, True)
    if period is not None or are_whole_months(ds, coordinate):
        return Durations(MONTH_DAYS[month_numbers(ds, coordinate).ravel().astype(int) - 1], months, True)
    return Durations(
        np.ones(labels.size), months, False, unknown_period(name, coordinate) if labels.size > 1 else None
    )


def _in_proportion(steps: Steps, name: str) -> tuple[np.ndarray, ValueError | None]:
    """Weights for steps of unknown length, and a doubt if another reading of them would change a mean."""
    if steps.marks is not None and steps.averaged and np.isfinite(steps.marks.width).all():
        return steps.marks.width, None
    if steps.dates.size < 2 or np.isnan(steps.seconds).any() or steps.months is None:
        return np.ones(steps.dates.size), None
    days = np.diff(steps.months)[:, 0] / DAY
    if (
        steps.spacing.size and steps.spacing.min() < LONGEST_MONTH
    ):  # Neighbours, so none is longer than a month.
        return days, None
    is_one_month = np.unique(month_counts(steps.dates) % 12).size == 1
    if is_one_month and month_counts(steps.dates)[0] % 12 in (0, 11):  # As `resample` labels years.
        return np.diff(steps.lasting(12 * MEAN_MONTH))[:, 0] / DAY, None
    is_clear = is_one_month or (np.ptp(days) == 0 and np.ptp(steps.spacing) > LONGEST_MONTH)
    return np.ones(days.size), None if is_clear else unknown_period(name, steps.name)


def durations(
    ds: xr.Dataset, name: str, coordinate: str | None, period: float | None = None, by: Collection[str] = ()
) -> Durations:
    """The steps of a variable along its `month` or `time` coordinate, if it has one.

    `by` names the groupings that go by each step's month.
    """
    if coordinate is None:
        return Durations(np.array([period or 1.0]), np.ones(1), period is not None)
    if not is_dates(ds.variables[coordinate].values):
        found = _of_months(ds, name, coordinate, period)
    else:
        steps, months = Steps(ds, coordinate), month_numbers(ds, coordinate).ravel()
        edges = steps.edges(claimed_days(ds.variables[name])) if period is None else steps.lasting(period)
        if edges is None:
            days, doubt = _in_proportion(steps, name)
            found = Durations(days, months, False, doubt)
        else:
            found = Durations(np.diff(edges)[:, 0] / DAY, months, True, edges=edges)
    if by and found.sized and found.days.max() > LONGEST_MONTH:
        raise ValueError(
            f"The steps of {name!r} last {found.days.max():.0f} days, too long for by={min(by)!r}. "
            "Use by='time'."
        )
    return found
