"""The edges of the cells along latitude, longitude and depth."""

import warnings
from enum import Enum
from typing import NamedTuple

import numpy as np
import xarray as xr

from xocean_ml.grid.geometry.axes import axis_centres, axis_name, in_our_units
from xocean_ml.grid.geometry.halfway import halfway, seem_picked
from xocean_ml.quantities.cf import bounds_name
from xocean_ml.quantities.lookup import find_optional, loaded, only_along
from xocean_ml.quantities.marks import (
    Marks,
    gaps_between,
    holds,
    is_repeated,
    is_strided,
    read_marks,
    rounded,
)
from xocean_ml.quantities.provenance import VERSION

#: On a coordinate in a file, which has no marks: its cells were made by `coarsen` or `interp`.
AVERAGED = "xocean_ml_averaged"
#: Bounds that leave less room than this share of a cell are sloppy, and not those of a selection.
_LEAST_GAP = 0.5
#: In a coordinate's encoding: its centres and edges when it was marked. xarray drops marks that clash, as
#: in `ds.where(ds.sst.isel(depth=0) > 5)`, and this is what is left.
WHEN_MARKED = "xocean_ml_cells"


class Doubt(Enum):
    """Why the sizes of an axis's cells are unknown."""

    AVERAGED = (
        "were made by coarsen, interp or the like, so neither their sizes nor how much of each is land is "
        "known. Use tracer.regrid(target, 'conservative') on the original grid instead."
    )
    STRIDED = (
        "lie at even gaps, as after either a stride or coarsen. Pass the whole grid through open_grid just "
        "before you select from it; for coarser cells, use tracer.regrid(target, 'conservative')."
    )
    PICKED = (
        "seem to be picked from a finer grid, and nothing gives their sizes. Add bounds, or pass the whole "
        "grid through open_grid before you select from it."
    )


class Edges(NamedTuple):
    """Each cell's (low, high). With a `doubt` they are only a guess."""

    bounds: np.ndarray
    doubt: Doubt | None = None

    def sure(self, name: str) -> np.ndarray:
        if self.doubt:
            raise doubted(name, self.doubt)
        return self.bounds


def doubted(name: str, doubt: Doubt) -> ValueError:
    return ValueError(f"The cells along {name!r} {doubt.value}")


def _stated_bounds(ds: xr.Dataset, axis: str, name: str, centres: np.ndarray) -> np.ndarray | None:
    coordinate = ds.variables[name]
    if (label := bounds_name(ds, name)) is None:
        return None
    stated = loaded(ds.variables[label])
    sides = [dim for dim in stated.dims if dim not in coordinate.dims and stated.sizes[dim] == 2][-1:]
    if not sides or not set(coordinate.dims) <= set(stated.dims):
        return None
    alone = only_along(stated, (*coordinate.dims, *sides))
    values = alone.transpose(..., *sides).values.astype(float).reshape(centres.size, 2)
    if axis == "lon":
        return np.sort(values - 360 * np.round((values - centres[:, None]) / 360), axis=1)
    if axis == "lat" and (np.abs(values.mean(axis=1) - centres) < 0.01).all():  # Plainly in degrees.
        return np.sort(np.clip(values, -90, 90), axis=1)
    attrs = {key: (coordinate.attrs | stated.attrs).get(key, "") for key in ("units", "positive")}
    values = np.clip(values, -90, 90) if axis == "lat" else values
    return np.sort(in_our_units(ds, axis, name, xr.Variable(("cell", "side"), values, attrs)), axis=1)


def axis_marks(ds: xr.Dataset, axis: str, name: str, centres: np.ndarray) -> Marks | None:
    """The axis's marks, beside its `centres`; None if it has none, or has been relabelled since."""
    marks = read_marks(ds, axis, name)
    if marks is None or marks.averaged:
        return marks
    if axis == "lon":
        turns = np.round((centres - marks.start - marks.width / 2) / 360)
        marks = marks._replace(start=marks.start + 360 * turns)
    if np.isnan(marks.width).all() or not holds(marks.edges, centres):
        return None
    return marks._replace(averaged=is_repeated(marks.start, centres))


