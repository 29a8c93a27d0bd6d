"""Whole-cell means on an atmospheric model's cells that have no stated corners: WRF's, or a list of columns.

The weights come from many points in each cell, so no xESMF is needed.
"""

import math
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.sparse import coo_array, csr_array

from xocean_ml.compute.threads import thread_count
from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.grid.geometry.edges import cell_bounds
from xocean_ml.grid.geometry.locating import Locator
from xocean_ml.grid.geometry.positions import cell_steps
from xocean_ml.grid.geometry.sizes import areas
from xocean_ml.grid.geometry.sphere import EARTH_RADIUS, lat_lon, unit_vectors
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.door.outputs import quantity_attrs
from xocean_ml.quantities.table import describe

#: In degrees. A finer source is to be averaged to this first, or the points would miss some of its cells.
FINEST_SOURCE = 0.25
_WRF_POSITIONS = (("XLAT", "XLONG"), ("XLAT_M", "XLONG_M"))


class _Weights(NamedTuple):
    #: The share of each target cell (rows) in each source cell; the last column is what lies beyond the source.
    shares: csr_array
    #: The target's, in m2.
    areas: np.ndarray
    is_global: bool


def model_variables(file: xr.Dataset) -> xr.Dataset | None:
    """In memory, the part of a model's file that `model_cells` reads; None if it finds no cells there."""
    if (cells := model_cells(file)) is None:
        return None
    is_wrf = cells.lat.ndim == 2
    return cells.rename(lat="XLAT", lon="XLONG") if is_wrf else cells


def model_cells(target: xr.Dataset) -> xr.Dataset | None:
    """The `lat`, `lon` and any `area` of a WRF grid or of a list of columns; None for any other target."""
    names = next((pair for pair in _WRF_POSITIONS if set(pair) <= set(target.variables)), None)
    if names:
        first_step = [target.variables[name][(0,) * (target.variables[name].ndim - 2)] for name in names]
        lat, lon = (xr.Variable(one.dims, one.values.astype(float)) for one in first_step)
        if min(lat.shape) < 2:
            raise ValueError(f"The target's {names[0]!r} needs at least two rows and two columns.")
    elif Axes.of(target).layout == "points":
        lat, lon = (Inputs(target).get(axis).compute().astype(float) for axis in ("lat", "lon"))
        if lat.size < 4:
            raise ValueError("A list of columns needs at least four. For single places, use collocate.")
    else:
        return None
    if not np.isfinite(lat.values + lon.values).all():
        raise ValueError("Some of the target's cells have no position. Give the model's whole grid.")
    lat.attrs, lon.attrs = quantity_attrs(describe("lat")), quantity_attrs(describe("lon"))
    cells = xr.Dataset(coords={"lat": lat, "lon": lon})
    area = target.variables.get("area")
    return cells.assign(area=(lat.dims, area.values)) if area is not None and area.dims == lat.dims else cells


def usual_step(grid: xr.Dataset, axis: str) -> float:
    """The median width of a rectilinear grid's cells, in degrees."""
    return float(np.median(np.abs(np.diff(cell_bounds(grid, axis)))))


def finest_step(grid: xr.Dataset) -> float:
    return min(usual_step(grid, "lat"), usual_step(grid, "lon"))


def _source_cells(locator: Locator, points: np.ndarray) -> np.ndarray:
    """The flat index of the source's cell under each vector, or the number of cells for one beyond it."""
    return locator.cells(*lat_lon(points), beyond=locator.lat.size)


def _grid_weights(source: xr.Dataset, cells: xr.Dataset) -> _Weights:
    locator, centres = Locator(source), unit_vectors(cells.lat.values, cells.lon.values)
    north, east = (step.reshape(-1, 3) for step in cell_steps(centres, *np.indices(cells.lat.shape)))
    widest = np.degrees(np.linalg.norm([north, east], axis=-1).max())
    count = min(max(math.ceil(8 * widest / finest_step(source)), 4), 48)
    centres, offsets = centres.reshape(-1, 3), (np.arange(count) + 0.5) / count - 0.5
    shape, rows = (len(centres), locator.lat.size + 1), np.repeat(np.arange(len(centres)), count)
    weights = csr_array(shape)
    for along in offsets:
        points = (centres + along * north)[:, None] + offsets[:, None] * east[:, None]
        found = _source_cells(locator, points.reshape(-1, 3))
        weights += coo_array((np.full(found.size, count**-2.0), (rows, found)), shape).tocsr()
    return _Weights(weights, EARTH_RADIUS**2 * np.linalg.norm(np.cross(north, east), axis=-1), False)


