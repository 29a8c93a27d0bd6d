"""Where positions fall among a grid's cells."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from xocean_ml.compute.blocks import CHEAP_BLOCK, frozen
from xocean_ml.compute.jit import kernel
from xocean_ml.compute.threads import map_threads, thread_count
from xocean_ml.grid.geometry.axes import Axes, axis_centres, grid_axes, level_dim
from xocean_ml.grid.geometry.edges import cell_bounds, is_periodic
from xocean_ml.grid.geometry.positions import cell_positions, cell_steps
from xocean_ml.grid.geometry.sphere import KM_PER_RADIAN, unit_vectors
from xocean_ml.quantities.door.inputs import SURFACE_METRES


class Bracket(NamedTuple):
    """Per position on one axis: its cell (-1: none), the neighbour on its side, and that one's weight."""

    own: np.ndarray
    other: np.ndarray
    weight: np.ndarray

    @classmethod
    def first(cls, size: int) -> "Bracket":
        """Every position in the first cell, for an axis that a variable lacks."""
        return cls(np.zeros(size, np.intp), np.zeros(size, np.intp), np.zeros(size))

    def nearest(self) -> "Bracket":
        return Bracket(self.own, self.own, np.zeros(self.own.size))

    def take(self, which: np.ndarray | slice) -> "Bracket":
        return Bracket(*(part[which] for part in self))


@kernel
def _place(
    cells: np.ndarray,
    order: np.ndarray,
    period: float,
    slack: float,
    at: np.ndarray,
    own: np.ndarray,
    other: np.ndarray,
    weight: np.ndarray,
) -> None:
    """Fill a `Bracket`, given the rising cells' low edges, high edges, centres and steps to the next."""
    count, start = order.size, cells[0, 0]
    per_unit = count / (cells[1, -1] - start)
    for i in range(at.size):
        x = at[i] - period * np.floor((at[i] - start + slack) / period) if period else at[i]
        guess = (x - start) * per_unit  # Right for even cells, which spares them the search.
        cell = int(guess) if 0 <= guess < count else 0
        if not cells[0, cell] <= x < cells[1, cell]:
            cell = max(np.searchsorted(cells[0], x, side="right") - 1, 0)
        inside = start - slack <= x < cells[1, cell] + slack
        offset = x - cells[2, cell] if inside else 0.0
        share = abs(offset) / cells[3, cell - (offset <= 0)]
        # Arithmetic, since a branch on the side would be mispredicted half the time.
        beside = cell + (2 * (offset > 0) - 1) * (share > 0)
        own[i] = order[cell] if inside else -1
        other[i], weight[i] = order[beside - count * (beside == count)], share


def bracket(
    centres: np.ndarray, bounds: np.ndarray, at: np.ndarray, period: float | None = None, closed: bool = True
) -> Bracket:
    """Place positions among cells in any order. Nothing is interpolated past an end or across a gap.

    An edge belongs to the cell above it. With `closed`, outer edges are inside too, give or take rounding.
    """
    order = np.flatnonzero(bounds[:, 1] > bounds[:, 0])  # A repeated longitude has no width.
    order = order[np.argsort(centres[order], kind="stable")]
    centres, low, high = centres[order], *bounds[order].T
    slack = 1e-6 * np.min(high - low, initial=100.0) if closed else 0.0
    # Bounds stored in single precision leave hairline gaps between cells.
    high = np.append(np.where(low[1:] - high[:-1] < 0.01 * (high - low)[:-1], low[1:], high[:-1]), high[-1])
    if period and low[0] + period - high[-1] < 0.01 * (high[-1] - low[-1]):
        high[-1] = low[0] + period
    turn = period or np.inf
    to_next = np.append(centres[1:], centres[0] + turn) - centres
    gap = np.append(low[1:], low[0] + turn) - high
    to_next[~(gap < 0.05 * to_next) | (to_next <= 0)] = np.inf
    axis = (
        frozen(np.array([low, high, centres, to_next])),
        frozen(order, np.intp),
        float(period or 0),
        slack,
    )
    flat = frozen(at).reshape(-1)
    found = Bracket(np.empty(flat.size, np.intp), np.empty(flat.size, np.intp), np.empty(flat.size))
    parts = [slice(start, start + CHEAP_BLOCK) for start in range(0, flat.size, CHEAP_BLOCK)]
    map_threads(lambda part: _place(*axis, flat[part], *found.take(part)), parts)
    return Bracket(*(part.reshape(np.shape(at)) for part in found))


