"""Model output on several grids at once, reduced to one: the tracers', or that of the variables asked for."""

from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np
import xarray as xr

from xocean_ml.io.grids.terrain import follows_terrain
from xocean_ml.quantities.cf import metadata
from xocean_ml.quantities.lookup import find_optional, identify
from xocean_ml.quantities.table import QUANTITIES
from xocean_ml.quantities.units import normalise

#: A known quantity outvotes any number of other variables.
_KNOWN = 1000


def _positions(ds: xr.Dataset, axis: str) -> list[str]:
    bounds = metadata(ds).bounds.values()
    return [
        str(name)
        for name, variable in ds.variables.items()
        if variable.ndim in (1, 2) and name not in bounds
        if identify(str(name), variable.attrs).name == axis
        or normalise(str(variable.attrs.get("units", ""))) == QUANTITIES[axis].units
    ]


def _home(ds: xr.Dataset, name: str, positions: list[str]) -> str | None:
    """Which of the `positions` a variable lies at, if that is clear."""
    variable = ds.variables[name]
    listed = str(variable.encoding.get("coordinates") or variable.attrs.get("coordinates", "")).split()
    fitting = [each for each in positions if set(ds.variables[each].dims) <= set(variable.dims)]
    maps = [each for each in fitting if ds.variables[each].ndim == 2]
    found = [each for each in maps if each in listed] or maps or fitting
    return found[0] if len(found) == 1 else None


def _chosen(ds: xr.Dataset, homes: Mapping[str, str | None], wanted: Collection[str]) -> str | None:
    quantities = {name: identify(name, ds.variables[name].attrs).name for name, home in homes.items() if home}
    asked = {homes[name]: name for name, quantity in quantities.items() if {name, quantity} & {*wanted}}
    if len(asked) > 1:
        first, second, *_ = asked.values()
        raise ValueError(
            f"{first!r} and {second!r} lie on different grids. Open one at a time, as with variables=[{first!r}]."
        )
    votes: Counter[str | None] = Counter()
    for name, quantity in quantities.items():
        votes[homes[name]] += _KNOWN if quantity in QUANTITIES else 1
    return next(iter(asked), None) or max(votes, key=votes.__getitem__, default=None)


def _on_one_plane(ds: xr.Dataset, wanted: Collection[str]) -> xr.Dataset:
    positions = {axis: _positions(ds, axis) for axis in ("lat", "lon")}
    fields = [str(name) for name in ds.data_vars if name not in (*positions["lat"], *positions["lon"])]
    dropped: set[str] = set()
    for axis, names in positions.items():
        homes = {name: _home(ds, name, names) for name in fields if name not in dropped}
        # A caller's `names=` has made one of them "lat" or "lon".
        is_named = axis in names and ds.variables[axis].ndim == 2
        if len(names) < 2 or not (chosen := axis if is_named else _chosen(ds, homes, wanted)):
            continue
        dropped |= {name for name, home in homes.items() if home not in (None, chosen)}
        dropped |= {name for name in names if name != chosen and name not in ds.variables[chosen].dims}
    return ds.drop_vars(dropped)


def _is_vertical(ds: xr.Dataset, dim: str) -> bool:
    alone = xr.Dataset(coords={dim: ds.variables[dim]})
    return follows_terrain(ds, dim) or find_optional(alone, "depth") is not None


def _on_one_vertical(ds: xr.Dataset, wanted: Collection[str]) -> xr.Dataset:
    axes = [str(dim) for dim in ds.dims if dim in ds.variables and _is_vertical(ds, str(dim))]
    homes = {str(name): _home(ds, str(name), axes) for name, array in ds.data_vars.items() if array.ndim > 2}
    if len(axes) < 2 or "depth" in axes:
        return ds
    longest = max(filter(None, homes.values()), key=ds.sizes.__getitem__, default=None)
    for dim in (dim for dim in axes if longest and dim != longest and dim in homes.values()):
        # POP keeps plankton on its top levels alone.
        if np.array_equal(ds[dim], ds[longest][: ds.sizes[dim]]):
            upper = {name: ds.variables[name] for name, home in homes.items() if home == dim}
            below = {dim: (0, ds.sizes[longest] - ds.sizes[dim])}
            for name, variable in upper.items():
                dims = [longest if each == dim else each for each in variable.dims]
                ds = ds.assign({name: (dims, variable.chunk("auto").pad(below).data, variable.attrs)})
                homes[name] = longest
    chosen = _chosen(ds, homes, wanted)
    return ds.drop_dims([dim for dim in axes if dim != chosen]) if chosen else ds


def on_one_grid(ds: xr.Dataset, wanted: Collection[str]) -> xr.Dataset:
    """Without the other grids' coordinates and variables. `wanted` are the caller's, by our names or the file's."""
    return _on_one_vertical(_on_one_plane(ds, wanted), wanted)
