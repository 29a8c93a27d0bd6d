"""Which of a variable's dimensions are horizontal, vertical and time, and where each grouping lies."""

from dataclasses import dataclass, field, replace

import xarray as xr

from xocean_ml.compute.blocks import is_lazy
from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.grid.geometry.sizes import plane_dims
from xocean_ml.grid.totals.groups.grouping import Grouping, group_count
from xocean_ml.grid.totals.groups.keys import By, entries, groupings
from xocean_ml.grid.totals.groups.times import is_dated
from xocean_ml.quantities.lookup import loaded
from xocean_ml.quantities.time.pairing import on_time_axis

#: Every step and level holds a sum for each class, so their number bounds the memory.
MOST_CLASSES = 2000
MOST_GROUPS = 10_000_000
_OF_TIME = ("year", "season", "month", "time")


@dataclass
class Family:
    """Some dimensions, and the groupings that depend on no others."""

    sizes: dict[str, int]
    groups: list[Grouping] = field(default_factory=list)


@dataclass
class Layout:
    """A variable's other dimensions are left alone."""

    #: The variable's time or month coordinate.
    clock: str | None
    time: Family
    depth: Family
    plane: Family
    #: Groupings that differ from cell to cell, such as water masses.
    cellwise: list[Grouping] = field(default_factory=list)

    @property
    def groups(self) -> list[Grouping]:
        """In the order of a result's dimensions."""
        return [*self.time.groups, *self.depth.groups, *self.cellwise, *self.plane.groups]

    @property
    def dims(self) -> set[str]:
        return {*self.time.sizes, *self.depth.sizes, *self.plane.sizes}

    @property
    def classes(self) -> xr.Variable | None:
        """Each cell's combination of the cellwise groups, counted in C order."""
        if not self.cellwise:
            return None
        codes = self.cellwise[0].classes
        for grouping in self.cellwise[1:]:
            codes = codes * grouping.size + grouping.classes
        return codes


def _families(ds: xr.Dataset, name: str) -> Layout:
    axes, variable = Axes.of(ds), ds.variables[name]

    def own(coordinate: str | None) -> bool:
        return coordinate is not None and set(ds.variables[coordinate].dims) <= set(variable.dims)

    def sizes_of(coordinate: str | None) -> dict[str, int]:
        dims = ds.variables[coordinate].dims if own(coordinate) else ()
        return {str(dim): variable.sizes[dim] for dim in dims if dim not in flat}

    flat = {dim: variable.sizes[dim] for dim in plane_dims(ds, name)}
    # Of a time and a month along one dimension, the dates say more.
    clock = max(filter(own, (axes.time, axes.month)), key=lambda clock: len(sizes_of(clock)), default=None)
    if own(axes.month) and not sizes_of(clock):
        clock = axes.time if "time_check" in ds.variables and own(axes.time) else axes.month
    # On density surfaces, depth is a field like any other.
    is_field = "sigma0" in variable.dims and own(axes.depth) and ds.variables[axes.depth].ndim > 1
    levels = {} if is_field else sizes_of(axes.depth)
    return Layout(clock, Family(sizes_of(clock)), Family(levels), Family(flat))


def _cellwise(grouping: Grouping) -> Grouping:
    if not grouping.is_labelling:
        raise ValueError(
            f"The mask for {grouping.dim!r} has shares or layers, and varies with depth or time. "
            "Give each cell one label instead, or select one map from it."
        )
    return grouping


def _place(layout: Layout, ds: xr.Dataset, name: str, grouping: Grouping) -> None:
    variable = ds.variables[name]
    if "month" in grouping.classes.dims and "month" not in variable.dims:
        grouping = replace(grouping, classes=on_time_axis(ds, [grouping.classes, variable])[0])
    dims = set(grouping.classes.dims)
    if not dims <= set(variable.dims):
        lacking = min(map(str, dims - set(variable.dims)))
        raise ValueError(
            f"{name!r} does not vary along {lacking!r}, so it cannot be grouped by {grouping.dim!r}, which does. "
            f"Select one {lacking} first."
        )
    if dims and dims.isdisjoint(layout.dims):
        if layout.plane.sizes:
            raise ValueError(
                f"{grouping.dim!r} varies only along {min(map(str, dims))!r}, which is no axis of space or time, "
                "and stays in the result. Leave it out of by=, and use xarray's groupby on the result."
            )
        layout.plane.sizes = {str(dim): variable.sizes[dim] for dim in grouping.classes.dims}  # As samples.
    families = [layout.time, layout.depth] if dims or grouping.dim in _OF_TIME else []
    if not grouping.of_values or not dims:
        families.append(layout.plane)
    for family in families:
        if dims <= family.sizes.keys():
            classes = loaded(grouping.classes) if is_lazy(grouping.classes) else grouping.classes
            family.groups.append(replace(grouping, classes=classes).completed())
            return
    layout.cellwise.append(_cellwise(replace(grouping, of_values=True).completed()))


def lay_out(ds: xr.Dataset, name: str, by: By = None, over_time: bool = False) -> Layout:
    """A `year` dimension is left alone too, unless it is to be reduced or a grouping divides it."""
    layout, variable = _families(ds, name), ds.variables[name]
    alone = set(variable.dims) - layout.dims
    has_years = "year" in alone and "year" in ds.variables and ds.variables["year"].dtype.kind in "fiu"
    has_years = has_years and not is_dated(ds, layout.clock)
    if has_years and (over_time or layout.clock is not None):
        alone.remove("year")
    # A dimension that stays in the result is grouped by as it is.
    wanted = [
        option if key is None else {key: option}
        for key, option in entries(by)
        if option is not None or key not in alone
    ]
    found = groupings(ds, wanted, layout.clock)
    divided = [set(grouping.classes.dims) for grouping in found if "year" in grouping.classes.dims]
    if has_years and (over_time or any(dims <= {"year", *layout.time.sizes} for dims in divided)):
        layout.time.sizes = {"year": variable.sizes["year"]} | layout.time.sizes
    for grouping in found:
        is_taken = grouping.dim == name or (grouping.dim in alone and grouping.dim not in layout.dims)
        _place(layout, ds, name, grouping.renamed(f"{grouping.dim}_class") if is_taken else grouping)
    for groups, most in ((layout.cellwise, MOST_CLASSES), (layout.groups, MOST_GROUPS)):
        if (count := group_count(groups)) > most:
            raise ValueError(
                f"by= makes {count:,} groups of {' and '.join(repr(one.dim) for one in groups)}, and "
                f"{most:,} are the most. Use fewer labels or wider classes."
            )
    return layout
