"""The `on_density` verb."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from xocean_ml.chemistry.density import checked_levels, water_property, with_water_properties
from xocean_ml.grid.fields import field_names
from xocean_ml.grid.geometry.axes import OF_A_SURFACE, Axes
from xocean_ml.grid.isopycnals.columns import SIGMA0, Columns, Table
from xocean_ml.grid.isopycnals.profiles import profile_numbers
from xocean_ml.quantities.door.companions import at_every_step, companion_names
from xocean_ml.quantities.door.field import Field, portable, put
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.door.outputs import quantity_attrs
from xocean_ml.quantities.lookup import find, loaded
from xocean_ml.quantities.marks import MARKS
from xocean_ml.quantities.provenance import Step, with_step
from xocean_ml.quantities.table import describe
from xocean_ml.quantities.time.pairing import on_time_axis


def _vertical(ds: xr.Dataset) -> tuple[str, bool]:
    """The dimension that runs down the water column, and whether it is that of a table's samples."""
    axes = Axes.of(ds)
    dims = [str(dim) for dim in ds.variables[axes.depth].dims] if axes.depth else []
    clocks = {dim for name in (axes.time, axes.month) if name for dim in ds.variables[name].dims}
    if len(dims) == 1:
        labels = [ds.variables[name] for name in ("cruise", "station") if name in ds.variables]
        of_samples = {"obs", *axes.horizontal, *clocks, *(dim for label in labels for dim in label.dims)}
        return dims[0], dims[0] in of_samples
    if len(free := [dim for dim in dims if dim not in (*axes.horizontal, *clocks)]) == 1:
        return free[0], False
    raise ValueError(
        "on_density needs water columns: a grid with a depth or pressure axis, or samples that each have a "
        "depth or pressure. For the density of one level, use derive('sigma0')."
    )


def _table(
    ds: xr.Dataset, dim: str, depth: xr.Variable, by: Sequence[str] | None
) -> tuple[Table, xr.Dataset]:
    """The table's profiles, and what holds for a whole profile: its place, its time and its labels."""
    profile = profile_numbers(ds, dim, by)
    table, axes = Table.of(profile, loaded(depth).values), Axes.of(ds)
    if (np.diff(table.starts) < 2).all():
        raise ValueError(
            "No profile has samples at two depths. Name the columns that tell which samples belong together, "
            "as in by=['cruise', 'station']."
        )
    kept = {
        axes.lat,
        axes.lon,
        axes.time,
        axes.month,
        "cruise",
        "station",
        *(find(ds, name) for name in by or ()),
    }
    for name, variable in ds.variables.items():
        if variable.dims == (dim,) and variable.dtype.kind in "OUST" and name not in kept:
            codes = pd.factorize(loaded(variable).values)[0]
            kept |= {str(name)} if (codes == codes[table.tops][profile]).all() else set()
    others = [name for name, variable in ds.variables.items() if dim in variable.dims and name not in kept]
    return table, ds.drop_vars(others).isel({dim: table.tops}, missing_dims="ignore")


def _on_surfaces(
    ds: xr.Dataset, field: Field, columns: Columns, depth: xr.Variable, surfaces: xr.Variable
) -> Field:
    def move(values: xr.Variable, is_label: bool) -> xr.Variable:
        if columns.dim not in values.dims:
            return values
        levels, values, witness, found = on_time_axis(ds, [depth, values, field.values, surfaces])
        return columns.at(levels, values, witness, found, is_label)

    moved = field.without("applicable").moved(move(field.values, field.is_flag), move)
    further = {}
    if (applicable := field.companions.get("applicable")) is not None:
        further["applicable"] = at_every_step(move(applicable, False))  # It must hold on both sides.
    if (coverage := field.companions.get("coverage")) is not None:
        further["coverage"] = move(coverage, False).fillna(0)
    for suffix, companion in further.items():
        further[suffix] = xr.Variable(
            companion.dims, companion.data, portable(field.companions[suffix].attrs)
        )
    area = re.search(r"area: *\S+", str(field.attrs.get("cell_measures", "")))
    attrs = moved.attrs | ({"cell_measures": area[0]} if area else {})
    return replace(moved, attrs=attrs).with_companions(**further)


