"""Groups between edges: bands of latitude, ranges of depth, and classes of any variable."""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.compute.blocks import flat, in_parts
from xocean_ml.compute.jit import kernel
from xocean_ml.grid.geometry.axes import Axes, level_dim
from xocean_ml.grid.geometry.edges import has_size, true_edges
from xocean_ml.grid.geometry.labels import coded
from xocean_ml.grid.geometry.sizes import overlaps
from xocean_ml.grid.totals.groups.grouping import Grouping, labelling
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import loaded

#: Wang's Table 2 and Mete's depth bins.
DEFAULT_EDGES = {"lat": tuple(range(-90, 91, 10)), "depth": (0, 250, 1000, 2000, 11_000)}
#: Up to here, comparing with every edge is quicker than searching.
_FEW_EDGES = 64
_CACHED_CELLS = 2048


@kernel
def _classify(values: np.ndarray, edges: np.ndarray, codes: np.ndarray) -> None:
    inner = edges[1:-1]
    for start in range(0, values.size, _CACHED_CELLS):
        some, own = values[start : start + _CACHED_CELLS], codes[start : start + _CACHED_CELLS]
        for edge in inner:
            for i in range(some.size):
                own[i] += some[i] >= edge
        low, high, outside = edges[0], edges[-1], np.int32(edges.size - 1)
        for i in range(some.size):
            own[i] = own[i] if (some[i] >= low) & (some[i] <= high) else outside


def _classes_of(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    if edges.size > _FEW_EDGES:
        is_inside = (values >= edges[0]) & (values <= edges[-1])
        return np.where(is_inside, np.searchsorted(edges[1:-1], values, "right"), edges.size - 1).astype(
            np.int32
        )
    numbers, codes = flat(values), np.zeros(values.size, np.int32)
    in_parts(lambda part: _classify(numbers[part], edges, codes[part]), values.size)
    return codes


def rising_edges(key: str, option: Any, takes: str = "rising edges") -> np.ndarray:
    try:
        edges = np.array(option, float)
    except (TypeError, ValueError):
        edges = np.empty(0)
    if edges.ndim != 1 or edges.size < 2 or not (edges[1:] > edges[:-1]).all():
        raise ValueError(f"by={{{key!r}: ...}} takes {takes}, not {option!r}.")
    return edges


def _range_coords(dim: str, edges: np.ndarray, units: str | None) -> dict[str, Any]:
    # A class that is open on one side goes by its other edge.
    ends = np.ma.masked_invalid(np.column_stack([edges[:-1], edges[1:]]))
    attrs = {"long_name": "middle of the range"} | ({"units": units} if units else {})
    labels = [f"{low:g} to {high:g}" for low, high in pairwise(edges)]
    return {dim: (dim, ends.mean(axis=1).filled(0.0), attrs), f"{dim}_range": (dim, labels)}


def by_classes(dim: str, values: xr.Variable, edges: np.ndarray, units: str | None = None) -> Grouping:
    """As in `numpy.histogram`, a class holds its lower edge, and the last one its upper edge too."""
    found = labelling(dim, coded(values, partial(_classes_of, edges=edges)), edges[1:])
    return replace(found, coords=_range_coords(dim, edges, units))


def _by_range(ds: xr.Dataset, axis: str, edges: np.ndarray) -> Grouping:
    """A cell that straddles an edge is split by its area or thickness on either side."""
    axes = Axes.of(ds)
    coordinate, units = getattr(axes, axis), "degrees_north" if axis == "lat" else "m"
    is_line = level_dim(ds) is not None if axis == "depth" else axes.layout != "points"
    is_scalar = coordinate is not None and ds.variables[coordinate].ndim == 0
    if (
        coordinate is not None
        and (is_line or is_scalar)
        and "obs" not in ds.variables[coordinate].dims
        and has_size(ds, axis, coordinate)
    ):
        bands = np.column_stack([edges[:-1], edges[1:]])
        bands = np.clip(bands, -90, 90) if axis == "lat" else bands
        shares = overlaps(bands, true_edges(ds, axis).bounds, axis)
        own = ds.variables[coordinate]
        classes = xr.Variable(own.dims, np.arange(own.size).reshape(own.shape))
        return Grouping(axis, classes, shares, _range_coords(axis, edges, units))
    centres = Inputs(ds).get(axis)
    return by_classes(axis, centres if centres.ndim > 2 else loaded(centres), edges, units)


def band_edges(axis: str, option: Any) -> np.ndarray:
    """The edges along "lat" or "depth" for no option, a width or edges."""
    if isinstance(option, Real) and float(option) > 0.01:
        low, high = DEFAULT_EDGES[axis][0], DEFAULT_EDGES[axis][-1]
        option = np.append(np.arange(low, high, float(option)), high)
    return rising_edges(axis, DEFAULT_EDGES[axis] if option is None else option, "a width or rising edges")


def by_bands(ds: xr.Dataset, axis: str, option: Any) -> Grouping:
    edges = band_edges(axis, option)
    return replace(_by_range(ds, axis, edges), edges=edges)


def by_hemisphere(ds: xr.Dataset) -> Grouping:
    halves = _by_range(ds, "lat", np.array([-90.0, 0.0, 90.0]))
    return Grouping(
        "hemisphere", halves.classes, halves.shares[:, [1, 0]], {"hemisphere": ["north", "south"]}
    )
