"""The positions, spacing and corners of a grid's cells in two dimensions."""

import numpy as np
import xarray as xr

from xocean_ml.grid.geometry.axes import Axes, axis_centres, grid_axes, in_our_units
from xocean_ml.grid.geometry.sphere import lat_lon, unit_vectors
from xocean_ml.quantities.cf import bounds_name
from xocean_ml.quantities.lookup import loaded

#: What NEMO writes as both latitude and longitude over the blocks of land that it does not compute.
_PLACEHOLDERS = (-1.0, 0.0)
#: A halo repeats a true position up to this often.
_MOST_COPIES = 3


def cell_positions(ds: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The latitude and longitude of a grid's cells, as read-only 2-D arrays over `Axes.horizontal`.

    They are missing where a model gives a block of land no true position.
    """
    axes = grid_axes(ds)
    sizes = {dim: ds.sizes[dim] for dim in axes.horizontal}
    if axes.layout == "rectilinear":
        lat, lon = axis_centres(ds, "lat")[:, None], axis_centres(ds, "lon")
    else:
        lat, lon = (
            xr.Variable(ds.variables[name].dims, in_our_units(ds, axis, name, ds.variables[name]))
            .set_dims(sizes)
            .values
            for axis, name in (("lat", str(axes.lat)), ("lon", str(axes.lon)))
        )
        unknown = np.isnan(lat + lon)
        for placeholder in _PLACEHOLDERS:
            found = (lat == placeholder) & (lon == placeholder)
            unknown |= found & (found.sum() > (_MOST_COPIES if placeholder == 0 else 1))
        lat, lon = np.where(unknown, np.nan, lat), np.where(unknown, np.nan, lon)
    return np.broadcast_to(lat, (*sizes.values(),)), np.broadcast_to(lon, (*sizes.values(),))


def cell_steps(vectors: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At some cells of (row, column, 3) unit vectors, the steps from row to row and from column to column.

    A neighbour beyond the edge, or without a position, is left out.
    """
    own, steps = vectors[rows, columns], []
    for up, along in ((1, 0), (0, 1)):
        ends, count = [], np.zeros(own.shape[:-1])
        for sign in (1, -1):
            row = np.clip(rows + sign * up, 0, vectors.shape[0] - 1)
            column = np.clip(columns + sign * along, 0, vectors.shape[1] - 1)
            beside = vectors[row, column]
            known = ((row != rows) | (column != columns)) & ~np.isnan(beside[..., 0])
            ends.append(np.where(known[..., None], beside, own))
            count += known
        steps.append((ends[0] - ends[1]) / np.maximum(count, 1)[..., None])
    return steps[0], steps[1]


def nearest_known(values: np.ndarray) -> np.ndarray:
    """(row, column, ...) values with each missing one taken from the nearest cell that has one."""
    unknown = np.isnan(values).reshape(*values.shape[:2], -1).any(axis=-1)
    if not unknown.any():
        return values
    from scipy.ndimage import distance_transform_edt

    return values[tuple(distance_transform_edt(unknown, return_distances=False, return_indices=True))]


def stated_corners(grid: xr.Dataset) -> np.ndarray | None:
    """The (row, column, corner, 3) unit vectors of a curvilinear grid's bounds, if it has any."""
    axes = Axes.of(grid)
    names = [bounds_name(grid, name) for name in (axes.lat, axes.lon)]
    if not all(name and grid.variables[name].ndim == 3 for name in names):
        return None
    lat, lon = (loaded(grid.variables[name]).transpose(*axes.horizontal, ...).values for name in names)
    return unit_vectors(
        np.where(np.abs(lat) <= 90.001, lat, np.nan), np.where(np.abs(lon) <= 720, lon, np.nan)
    )


def _places(shape: tuple[int, ...]) -> dict[tuple[int, int], tuple[slice, slice]]:
    """For each of a cell's four corners, where the cells' lie in the mesh of all corners."""
    sides = ((1, 1), (1, 0), (0, 1), (0, 0))
    return {(up, along): (slice(up, up + shape[0]), slice(along, along + shape[1])) for up, along in sides}


def _corners_between(centres: np.ndarray) -> np.ndarray:
    padded = np.pad(centres, ((1, 1), (1, 1), (0, 0)), mode="reflect", reflect_type="odd")
    corners = padded[:-1, :-1] + padded[1:, :-1] + padded[:-1, 1:] + padded[1:, 1:]
    if np.isnan(corners).any():  # Beside a block without positions, a corner lies half a step from its cell.
        y, x = cell_steps(centres, *np.indices(centres.shape[:2]))
        for (up, along), place in _places(centres.shape).items():
            guess = centres + (up - 0.5) * y + (along - 0.5) * x
            corners[place] = np.where(np.isnan(corners[place]), guess, corners[place])
    return nearest_known(corners)


def cell_corners(grid: xr.Dataset, lat: np.ndarray, lon: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corners of curvilinear cells, as stated in any order, else halfway between the centres."""
    corners = _corners_between(unit_vectors(lat, lon))
    if (stated := stated_corners(grid)) is not None:
        guessed, known = corners.copy(), np.isfinite(lat) & np.isfinite(stated).all(axis=(2, 3))
        for place in _places(lat.shape).values():
            closeness = np.einsum("cvk,ck->cv", stated[known], guessed[place][known])
            usual = np.bincount(closeness.argmax(axis=-1), minlength=1).argmax()
            corners[place][known] = stated[known, usual]
    return lat_lon(corners)
