"""The `to_emissions` verb: files laid out as an atmospheric model's reading code expects."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.analysis.emissions import Target, emissions, onto
from xocean_ml.chemistry.gases import MOLAR_MASS
from xocean_ml.grid.geometry.axes import Axes, axis_centres, unwrapped
from xocean_ml.grid.geometry.edges import cell_bounds, is_periodic
from xocean_ml.grid.regrid.sampled import usual_step
from xocean_ml.grid.totals.durations import period_days, unknown_period
from xocean_ml.io.atomic import replacing
from xocean_ml.io.netcdf.coordinates import with_our_axes
from xocean_ml.io.netcdf.metadata import checked, global_attrs
from xocean_ml.io.netcdf.streaming import write_netcdf
from xocean_ml.quantities.door.field import SOURCE, portable
from xocean_ml.quantities.door.outputs import quantity_attrs
from xocean_ml.quantities.table import describe
from xocean_ml.quantities.time.averaging import claimed_days
from xocean_ml.quantities.time.dates import from_seconds
from xocean_ml.quantities.time.steps import Steps, are_whole_months

#: The year in which a climatology is dated. It has 365 days, as in `total`.
CLIMATOLOGY_YEAR = 2001
_AVOGADRO = 6.02214076e23


@dataclass(frozen=True)
class Reader:
    """What one model's reading code expects."""

    units: str
    counts_molecules: bool
    #: Where in its step a time is stamped: 0 at the start, 0.5 in the middle.
    stamp: float
    takes_columns: bool
    #: Whether it spreads a regional file's edges over the rest of the globe.
    needs_globe: bool
    #: The western end of a global grid.
    west: float
    #: Whether it reads `date` and `datesec` instead of `time`.
    needs_date: bool
    format: str


READERS = {
    "hemco": Reader(
        "kg/m2/s",
        counts_molecules=False,
        stamp=0.0,
        takes_columns=False,
        needs_globe=False,
        west=-180.0,
        needs_date=False,
        format="NETCDF4",
    ),
    "cam-chem": Reader(
        "molecules/cm2/s",
        counts_molecules=True,
        stamp=0.5,
        takes_columns=True,
        needs_globe=True,
        west=0.0,
        needs_date=True,
        format="NETCDF3_64BIT",
    ),
}


def _is_global(grid: xr.Dataset) -> bool:
    lat = cell_bounds(grid, "lat")
    return is_periodic(cell_bounds(grid, "lon")) and lat.min() < -89 and lat.max() > 89


def _on_the_globe(grid: xr.Dataset, name: str) -> xr.Dataset:
    """A regional grid within a global one of its own spacing."""
    centres = {}
    for axis, start, span in (("lat", -90, 180), ("lon", 0, 360)):
        count = round(span / usual_step(grid, axis))
        centres[axis] = start + (np.arange(count) + 0.5) * span / count
    return onto(grid, name, xr.Dataset(coords=centres))


def _in_order(grid: xr.Dataset, name: str, reader: Reader) -> xr.Dataset:
    """Ascending latitudes and longitudes."""
    if reader.needs_globe and not _is_global(grid):
        grid = _on_the_globe(grid, name)
    lon = axis_centres(grid, "lon")
    wraps = is_periodic(cell_bounds(grid, "lon"))
    lon = (lon - reader.west) % 360 + reader.west if wraps else unwrapped(lon)
    return grid.assign_coords(lat=axis_centres(grid, "lat"), lon=lon).sortby(["lat", "lon"])


def _month_steps(ds: xr.Dataset, name: str, gaps: str) -> tuple[xr.DataArray, np.ndarray]:
    if not are_whole_months(ds, "month"):
        raise ValueError("The 'month' axis was averaged. Write the monthly flux.")
    rate, year = ds[name].reset_coords(drop=True), np.arange(1, 13)
    rate = rate if "month" in rate.dims else rate.expand_dims(month=[ds.month.item()])
    if gaps == "refuse" and (absent := np.setdiff1d(year, rate.month.values)).size:
        raise ValueError(
            f"The climatology lacks month {absent[0]}, for which a model would take another month's emission. "
            "Give all twelve, or pass gaps='zero' to emit nothing in the others."
        )
    starts = np.datetime64(f"{CLIMATOLOGY_YEAR}-01") + np.stack([year - 1, year], axis=-1)
    rate = rate.reindex(month=year, fill_value=0.0).drop_vars("month").rename(month="time")
    return rate, starts.astype("datetime64[s]")


