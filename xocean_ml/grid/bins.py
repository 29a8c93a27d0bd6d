"""Samples averaged into cells."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.grid.collocate.timing import year_position
from xocean_ml.grid.fields import field_names
from xocean_ml.grid.geometry.axes import Axes, axis_centres, grid_axes, level_dim
from xocean_ml.grid.geometry.edges import cell_bounds
from xocean_ml.grid.geometry.locating import Locator, bracket, depth_cells
from xocean_ml.grid.geometry.positions import cell_positions
from xocean_ml.grid.geometry.resolution import (
    MAX_CELLS,
    Resolution,
    axis_coordinates,
    regular_grid,
    target_coordinates,
)
from xocean_ml.quantities.cf import is_flag
from xocean_ml.quantities.door.field import SOURCE, Field, portable, put
from xocean_ml.quantities.door.inputs import SURFACE_METRES, Inputs
from xocean_ml.quantities.door.outputs import quantity_attrs
from xocean_ml.quantities.lookup import find_optional, loaded, plain
from xocean_ml.quantities.provenance import Step, with_step
from xocean_ml.quantities.table import describe

#: Numbers that name a sample, and have no mean.
_IDENTIFIERS = ("station", "cruise", "cast", "bottle")


def _averaged_names(ds: xr.Dataset, variables: str | Sequence[str] | None) -> list[str]:
    names = field_names(ds, variables, anywhere=True)
    if variables is None:
        skipped = (*_IDENTIFIERS, find_optional(ds, "pressure"))
        names = [
            n for n in names if n not in skipped and not n.endswith("_flag") and not is_flag(ds.variables[n])
        ]
    if not names:
        raise ValueError(
            "The samples have no numeric variable to average. Add one, or name it in variables=."
        )
    return names


def _cells(ds: xr.Dataset, resolution: Resolution | xr.Dataset, depth: Sequence[float] | None) -> xr.Dataset:
    """The coordinates of the cells, with levels if the samples are to be binned in depth."""
    if isinstance(resolution, xr.Dataset):
        grid = plain(resolution)
        grid_axes(grid)
        grid = xr.Dataset(coords=target_coordinates(grid, levels=depth is None and Inputs(ds).has("depth")))
    else:
        grid = regular_grid(resolution)
    if depth is None:
        return grid
    edges = np.asarray(depth, float)
    is_list = edges.ndim == 1 and edges.size > 1 and np.isfinite(edges).all()
    if not is_list or edges[0] < 0 or (np.diff(edges) <= 0).any():
        raise ValueError(f"depth={depth!r} must be two or more rising edges in m, such as [0, 10, 100].")
    return grid.assign_coords(axis_coordinates("depth", np.column_stack([edges[:-1], edges[1:]])))


def _common_depth(depth: np.ndarray) -> dict[str, xr.Variable]:
    """The one depth of samples that are not binned in depth, as a scalar coordinate."""
    depth = depth[~np.isnan(depth)]
    if depth.size and np.ptp(depth) > SURFACE_METRES:
        raise ValueError(
            f"The samples lie from {depth.min():g} to {depth.max():g} m, and would be averaged together. "
            "Give the edges of depth bins, such as depth=[0, 10, 100], or depth=[0, 10] for the surface."
        )
    return {"depth": xr.Variable((), depth.mean(), quantity_attrs(describe("depth")))} if depth.size else {}


def _numbered(flat: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's place among the occupied cells, and those in order, of a grid with `size` cells."""
    if size > 8 * flat.size:
        return pd.factorize(flat, sort=True)
    # A table of every cell is several times faster than hashing.
    is_occupied = np.zeros(size, bool)
    is_occupied[flat] = True
    occupied = np.flatnonzero(is_occupied)
    place = np.empty(size, np.intp)
    place[occupied] = np.arange(occupied.size)
    return place[flat], occupied


