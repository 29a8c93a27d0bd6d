"""Weights for curvilinear grids, from xESMF. We apply them, since xESMF would turn gaps to 0."""

import threading

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.grid.geometry.edges import cell_bounds, gapless, true_edges
from xocean_ml.grid.geometry.positions import cell_corners, cell_positions, nearest_known

_esmf_lock = threading.Lock()  # ESMF keeps global state.


def _as_dataset(arrays: dict[str, np.ndarray]) -> xr.Dataset:
    variables = {}
    for name, values in arrays.items():
        along = "y" if name.startswith("lat") else "x"
        dims = ["y", "x"] if values.ndim == 2 else [along]
        variables[name] = ([f"{dim}_b" if name.endswith("_b") else dim for dim in dims], np.array(values))
    return xr.Dataset(variables)


def _describe(grid: xr.Dataset, corners: bool, is_source: bool) -> tuple[xr.Dataset, np.ndarray]:
    """A grid as xESMF takes it, and the flat index in `grid` of each of those cells (-1: none)."""
    lat, lon = cell_positions(grid)
    index = np.arange(lat.size).reshape(lat.shape)
    if Axes.of(grid).layout == "curvilinear":
        described = {"lat": nearest_known(lat), "lon": nearest_known(lon)}
        if np.isnan(lat).any():
            described["mask"] = np.isfinite(lat).astype(np.int32)
        if corners:
            described["lat_b"], described["lon_b"] = cell_corners(grid, lat, lon)
        return _as_dataset(described), index.ravel()
    described, orders = {}, []
    for axis, centres in (("lat", lat[:, 0]), ("lon", lon[0])):
        if corners:
            bounds = true_edges(grid, axis).bounds if is_source else cell_bounds(grid, axis)
            edges, order = gapless(bounds)
            described[axis], described[f"{axis}_b"] = (edges[:-1] + edges[1:]) / 2, edges
        else:
            order = np.argsort(centres)
            described[axis] = centres[order]
        orders.append(order)
    # A gap has the index -1, which here picks the padding.
    return _as_dataset(described), np.pad(index, (0, 1), constant_values=-1)[np.ix_(*orders)].ravel()


def _first_copies(grid: xr.Dataset) -> np.ndarray:
    """False for the cells that repeat others, as in the halo of an ocean model's grid."""
    lat, lon = cell_positions(grid)
    first = np.zeros(lat.size, bool)
    first[np.unique((lat + 1j * (lon % 360)).round(4), return_index=True)[1]] = True
    return first


def esmf_weights(source: xr.Dataset, target: xr.Dataset, method: str, periodic: bool) -> csr_array:
    """Bilinear or conservative weights from the flattened cells of one grid to those of another."""
    try:
        import xesmf
    except ImportError as error:
        raise ImportError(
            "Regridding a curvilinear grid needs xESMF, which pip cannot install. Run "
            "`conda install -c conda-forge xesmf`, or use method='nearest'."
        ) from error

    conservative = method == "conservative"
    old, old_index = _describe(source, corners=conservative, is_source=True)
    new, new_index = _describe(target, corners=conservative, is_source=False)
    with _esmf_lock:
        found = xesmf.Regridder(
            old, new, method, periodic=periodic, ignore_degenerate=True, unmapped_to_nan=False
        ).weights.data
    rows, columns = new_index[found.coords[0]], old_index[found.coords[1]]
    kept = (found.data > 1e-12) & (rows >= 0) & (columns >= 0)
    if conservative:
        kept &= _first_copies(source)[columns]
    shape = tuple(cell_positions(grid)[0].size for grid in (target, source))
    return csr_array((found.data[kept], (rows[kept], columns[kept])), shape=shape)