def _without_gaps(rate: xr.DataArray, edges: np.ndarray, gaps: str) -> tuple[xr.DataArray, np.ndarray]:
    """Steps of no emission wherever a model would carry a neighbouring step on."""
    usual = np.median(np.diff(edges).astype(float))
    between = [(end, start) for end, start in zip(edges[:-1, 1], edges[1:, 0], strict=True) if start > end]
    added = []
    for end, start in between:
        seconds = (start - end).astype(float)
        if count := round(seconds / usual):
            if gaps == "refuse":
                raise ValueError(
                    f"The flux has no step from {end} to {start}, for which a model would take another step's "
                    "emission. Give every step, or pass gaps='zero' to emit nothing there."
                )
            cuts = end + np.linspace(0, seconds, count + 1).astype("timedelta64[s]")
            added.append(np.column_stack([cuts[:-1], cuts[1:]]))
    if not added:
        return rate, edges
    every = np.concatenate([edges, *added])
    order = np.argsort(every[:, 0])
    rate = rate.assign_coords(time=np.arange(len(edges))).reindex(time=order, fill_value=0.0)
    return rate.drop_vars("time"), every[order]


def _dated_steps(ds: xr.Dataset, name: str, period: str | None) -> tuple[xr.DataArray, np.ndarray]:
    steps = Steps(ds, "time")
    days = period_days(period)
    edges = steps.lasting(days) if days else steps.edges(claimed_days(ds.variables[name]))
    if edges is None and steps.dates.size > 1:
        raise unknown_period(name, "time")
    dates = np.repeat(steps.dates, 2) if edges is None else from_seconds(edges, steps.dates).ravel()
    try:  # By their calendar date, which is how both models compare them.
        gregorian = np.array([str(date)[:19] for date in dates], "datetime64[s]").reshape(-1, 2)
    except ValueError as error:
        raise ValueError(
            f"The flux has a date that the models' calendar lacks ({error}). Use convert_calendar first."
        ) from error
    rate = ds[name].reset_coords(drop=True)
    rate = rate.drop_vars("time") if "time" in rate.dims else rate.expand_dims("time")
    order = np.argsort(gregorian[:, 0])
    return rate.isel(time=order), gregorian[order]


def _steps(ds: xr.Dataset, name: str, gaps: str, period: str | None) -> tuple[xr.DataArray, np.ndarray]:
    """The emission along a bare `time`, and the start and end of each step."""
    if "time" in ds.coords and "month" not in ds[name].dims:
        return _without_gaps(*_dated_steps(ds, name, period), gaps)
    if "month" in ds.coords:
        return _month_steps(ds, name, gaps)
    year = np.array([[f"{CLIMATOLOGY_YEAR}", f"{CLIMATOLOGY_YEAR + 1}"]], "datetime64[s]")
    return ds[name].reset_coords(drop=True).expand_dims("time"), year


def _time_variables(edges: np.ndarray, reader: Reader) -> dict[str, Any]:
    seconds = (np.diff(edges)[:, 0].astype(float) * reader.stamp).astype("timedelta64[s]")
    stamps = pd.DatetimeIndex(edges[:, 0] + seconds)
    origin = pd.Timestamp(stamps[0].year, 1, 1)
    minutes = ((stamps - origin) / pd.Timedelta(minutes=1)).to_numpy()
    unit, values = ("minutes", minutes) if (minutes % 60).any() else ("hours", minutes / 60)
    attrs = {"standard_name": "time", "long_name": "time", "axis": "T", "calendar": "standard"}
    attrs["units"] = f"{unit} since {origin:%Y-%m-%d} 00:00:00"
    attrs["comment"] = f"The {'middle' if reader.stamp else 'start'} of each step."
    variables = {"time": ("time", values, attrs)}
    if reader.needs_date:
        date = (10_000 * stamps.year + 100 * stamps.month + stamps.day).to_numpy(np.int32)
        of_day = (stamps - stamps.normalize()).seconds.to_numpy(np.int32)
        variables["date"] = ("time", date, {"long_name": "date as YYYYMMDD"})
        variables["datesec"] = ("time", of_day, {"long_name": "seconds into the date", "units": "s"})
    return variables


def _placed(ds: xr.Dataset, name: str, model: str) -> tuple[xr.Dataset, tuple[str, ...]]:
    """The emission on cells that the model reads, and their dimensions."""
    reader, axes = READERS[model], Axes.of(ds)
    if axes.layout == "rectilinear":
        return _in_order(with_our_axes(ds), name, reader), ("lat", "lon")
    if axes.layout == "points" and reader.takes_columns and "area" in ds.coords:
        renamed = {} if "ncol" in ds.dims else {axes.horizontal[0]: "ncol"}
        return with_our_axes(ds).rename_dims(renamed), ("ncol",)
    or_columns = " or its own columns" if reader.takes_columns else ""
    raise ValueError(
        f"{model} reads only a grid of latitudes by longitudes{or_columns}, "
        "and moves that onto its cells itself. Pass such a target, or a resolution in degrees. For a file on "
        "other cells, such as WRF's, use emissions(target).tracer.to_netcdf(path)."
    )


