"""A Dataset's axes, and the positions along them."""

from dataclasses import dataclass
from functools import lru_cache, partial, reduce

import numpy as np
import xarray as xr

from xocean_ml.compute.blocks import frozen, is_lazy
from xocean_ml.quantities import seawater
from xocean_ml.quantities.cf import Metadata, metadata
from xocean_ml.quantities.door.screening import screen_for
from xocean_ml.quantities.lookup import find_optional, loaded, missing
from xocean_ml.quantities.seawater import MID_LATITUDE
from xocean_ml.quantities.table import describe

#: On a depth that is a field and no axis, as that of a density surface is: the quantity that is constant there.
OF_A_SURFACE = "xocean_ml_surface_of"
_SAME_MERIDIAN = 1e-4
_OF_AN_AXIS = ("units", "positive")


def _is_of_a_surface(depth: xr.Variable) -> bool:
    """Whether it is the depth of density surfaces, or a mean of that."""
    return OF_A_SURFACE in depth.attrs or "sigma0" in depth.dims


@dataclass(frozen=True)
class Axes:
    """The names that a Dataset gives its coordinates; None for those that it lacks."""

    lat: str | None
    lon: str | None
    depth: str | None
    time: str | None
    month: str | None
    #: "rectilinear" (two 1-D axes), "curvilinear" (2-D), "points" (one shared dimension) or "partial"
    #: (a latitude or longitude that is scalar or absent).
    layout: str
    #: The dimensions that latitude and longitude span, latitude's first.
    horizontal: tuple[str, ...]

    @classmethod
    def of(cls, ds: xr.Dataset, described: Metadata | None = None) -> "Axes":
        find = partial(find_optional, ds, described=described or metadata(ds))
        lat, lon, depth, time, month = map(find, ("lat", "lon", "depth", "time", "month"))
        lat_dims, lon_dims = (ds.variables[name].dims if name else () for name in (lat, lon))
        horizontal = tuple(map(str, dict.fromkeys((*lat_dims, *lon_dims))))
        if not lat_dims or not lon_dims:
            layout = "partial"
        elif len(lat_dims) > 1 or len(lon_dims) > 1:
            layout = "curvilinear"
        else:
            layout = "points" if lat_dims == lon_dims else "rectilinear"
        vertical = depth or find("pressure")
        if vertical and _is_of_a_surface(ds.variables[vertical]):
            vertical = None
        return cls(lat, lon, vertical, time, month, layout, horizontal)


def grid_axes(ds: xr.Dataset, role: str = "grid") -> Axes:
    """The axes of a Dataset that must be a rectilinear or curvilinear grid with at least one cell."""
    axes = Axes.of(ds)
    if axes.layout not in ("rectilinear", "curvilinear") or len(axes.horizontal) != 2:
        raise ValueError(
            f"The {role} needs latitude and longitude as two axes or as 2-D coordinates, named lat and lon. "
            "Use collocate to bring a grid to samples, and bin to bring samples to a grid."
        )
    if empty := [dim for dim in axes.horizontal if not ds.sizes[dim]]:
        raise ValueError(f"The {role} has no cells along {empty[0]!r}. Check the order of a slice's limits.")
    return axes


def unwrapped(lon: np.ndarray) -> np.ndarray:
    """Longitudes in their given order, shifted by whole turns so that the widest gap lies outside them."""
    lon = np.asarray(lon, float)
    if lon.size < 2:
        return lon
    if np.ptp(lon) > 360 - _SAME_MERIDIAN:
        # In single precision a repeated meridian is not exactly a turn from its twin.
        ordered = np.sort(lon)
        twin = ordered[np.minimum(np.searchsorted(ordered, lon - 360 - _SAME_MERIDIAN), lon.size - 1)]
        repeated = np.abs(lon - 360 - twin) <= _SAME_MERIDIAN
        if repeated.any():
            return unwrapped(np.where(repeated, twin, lon))
    ring = np.sort(lon % 360)
    gaps = np.diff(ring, append=ring[0] + 360)
    if np.ptp(lon) < 360 and 360 - np.ptp(lon) >= gaps.max() - 1e-3:
        return lon
    start = ring[(gaps.argmax() + 1) % lon.size]
    return start + (lon % 360 - start) % 360


