"""One file's coordinates and variables under our names."""

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.chemistry.wind import height_attrs
from xocean_ml.io.conventions import FILE_ONLY, ORIGINAL_NAME, attrs_allow, tidy_attrs
from xocean_ml.quantities.cf import ALSO_CALLED, bounds_name, is_height
from xocean_ml.quantities.door.field import SOURCE
from xocean_ml.quantities.lookup import AmbiguousError, find_optional, identify, temperature_scale
from xocean_ml.quantities.provenance import VERSION
from xocean_ml.quantities.table import QUANTITIES
from xocean_ml.quantities.units import conversion

AXES = ("lat", "lon", "depth", "pressure", "time", "month")
_NOT_FIELDS = ("palette", "valid_yr_count", "average_T1", "average_T2", "average_DT")
#: Release 0.1 left these under the file's names, which scripts may still give to verbs.
_ONCE_UNKNOWN = {
    "potential_temperature",
    "sigma0",
    "aou",
    "dic",
    "alkalinity",
    "ph",
    "pco2",
    "fco2",
    "n2o",
    "ch4",
}
_WOA_FIELD = re.compile(r"([A-Za-z])_(an|mn|dd|sd|se|oa|ma|gp|sdo|sea)")


def rename(ds: xr.Dataset, names: Mapping[Any, str]) -> xr.Dataset:
    """Rename variables, with the dimensions that they label and the attributes that list them."""
    names = {old: new for old, new in names.items() if old != new}
    if not names:
        return ds
    dims = {old: new for old, new in names.items() if ds.variables[old].dims == (old,)}
    renamed = {}
    for name, variable in ds.variables.items():
        variable = variable.to_base_variable().copy(deep=False)
        variable.dims = tuple(dims.get(dim, dim) for dim in variable.dims)
        for key in variable.attrs.keys() & {"ancillary_variables", "cell_measures"}:
            variable.attrs[key] = " ".join(names.get(word, word) for word in str(variable.attrs[key]).split())
        renamed[names.get(name, name)] = variable
    if len(renamed) < len(ds.variables):
        raise ValueError(f"Renaming {names} would give two variables one name. Choose other names.")
    coords = {name: renamed.pop(name) for name in [names.get(old, old) for old in ds.coords]}
    return xr.Dataset(renamed, coords, ds.attrs)


def restored(ds: xr.Dataset) -> xr.Dataset:
    """One of our own files without what only the file needed."""
    ds = ds.drop_vars([name for name, v in ds.variables.items() if FILE_ONLY in v.attrs]).copy()
    names = {n: v.attrs.pop(ORIGINAL_NAME) for n, v in ds.variables.items() if ORIGINAL_NAME in v.attrs}
    for variable in ds.variables.values():
        if isinstance(variable.attrs.get("flag_values"), list):  # Zarr keeps attributes as JSON.
            stored = variable.encoding.get("dtype", variable.dtype)
            variable.attrs["flag_values"] = np.array(variable.attrs["flag_values"], stored)
    return rename(ds, names)


def _find_axis(ds: xr.Dataset, axis: str) -> str | None:
    if axis in ds.variables:
        return axis
    dimensions = [name for name in ds.dims if name in ds.variables]
    # An axis outranks other variables of the same meaning, such as the time at which a forecast began.
    found = None
    if axis not in ("lat", "lon"):
        with suppress(ValueError):  # Of two axes, the search below takes the one that the data lie on.
            found = find_optional(ds[dimensions].reset_coords(drop=True), axis)
    if found is None and axis == "time":
        dated = (name for name in dimensions if " since " in str(ds.variables[name].attrs.get("units")))
        found = next(map(str, dated), None)
    try:
        return found or find_optional(ds, axis)
    except AmbiguousError as error:
        raise ValueError(
            f"{' and '.join(map(repr, error.names))} could each be {axis}. Choose one, as with "
            f"names={{{axis!r}: {error.names[0]!r}}}."
        ) from error