def laid_out(
    emitted: xr.Dataset, model: str, metadata: Mapping[str, Any] | None, gaps: str, period: str | None = None
) -> xr.Dataset:
    """A result of `emissions` exactly as the model's file will hold it. No lazy variable is computed."""
    reader = READERS[model]
    (name,) = (str(key) for key, array in emitted.data_vars.items() if SOURCE in array.attrs)
    attrs = portable(emitted[name].attrs) | {"units": reader.units}
    placed, plane = _placed(emitted, name, model)
    rate, edges = _steps(placed, name, gaps, period)
    rate = rate.squeeze([dim for dim in rate.dims if dim not in ("time", *plane) and rate.sizes[dim] == 1])
    if others := [dim for dim in rate.dims if dim not in ("time", *plane)]:
        raise ValueError(
            f"An emission file has no room for the dimension {others[0]!r}. Select along it first."
        )
    values = rate.variable.transpose("time", *plane)
    if reader.counts_molecules:
        values = values * (1000 / float(attrs[MOLAR_MASS]) * _AVOGADRO / 1e4)
        attrs.pop("standard_name", None)
    # No bounds: CAM would take any variable of enough dimensions for another sector.
    variables = {name: (values.dims, values.astype(np.float32).data, attrs)} | _time_variables(edges, reader)
    for axis in ("lat", "lon"):
        described = quantity_attrs(describe(axis))
        variables[axis] = (placed[axis].dims, placed[axis].values.astype(float), described)
    if plane == ("ncol",):
        variables["area"] = ("ncol", placed.area.values, placed.area.attrs)
    product = xr.Dataset(variables)
    product.attrs = global_attrs(product, emitted, checked(metadata), "to_emissions")
    for variable in product.variables.values():
        variable.encoding = {"_FillValue": None}
    if reader.format == "NETCDF4":
        product[name].encoding |= {"zlib": True, "complevel": 1, "chunksizes": (1, *values.shape[1:])}
    return product


def write(product: xr.Dataset, path: str | os.PathLike[str], model: str, overwrite: bool) -> Path:
    with replacing(path, overwrite) as temporary:
        write_netcdf(product, temporary, ["time"], READERS[model].format)
    return Path(path).expanduser()


def to_emissions(
    ds: xr.Dataset,
    path: str | os.PathLike[str],
    model: str,
    *,
    target: Target = None,
    metadata: Mapping[str, Any] | None = None,
    flux: str | None = None,
    name: str | None = None,
    gaps: Literal["refuse", "zero"] = "refuse",
    period: str | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a gas's flux as a file that an atmospheric model reads as it is.

    Call `flux` first. A climatology is dated in 2001.

    Parameters
    ----------
    path
        The NetCDF file to write.
    model
        "hemco" (GEOS-Chem): kg/m2/s, stamped at the start of each step. "cam-chem": molecules/cm2/s, with a
        `date` in the middle of each step, on a global grid or on the model's columns.
    target
        The model's grid as a Dataset or a file, or a resolution in degrees. By default the flux's own grid.
    metadata
        Global attributes, such as `title`, as for `to_netcdf`.
    flux
        The variable to use, where there is more than one flux.
    name
        The variable's name in the file, by default `<gas>_emission`.
    gaps
        What to do where the flux is missing over open sea, or a step is left out. "zero" emits nothing there.
    period
        Each step's length where the data do not show it, such as "P1M" for a month.
    overwrite
        Whether to replace a file that exists.

    Returns
    -------
    pathlib.Path
        The file.

    Examples
    --------
    >>> sea = xo.simulated.surface().tracer.flux()
    >>> path = sea.tracer.to_emissions("simulated_dms.nc", "hemco", target=4, gaps="zero")
    >>> xr.load_dataset(path).dms_emission.units
    'kg/m2/s'
    """
    key = str(model).lower().replace("_", "-")
    if key not in READERS:
        raise ValueError(f"model must be {' or '.join(map(repr, READERS))}, not {model!r}.")
    emitted = emissions(ds, target, name=name, flux=flux, gaps=gaps)
    return write(laid_out(emitted, key, metadata, gaps, period), path, key, overwrite)
