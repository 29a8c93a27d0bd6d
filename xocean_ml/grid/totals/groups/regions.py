"""Groups from the caller's own labels, masks and polygons, and from ocean basins."""

import os
import sys
import warnings
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.grid.geometry.basins import basin_codes
from xocean_ml.grid.geometry.labels import read_labels
from xocean_ml.grid.geometry.locating import Locator
from xocean_ml.grid.totals.groups.grouping import Grouping, labelling
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import loaded

_POLYGON_SUFFIXES = (".shp", ".geojson", ".json", ".gpkg", ".zip")
#: By the module that defines each. An object of the type proves that its module was imported.
_POLYGON_TYPES = {"regionmask": "Regions", "geopandas": "GeoDataFrame"}


def is_polygons(given: Any) -> bool:
    """Whether this is a `regionmask.Regions`, a GeoDataFrame, or the path of a file of polygons."""
    if isinstance(given, str):
        return given.lower().endswith(_POLYGON_SUFFIXES)
    types = [
        getattr(sys.modules[module], name) for module, name in _POLYGON_TYPES.items() if module in sys.modules
    ]
    return isinstance(given, (os.PathLike, *types))


def _positions(ds: xr.Dataset) -> tuple[xr.Variable, xr.Variable]:
    inputs = Inputs(ds)
    lat, lon = (loaded(inputs.get(axis)) for axis in ("lat", "lon"))
    sizes = {**lat.sizes, **lon.sizes}
    return lat.set_dims(sizes), lon.set_dims(sizes)


def by_labels(dim: str, labels: xr.Variable) -> Grouping:
    remedy = f"For classes of its values, give their edges: by={{{dim!r}: [low, ..., high]}}."
    return labelling(dim, *read_labels(labels, repr(dim), remedy))


def _by_layers(dim: str, layers: np.ndarray, cells: xr.Variable, coords: dict[str, Any]) -> Grouping:
    """From the (region, cell) shares of some cells. Neighbours with the same shares make one class."""
    layers = np.nan_to_num(layers) if layers.dtype.kind == "f" else layers
    if layers.dtype.kind not in "fiub" or layers.min(initial=0) < 0 or layers.max(initial=0) > 1.000001:
        raise ValueError(
            f"A mask with a layer for each {dim} must hold booleans, or shares from 0 to 1. "
            "If it holds labels, select one map from it."
        )
    is_new = np.append(True, (layers[:, 1:] != layers[:, :-1]).any(axis=0))
    classes = xr.Variable(cells.dims, (np.cumsum(is_new) - 1).reshape(cells.shape))
    return Grouping(dim, classes, csr_array(layers[:, is_new].T).astype(float), coords)


def _on_own_cells(ds: xr.Dataset, mask: xr.DataArray, dims: list[Any]) -> xr.Variable | None:
    """The mask in the Dataset's order, if it has all of the Dataset's labels along `dims`."""
    picks = {}
    for dim in dims:
        if dim not in ds.dims:
            return None
        if dim not in mask.indexes or dim not in ds.indexes:
            if mask.sizes[dim] != ds.sizes[dim]:
                return None
        elif not mask.indexes[dim].equals(ds.indexes[dim]):
            if not mask.indexes[dim].is_unique:
                return None
            picks[dim] = mask.indexes[dim].get_indexer(ds.indexes[dim])
            if (picks[dim] < 0).any():
                return None
    return mask.variable.isel(picks)


def _located(ds: xr.Dataset, grid: xr.Dataset, horizontal: tuple[str, ...], found: Grouping) -> Grouping:
    """A grouping of another grid's cells, for the positions of this Dataset."""
    lat, lon = _positions(ds)
    rows, columns = Locator(grid).locate(lat.values.ravel(), lon.values.ravel())
    theirs = found.classes.transpose(*horizontal).values[rows.own, columns.own]
    shares = found.shares.copy()
    shares.resize((shares.shape[0] + 1, found.size))
    classes = np.where((rows.own >= 0) & (columns.own >= 0), theirs, shares.shape[0] - 1)
    return replace(found, classes=xr.Variable(lat.dims, classes.reshape(lat.shape)), shares=shares)


def _dim_for(ds: xr.Dataset, labels: xr.DataArray) -> str:
    """A comparison such as `ds.lat > 0` keeps the name of a variable that its result is not."""
    if labels.name in (None, "mask"):
        return "region"
    name = str(labels.name)
    is_comparison = labels.dtype.kind == "b" and name in (*ds.coords, "year", "month")
    if (name in ds.dims or is_comparison) and not labels.variable.equals(ds.variables.get(name)):
        return f"{name}_class"
    return name