def axis_name(ds: xr.Dataset, axis: str) -> str:
    """The variable that holds "lat", "lon" or "depth". A pressure serves for a depth."""
    name = find_optional(ds, axis) or (find_optional(ds, "pressure") if axis == "depth" else None)
    if name is None:
        raise missing(ds, axis)
    return name


def _is_pressure(ds: xr.Dataset, axis: str, name: str) -> bool:
    return axis == "depth" and name == find_optional(ds, "pressure")


def _converted(axis: str, name: str, positions: xr.Variable, is_pressure: bool) -> np.ndarray:
    quantity = describe("pressure" if is_pressure else axis)
    screen = screen_for(name, positions, quantity, quantity.units)
    values = screen.apply(loaded(positions)).values.astype(float)
    return seawater.depth_from_pressure(values, np.array(MID_LATITUDE))[0] if is_pressure else values


def in_our_units(ds: xr.Dataset, axis: str, name: str, positions: xr.Variable) -> np.ndarray:
    """Positions along the coordinate `name`, in degrees or in metres down. Impossible ones are missing."""
    return _converted(axis, name, positions, _is_pressure(ds, axis, name))


@lru_cache(maxsize=64)
def _centres(
    axis: str,
    name: str,
    is_pressure: bool,
    dtype: np.dtype,
    labels: bytes,
    attrs: tuple[tuple[str, str], ...],
) -> np.ndarray:
    centres = _converted(
        axis, name, xr.Variable("cell", np.frombuffer(labels, dtype), dict(attrs)), is_pressure
    )
    if np.isnan(centres).any():
        raise ValueError(f"The axis {name!r} has missing or impossible values. Drop those cells.")
    return frozen(unwrapped(centres) if axis == "lon" else centres)


def axis_centres(ds: xr.Dataset, axis: str, name: str | None = None) -> np.ndarray:
    """The read-only centres of "lat", "lon" (unwrapped) or "depth" (m), in the Dataset's order.

    `name` is the coordinate's, if the caller has it. One verb asks many times over, so answers are kept.
    """
    name = name or axis_name(ds, axis)
    coordinate = ds.variables[name]
    labels = coordinate.values if not is_lazy(coordinate) else loaded(coordinate).values
    if labels.dtype.kind not in "fiu":
        raise ValueError(f"{name!r} holds {labels.dtype} values, not numbers. Convert it first.")
    attrs = tuple((key, str(coordinate.attrs[key])) for key in _OF_AN_AXIS if key in coordinate.attrs)
    return _centres(axis, name, _is_pressure(ds, axis, name), labels.dtype, labels.tobytes(), attrs)


def level_dim(grid: xr.Dataset) -> str | None:
    """The dimension of a grid's depth or pressure levels, if it has one."""
    axes = Axes.of(grid)
    dims = grid.variables[axes.depth].dims if axes.depth else ()
    return str(dims[0]) if len(dims) == 1 and dims[0] not in axes.horizontal else None


def with_one_version(ds: xr.Dataset) -> xr.Dataset:
    """ERA5 splits a record into a final and a preliminary `expver`, each missing where the other is not."""
    if "expver" not in ds.dims:
        return ds
    merged = {}
    for name, variable in ds.data_vars.variables.items():
        if "expver" in variable.dims:
            first = reduce(xr.Variable.fillna, (variable.isel(expver=n) for n in range(ds.sizes["expver"])))
            merged[name] = xr.Variable(first.dims, first.data, variable.attrs)
    return ds.isel(expver=0, drop=True).assign(merged)
