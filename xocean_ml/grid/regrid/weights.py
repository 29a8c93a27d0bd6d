"""Regridding weights. Each matrix has a row for each target cell, whose sum is the share that is covered."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.sparse import csr_array, eye_array

from xocean_ml.grid.geometry.axes import Axes, axis_centres, axis_name
from xocean_ml.grid.geometry.edges import cell_bounds, true_edges
from xocean_ml.grid.geometry.locating import Bracket, Locator, bracket, depth_cells
from xocean_ml.grid.geometry.positions import cell_positions
from xocean_ml.grid.geometry.sizes import overlaps, require_known_cells


class Weights(NamedTuple):
    """Weights that multiply together. Curvilinear cells are flattened into the columns of a single row."""

    levels: csr_array
    rows: csr_array
    columns: csr_array


def unchanged(size: int) -> csr_array:
    """The weights of an axis that stays as it is."""
    return eye_array(size, format="csr")


def _interpolation(found: Bracket, size: int) -> csr_array:
    inside = np.flatnonzero(found.own >= 0)
    own, other, weight = found.take(inside)
    entries = np.concatenate([1 - weight, weight]), (np.tile(inside, 2), np.concatenate([own, other]))
    return csr_array(entries, shape=(found.own.size, size))


def axis_weights(source: xr.Dataset, target: xr.Dataset, axis: str, method: str) -> csr_array:
    """The weights along "lat", "lon" or "depth"."""
    if method == "conservative":
        return overlaps(
            true_edges(source, axis).sure(axis_name(source, axis)), cell_bounds(target, axis), axis
        )
    if axis == "depth":
        centres, bounds = depth_cells(source)
    else:
        centres, bounds = axis_centres(source, axis), cell_bounds(source, axis)
    found = bracket(centres, bounds, axis_centres(target, axis), 360 if axis == "lon" else None)
    weights = _interpolation(found.nearest() if method == "nearest" else found, centres.size)
    weights.eliminate_zeros()
    return weights


def horizontal_weights(source: xr.Dataset, target: xr.Dataset, method: str) -> tuple[csr_array, csr_array]:
    """The weights along rows and along columns."""
    if Axes.of(source).layout == Axes.of(target).layout == "rectilinear":
        return axis_weights(source, target, "lat", method), axis_weights(source, target, "lon", method)
    from xocean_ml.grid.regrid.esmf import esmf_weights

    if method == "conservative":
        require_known_cells(source)
        return unchanged(1), esmf_weights(source, target, method, periodic=False)
    locator = Locator(source)
    lat, lon = cell_positions(target)
    own = locator.cells(lat.ravel(), lon.ravel(), beyond=-1)
    weights = _interpolation(Bracket(own, own, np.zeros(own.size)), locator.lat.size)
    if method == "bilinear":
        # ESMF fills the hole at a periodic grid's pole, and leaves out the outer half of the edge cells.
        between = esmf_weights(source, target, method, periodic=locator.wraps)
        mapped = (own >= 0) & (between.sum(axis=1) > 0.5)
        weights = csr_array(between * mapped[:, None] + weights * ~mapped[:, None])
    weights.eliminate_zeros()
    return unchanged(1), weights