def on_density(
    ds: xr.Dataset,
    levels: ArrayLike,
    *,
    variables: str | Sequence[str] | None = None,
    by: str | Sequence[str] | None = None,
    max_gap: float | None = None,
    temperature: str | None = None,
    salinity: str | None = None,
) -> xr.Dataset:
    """Put a grid, a section or bottle samples on surfaces of constant sigma-0.

    A surface lies where the water first becomes that dense, going down. It is missing where the top sample is
    already denser, or no sample is as dense. Each variable is interpolated linearly in depth between its
    nearest values above and below, and is never extrapolated.

    Parameters
    ----------
    levels
        Sigma-0 in kg m-3, such as `[26.5, 27]`; 1026.5 means 26.5. The Dataset's own `sigma0` is used if it
        has one, and otherwise it is computed by TEOS-10.
    variables
        The variables to interpolate. By default, all that vary with depth.
    by
        For a table, the columns that identify a profile. By default a profile is one stay at a `station` of
        a `cruise`, or else the samples from one position and time.
    max_gap
        In m. Nothing is interpolated between values that lie further apart. By default there is no limit.
    temperature, salinity
        The variables to use, where their meaning does not find them.

    Returns
    -------
    xarray.Dataset
        The variables and their companions along the rising dimension `sigma0`, with each surface's `depth`
        in m. A table comes back with one row for each profile.

    Examples
    --------
    >>> cast = xr.Dataset(
    ...     {"temperature": ("depth", [20, 10, 4], {"units": "degC"}), "salinity": ("depth", [35, 35, 35])},
    ...     {"depth": ("depth", [0, 300, 1000], {"units": "m"})},
    ... )
    >>> cast.tracer.on_density([24, 26, 27]).depth.values.round()
    array([ nan, 169., 333.])
    """
    wanted = checked_levels(levels, "levels")
    if max_gap is not None and not (isinstance(max_gap, Real) and max_gap > 0):
        raise ValueError(f"max_gap takes a distance in m, above zero, not {max_gap!r}.")
    ds = with_water_properties(ds, [variables] if isinstance(variables, str) else variables or ())
    dim, is_table = _vertical(ds)
    if by is not None and not is_table:
        raise ValueError(
            "by= sorts a table's samples into profiles, and this Dataset has levels. Leave it out."
        )
    if not ds.sizes[dim]:
        raise ValueError(f"The Dataset is empty along {dim!r}. Check the selection that made it.")
    inputs = Inputs(ds, {"temperature": temperature, "salinity": salinity})
    sigma0, depth = water_property(inputs, SIGMA0), inputs.get("depth")
    inputs.refuse_unused()
    if dim not in sigma0.dims:
        raise ValueError(f"Sigma-0 does not vary along {dim!r}. Add temperature and salinity at every depth.")

    table, rest = None, ds.drop_dims(dim)
    if is_table:
        table, rest = _table(ds, dim, depth, [by] if isinstance(by, str) else by)
    columns = Columns(dim, wanted, math.inf if max_gap is None else float(max_gap), table)
    surfaces = columns.surfaces(*on_time_axis(ds, [depth, sigma0]))

    replaced = {name for quantity in (SIGMA0, "depth", "pressure") if (name := inputs.name(quantity))}
    replaced |= {other for name in replaced for other in companion_names(ds, name).values()}
    reader = Inputs(ds, guard=False)
    fields = [
        _on_surfaces(ds, reader.field(name), columns, depth, surfaces)
        for name in field_names(ds, variables, anywhere=True)
        if name not in replaced and name not in rest.variables
    ]
    attrs = quantity_attrs(describe("depth")) | {
        "long_name": "depth of the density surface",
        "positive": "down",
    }
    fields.append(Field("depth", columns.laid_out(surfaces, sigma0), attrs | {OF_A_SURFACE: SIGMA0}))
    rest = rest.drop_vars([*replaced, *(mark for mark in MARKS if mark.startswith("depth"))], errors="ignore")
    rest = rest.assign_coords({SIGMA0: (SIGMA0, wanted, quantity_attrs(describe(SIGMA0)))})
    return with_step(put(rest, fields), Step("on_density"))
