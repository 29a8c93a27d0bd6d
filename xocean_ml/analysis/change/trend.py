"""The `trend` verb."""

from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.analysis.change.series import Series, read_series
from xocean_ml.analysis.change.slopes import FEWEST_YEARS, slopes
from xocean_ml.compute.blocks import frozen
from xocean_ml.compute.threads import map_threads, serial
from xocean_ml.grid.climatology import years_text
from xocean_ml.quantities.door.field import MODELLED_TREND, SOURCE, Field
from xocean_ml.quantities.door.uncertainty import LEVEL, YEARLY_RATIO, check_level
from xocean_ml.quantities.provenance import Step, with_step

#: On a trend: its first and last year, as "1990-2019".
TREND_PERIOD = "trend_period"
_CELLS_AT_ONCE = 512


def _of_block(values: np.ndarray, tilts: np.ndarray, is_lazy: bool, **options: Any) -> np.ndarray:
    """The steps are on the last axis, and so are the results of `slopes`."""
    cells = values.shape[:-1]
    series = [
        np.moveaxis(each, -1, 0).reshape(values.shape[-1], -1) for each in np.broadcast_arrays(values, tilts)
    ]

    def some(start: int) -> np.ndarray:
        some_values, some_tilts = (frozen(each[:, start : start + _CELLS_AT_ONCE]) for each in series)
        return slopes(some_values, some_tilts, **options)

    with serial() if is_lazy else nullcontext():
        return np.hstack(map_threads(some, range(0, int(np.prod(cells)), _CELLS_AT_ONCE))).T.reshape(
            *cells, 3
        )


def _fitted(series: Series, level: float) -> list[xr.Variable]:
    values = series.whole(series.field.values)
    tilt = series.field.companions.get("tilt", xr.Variable(series.dim, np.zeros(series.years.size)))
    ratio, is_lazy = float(tilt.attrs.get(YEARLY_RATIO, 0.0)), bool(values.chunks or tilt.chunks)
    if is_lazy:
        values = values.chunk(dict.fromkeys(values.dims, "auto") | {series.dim: -1})
        tilt = tilt.chunk({dim: values.chunksizes[dim] for dim in tilt.dims})
    options: dict[str, Any] = {
        "years": series.years,
        "season": series.seasons,
        "yearly_ratio": ratio,
        "level": level,
    }
    found = xr.apply_ufunc(
        partial(_of_block, is_lazy=is_lazy, **options),
        values,
        tilt,
        input_core_dims=[[series.dim]] * 2,
        output_core_dims=[["_result"]],
        dask="parallelized",
        output_dtypes=[float],
        dask_gufunc_kwargs={"output_sizes": {"_result": 3}},
        keep_attrs=False,
    )
    return [found.isel(_result=number) for number in range(3)]


def _years_used(series: Series) -> np.ndarray:
    is_partial = series.is_partial.all([dim for dim in series.is_partial.dims if dim != series.dim])
    years = np.unique(series.years[~is_partial.set_dims({series.dim: series.years.size}).values] // 1)
    if years.size < FEWEST_YEARS:
        raise ValueError(
            f"A trend needs {FEWEST_YEARS} or more years, and {series.field.name!r} has {years.size}"
            f"{' whole ones' * bool(is_partial.any())}. Use a longer series."
        )
    return years.astype(int)


def _has_lost_its_doubt(field: Field) -> bool:
    """A predicted series is smooth, so its scatter alone would give an interval of next to nothing."""
    return MODELLED_TREND in field.attrs and "tilt" not in field.companions


def _attrs(series: Series) -> dict[str, Any]:
    field, years = series.field, _years_used(series)
    attrs: dict[str, Any] = {
        key: field.attrs[key] for key in ("cell_measures", "element") if key in field.attrs
    }
    attrs["long_name"] = f"trend in {series.long_name}"
    if units := field.attrs.get("units"):
        attrs["units"] = "yr-1" if units == "1" else f"{units} yr-1"
    if "units_metadata" in field.attrs:
        attrs["units_metadata"] = "temperature: difference"
    remark = "The interval covers the scatter about the line, with its serial correlation"
    remark += ", and the model's doubt about the trend." if "tilt" in field.companions else "."
    if _has_lost_its_doubt(field):
        remark = "It has no interval, as the model's doubt about the trend was left out."
    comment = f"{field.attrs.get('comment', '')} {remark}".strip()
    return attrs | {TREND_PERIOD: years_text(years.min(), years.max()), "comment": comment, SOURCE: "trend"}


def trend(ds: xr.Dataset, name: str, *, level: float = 0.9) -> xr.Dataset:
    """The change per year of a map, or of a series from `mean` or `total`, with its interval.

    The seasonal cycle is taken off, and partial years are left out. The interval covers the scatter about the
    line, allowing for serial correlation, and the model's own doubt about the trend (`<name>_tilt`).

    Parameters
    ----------
    name
        A variable along `time` or `year`. Select the years first for a shorter period.
    level
        How often the interval should hold the true trend.

    Returns
    -------
    xarray.Dataset
        `name` in its unit per year, with `<name>_lower`, `_upper` and `_std`, on the other dimensions. A cell
        with values in fewer than three years is missing. A prediction without its `_tilt` gets no interval.

    Examples
    --------
    >>> years = np.arange(2000, 2020)
    >>> simulated = xr.Dataset({"fco2": ("year", 360 + 2.0 * (years - 2000), {"units": "uatm"})}, {"year": years})
    >>> change = simulated.tracer.trend("fco2").fco2
    >>> print(f"{float(change):.1f} {change.units}")
    2.0 uatm yr-1
    """
    check_level(level)
    series = read_series(ds, name, "trend")
    if not series.field.values.size:
        raise ValueError(f"{series.field.name!r} is empty. Check the selection that made it.")
    attrs = _attrs(series)
    slope, std, reach = _fitted(series, level)
    companions = {"lower": slope - reach, "upper": slope + reach, "std": std}
    companions = {} if _has_lost_its_doubt(series.field) else companions
    for companion in companions.values():
        companion.attrs = {LEVEL: level}
    frame = ds.drop_dims(series.dim).coords.to_dataset()
    frame = frame if "month" in slope.dims else frame.drop_dims("month", errors="ignore")
    result = frame.assign(Field(series.field.name, slope, attrs, companions).variables())
    stale = ("time_coverage", "climatology_period")
    result.attrs = {key: value for key, value in ds.attrs.items() if not str(key).startswith(stale)}
    return with_step(result, Step("trend", remark=series.field.name))