def depth_cells(ds: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The levels (m) and the depths for which each stands. The top level reaches the surface."""
    centres = axis_centres(ds, "depth")
    if centres.size == 1 and "bounds" not in ds.variables[str(Axes.of(ds).depth)].attrs:
        return centres, centres[:, None] + [-SURFACE_METRES, SURFACE_METRES]
    bounds = cell_bounds(ds, "depth").copy()
    bounds[centres.argmin(), 0] = -SURFACE_METRES
    return centres, bounds


class Locator:
    """The horizontal cells of a rectilinear or curvilinear grid, as rows and columns."""

    def __init__(self, grid: xr.Dataset) -> None:
        axes = grid_axes(grid)
        self.dims = axes.horizontal
        self.lat, self.lon = cell_positions(grid)
        self.rectilinear = axes.layout == "rectilinear"
        #: The same positions without repeats: on a rectilinear grid, one column and one row.
        self.positions = (self.lat[:, :1], self.lon[:1]) if self.rectilinear else (self.lat, self.lon)
        if self.rectilinear:
            self._bounds = cell_bounds(grid, "lat"), cell_bounds(grid, "lon")
        else:
            from scipy.spatial import KDTree

            self._vectors = unit_vectors(self.lat, self.lon)
            self._known = np.flatnonzero(np.isfinite(self._vectors).all(axis=-1))
            self._tree = KDTree(self._vectors.reshape(-1, 3)[self._known], balanced_tree=False)

    def locate(self, lat: np.ndarray, lon: np.ndarray) -> tuple[Bracket, Bracket]:
        """The rows and the columns of positions in degrees."""
        if self.rectilinear:
            rows = bracket(self.lat[:, 0], self._bounds[0], lat)
            return rows, bracket(self.lon[0], self._bounds[1], lon, 360)
        known = np.isfinite(lat + lon)
        points = unit_vectors(np.where(known, lat, 0), np.where(known, lon, 0))
        nearest = self._known[self._tree.query(points, workers=thread_count())[1]]
        own = np.unravel_index(nearest, self.lat.shape)
        offsets = self._offsets(points - self._vectors[own], *own)
        brackets = []
        for axis, (index, offset, size) in enumerate(zip(own, offsets, self.lat.shape, strict=True)):
            other = index + np.sign(np.nan_to_num(offset)).astype(np.intp)
            beside = (other % size, own[1]) if axis == 0 else (own[0], other % size)
            at_edge = (other < 0) | (other >= size) | np.isnan(self.lat[beside])
            known &= np.abs(offset) < np.where(at_edge, 0.6, 1.5)
            weight = np.where(at_edge | ~known, 0.0, np.minimum(np.abs(offset), 0.5))
            brackets.append(Bracket(index, np.where(weight > 0, other, index), weight))
        # The offsets lie in the tangent plane, where the far side of the globe would look close.
        km = np.linalg.norm(points - self._vectors[own], axis=1) * KM_PER_RADIAN
        known &= km < 2 * np.maximum(*self.spacing(*own))
        rows, columns = (found._replace(own=np.where(known, found.own, -1)) for found in brackets)
        return rows, columns

    def cells(self, lat: np.ndarray, lon: np.ndarray, beyond: int) -> np.ndarray:
        """The flat index of the cell at each position, or `beyond` where there is none."""
        rows, columns = self.locate(lat, lon)
        inside = (rows.own >= 0) & (columns.own >= 0)
        return np.where(inside, rows.own * self.lat.shape[1] + columns.own, beyond)

    def _offsets(self, shift: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> list[np.ndarray]:
        """A displacement from a cell's centre, in rows and columns, by least squares."""
        y, x = cell_steps(self._vectors, rows, columns)
        yy, xx, xy, sy, sx = (
            np.einsum("ij,ij->i", a, b) for a, b in ((y, y), (x, x), (x, y), (shift, y), (shift, x))
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            return [(sy * xx - sx * xy) / (yy * xx - xy**2), (sx * yy - sy * xy) / (yy * xx - xy**2)]

    def spacing(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distances in km between rows and between columns around some cells."""
        if self.rectilinear:
            height, width = (np.radians(np.diff(bounds)[:, 0]) for bounds in self._bounds)
            width = np.where(width > 0, width, width.max())
            tall, wide = height[rows], width[columns] * np.cos(np.radians(self.lat[:, 0]))[rows]
        else:
            tall, wide = (np.linalg.norm(step, axis=1) for step in cell_steps(self._vectors, rows, columns))
        return np.fmax(tall * KM_PER_RADIAN, 1e-3), np.fmax(wide * KM_PER_RADIAN, 1e-3)

    @property
    def wraps(self) -> bool:
        """Whether the last column lies beside the first."""
        if self.rectilinear:
            return is_periodic(self._bounds[1])
        seam, step = (
            np.nanmedian(np.linalg.norm(self._vectors[:, 0] - self._vectors[:, column], axis=1))
            for column in (-1, min(1, self.lat.shape[1] - 1))
        )
        return bool(self.lat.shape[1] > 3 and seam < 1.5 * step)


def ordering(grid: xr.Dataset) -> dict[str, np.ndarray]:
    """Indexers after which neighbouring cells are neighbours in the arrays too, and depth increases."""
    axes = grid_axes(grid)
    dims = dict(zip(("lat", "lon"), axes.horizontal, strict=True)) if axes.layout == "rectilinear" else {}
    if vertical := level_dim(grid):
        dims["depth"] = vertical
    indexers = {}
    for axis, dim in dims.items():
        centres = axis_centres(grid, axis)
        steps = np.diff(centres)
        if not ((steps >= 0).all() or (axis != "depth" and (steps <= 0).all())):
            indexers[dim] = np.argsort(centres, kind="stable")
    return indexers


def check_distance(max_distance: float) -> float:
    """A limit in km, cut to half the way round the Earth."""
    if not max_distance >= 0:
        raise ValueError(f"max_distance={max_distance!r} must be a distance in km, 0 or more.")
    return min(float(max_distance), np.pi * KM_PER_RADIAN)