def _is_thinned(ds: xr.Dataset, axis: str) -> bool:
    """Whether an axis has the bounds of a finer grid, as in a file that kept every eighth row and column."""
    name = find_optional(ds, axis)
    if name is None or ds.variables[name].ndim > 1 or VERSION in ds.attrs:
        return False
    centres = axis_centres(ds, axis)
    if (stated := _stated_bounds(ds, axis, name, centres)) is None:
        return False
    if (marks := axis_marks(ds, axis, name, centres)) is None:
        return is_strided(stated)
    return bool(np.nanmedian(marks.width) > 1.5 * np.median(np.diff(stated)))


def _may_have_gaps(bounds: np.ndarray) -> bool:
    return bool((bounds[:, 1] - bounds[:, 0]).sum() < 0.999 * (bounds.max() - bounds.min()))


def _do_not_fit(stated: np.ndarray, centres: np.ndarray) -> bool:
    if np.isnan(stated).any() or not holds(stated, centres) or not np.diff(stated).any():
        return True
    if abs((stated[:, 1] - stated[:, 0]).sum() / (stated.max() - stated.min()) - 1) < 1e-3:
        return False
    gaps = gaps_between(stated[np.unique(centres, return_index=True)[1]])
    return bool(gaps.size and np.abs(gaps).min() > 0.01 and np.median(gaps) < _LEAST_GAP and np.ptp(gaps) < 1)


def _of_averaged_cells(
    stated: np.ndarray | None, marks: Marks | None, axis: str, name: str, centres: np.ndarray
) -> Edges:
    if stated is not None and marks is not None:
        is_stale = np.allclose(np.diff(stated)[:, 0], marks.width, rtol=0.02, equal_nan=True)
        if not (is_stale or np.isnan(marks.width).any()):
            return Edges(stated)  # The caller has since said what the cells are.
    if np.ptp(centres) > 0:
        return Edges(halfway(centres, axis, name), Doubt.AVERAGED)
    return Edges(centres[:, None] + [-0.5, 0.5], Doubt.AVERAGED)


def _are_rescaled(stated: np.ndarray, edges: np.ndarray) -> bool:
    """Whether arithmetic on the whole Dataset has multiplied or shifted bounds that were a data variable."""
    if len(edges) < 2 or not np.isfinite(stated + edges).all():
        return False
    line = np.polynomial.Polynomial.fit(edges.ravel(), stated.ravel(), 1)
    return bool(np.abs(line(edges) - stated).max() < 1e-5 * np.ptp(edges))


def _when_marked(coordinate: xr.Variable, centres: np.ndarray) -> np.ndarray | None:
    if (table := coordinate.encoding.get(WHEN_MARKED)) is None:
        return None
    rows = {centre: (low, high) for centre, low, high in table.tolist()}
    found = [rows.get(centre) for centre in centres.tolist()]
    return None if None in found else np.array(found)


def _evidence(
    ds: xr.Dataset, axis: str, name: str, centres: np.ndarray, trust_bounds: bool, quiet: bool = False
) -> Edges:
    marks, stated = axis_marks(ds, axis, name, centres), _stated_bounds(ds, axis, name, centres)
    if (marks is not None and marks.averaged) or AVERAGED in ds.variables[name].attrs:
        return _of_averaged_cells(stated, marks, axis, name, centres)
    if stated is not None and marks is not None and np.allclose(stated, marks.edges, rtol=0, atol=1e-4):
        return Edges(stated)
    horizontal = axis != "depth"
    if stated is not None and marks is not None and _are_rescaled(stated, marks.edges):
        stated = None
    if stated is not None:
        # Without marks, gaps along one axis alone may as well be those of a selection.
        both = [axis] if marks is not None else ["lat", "lon"]
        is_narrow = marks is not None or _may_have_gaps(stated)
        is_thinned = horizontal and is_narrow and all(_is_thinned(ds, each) for each in both)
        if not (is_thinned or _do_not_fit(stated, centres)):
            is_open = horizontal and marks is None and not trust_bounds and is_strided(stated)
            return Edges(stated, Doubt.STRIDED if is_open else None)
        if centres.size > 1 and not quiet:
            message = f"The bounds of {name!r} do not tile it, so edges halfway between centres were used."
            warnings.warn(message, stacklevel=2)
    if marks is not None:
        edges = marks.edges
        if np.isnan(edges).any():  # Cells that joined the axis later have no marks.
            edges = np.where(np.isnan(edges), halfway(centres, axis, name), edges)
        return Edges(edges)
    if (former := _when_marked(ds.variables[name], centres)) is not None:
        is_even = np.ptp(np.diff(former)) < 1e-6  # Only then can the mean of some centres be another.
        return Edges(former, Doubt.STRIDED if is_even and is_strided(former, 0.001) else None)
    bounds = halfway(centres, axis, name)
    return Edges(bounds, Doubt.PICKED if horizontal and seem_picked(ds, axis, centres, bounds) else None)


