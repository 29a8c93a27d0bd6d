"""Which variables a product holds, and the name, attributes and storage of each."""

import datetime
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.grid.climatology import CLIMATOLOGY_METHODS
from xocean_ml.grid.geometry.axes import OF_A_SURFACE
from xocean_ml.io.conventions import ORIGINAL_NAME, tidy_attrs
from xocean_ml.io.grids.tidy import AXES, rename
from xocean_ml.io.netcdf.times import date_encoding
from xocean_ml.quantities.cf import QUANTITY, bounds_name, measure_name, measure_names
from xocean_ml.quantities.door.companions import (
    CHECK,
    COMPANIONS,
    VALUE_COMPANIONS,
    at_every_step,
    companion_names,
    owners,
)
from xocean_ml.quantities.door.field import SOURCE
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import find
from xocean_ml.quantities.paths import without_folders
from xocean_ml.quantities.table import QUANTITIES
from xocean_ml.quantities.time.dates import is_dates
from xocean_ml.quantities.units import CELSIUS

_SUPERSEDED = {"sea_surface_height_above_sea_level": "sea_surface_height_above_mean_sea_level"}
#: Under these names a salinity of 35 has the unit 1e-3. Only "sea_water_practical_salinity" takes 1.
_IN_THOUSANDTHS = ("sea_water_salinity", "sea_surface_salinity")
CF_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


def _chosen_names(ds: xr.Dataset, variables: str | Iterable[str] | None) -> list[str]:
    """The variables to write, apart from the companions that follow them."""
    if variables is None:
        names = [name for name, array in ds.data_vars.items() if SOURCE in array.attrs]
    elif isinstance(variables, str) and variables == "all":
        names = list(ds.data_vars)
    else:
        listed = [variables] if isinstance(variables, str) else variables
        names = [find(ds, "variables", name) for name in listed]
    if not (names := [name for name in names if name in ds.data_vars]):
        raise ValueError(
            "There is nothing to write: by default a file holds only what this package computed. Pass "
            f"variables='all' or a list of names. The Dataset has {list(ds.data_vars)}."
        )
    # A density surface's depth says where its values are.
    names += [name for name, array in ds.data_vars.items() if OF_A_SURFACE in array.attrs]
    followers = {other for other, (name, suffix) in owners(ds).items() if name in names or suffix == CHECK}
    return [str(name) for name in dict.fromkeys(names) if name not in followers]


def _as_written(inputs: Inputs, name: str) -> dict[str, xr.Variable]:
    """A variable and its true companions. Only floats can lose their fills: integers and text stay as they are."""
    variable = inputs.ds.variables[name]
    if variable.dtype.kind != "f" and not companion_names(inputs.ds, name):
        return {name: variable}
    field = inputs.field(name)
    for suffix, companion in field.companions.items():
        # xarray may have averaged such a flag.
        if COMPANIONS[suffix].averages == "every" and companion.dtype.kind == "f":
            field = field.with_companions(**{suffix: companion.copy(data=at_every_step(companion).data)})
    return (field if variable.dtype.kind == "f" else replace(field, values=variable)).variables(checked=False)


def selected(ds: xr.Dataset, variables: str | Iterable[str] | None) -> xr.Dataset:
    """The chosen variables with their companions, coordinates, bounds and cell measures."""
    inputs = Inputs(ds, guard=False)
    fields: dict[str, xr.Variable] = {}
    for name in _chosen_names(ds, variables):
        if empty := [dim for dim, size in ds.variables[name].sizes.items() if size == 0]:
            raise ValueError(f"There is nothing to write: {empty[0]!r} is empty. Check the selection.")
        fields |= _as_written(inputs, name)
    dims = {dim for variable in fields.values() for dim in variable.dims}
    labels = [name for name in ds.coords if set(ds.variables[name].dims) <= dims]
    labels += [bounds for coordinate in labels if (bounds := bounds_name(ds, coordinate))]
    measures = {name: ds.variables[name] for name in labels if name in measure_names(ds)}
    coords = xr.Dataset(coords={name: ds.variables[name] for name in labels if name not in measures})
    return xr.Dataset(fields | measures, coords.compute().coords)


