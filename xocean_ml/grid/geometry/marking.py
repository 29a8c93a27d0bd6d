"""Giving a grid the marks by which its cells keep their sizes through xarray's selections."""

from collections import deque
from contextlib import suppress

import numpy as np
import xarray as xr

from xocean_ml.compute.blocks import is_lazy
from xocean_ml.grid.geometry.axes import Axes, axis_centres
from xocean_ml.grid.geometry.edges import AVERAGED, WHEN_MARKED, axis_marks, has_size, true_edges
from xocean_ml.grid.geometry.sizes import curvilinear_areas
from xocean_ml.quantities.cf import metadata
from xocean_ml.quantities.lookup import loaded
from xocean_ml.quantities.marks import new_marks
from xocean_ml.quantities.time.averaging import shared_claim
from xocean_ml.quantities.time.dates import is_dates
from xocean_ml.quantities.time.steps import Steps, are_whole_months, is_axis

CELL_AREA = "cell_area"
#: A chain of verbs meets the same few axes again and again.
_found_marked: deque[tuple[object, ...]] = deque(maxlen=16)


def _has_lazy_marks(ds: xr.Dataset, axis: str) -> bool:
    """`chunk` makes marks lazy too. Only a verb that needs them should pay for reading them."""
    return f"{axis}_check" in ds.variables and is_lazy(ds.variables[f"{axis}_check"])


def _is_marked(ds: xr.Dataset, axis: str, name: str) -> bool:
    """Whether an axis has marks that are whole and its own, or that show an average."""
    check, width = (ds.variables.get(f"{axis}_{part}") for part in ("check", "width"))
    if check is None:
        return False
    centres = axis_centres(ds, axis, name)
    key = (axis, centres.tobytes(), *(part.values.tobytes() for part in (check, width) if part is not None))
    if key in tuple(_found_marked):
        return True
    known = axis_marks(ds, axis, name, centres)
    if known is None or not (known.averaged or np.isfinite(known.width).all()):
        return False
    _found_marked.append(key)
    return True


def _edges_to_mark(ds: xr.Dataset, axis: str, name: str, trust_bounds: bool) -> np.ndarray | None:
    """The edges along an axis that lacks marks, if they are known."""
    coordinate = ds.variables[name]
    if not coordinate.size or "obs" in coordinate.dims or _has_lazy_marks(ds, axis):
        return None
    with suppress(ValueError):  # A verb that needs the axis will say what is wrong with it.
        if not _is_marked(ds, axis, name) and has_size(ds, axis, name):
            edges = true_edges(ds, axis, trust_bounds, quiet=True)
            return None if edges.doubt else edges.bounds
    return None


def _cell_marks(ds: xr.Dataset, axes: Axes) -> dict[str, xr.Variable]:
    """For cells that lie along no axes, their areas are the marks."""
    has_areas = bool(metadata(ds).measures["area"])
    if "cell_check" in ds.variables or not (has_areas or axes.layout == "curvilinear"):
        return {}
    lat, lon = (loaded(ds.variables[name]).astype(float) for name in (axes.lat, axes.lon))
    place = lat.where(abs(lat) <= 90) + np.pi * (lon % 360)
    marks = new_marks("cell", place, place.values)
    if AVERAGED in lat.attrs:  # Our file said so, in place of its marks: spoil them again.
        marks["cell_check"] = marks["cell_check"].copy(data=marks["cell_check"].values + 0.01)
    if not has_areas and CELL_AREA not in ds.variables:
        sizes = curvilinear_areas(ds)
        attrs = {"standard_name": "cell_area", "long_name": "area of each cell", "units": "m2"}
        marks |= {CELL_AREA: xr.Variable(sizes.dims, sizes.data, attrs)} if sizes.any() else {}
    return marks


def _time_marks(ds: xr.Dataset, name: str) -> dict[str, xr.Variable]:
    if _has_lazy_marks(ds, "time") or not is_axis(ds, name) or not is_dates(ds.variables[name].values):
        return {}
    steps = Steps(ds, name)
    if steps.marks is not None and (steps.averaged or not np.isnan(steps.marks.width).any()):
        return {}
    return steps.new_marks(shared_claim(ds, name))


def _month_marks(ds: xr.Dataset, axes: Axes, name: str) -> dict[str, xr.Variable]:
    month = ds.variables[name]
    is_of_a_map = month.dims == (name,) or (month.ndim == 0 and axes.layout in ("rectilinear", "curvilinear"))
    if "month_check" in ds.variables or not is_of_a_map or not are_whole_months(ds, name):
        return {}
    return new_marks("month", month, month.values.astype(float))


def _is_level(depth: xr.Variable, axes: Axes) -> bool:
    return depth.ndim < 2 and set(depth.dims).isdisjoint(axes.horizontal)


def marked(ds: xr.Dataset, trust_bounds: bool = False) -> xr.Dataset:
    """The Dataset with marks for each axis whose cells have a known size, and with its cell measures as
    coordinates. Marks that show an average stay as they are. Samples get none.

    `trust_bounds` is for a file of ours, in which bounds at even gaps are those of a selection.
    """
    try:
        described = metadata(ds)
        axes = Axes.of(ds, described)
    except ValueError:  # A verb that needs the axes will say what is wrong with them.
        return ds
    marks: dict[str, xr.Variable] = {}
    tables = {}
    space = {"lat": axes.lat, "lon": axes.lon} if axes.layout in ("rectilinear", "partial") else {}
    if axes.depth and _is_level(ds.variables[axes.depth], axes):
        space["depth"] = axes.depth
    for axis, name in space.items():
        if name and (edges := _edges_to_mark(ds, axis, name, trust_bounds)) is not None:
            marks |= new_marks(axis, ds.variables[name], edges[:, 0], edges[:, 1] - edges[:, 0])
            tables[name] = np.column_stack([axis_centres(ds, axis, name), edges])
    with suppress(ValueError):
        marks |= _cell_marks(ds, axes) if axes.layout in ("curvilinear", "points") else {}
    marks |= _time_marks(ds, axes.time) if axes.time else {}
    marks |= _month_marks(ds, axes, axes.month) if axes.month else {}
    if measures := {name for names in described.measures.values() for name in names if name not in ds.coords}:
        ds = ds.set_coords(sorted(measures))
    if not marks:
        return ds
    ds = ds.assign_coords(marks)
    for name, table in tables.items():
        ds.variables[name].encoding = ds.variables[name].encoding | {WHEN_MARKED: table}
    return ds
