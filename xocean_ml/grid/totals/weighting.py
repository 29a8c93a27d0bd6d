"""The weights of a mean or total, as one factor each for time, depth and the horizontal.

The horizontal is summed first, by a kernel, into "atoms": the cells of one group within one box. Boxes are
there only to carry correlated errors, and what remains is small enough for NumPy.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.sparse import csr_array

from xocean_ml.grid.geometry.axes import Axes, axis_centres
from xocean_ml.grid.geometry.edges import doubted, has_size, true_edges
from xocean_ml.grid.geometry.sizes import Areas, areas, extent, measure
from xocean_ml.grid.geometry.sphere import unit_vectors
from xocean_ml.grid.totals.durations import durations
from xocean_ml.grid.totals.groups.grouping import Grouping, group_count, group_sizes
from xocean_ml.grid.totals.groups.times import is_dated
from xocean_ml.grid.totals.groups.years import DAYS_COVERED
from xocean_ml.grid.totals.layout import Family, Layout, lay_out
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.enclosed_seas import in_enclosed_sea
from xocean_ml.quantities.lookup import loaded
from xocean_ml.quantities.time.steps import decimal_years

_BOXES_PER_SIDE = (18, 36)


@dataclass(frozen=True)
class Line:
    """Time or depth."""

    dims: tuple[str, ...]
    groups: list[Grouping]
    #: (group, step).
    weights: csr_array
    #: Each step's month, or each level's depth in m.
    position: np.ndarray
    #: Whether the weights are true days or metres, and not just in proportion.
    sized: bool
    #: For dated steps whose errors are wanted: their middles, in years.
    years: np.ndarray | None = None
    #: For dated steps of known length: their (step, 2) edges in seconds.
    edges: np.ndarray | None = None
    #: Why the weights are only a guess, if they are.
    doubt: ValueError | None = None

    def members(self, group: int) -> tuple[np.ndarray, np.ndarray]:
        """The steps or levels in a group, and their weights."""
        row = slice(*self.weights.indptr[group : group + 2])
        return self.weights.indices[row], self.weights.data[row]

    @property
    def lengths(self) -> xr.Variable:
        """The summed weights of each group."""
        sizes = group_sizes(self.groups)
        return xr.Variable(tuple(sizes), self.weights.sum(axis=1).reshape(tuple(sizes.values())))


@dataclass(frozen=True)
class Plane:
    """The flattened horizontal. Each run is (first cell, last cell + 1, atom), with a share in its group."""

    dims: tuple[str, ...]
    groups: list[Grouping]
    area: np.ndarray
    runs: np.ndarray
    run_shares: np.ndarray
    atom_group: np.ndarray
    #: Unit vectors; their length is under 1 by as much as the atom is spread out.
    atom_centre: np.ndarray
    sized: bool

    @property
    def group_count(self) -> int:
        return group_count(self.groups)

    def divided(self, cellwise: list[Grouping]) -> "Plane":
        """With each group and atom once for each class of cells. The runs still point at those of the first."""
        count = group_count(cellwise)
        atom_group = (np.arange(count)[:, None] * self.group_count + self.atom_group).ravel()
        centres = np.tile(self.atom_centre, (count, 1))
        return replace(self, groups=[*cellwise, *self.groups], atom_group=atom_group, atom_centre=centres)


@dataclass(frozen=True)
class Weights:
    """Everything by which a variable's cells are weighted."""

    time: Line
    depth: Line
    plane: Plane
    #: A further factor for each cell: its volume or thickness, where the Dataset states those.
    cells: xr.Variable | None
    #: Why the weights are only a guess, which will do for a figure but not for a number.
    doubts: list[ValueError]


class _Members(NamedTuple):
    """Which items belong to which combination of groups, counted in C order, and by what share."""

    item: np.ndarray
    group: np.ndarray
    share: np.ndarray


def _members(groups: list[Grouping], classes: list[np.ndarray], count: int) -> _Members:
    found = _Members(np.arange(count), np.zeros(count, int), np.ones(count))
    for grouping, own in zip(groups, classes, strict=True):
        shares, kinds = grouping.shares, own[found.item]
        repeats = np.diff(shares.indptr)[kinds]
        item, group, share = (np.repeat(part, repeats) for part in found)
        entry = np.arange(item.size) + np.repeat(
            shares.indptr[kinds] - (np.cumsum(repeats) - repeats), repeats
        )
        found = _Members(item, group * grouping.size + shares.indices[entry], share * shares.data[entry])
    return found


def _classes(groups: list[Grouping], sizes: dict[str, int]) -> list[np.ndarray]:
    return [grouping.classes.set_dims(sizes).values.ravel() for grouping in groups]


def line(family: Family, lengths: np.ndarray, position: np.ndarray, sized: bool) -> Line:
    sizes, groups = family.sizes, family.groups
    item, group, share = _members(groups, _classes(groups, sizes), lengths.size)
    weights = csr_array((share * lengths[item], (group, item)), shape=(group_count(groups), lengths.size))
    return Line(tuple(sizes), groups, weights, position, sized)


def single_line() -> Line:
    """For an axis that a variable lacks, or that is left alone."""
    return line(Family({}), np.ones(1), np.ones(1), False)


