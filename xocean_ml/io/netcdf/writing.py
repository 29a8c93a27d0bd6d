"""`to_netcdf` and `to_zarr`."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.grid.climatology import CLIMATOLOGY_PERIOD, years_of
from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.grid.geometry.marking import CELL_AREA, marked
from xocean_ml.io.atomic import replacing
from xocean_ml.io.conventions import UNMARKED
from xocean_ml.io.grids.reading import CHUNK_CELLS
from xocean_ml.io.grids.tidy import AXES
from xocean_ml.io.netcdf.coordinates import (
    in_cf_order,
    nominal_depth,
    with_cf_coordinates,
    with_our_axes,
    without_scalar_bounds,
)
from xocean_ml.io.netcdf.metadata import checked, global_attrs
from xocean_ml.io.netcdf.streaming import write_netcdf
from xocean_ml.io.netcdf.times import with_cf_time
from xocean_ml.io.netcdf.variables import selected, with_cf_variables
from xocean_ml.quantities.lookup import plain
from xocean_ml.quantities.marks import MARKS

_COMPRESSION = {"zlib": True, "complevel": 1, "shuffle": True}
_MOST_PADDED = 128


def _archive(
    ds: xr.Dataset, metadata: Mapping[str, Any] | None, variables: Any, dtype: Any, verb: str
) -> xr.Dataset:
    """The Dataset exactly as the file will hold it. No lazy variable is computed."""
    if dtype is not None and np.dtype(dtype) not in (np.float32, np.float64):
        raise ValueError(f"dtype={dtype!r} would not hold the values. Choose 'float32' or 'float64'.")
    metadata = checked(metadata)
    period = metadata.get(CLIMATOLOGY_PERIOD, ds.attrs.get(CLIMATOLOGY_PERIOD))
    if period is None and "year" in ds.coords and ds["year"].ndim == 0 and ds["year"].dtype.kind in "fiu":
        period = f"{int(ds['year']):04d}"  # A climatology for a reference year.
    is_marked = not MARKS.isdisjoint(ds.variables)
    # Areas that the cells' positions give anyway need no place in the file.
    ds = marked(with_our_axes(plain(ds))).drop_vars({CELL_AREA} - ds.variables.keys(), errors="ignore")
    product = selected(ds, variables).drop_attrs(deep=False)
    product = with_cf_coordinates(product, nominal_depth(ds, metadata))
    product = with_cf_time(product, None if period is None else years_of(period))
    product = without_scalar_bounds(product)
    product = with_cf_variables(in_cf_order(product.drop_vars(MARKS, errors="ignore")), dtype)
    product.attrs = global_attrs(product, ds, metadata, verb)
    product.attrs.pop(UNMARKED, None)
    return product if is_marked else product.assign_attrs({UNMARKED: "true"})


def _disk_chunks(variable: xr.Variable) -> tuple[int, ...]:
    """One plane, or the part of it in one dask chunk, so that no chunk is compressed twice."""
    limits = variable.shape if variable.chunks is None else tuple(map(max, variable.chunks))
    sizes, room = [1] * variable.ndim, CHUNK_CELLS
    for axis in reversed(range(variable.ndim)):
        if axis >= variable.ndim - 2 or room > CHUNK_CELLS // 1024:  # Tiny planes go together.
            sizes[axis] = min(limits[axis], room)
            room = max(1, room // sizes[axis])
    return tuple(sizes)


def _text_encoding(values: np.ndarray) -> dict[str, Any]:
    """Characters, which every tool reads; but strings where a few long texts would pad all the others."""
    lengths = np.fromiter(map(len, values.flat), int)
    is_uneven = lengths.max(initial=0) > max(_MOST_PADDED, 4 * lengths.mean())
    return {} if is_uneven else {"dtype": "S1", **_COMPRESSION}


def _unlimited_dims(ds: xr.Dataset) -> list[str]:
    """cdo takes the first unlimited dimension for time, so an empty one leads where there is no time axis.

    Without it cdo takes the samples for time steps, and refuses their positions. On a curvilinear grid,
    compliance-checker accepts time and depth before the bare y and x only if they are unlimited.
    """
    layout = Axes.of(ds).layout
    leading = [dim for dim in ("time", "depth") if dim in ds.dims and layout in ("curvilinear", "points")]
    dated_samples = "time" in ds.coords and ds.time.ndim == 1 and "time" not in ds.dims
    return ["unused_record", *leading] if dated_samples or leading == ["depth"] else leading


def _list_coordinates(ds: xr.Dataset) -> None:
    """Name time and place first in each `coordinates` attribute, since cdo reads only the first few."""
    for array in ds.data_vars.values():
        names = sorted(
            (str(name) for name in array.coords if name not in ds.dims), key=lambda n: n not in AXES
        )
        if names and "coordinates" not in array.encoding:
            array.encoding["coordinates"] = " ".join(names)


def to_netcdf(
    ds: xr.Dataset,
    path: str | os.PathLike[str],
    metadata: Mapping[str, Any] | None = None,
    *,
    variables: str | Iterable[str] | None = None,
    overwrite: bool = False,
    dtype: str | None = None,
) -> Path:
    """Write a compressed CF-1.11 and ACDD 1.3 file. It appears only once it is whole.

    Lazy variables are computed once, chunk by chunk, on the active dask client if there is one.

    Parameters
    ----------
    ds
        A grid, a section or samples.
    path
        The file to write. Missing folders are made.
    metadata
        Global attributes, such as "title", "creator_name" and "license". Who made the product and its licence
        come only from here. "climatology_period" ("1991-2020" or a pair of years) is needed for a `month`
        axis unless the Dataset has that attribute.
    variables
        The names to write, or "all". By default, what this package computed. Companions follow.
    overwrite
        Whether to replace an existing file.
    dtype
        "float32" halves the size of float64 variables. By default values are kept exactly.

    Returns
    -------
    pathlib.Path
        The file, which `open_grid` opens again.

    Raises
    ------
    FileExistsError
        If the file exists and `overwrite` is false.
    ValueError
        For nothing to write, a `month` axis without its years, or an axis with repeated values.

    Examples
    --------
    >>> metadata = {"title": "Sea surface temperature", "climatology_period": "1991-2020"}
    >>> path = xo.sample_grid().tracer.to_netcdf("sst.nc", metadata, variables="sst")
    >>> xo.open_grid(path, chunks=None).attrs["Conventions"]
    'CF-1.11, ACDD-1.3'
    """
    with replacing(path, overwrite) as temporary:
        product = _archive(ds, metadata, variables, dtype, "to_netcdf")
        for name, variable in product.variables.items():
            if variable.dtype.kind == "O" and "units" not in variable.encoding:
                variable.encoding |= _text_encoding(variable.values)
            elif variable.ndim and name not in product.dims:
                variable.encoding |= {"chunksizes": _disk_chunks(variable), **_COMPRESSION}
        _list_coordinates(product)
        write_netcdf(product, temporary, _unlimited_dims(product))
    return Path(path).expanduser()


def to_zarr(
    ds: xr.Dataset,
    path: str | os.PathLike[str],
    metadata: Mapping[str, Any] | None = None,
    *,
    variables: str | Iterable[str] | None = None,
    overwrite: bool = False,
    dtype: str | None = None,
) -> Path:
    """Write what `to_netcdf` would as a Zarr store (format 2, consolidated).

    Under a dask client the workers write, so they must all see `path`.

    Parameters
    ----------
    path
        The folder to write.
    metadata, variables, overwrite, dtype
        As for `to_netcdf`.

    Returns
    -------
    pathlib.Path
        The store, which `open_grid` opens again.

    Examples
    --------
    >>> metadata = {"climatology_period": "1991-2020"}
    >>> path = xo.sample_grid().tracer.to_zarr("sst.zarr", metadata, variables="sst")
    >>> xo.open_grid(path).sst.shape
    (12, 90, 180)
    """
    with replacing(path, overwrite) as temporary:
        product = _archive(ds, metadata, variables, dtype, "to_zarr")
        for variable in product.variables.values():
            if variable.chunks is not None:  # Zarr's chunks are all of one size.
                variable.data = variable.data.rechunk(variable.data.chunksize)
        product.to_zarr(temporary.absolute(), mode="w-", zarr_format=2, consolidated=True)
    return Path(path).expanduser()