def without_nominal_axes(ds: xr.Dataset) -> xr.Dataset:
    """Where 2-D positions stand beside 1-D axes that only approximate them, those axes become `y` and `x`."""
    try:
        positions = [find_optional(ds, axis) for axis in ("lat", "lon")]
    except ValueError:
        return ds
    if not all(name and ds.variables[name].ndim == 2 for name in positions):
        return ds
    dims = ds.variables[positions[0]].dims
    nominal = {dim: {"lat": "y", "lon": "x"}.get(identify(str(dim), ds[dim].attrs).name) for dim in dims}
    renamed = {dim: new for dim, new in nominal.items() if new and new not in ds.dims}
    labels = [name for dim in renamed if dim in ds.variables for name in (dim, bounds_name(ds, dim)) if name]
    return ds.drop_vars(labels).rename_dims(renamed)


def _is_surface_label(ds: xr.Dataset, name: str) -> bool:
    """OISST gives its maps one level at 0 m."""
    is_lone = name != "depth" and ds.variables[name].size == 1 and not bounds_name(ds, name)
    return is_lone and name.lower() not in QUANTITIES["depth"].aliases and bool(ds.variables[name] == 0)


def with_named_axes(ds: xr.Dataset) -> xr.Dataset:
    """Coordinates named lat, lon, depth, time and month, each the index of its dimension on a grid."""
    ds = without_nominal_axes(ds)
    found = {name: axis for axis in AXES if (name := _find_axis(ds, axis))}
    found = {name: axis for name, axis in found.items() if axis != "depth" or not _is_surface_label(ds, name)}
    found = {
        name: axis
        for name, axis in found.items()
        if axis in ("lat", "lon")
        or (ds.variables[name].ndim < 2 and attrs_allow(ds.variables[name].attrs, QUANTITIES[axis]))
    }
    if VERSION not in ds.attrs and not {"lat", "lon"} <= set(found.values()):
        raise ValueError(
            f"No latitude and longitude among {', '.join(map(str, ds.variables)) or 'its variables'}. "
            "Say which they are with names={'lat': 'NAME', 'lon': 'NAME'}."
        )
    ds = rename(ds, found)
    row = ds.lat.dims if "lat" in ds.variables else None
    axes = [axis for axis in found.values() if axis != "pressure" or "depth" not in ds.variables]
    ds = ds.set_coords([axis for axis in axes if axis != "pressure" or ds[axis].dims != row])
    # MIMOC keeps its coordinates as data variables along bare dimensions.
    along = [ds.variables[axis].dims for axis in axes]
    swaps = {
        dims[0]: axis
        for axis, dims in zip(axes, along, strict=True)
        if len(dims) == 1 and along.count(dims) == 1 and dims[0] not in (axis, *AXES)
    }
    return ds.swap_dims(swaps).drop_vars(swaps, errors="ignore") if swaps else ds


def with_tidy_bounds(ds: xr.Dataset) -> xr.Dataset:
    """Bounds as coordinates named `<axis>_bnds`, without the dimensions that concatenation gave them."""
    ds = ds.copy()
    for axis in (axis for axis in AXES if axis in ds.coords):
        coordinate, name = ds.variables[axis], bounds_name(ds, axis)
        coordinate.attrs.pop("bounds", None)
        coordinate.encoding.pop("bounds", None)
        if name is None:
            continue
        bounds, ds = ds.variables[name], ds.drop_vars(name)
        others = [dim for dim in bounds.dims if dim not in coordinate.dims]
        sides = [dim for dim in others if dim not in AXES and bounds.sizes[dim] in (2, 4)]
        if sides and bounds.size and set(coordinate.dims) <= set(bounds.dims):
            bounds = bounds.isel({dim: 0 for dim in others if dim != sides[-1]})
            values = bounds.transpose(*coordinate.dims, sides[-1]).values
            own, wanted = (str(variable.attrs.get("units", "")) for variable in (bounds, coordinate))
            if axis in ("depth", "pressure") and own and wanted:  # CESM2 has levels in cm and bounds in m.
                values = values * conversion(own, wanted, QUANTITIES[axis], name).scale
            side = "nv" if values.shape[-1] == 2 else "vertices"
            ds = ds.assign_coords({f"{axis}_bnds": ((*coordinate.dims, side), values)})
            ds.variables[axis].attrs["bounds"] = f"{axis}_bnds"
    return ds