def _boxes(lat: xr.Variable, lon: xr.Variable) -> xr.Variable:
    """Number cells by their place on a coarse mesh over the region, whatever the longitudes' range."""
    turned = min(lon % 360, (lon + 180) % 360, key=lambda values: round(float(values.max() - values.min())))
    turned = turned if float(turned.max() - turned.min()) < 300 else lon % 360
    spans = [float(values.max() - values.min()) for values in (lat, turned)]
    side = max(*(span / count for span, count in zip(spans, _BOXES_PER_SIDE, strict=True)), 1e-6) * 1.0001
    row, column = (((values - values.min()) // side).fillna(0).astype(int) for values in (lat, turned))
    return row * _BOXES_PER_SIDE[1] + column


def _plane(ds: xr.Dataset, found: Areas, family: Family, boxed: bool, open_sea: bool) -> Plane:
    axes, inputs, sizes, groups = Axes.of(ds), Inputs(ds), family.sizes, family.groups
    area = found.weights.set_dims(sizes).values.ravel()
    box, points = np.zeros(area.size, np.int16), None
    if (boxed or open_sea) and axes.lat and axes.lon and set(axes.horizontal) <= sizes.keys():
        lat, lon = (loaded(inputs.get(axis)).astype(float) for axis in ("lat", "lon"))
        position = [values.set_dims(sizes).values for values in (lat, lon)]
        if open_sea:
            area = area * ~in_enclosed_sea(*position).ravel()
        if boxed:
            box = _boxes(lat, lon).set_dims(sizes).values.ravel()
            points = np.nan_to_num(unit_vectors(*position)).reshape(-1, 3)
    classes, changes = _classes(groups, sizes), box[1:] != box[:-1]
    for own in classes:
        changes |= own[1:] != own[:-1]
    starts = np.append(0, np.flatnonzero(changes) + 1)
    run, group, share = _members(groups, [own[starts] for own in classes], starts.size)
    box_count = int(box.max()) + 1
    atoms, atom_of_run = np.unique(group * box_count + box[starts[run]], return_inverse=True)
    centres = np.tile([1.0, 0.0, 0.0], (box_count, 1))
    if points is not None:
        counts = np.maximum(np.bincount(box), 1)
        centres = np.column_stack([np.bincount(box, component) / counts for component in points.T])
    atom_group, atom_box = np.divmod(atoms, box_count)
    runs = np.column_stack([starts[run], np.append(starts[1:], box.size)[run], atom_of_run])
    return Plane(tuple(sizes), groups, area, runs, share, atom_group, centres[atom_box], found.sized)


def _year_lengths(ds: xr.Dataset, layout: Layout) -> np.ndarray:
    """Yearly results of ours say how much of each year lies behind them."""
    stated = ds.variables.get(DAYS_COVERED)
    if layout.clock is None and stated is not None and stated.dims == ("year",):
        return loaded(stated).values / 365
    return np.ones(layout.time.sizes["year"])


def time_line(ds: xr.Dataset, name: str, layout: Layout, period: float | None, with_years: bool) -> Line:
    """`period` is the caller's length of each step in days."""
    clock = layout.clock
    if clock is not None and set(ds.variables[clock].dims) & layout.plane.sizes.keys():
        clock = None  # Samples count equally.
    within_years = [grouping.dim for grouping in layout.groups if grouping.months]
    found = durations(ds, name, clock, period, within_years)
    days, months, years = found.days, found.months, None
    if "year" in layout.time.sizes and (clock is None or "year" not in ds.variables[clock].dims):
        days = np.outer(_year_lengths(ds, layout), days).ravel()
        years = np.add.outer(np.floor(ds.variables["year"].values), (months - 0.5) / 12).ravel()
        months = np.resize(months, days.size)
    elif with_years and clock is not None and is_dated(ds, clock):
        years = decimal_years(ds, clock).ravel()
    return replace(
        line(layout.time, days, months, found.sized), years=years, edges=found.edges, doubt=found.doubt
    )


def depth_line(ds: xr.Dataset, name: str, layout: Layout, as_layer: bool) -> tuple[Line, xr.Variable | None]:
    """The levels, and any volume or thickness that is stated for each cell in place of theirs.

    `as_layer` gives a single level its thickness.
    """
    depth, levels = Axes.of(ds).depth, layout.depth.sizes
    if depth is None or not (levels or (as_layer and not ds.variables[depth].ndim)):
        return line(layout.depth, np.ones(1), np.zeros(1), False), None
    if ds.variables[depth].ndim > 1:
        raise ValueError(f"{depth!r} varies from place to place. Regrid to fixed depth levels first.")
    if (cells := measure(ds, "volume", name)) is None:
        cells = measure(ds, "thickness", name)
    position = axis_centres(ds, "depth") if levels else np.zeros(1)
    heights, doubt, sized = np.ones(position.size), None, has_size(ds, "depth", depth)
    if sized:
        edges = true_edges(ds, "depth")
        heights = extent(edges.bounds, "depth") if cells is None else heights
        doubt = doubted(depth, edges.doubt) if edges.doubt else None
    return replace(line(layout.depth, heights, position, sized or cells is not None), doubt=doubt), cells


def weigh(
    ds: xr.Dataset,
    name: str,
    layout: Layout | None = None,
    *,
    period: float | None = None,
    as_layer: bool = False,
    per_area: bool = False,
    boxed: bool = False,
    open_sea: bool = False,
) -> Weights:
    """The weights of a variable's cells. Values `per_area` are already summed over their layers' thickness."""
    layout = layout or lay_out(ds, name)
    time, found = time_line(ds, name, layout, period, boxed), areas(ds, name)
    depth, cells = depth_line(ds, name, layout, as_layer)
    if per_area:
        depth, cells = line(layout.depth, np.ones(depth.position.size), depth.position, False), None
    if cells is not None and measure(ds, "volume", name) is not None:
        found = found.stated(xr.Variable((), 1.0))
    doubts = [one.doubt for one in (time, depth) if one.doubt]
    doubts += [doubted(coordinate, doubt) for coordinate, doubt in found.doubts.items()]
    return Weights(time, depth, _plane(ds, found, layout.plane, boxed, open_sea), cells, doubts)