def _column_weights(source: xr.Dataset, cells: xr.Dataset) -> _Weights:
    """A column stands for the places that are nearer to it than to any other."""
    from scipy.spatial import KDTree

    locator, centres = Locator(source), unit_vectors(cells.lat.values, cells.lon.values)
    tree = KDTree(centres)
    reach = tree.query(centres, min(9, len(centres)))[0][:, -1]
    step = max(min(finest_step(source) / 2, np.degrees(np.median(reach)) / 8), FINEST_SOURCE / 2)
    lat = (np.arange(rows := math.ceil(180 / step)) + 0.5) * 180 / rows - 90
    lat, lon = (axis.ravel() for axis in np.meshgrid(lat, (np.arange(2 * rows) + 0.5) * 180 / rows))
    points, sizes = unit_vectors(lat, lon), np.cos(np.radians(lat))
    globe = 4 * math.pi * EARTH_RADIUS**2
    sizes *= globe / sizes.sum()
    distance, owner = tree.query(points, distance_upper_bound=3 * reach.max(), workers=thread_count())
    spans = np.append(reach, 0.0)[owner]
    is_global = bool((distance <= reach.max()).all())
    near = distance <= (np.inf if is_global else spans / 2)
    # Each centre counts a little too, so that no column is left without a point.
    owner = np.concatenate([owner[near], np.arange(len(centres))])
    found = _source_cells(locator, np.concatenate([points[near], centres]))
    sizes = np.concatenate([sizes[near], np.full(len(centres), 1e-3 * sizes.min())])
    overlaps = coo_array((sizes, (owner, found)), (len(centres), locator.lat.size + 1)).tocsr()
    sizes = overlaps.sum(axis=1)
    shares = csr_array(overlaps / sizes[:, None])
    if is_global and "area" in cells:  # In whatever unit, they add up to the globe.
        if not (cells.area.values > 0).all():
            raise ValueError("The target's 'area' is not positive in every column. Correct or drop it.")
        sizes = cells.area.values.astype(float) * (globe / cells.area.values.sum(dtype=float))
    return _Weights(shares, sizes, is_global)


def _with_totals(means: np.ndarray, cell_areas: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Share out what each row's total lacks by the size of its values, which may have either sign."""
    sizes = np.abs(means)
    whole = sizes @ cell_areas
    lack = np.divide(totals - means @ cell_areas, whole, out=np.zeros(whole.size), where=whole > 0)
    return means + sizes * lack[:, None]


def onto_model_cells(ds: xr.Dataset, name: str, cells: xr.Dataset) -> xr.Dataset:
    """A rectilinear field without gaps as means over `model_cells`, zero beyond the source. Dask in, dask out."""
    plane, dims = Axes.of(ds).horizontal, cells.lat.dims
    weights = _grid_weights(ds, cells) if len(dims) == 2 else _column_weights(ds, cells)
    shares, source_areas = weights.shares[:, :-1], areas(ds, name).weights.transpose(*plane).values.ravel()

    def move(values: np.ndarray) -> np.ndarray:
        steps = values.reshape(-1, source_areas.size)
        means = (shares @ steps.T).T
        if weights.is_global:
            means = _with_totals(means, weights.areas, steps @ source_areas)
        return means.reshape(*values.shape[:-2], *cells.lat.shape)

    moved = xr.apply_ufunc(
        move,
        ds.variables[name],
        input_core_dims=[plane],
        output_core_dims=[dims],
        exclude_dims=set(plane),
        dask="parallelized",
        output_dtypes=[float],
        dask_gufunc_kwargs={"output_sizes": dict(cells.lat.sizes), "allow_rechunk": True},
    )
    moved.attrs = ds.variables[name].attrs | {"cell_measures": "area: area"}
    area_attrs = {"standard_name": "cell_area", "long_name": "area of the cell", "units": "m2"}
    area = xr.Variable(dims, weights.areas.reshape(cells.lat.shape), area_attrs)
    return ds.drop_dims(plane).assign({name: moved}).assign_coords(lat=cells.lat, lon=cells.lon, area=area)