def is_woa(ds: xr.Dataset) -> bool:
    """Whether the file holds a World Ocean Atlas analysis."""
    return any(re.fullmatch("[A-Za-z]_an", str(name)) for name in ds.data_vars)


def without_clutter(ds: xr.Dataset, wanted: set[str]) -> xr.Dataset:
    """Drop colour tables, map projections, WOA's statistics, and axes such as a wind's one height."""
    statistics = is_woa(ds)
    clutter = [
        name
        for name, array in ds.data_vars.items()
        if name in _NOT_FIELDS
        or "grid_mapping_name" in array.attrs
        or (statistics and (field := _WOA_FIELD.fullmatch(str(name))) and field[2] != "an")
    ]
    # NEMO repeats its time, with bounds.
    twins = [
        name for name in ("time_centered", "time_instant") if name in ds.variables and "time" in ds.coords
    ]
    clutter += [name for twin in twins for name in (twin, bounds_name(ds, twin)) if name]
    ds = ds.drop_vars([name for name in clutter if name not in wanted])
    placed = {dim for axis in AXES if axis in ds.coords for dim in ds.variables[axis].dims}
    single = [str(dim) for dim, size in ds.sizes.items() if size == 1 and dim not in placed]
    return _with_heights_noted(ds, single).isel(dict.fromkeys(single, 0), drop=True)


def _with_heights_noted(ds: xr.Dataset, dims: list[str]) -> xr.Dataset:
    """A height that is about to be dropped stays with its variables, for `flux`."""
    heights = {dim for dim in dims if dim in ds.coords and is_height(dim, ds[dim].attrs)}
    along = {str(name): array for name, array in ds.data_vars.items() if heights & set(array.dims)}
    noted = {name: array.assign_attrs(height_attrs(ds, name)) for name, array in along.items()}
    return ds.assign(noted) if noted else ds


def quantity_names(ds: xr.Dataset, settled: set[str]) -> dict[str, str]:
    """Our name for each variable that alone holds a known quantity. `settled` names stay as they are."""
    holders = defaultdict(list)
    is_relief = "etopo" in " ".join(map(str, ds.attrs.values())).lower()
    for name, array in ((str(name), array) for name, array in ds.data_vars.items()):
        quantity = identify("elevation" if is_relief and name == "z" else name, array.attrs)
        if name == "potential_temperature" and array.attrs.get("standard_name") in quantity.standard_names:
            quantity = QUANTITIES["temperature"]
        statistic = (field := _WOA_FIELD.fullmatch(name)) and field[2] != "an"
        known = quantity.name in QUANTITIES and quantity.name not in (*AXES, *ds.variables)
        free = name not in settled and SOURCE not in array.attrs and not statistic
        if known and free and attrs_allow(array.attrs, quantity):
            holders[quantity.name].append(name)
    names = {}
    for ours, theirs in holders.items():
        theirs = [name for name in theirs if name.lower() in QUANTITIES[ours].aliases] or theirs
        if len(theirs) == 1:
            names[theirs[0]] = ours
    return names


def with_tidy_attrs(ds: xr.Dataset, former: Mapping[str, str]) -> xr.Dataset:
    """Normalised units and fitting standard names. `former` gives the file's name for each of ours."""
    ds = ds.copy()
    for name, variable in ((str(name), variable) for name, variable in ds.variables.items()):
        if name == "temperature" and (scale := temperature_scale(former.get(name, name), variable.attrs)):
            variable.attrs["standard_name"] = scale
        if former.get(name) == "SALT" and "nlat" in variable.dims:
            variable.attrs["units"] = "1"  # POP labels its practical salinity "gram/kilogram".
        if name in _ONCE_UNKNOWN and former.get(name, name) != name:
            variable.attrs[ALSO_CALLED] = former[name]
        if name in ("lat", "lon"):
            variable.attrs.setdefault("units", QUANTITIES[name].units)
        variable.attrs = tidy_attrs(variable.attrs, QUANTITIES.get(name))
    return ds