def _statistics(cell: np.ndarray, values: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, count and sample standard deviation in each cell."""
    present = ~np.isnan(values)
    cell, values = cell[present], values[present]
    count = np.bincount(cell, minlength=size)
    mean = np.bincount(cell, values, size) / np.where(count > 0, count, np.nan)
    squares = np.bincount(cell, (values - mean[cell]) ** 2, size)
    return mean, count.astype(np.int32), np.sqrt(squares / np.where(count > 1, count - 1, np.nan))


def _to_average(
    cell: np.ndarray,
    size: int,
    values: np.ndarray,
    filled: np.ndarray | None = None,
    censored: np.ndarray | None = None,
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The values that count, and the flags of the cells in which every one is filled, or below detection."""
    flags = {}
    if filled is not None and (filled > 0).any():
        flags["filled"] = np.bincount(cell, (filled == 0) & ~np.isnan(values), size) == 0
        values = np.where((filled > 0) & ~flags["filled"][cell], np.nan, values)
    if censored is not None and (censored > 0).any():
        flags["censored"] = np.bincount(cell, ~(censored > 0) & ~np.isnan(values), size) == 0
        values = np.where((censored > 0) & ~flags["censored"][cell], values / 2, values)
    return values, flags


def _cell_labels(grid: xr.Dataset, index: dict[str, np.ndarray]) -> dict[str, xr.Variable]:
    """The centres of some cells, along "obs"."""
    place = tuple(index[dim] for dim in Axes.of(grid).horizontal)
    lat, lon = (values[place] for values in cell_positions(grid))
    labels = {"lat": lat, "lon": (lon + 180) % 360 - 180}
    if level := level_dim(grid):
        labels["depth"] = axis_centres(grid, "depth")[index[level]]
    if "month" in index:
        labels["month"] = index["month"] + 1
    return {
        name: xr.Variable("obs", values, quantity_attrs(describe(name))) for name, values in labels.items()
    }


def bin_samples(
    ds: xr.Dataset,
    resolution: Resolution | xr.Dataset,
    *,
    monthly: bool = True,
    depth: Sequence[float] | None = None,
    variables: str | Sequence[str] | None = None,
    as_samples: bool = False,
) -> xr.Dataset:
    """Average samples into cells, by month of any year, with `<name>_count` and `<name>_spread`.

    The spread is the sample standard deviation, and is missing for a single sample. Missing values and
    fills do not count. Samples that lie in no cell, or lack a position or month, are left out, and the
    history says how many. In a cell with a measured value, those from `collocate` do not count, and those
    below detection count as half their limit. Other cells keep the flag `_filled` or `_censored`.

    Parameters
    ----------
    ds
        Samples.
    resolution
        Degrees, for the global cells of `regrid`; or a grid whose cells, and levels if any, to use.
    monthly
        False pools the whole year.
    depth
        The edges of depth bins in m. Without levels, samples more than 10.5 m apart in depth are an error.
    variables
        What to average; by default every numeric variable but flags and station numbers.
    as_samples
        Return only the occupied cells, along "obs" and at their centres, ready for `collocate` and `fit`.

    Returns
    -------
    xarray.Dataset
        Each variable's mean in its own unit, with its count and spread, on the grid or along "obs".

    Examples
    --------
    >>> table = pd.DataFrame({"lat": [10.2, 10.7, 30.5], "lon": -40.5, "dms [nM]": [2.0, 4.0, 1.0]})
    >>> cells = xo.read_observations(table).tracer.bin(1, monthly=False, as_samples=True)
    >>> cells.dms.values, cells.dms_count.values
    (array([3., 1.]), array([2, 1], dtype=int32))
    """
    inputs, names = Inputs(ds, guard=False), _averaged_names(ds, variables)
    grid = _cells(ds, resolution, depth)
    level = level_dim(grid)
    coordinates = {name: inputs.get(name) for name in ("lat", "lon")}
    if level or inputs.has("depth"):
        coordinates["depth"] = inputs.get("depth")
    if monthly:
        coordinates["month"] = year_position(ds, "pass monthly=False")
        grid = grid.assign_coords(month=("month", np.arange(1, 13), quantity_attrs(describe("month"))))
    fields = {name: inputs.field(name, suffixes=("filled", "censored")) for name in names}
    sizes = {dim: size for variable in coordinates.values() for dim, size in variable.sizes.items()}
    for name, field in fields.items():
        if extra := {*field.values.dims} - {*sizes}:
            raise ValueError(f"{name!r} also varies along {extra.pop()!r}. Select one, or use variables=.")
    at = {name: loaded(variable).set_dims(sizes).values.ravel() for name, variable in coordinates.items()}

    index = {"month": np.nan_to_num(np.floor(at["month"]), nan=-1).astype(np.intp)} if monthly else {}
    if level:
        bounds = depth_cells(grid)[1] if depth is None else cell_bounds(grid, "depth")
        index[level] = bracket(axis_centres(grid, "depth"), bounds, np.maximum(at["depth"], 0)).own
    locator = Locator(grid)
    index |= {
        dim: found.own for dim, found in zip(locator.dims, locator.locate(at["lat"], at["lon"]), strict=True)
    }
    inside = np.logical_and.reduce([own >= 0 for own in index.values()])
    shape = tuple(grid.sizes[dim] for dim in index)
    if not as_samples and math.prod(shape) * len(names) > MAX_CELLS:
        raise ValueError(
            f"{len(names)} variables on {math.prod(shape):,} cells exceed the limit of {MAX_CELLS:,} values. "
            "Pass as_samples=True, fewer variables=, or a coarser or regional grid."
        )
    flat = np.ravel_multi_index([own[inside] for own in index.values()], shape)
    cell, occupied = _numbered(flat, math.prod(shape))

    def laid_out(values: np.ndarray) -> xr.Variable:
        if as_samples:
            return xr.Variable("obs", values)
        full = np.full(shape, np.nan) if values.dtype.kind == "f" else np.zeros(shape, values.dtype)
        full.ravel()[occupied] = values
        return xr.Variable(tuple(index), full)

    if as_samples:
        occupied_index: dict[str, Any] = dict(zip(index, np.unravel_index(occupied, shape), strict=True))
        grid = xr.Dataset(coords=_cell_labels(grid, occupied_index))
    if not level and "depth" in at:
        grid = grid.assign_coords(_common_depth(at["depth"][inside]))
    binned = []
    for name, field in fields.items():
        parts = {"values": field.values} | field.companions
        rows = {key: part.set_dims(sizes).values.ravel()[inside] for key, part in parts.items()}
        values, flags = _to_average(cell, occupied.size, **rows)
        mean, count, spread = _statistics(cell, values, occupied.size)
        companions = {"count": laid_out(count), "spread": laid_out(spread)}
        for suffix, flag in flags.items():
            companions[suffix] = laid_out(np.where(count > 0, flag, np.nan))
            companions[suffix].attrs = portable(field.companions[suffix].attrs)
        attrs = portable(ds.variables[name].attrs) | ({} if as_samples else {SOURCE: "bin"})
        binned.append(Field(name, laid_out(mean), attrs, companions))
    step = Step("bin", remark=f"{inside.sum()} samples in {occupied.size} cells; {(~inside).sum()} in none")
    return with_step(put(grid, binned).assign_attrs(ds.attrs), step)
