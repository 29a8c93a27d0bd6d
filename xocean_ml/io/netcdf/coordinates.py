"""A product's coordinates as CF wants them: named, ordered, bounded and described."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.chemistry.gases import GAS
from xocean_ml.grid.geometry.axes import Axes, axis_centres, in_our_units, unwrapped
from xocean_ml.grid.geometry.edges import AVERAGED, Doubt, has_size, true_edges
from xocean_ml.io.conventions import CELL, FILE_ONLY, ORIGINAL_NAME
from xocean_ml.io.grids.tidy import AXES, rename, with_tidy_bounds, without_nominal_axes
from xocean_ml.quantities.lookup import find_optional
from xocean_ml.quantities.marks import are_cells_averaged
from xocean_ml.quantities.table import QUANTITIES
from xocean_ml.quantities.time.dates import is_dates, to_seconds

_AXIS_LETTERS = {"lat": "Y", "lon": "X", "depth": "Z"}
_SURFACE_QUANTITIES = ("sst", "sss", "dms", "dms_flux", "dms_emission", "transfer_velocity")


def with_our_axes(ds: xr.Dataset) -> xr.Dataset:
    """Coordinates under our names, in memory, and each the index of its dimension on a grid."""
    if stacked := [dim for dim in ds.dims if dim in ds.indexes and ds.indexes[dim].nlevels > 1]:
        ds = ds.reset_index(stacked)
    ds = without_nominal_axes(ds)
    axes = Axes.of(ds)
    vertical = "depth" if find_optional(ds, "depth") else "pressure"
    named = {"lat": axes.lat, "lon": axes.lon, vertical: axes.depth, "time": axes.time, "month": axes.month}
    found = {name: axis for axis, name in named.items() if name}
    found = {
        n: axis for n, axis in found.items() if axis in ("lat", "lon") or n in ds.coords or ds[n].ndim < 2
    }
    ds = rename(ds, found).set_coords(list(found.values()))
    horizontal = axes.horizontal if axes.layout != "rectilinear" else ()
    for axis in found.values():
        dims = ds.variables[axis].dims
        if len(dims) == 1 and dims[0] not in (*AXES, *horizontal, "obs"):
            ds = ds.swap_dims({dims[0]: axis})
    return with_tidy_bounds(ds)


def _is_monotonic(values: np.ndarray) -> bool:
    return bool((values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all())


def _ordered(ds: xr.Dataset, axis: str) -> xr.Dataset:
    index = ds.indexes[axis]
    if index.hasnans or not index.is_unique:
        raise ValueError(f"The axis {axis!r} has missing or repeated values, which CF forbids. Drop those.")
    if axis in ("time", "month"):
        return ds if index.is_monotonic_increasing else ds.sortby(axis)
    if _is_monotonic(index.values):
        return ds
    if axis == "lon" and _is_monotonic(across := unwrapped(index.values)):  # A region across the date line.
        return ds.assign_coords(lon=("lon", across, ds.lon.attrs))
    return ds.sortby(axis)


def _with_space_axis(ds: xr.Dataset, axis: str) -> xr.Dataset:
    """Latitude or longitude in degrees or depth in metres, with bounds where cells have a size."""
    quantity, name, coordinate = QUANTITIES[axis], f"{axis}_bnds", ds.variables[axis]
    attrs = {
        "standard_name": quantity.standard_names[0],
        "long_name": quantity.long_name,
        "units": quantity.units,
    }
    attrs |= {"positive": "down"} if axis == "depth" else {}
    attrs |= {"axis": _AXIS_LETTERS[axis]} if coordinate.ndim < 2 else {}
    values = in_our_units(ds, axis, axis, coordinate)
    if coordinate.dtype == np.float32 and np.array_equal(values, coordinate.values, equal_nan=True):
        values = values.astype(np.float32)
    added: dict[str, Any] = {}
    has_cells = coordinate.dims == (axis,) or (coordinate.ndim == 0 and f"{axis}_check" in ds.coords)
    if axis == "lat" and are_cells_averaged(ds, axis):
        attrs[AVERAGED] = "true"
    if has_cells and has_size(ds, axis, axis):
        edges = true_edges(ds, axis)
        # Longitudes come unwrapped, and the file keeps the caller's.
        bounds = edges.bounds + (np.ravel(values) - axis_centres(ds, axis))[:, None]
        bounds = bounds[:, ::-1] if values.flat[0] > values.flat[-1] else bounds
        if edges.doubt is not Doubt.PICKED:
            added[name] = ((*coordinate.dims, "nv"), bounds.reshape(*coordinate.shape, 2))
            attrs |= {AVERAGED: "true"} if edges.doubt else {}
    elif name in ds.coords and np.array_equal(values, coordinate.values):
        added[name] = (ds.variables[name].dims, ds.variables[name].values)
    added[axis] = (coordinate.dims, values, attrs | ({"bounds": name} if added else {}))
    return ds.drop_vars(name, errors="ignore").assign_coords(added)


def _with_labels_apart(ds: xr.Dataset) -> xr.Dataset:
    """CF wants an index to be numbers in order, so any other becomes an auxiliary coordinate."""
    for dim in [dim for dim in ds.dims if dim in ds.coords and dim not in AXES]:
        index = ds.variables[dim]
        if index.dtype.kind not in "fiu" or not _is_monotonic(index.values):
            label = (dim, index.values, {"long_name": str(dim)} | index.attrs | {ORIGINAL_NAME: str(dim)})
            ds = ds.drop_vars([dim]).assign_coords({f"{dim}_label": label})
    return ds


def nominal_depth(ds: xr.Dataset, metadata: Mapping[str, Any]) -> float | None:
    """The one depth of a product that has no vertical coordinate, if the metadata or its contents give it."""
    axes = Axes.of(ds)
    if axes.depth or "depth" in ds.variables:
        return None
    stated = {metadata.get(f"geospatial_vertical_{end}") for end in ("min", "max")}
    if len(stated) == 1 and (depth := stated.pop()) is not None:
        return float(depth)
    at_surface = axes.layout != "points" and any(
        name in _SURFACE_QUANTITIES or GAS in variable.attrs for name, variable in ds.variables.items()
    )
    return 0.0 if at_surface else None


def with_cf_coordinates(ds: xr.Dataset, depth: float | None) -> xr.Dataset:
    """Every coordinate but time ready to write. `depth` is the nominal one of a surface product."""
    for axis in AXES:
        if axis in ds.indexes:
            ds = _ordered(ds, axis)
    if depth is not None:
        ds = ds.assign_coords(depth=((), depth, {"units": "m"}))
    for axis in _AXIS_LETTERS:
        if axis in ds.coords:
            ds = _with_space_axis(ds, axis)
    ds = ds.copy()
    if depth is not None:
        ds.variables["depth"].attrs |= {"long_name": "nominal depth", FILE_ONLY: "true"}
    if "pressure" in ds.coords and "depth" not in ds.coords:
        ds.variables["pressure"].attrs |= {"axis": "Z", "positive": "down"}
    return _with_labels_apart(ds)


def without_scalar_bounds(ds: xr.Dataset) -> xr.Dataset:
    """The bounds of scalar coordinates as attributes, from which `open_grid` makes them again."""
    for axis in (axis for axis in AXES if f"{axis}_bnds" in ds.coords and not ds.variables[axis].ndim):
        edges = ds.variables[f"{axis}_bnds"].values
        ds = ds.drop_vars(f"{axis}_bnds").copy()
        ds.variables[axis].attrs.pop("bounds", None)
        ds.variables[axis].attrs[CELL] = to_seconds(edges) if is_dates(edges) else edges
    return ds


def in_cf_order(ds: xr.Dataset) -> xr.Dataset:
    """Dimensions in the order others, T, Z, Y, X; bounds keep their sides last."""
    known = ["time", "depth", "pressure", *Axes.of(ds).horizontal, "nv", "vertices"]
    last = list(dict.fromkeys(dim for dim in known if dim in ds.dims))
    return ds.transpose(*(dim for dim in ds.dims if dim not in last), *last)