def _tidied(bounds: np.ndarray, axis: str, centres: np.ndarray) -> np.ndarray:
    bounds = rounded(axis, bounds)
    if axis != "lon":
        return np.clip(bounds, -90, 90) if axis == "lat" else np.maximum(bounds, 0)
    if (np.diff(centres) > 1e-6).all():
        return bounds
    # Of the copies of one meridian, the one with a size keeps it.
    order = np.argsort(bounds[:, 1] == bounds[:, 0], kind="stable")
    repeated = np.ones(centres.size, bool)
    repeated[order[np.unique(centres[order].round(6), return_index=True)[1]]] = False
    bounds[repeated] = centres[repeated, None]
    return bounds


def true_edges(ds: xr.Dataset, axis: str, trust_bounds: bool = False, quiet: bool = False) -> Edges:
    """The cells along "lat", "lon" or "depth" for sums, in the Dataset's order. A selection leaves gaps.

    The evidence, in order: bounds, marks, and the points halfway between centres. Longitudes are unwrapped as
    by `axis_centres`, and a repeated one gets no width. Bounds that do not fit give a warning unless `quiet`.
    """
    name = axis_name(ds, axis)
    centres = axis_centres(ds, axis, name)
    found = _evidence(ds, axis, name, centres, trust_bounds, quiet)
    return found._replace(bounds=_tidied(found.bounds, axis, centres))


def cell_bounds(ds: xr.Dataset, axis: str) -> np.ndarray:
    """The reach of each cell, for interpolating and drawing: as `true_edges`, but a stride leaves no gaps."""
    name = axis_name(ds, axis)
    centres = axis_centres(ds, axis, name)
    bounds = _evidence(ds, axis, name, centres, trust_bounds=True).bounds
    gaps = gaps_between(bounds) if _may_have_gaps(bounds) else np.empty(0)
    if gaps.size and gaps.max() > _LEAST_GAP:
        is_thinned = np.median(gaps) > 0.01 if axis == "depth" else is_strided(bounds)
        bounds = halfway(centres, axis, name) if is_thinned else bounds
    return _tidied(bounds, axis, centres)


def has_size(ds: xr.Dataset, axis: str, name: str) -> bool:
    """Whether anything gives a size to the cells along a coordinate."""
    coordinate = ds.variables[name]
    if coordinate.ndim > 1:
        return False
    if coordinate.size > 1 or bounds_name(ds, name) is not None:
        return True
    return f"{axis}_check" in ds.variables and axis_marks(ds, axis, name, axis_centres(ds, axis)) is not None


def is_periodic(lon_bounds: np.ndarray) -> bool:
    """Whether cells with these bounds go all the way round."""
    widths = np.diff(lon_bounds)
    return bool(widths.sum() > 360 - widths.max() / 2)


def gapless(bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rising edges for some cells and the gaps between them, and the index of each cell (-1 for a gap)."""
    order = np.flatnonzero(bounds[:, 1] > bounds[:, 0])
    order = order[np.unique(bounds[order, 0], return_index=True)[1]]
    edges = np.append(bounds[order, 0], bounds[order[-1], 1])
    after = np.flatnonzero(gaps_between(bounds[order]) > 0.01)
    return np.insert(edges, after + 1, bounds[order[after], 1]), np.insert(order, after + 1, -1)