def attribute_value(value: Any) -> Any:
    """A value that NetCDF and Zarr can both hold."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, str | int | float | np.number):
        return value
    if isinstance(value, list | tuple | np.ndarray) and all(
        isinstance(v, int | float | np.number) for v in value
    ):
        return np.asarray(value)
    return json.dumps(value, default=str) if isinstance(value, Mapping | list | tuple) else str(value)


def _legal(name: Any) -> str:
    text = re.sub(r"[^A-Za-z0-9_]+", "_", str(name)).strip("_")[:200]
    return text if CF_NAME.fullmatch(text) else f"v_{text}"


def _with_legal_names(ds: xr.Dataset) -> xr.Dataset:
    """CF names are letters, digits and underscores, and differ by more than case."""
    names, taken = {}, set()
    for name in sorted(ds.variables, key=lambda name: (name not in AXES, name != _legal(name))):
        names[name] = _legal(name)
        while names[name].lower() in taken:
            names[name] += "_"
        taken.add(names[name].lower())
    listed = {name: _ancillaries(ds, name) for name in ds.data_vars}
    ds = ds.copy()
    for name, variable in ds.variables.items():
        variable.attrs.pop("ancillary_variables", None)
        if names[name] != name:
            variable.attrs.setdefault(ORIGINAL_NAME, str(name))
            variable.attrs.setdefault("long_name", str(name))
    ds = rename(ds, names)
    for name, ancillaries in listed.items():
        if ancillaries:
            ds.variables[names[name]].attrs["ancillary_variables"] = " ".join(names[a] for a in ancillaries)
    return ds.rename_dims({dim: _legal(dim) for dim in ds.dims if dim != _legal(dim)})


def _ancillaries(ds: xr.Dataset, name: Any) -> list[str]:
    words = str(ds.variables[name].attrs.get("ancillary_variables", "")).split()
    written = [word for word in words if word in ds.data_vars and word != name]
    return list(dict.fromkeys([*written, *companion_names(ds, name).values()]))


def _cell_methods(ds: xr.Dataset, name: str) -> str | None:
    """A climatology's own; else the variable's, if all that they name is still there. Bounded steps are means."""
    array = ds[name]
    if "climatology_bounds" in ds.coords and "time" in array.coords:
        return CLIMATOLOGY_METHODS
    methods = str(array.attrs.get("cell_methods", ""))
    if "time_bnds" in ds.coords and "time" in array.coords:
        methods = re.sub(r"\btime\w+:", "time:", methods)
        if not re.search(r"\btime: (?!.*(within|over))", methods) or not _is_valid(methods, array):
            return "time: mean"
    return methods if _is_valid(methods, array) else None


def _is_valid(methods: str, array: xr.DataArray) -> bool:
    axes = set(re.findall(r"(\w+):", re.sub(r"\(.*?\)", "", methods)))
    return bool(
        axes and axes <= {"area", *array.dims, *array.coords} and not re.search("within|over", methods)
    )


def _cell_measures(ds: xr.Dataset, name: str) -> str:
    found = {kind: measure_name(ds, kind, name) for kind in ("area", "volume")}
    return " ".join(f"{kind}: {measure}" for kind, measure in found.items() if measure)


def _current_names(
    ds: xr.Dataset, name: str, roles: Mapping[str, str], attrs: dict[str, Any]
) -> dict[str, Any]:
    """The standard name as CF has it now, and the unit as that name and UDUNITS need it."""
    stated, _, modifier = str(attrs.get("standard_name", "")).partition(" ")
    found = {"standard_name": f"{_SUPERSEDED[stated]} {modifier}".strip()} if stated in _SUPERSEDED else {}
    owner = ds.variables.get(name.removesuffix(f"_{roles[name]}")) if name in roles else None
    is_amount = (
        owner is not None and COMPANIONS[roles[name]].scales != "number" and "flag_values" not in attrs
    )
    meant = str(owner.attrs.get("standard_name")) if owner is not None and is_amount else stated
    if meant in _IN_THOUSANDTHS and attrs.get("units") == "1":
        found["units"] = "1e-3"
    if "dpm" in (words := str(attrs.get("units", "")).split()):
        factor = float(words.pop(0)) if words[0][0].isdigit() else 1.0
        found["units"] = " ".join(
            [f"{factor / 60:.12g}", *("Bq" if word == "dpm" else word for word in words)]
        )
    return found


def _described(ds: xr.Dataset, name: str, roles: Mapping[str, str]) -> dict[str, Any]:
    variable = ds.variables[name]
    quantity = QUANTITIES.get(name) or QUANTITIES.get(str(variable.attrs.get(QUANTITY)))
    attrs = tidy_attrs(variable.attrs, quantity if variable.attrs.get("units") else None)
    attrs.setdefault("long_name", quantity.long_name if quantity else name.replace("_", " "))
    owner = QUANTITIES.get(name.removesuffix(f"_{roles[name]}")) if name in roles else quantity
    if "units" not in attrs and (
        "flag_values" in attrs or (owner and owner.unit_optional and name != "time")
    ):
        attrs["units"] = "1"
    if attrs.get("units") in (CELSIUS, "K", "degree_Fahrenheit"):
        attrs.setdefault("units_metadata", f"temperature: {'on_scale' if quantity else 'unknown'}")
    elif not str(attrs.get("units_metadata")).startswith("temperature"):
        attrs.pop("units_metadata", None)  # CF-1.11 allows it for temperatures alone.
    attrs |= _current_names(ds, name, roles, attrs)
    if name in ds.coords:
        attrs.setdefault("coverage_content_type", "coordinate")
        if attrs.get("bounds") not in ds.variables:
            attrs.pop("bounds", None)
    else:
        kind = "modelResult" if SOURCE in attrs else "physicalMeasurement"
        is_value = roles.get(name) in (None, *VALUE_COMPANIONS)
        attrs.setdefault("coverage_content_type", kind if is_value else "qualityInformation")
        attrs["cell_methods"] = _cell_methods(ds, name)
        attrs["cell_measures"] = _cell_measures(ds, name)
    if name in measure_names(ds):
        attrs |= {"cell_measures": None, "coverage_content_type": "auxiliaryInformation"}
        attrs["cell_methods"] = attrs.get("cell_methods") if "time" in variable.dims else None
    present = {key: value for key, value in attrs.items() if value is not None and str(value) != ""}
    present |= {
        key: without_folders(value)
        for key, value in present.items()
        if isinstance(value, str) and key not in ("units", ORIGINAL_NAME)
    }
    return {_legal(key): attribute_value(value) for key, value in present.items()}


def _as_flags(values: np.ndarray, name: str, kind: Any) -> np.ndarray:
    fill, known = np.iinfo(kind).min + 1, ~np.isnan(values)
    if (known & ((values != np.round(values)) | (values <= fill) | (values > np.iinfo(kind).max))).any():
        raise ValueError(
            f"{name!r} has 'flag_values' but holds other numbers, as after averaging or interpolating. "
            "Regrid flags with method='nearest', or remove that attribute."
        )
    return np.where(known, values, np.array(fill)).astype(kind)


def _stored(name: str, variable: xr.Variable, is_coordinate: bool, dtype: Any) -> xr.Variable:
    """The variable as it goes to disk, with its encoding."""
    data, attrs, encoding = variable.data, dict(variable.attrs), {}
    kind = variable.dtype.kind if isinstance(variable.dtype, np.dtype) else "O"
    if kind in "OM" and is_dates(variable.values):
        data = variable.values
        encoding = date_encoding(data) | {"_FillValue": np.nan if np.any(pd.isna(data)) else None}
    elif kind in "OSUT":
        values = np.asarray(variable.values, str if kind == "S" else object)
        # As objects, since NumPy's own strings would all be as long as the longest.
        data = np.frompyfunc(str, 1, 1)(
            np.where(pd.isna(values), "", values), out=np.empty(values.shape, object)
        )
        attrs.pop("cell_methods", None)
    elif "flag_values" in attrs and kind in "fiub":
        flags = np.atleast_1d(attrs["flag_values"])
        small = np.int8 if np.abs(flags.astype(float)).max() < 127 else np.int32
        convert = partial(_as_flags, name=name, kind=small)
        data = convert(data) if variable.chunks is None else data.map_blocks(convert, dtype=small)
        attrs |= {"flag_values": flags.astype(small), "_FillValue": small(np.iinfo(small).min + 1)}
    elif kind == "f" and is_coordinate:
        encoding = {"_FillValue": np.nan if np.isnan(variable.values).any() else None}
    elif kind == "f":
        data = data.astype(dtype or np.promote_types(variable.dtype, np.float32), copy=False)
    return xr.Variable(variable.dims, data, attrs, encoding)


def with_cf_variables(ds: xr.Dataset, dtype: Any) -> xr.Dataset:
    """Legal names, CF attributes and fresh encoding for every variable."""
    ds = _with_legal_names(ds)
    roles = {companion: suffix for companion, (_, suffix) in owners(ds).items()}
    bounds = {
        b: c for c in ds.coords for kind in ("bounds", "climatology") if (b := bounds_name(ds, c, kind))
    }
    stored = {}
    for name, variable in ((str(name), variable) for name, variable in ds.variables.items()):
        attrs = {} if name in bounds else _described(ds, name, roles)
        described = xr.Variable(variable.dims, variable.to_base_variable().data, attrs)
        stored[name] = _stored(name, described, name in ds.coords, dtype)
    for name, coordinate in bounds.items():
        stored[name].encoding = stored[str(coordinate)].encoding | {"_FillValue": None, "coordinates": None}
    # Bounds are written as plain variables, or xarray would list them in a global attribute.
    # cdo gives the samples' dimension the meaning of the last coordinate, which must be the longitude.
    order = dict.fromkeys(
        [*(name for name in ds.coords if name not in AXES), *reversed(AXES[2:]), "lat", "lon"]
    )
    coords = {name: stored.pop(str(name)) for name in order if name in ds.coords and name not in bounds}
    return xr.Dataset(stored, coords, ds.attrs)