def by_mask(ds: xr.Dataset, dim: str | None, mask: xr.DataArray) -> Grouping:
    """From labels, or from a layer for each region. A map on another grid is read at each cell's centre."""
    mask = mask.squeeze(
        [one for one in mask.dims if one not in (*ds.dims, "region") and mask.sizes[one] == 1]
    )
    grid = mask.coords.to_dataset()
    horizontal = Axes.of(grid).horizontal
    foreign = [one for one in mask.dims if one not in ds.dims and one not in horizontal]
    layer = foreign[0] if foreign else None
    dims = [one for one in mask.dims if one != layer]
    own = _on_own_cells(ds, mask, dims)
    if own is None and (len(horizontal) != 2 or set(dims) != set(horizontal)):
        raise ValueError(
            f"The labels in by= lie along {mask.dims}, and not on this Dataset's cells. Give them the same "
            "coordinates, as with labels.reindex_like(ds), or give one map with latitudes and longitudes."
        )
    values = loaded(mask.variable) if own is None else own
    if layer is None:
        found = by_labels(dim or _dim_for(ds, mask), values)
        if dim == "basin":  # Their names are text, as those from `basins` are.
            found = replace(found, coords={dim: found.coords[dim].astype(str)})
    else:
        dim, values = dim or str(layer), loaded(values).transpose(layer, ...)
        coords = {
            dim if name == layer else str(name): (dim, coordinate.values)
            for name, coordinate in mask.coords.items()
            if coordinate.dims == (layer,)
        }
        found = _by_layers(dim, values.values.reshape(len(values), -1), values[0], coords)
    return _located(ds, grid, horizontal, found) if own is None else found


def _names_in(frame: Any) -> list[Any]:
    """The first text that tells the rows apart, of the index, "name" and the other columns; else the index."""
    columns = sorted(frame.columns, key=lambda column: str(column).lower() != "name")
    for values in (frame.index, *(frame[column] for column in columns)):
        if all(isinstance(value, str) for value in values) and values.is_unique:
            return list(values)
    return list(frame.index)


def _as_regions(given: Any) -> tuple[Any, list[Any]]:
    """A `regionmask.Regions`, and a label for each of its polygons."""
    try:
        import geopandas
        import regionmask
    except ImportError as error:
        raise ImportError("Polygons need regionmask: pip install 'xocean-ml[regions]'.") from error
    if isinstance(given, regionmask.Regions):
        regions = regionmask.Regions(given.polygons, overlap=given.overlap is not False)
        return regions, given.names if len(set(given.names)) == len(given) else given.numbers
    frame = given
    if not isinstance(frame, geopandas.GeoDataFrame):
        if not (path := Path(given).expanduser()).exists():
            raise FileNotFoundError(f"by= names the file {str(given)!r}, which does not exist.")
        try:
            frame = geopandas.read_file(path.resolve())
        except RuntimeError as error:
            raise ValueError(
                f"{path.name!r} is no shapefile, GeoJSON or GeoPackage that can be read."
            ) from error
    if (
        "geometry" not in dir(frame)
        or frame.empty
        or not frame.geom_type.isin(["Polygon", "MultiPolygon"]).all()
    ):
        raise ValueError("Each region in by= must be a polygon. Drop the rows with points, lines or nothing.")
    frame = frame if frame.crs is None or frame.crs.is_geographic else frame.to_crs(4326)
    return regionmask.Regions(list(frame.geometry), overlap=True), _names_in(frame)


def _inside(regions: Any, lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """(region, cell), for one row of positions."""
    west, south, east, north = regions.bounds_global
    if max(-south, north) > 90.001 or max(-west, east) > 540:
        raise ValueError(
            "The polygons in by= are not in degrees east and north. Give them their crs, or swap x and y."
        )
    if (west >= -180 and east <= 180) or (west >= 0 and east <= 360):
        return regions.mask_3D(lon, lat, drop=False).values[:, 0]
    # regionmask wraps longitudes only for polygons that all keep to one of those ranges.
    with warnings.catch_warnings(action="ignore"):  # Most turns meet no region.
        turns = [
            regions.mask_3D(lon + turn, lat, drop=False, wrap_lon=False).values[:, 0]
            for turn in (-360, 0, 360)
        ]
    return np.logical_or.reduce(turns)


def by_polygons(ds: xr.Dataset, dim: str | None, given: Any) -> Grouping:
    """A cell belongs to each polygon that holds its centre."""
    regions, names = _as_regions(given)
    lat, lon = _positions(ds)
    known = np.isfinite(lat.values + lon.values).ravel()
    layers = np.zeros((len(regions), known.size), bool)
    if known.any():
        layers[:, known] = _inside(regions, *(axis.values.ravel()[None, known] for axis in (lon % 360, lat)))
    return _by_layers(dim or "region", layers, lat, {dim or "region": names})


def by_basin(ds: xr.Dataset, southern: Any) -> Grouping:
    if southern is not None and not isinstance(southern, Real):
        raise ValueError(
            f"by={{'basin': ...}} takes the Southern Ocean's limit, a mask or polygons, not {southern!r}."
        )
    lat, lon = _positions(ds)
    codes, names = basin_codes(
        lat.values, lon.values, southern=-60.0 if southern is None else float(southern)
    )
    return labelling("basin", xr.Variable(lat.dims, np.where(codes < 0, len(names), codes)), list(names))
