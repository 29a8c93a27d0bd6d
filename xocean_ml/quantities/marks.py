"""Cell sizes as coordinates, which a selection keeps and an average spoils.

An axis has two marks. `<axis>_width` is each cell's size. `<axis>_check` is the square of its first edge,
rounded and offset. xarray's selections carry both along, `resample` and `groupby` drop them, and `coarsen` and
`interp` average them: a mean of such squares is no such square, which is how we know. Where `interp` lands
on old centres it changes no number, but it drops the encoding, which selections keep.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from xocean_ml.quantities.lookup import loaded, only_along

#: Decimal places to which edges are held, and the unit of the width. "cell" is for grids without 1-D axes.
_AXES = {"lat": (9, "degrees"), "lon": (9, "degrees"), "depth": (6, "metres"), "time": (0, "seconds")}
_AXES |= {"month": (0, "months"), "cell": (4, "")}
#: Far from zero, a mean of neighbouring squares lies between two squares.
_OFFSET = 1000.0
MARKS = frozenset(f"{axis}_{part}" for axis in _AXES for part in ("width", "check"))
#: The encoding of a check that is as it was made.
KEPT = {"xocean_ml_mark": True}


class Marks(NamedTuple):
    """What the marks of an axis say, cell by cell. Cells that joined the axis later are NaN."""

    start: np.ndarray
    width: np.ndarray
    #: If so, `start` means nothing, and `width` is that of the cells that went into each mean.
    averaged: bool

    @property
    def edges(self) -> np.ndarray:
        return np.column_stack([self.start, self.start + self.width])


def rounded(axis: str, positions: np.ndarray) -> np.ndarray:
    """Positions at the precision of the marks."""
    decimals, _ = _AXES[axis]
    return np.asarray(positions).round(decimals)


def _squared(axis: str, start: np.ndarray) -> np.ndarray:
    shifted = rounded(axis, start) + _OFFSET
    return shifted * np.abs(shifted)


def new_marks(
    axis: str, like: xr.Variable, start: np.ndarray, width: np.ndarray | None = None, **attrs: str
) -> dict[str, xr.Variable]:
    """The marks for a coordinate whose cells have these first edges and sizes."""
    check = {"long_name": f"check value, which shows whether the {axis} axis was averaged"} | attrs
    marks = {f"{axis}_check": xr.Variable(like.dims, _squared(axis, start).reshape(like.shape), check, KEPT)}
    if width is not None:
        _, unit = _AXES[axis]
        sizes = {"long_name": f"size of each cell along {axis}, in {unit}"}
        marks[f"{axis}_width"] = xr.Variable(like.dims, rounded(axis, width).reshape(like.shape), sizes)
    return marks


def _along(mark: xr.Variable, sizes: Mapping[Any, int]) -> np.ndarray:
    """A mark for each cell of its coordinate. Stacking and joining can spread it over more dimensions."""
    mark = loaded(mark)
    if mark.dims != tuple(sizes):
        mark = only_along(mark, sizes).set_dims(sizes)
    return np.asarray(mark.values, float).ravel()


def _is_interpolated(ds: xr.Dataset, axis: str) -> bool:
    """Whether a check has lost its encoding. If those of three axes have, that was `drop_encoding`."""
    if ds.variables[f"{axis}_check"].encoding:
        return False
    checks = [ds.variables[name] for each in _AXES if (name := f"{each}_check") in ds.variables]
    return len(checks) < 3 or any(check.encoding for check in checks)


def read_marks(ds: xr.Dataset, axis: str, coordinate: str) -> Marks | None:
    """The marks that go with a coordinate, if it has any."""
    if f"{axis}_check" not in ds.variables:
        return None
    sizes = ds.variables[coordinate].sizes
    check = _along(ds.variables[f"{axis}_check"], sizes)
    width = ds.variables.get(f"{axis}_width")
    start = rounded(axis, np.sign(check) * np.sqrt(np.abs(check)) - _OFFSET)
    averaged = not np.array_equal(_squared(axis, start), check, equal_nan=True)
    marks = Marks(start, np.full(check.size, np.nan) if width is None else _along(width, sizes), averaged)
    if not averaged and _is_interpolated(ds, axis) and (gaps_between(marks.edges) > 0.01).any():
        return marks._replace(averaged=True)
    return marks


def are_cells_averaged(ds: xr.Dataset, lat: str) -> bool:
    """Whether the marks of cells that lie along no axes show an average. `lat` names their latitudes."""
    marks = read_marks(ds, "cell", lat)
    return marks is not None and marks.averaged


def holds(edges: np.ndarray, labels: np.ndarray) -> bool:
    """Whether every label lies in its cell. If not, the axis was relabelled and the edges are of another."""
    slack = 1e-3 * (edges[:, 1] - edges[:, 0]) + 1e-4
    return not ((labels < edges[:, 0] - slack) | (labels > edges[:, 1] + slack)).any()


def is_repeated(start: np.ndarray, labels: np.ndarray) -> bool:
    """Whether different labels share one cell, as after filling a finer axis with the nearest values."""
    known = np.isfinite(start)
    return np.unique(start[known]).size < np.unique(labels[known]).size


def gaps_between(edges: np.ndarray) -> np.ndarray:
    """The room between neighbouring cells, as a share of their mean size."""
    ordered = edges[np.argsort(edges[:, 0], kind="stable")]
    widths = ordered[:, 1] - ordered[:, 0]
    return (ordered[1:, 0] - ordered[:-1, 1]) / np.maximum((widths[1:] + widths[:-1]) / 2, 1e-12)


def is_strided(edges: np.ndarray, unevenness: float = 0.2) -> bool:
    """Whether three or more cells lie at even gaps. Averaged bounds look like that too."""
    gaps = gaps_between(edges)
    return gaps.size > 1 and bool(gaps.min() > 0.01 and np.ptp(gaps) < unevenness * gaps.max())
