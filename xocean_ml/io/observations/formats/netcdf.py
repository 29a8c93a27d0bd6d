"""Samples in a NetCDF file or a Dataset, as a table. Attributes say what its variables and flags mean."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.io.locking import NETCDF_LOCK
from xocean_ml.io.observations.columns.companions import is_measurement
from xocean_ml.io.observations.columns.flags import flag_header
from xocean_ml.io.observations.columns.headers import column_from, is_unit_of, meaning_of, recognise
from xocean_ml.io.observations.columns.schemes import stated_scheme
from xocean_ml.io.observations.formats.profiles import ODV_DIMS, Rows, sample_rows
from xocean_ml.io.observations.table import Column, Options, Table
from xocean_ml.quantities.cf import is_flag
from xocean_ml.quantities.door.fills import Fills
from xocean_ml.quantities.lookup import plain
from xocean_ml.quantities.provenance import INPUTS, VERSION, is_simulated
from xocean_ml.quantities.time.periods import AVERAGING_PERIOD

_ROLES = {"profile_id": "station", "timeseries_id": "station", "trajectory_id": "cruise"}
_AXES = {"Y": "lat", "X": "lon", "T": "time"}
_PLACES = ("lat", "lon", "time", "depth", "pressure")
_POSITION_DIMS = ("LATITUDE", "LONGITUDE", "POSITION")
_KEPT_ATTRS = (AVERAGING_PERIOD, "standard_name", "source")
#: Standard names of heights that count from the sea's surface, and not from its floor or an instrument.
_HEIGHTS = ("altitude", "height", "height_above_mean_sea_level", "depth")


def _decoded(ds: xr.Dataset) -> xr.Dataset:
    """With characters joined, fills masked and packed values scaled, as far as that is still to do."""
    ds = ds.copy()
    for variable in ds.variables.values():
        if variable.encoding.get("dtype") is str:
            del variable.encoding["dtype"]  # xarray would pad every text to the longest.
        for key in variable.attrs.keys() & variable.encoding.keys():
            del variable.encoding[key]
    # Joining twice would make one word of a row of one-letter flags.
    is_joined = any(
        "char_dim_name" in v.encoding or (v.dtype.kind == "S" and v.dtype.itemsize > 1)
        for v in ds.variables.values()
    )
    return xr.decode_cf(ds, concat_characters=not is_joined, decode_times=False, decode_timedelta=False)


def _with_one_time_axis(ds: xr.Dataset) -> xr.Dataset:
    """OceanSITES and Copernicus give positions dimensions of their own, with one value for each time."""
    long = {dim for dim in _POSITION_DIMS if ds.sizes.get(dim, 0) > 1}
    if "TIME" not in ds.dims or any("TIME" in v.dims and long & {*v.dims} for v in ds.variables.values()):
        return ds
    variables = {}
    for name, variable in ds.variables.items():
        if variable.ndim > 1:  # A mooring's fields may span its one latitude and longitude.
            variable = variable.isel({dim: 0 for dim in _POSITION_DIMS if variable.sizes.get(dim) == 1})
        elif variable.ndim and variable.dims[0] in _POSITION_DIMS and variable.size in (1, ds.sizes["TIME"]):
            values = np.broadcast_to(variable.values, ds.sizes["TIME"])
            variable = xr.Variable("TIME", values, variable.attrs, variable.encoding)
        variables[name] = variable
    return xr.Dataset(variables, attrs=ds.attrs)


def _text(values: np.ndarray) -> np.ndarray:
    """Stripped strings. Each distinct one is made once, since a station's label repeats for every sample."""
    codes, distinct = pd.factorize(values.astype(object))
    cells = [cell.decode(errors="replace") if isinstance(cell, bytes) else cell for cell in distinct]
    stripped = [cell.strip("\0 ") if isinstance(cell, str) else cell for cell in cells]
    return np.array([*stripped, ""], object)[codes]


def _with_parameter_modes(ds: xr.Dataset) -> xr.Dataset:
    """Argo lists each profile's parameters and their modes side by side. This gives each its own variable."""
    if not {"STATION_PARAMETERS", "PARAMETER_DATA_MODE"} <= ds.variables.keys():
        return ds
    listed = ds.variables["STATION_PARAMETERS"]
    names = _text(listed.values.ravel()).reshape(listed.shape)
    modes = _text(ds.variables["PARAMETER_DATA_MODE"].values.ravel()).reshape(listed.shape)
    return ds.assign(
        {
            f"{name}_DATA_MODE": (listed.dims[:-1], np.where(names == name, modes, "").max(axis=-1))
            for name in np.unique(names)
            if name
        }
    )


def _described(name: str, variable: xr.Variable, from_odv: bool) -> Column:
    """A column without its values."""
    attrs = variable.attrs
    header = str(attrs.get("long_name", name)) if from_odv and not recognise(name)[0] else name
    units = str(attrs.get("units", "")).strip()
    units = "IPTS-68" if attrs.get("reference_scale") == "IPTS-68" else units
    column = column_from(header, np.empty(0, float if variable.dtype.kind in "fiu" else object), units)
    column.attrs |= {key: attrs[key] for key in _KEPT_ATTRS if key in attrs}
    column.meaning, column.rank = meaning_of(column)
    if str(attrs.get("standard_name")).startswith("air_"):
        column.meaning, column.settled = None, True
    return column


def _direction(attrs: dict[Any, Any]) -> str:
    return str(attrs.get("positive", "")).strip().lower()


def _claimed(column: Column, attrs: dict[Any, Any]) -> str | None:
    """What CF attributes say that a variable holds. WHP's names come with CCHDO's files."""
    named = recognise(str(attrs.get("standard_name", "")))[0] or _ROLES.get(str(attrs.get("cf_role")))
    axis = _AXES.get(str(attrs.get("axis")))
    if attrs.get("axis") == "Z" and _direction(attrs) == "down":
        axis = "pressure" if "bar" in (column.units or "") else "depth"
    if axis in ("lat", "lon") and not (column.units or "").lower().startswith("deg"):
        axis = None
    return named or axis or recognise(str(attrs.get("whp_name", "")))[0]


def _is_level_in_water(name: str, column: Column, ds: xr.Dataset) -> bool:
    """Whether a variable is a vertical coordinate that counts upwards and reaches the sea."""
    attrs = ds.variables[name].attrs
    is_axis = attrs.get("axis") == "Z" or name in ds.coords
    return (
        _direction(attrs) == "up"
        and column.is_numeric
        and (attrs["standard_name"] in _HEIGHTS if "standard_name" in attrs else is_axis)
        and is_unit_of(column.units or "m", "depth")
        and bool((ds.variables[name].values <= 0).any())
    )


def _settle_meanings(columns: dict[str, Column], ds: xr.Dataset, options: Options) -> None:
    """Attributes count where no name gives the quantity and one variable alone claims it. For time they decide."""
    claims: dict[str | None, list[Column]] = {}
    for name, column in columns.items():
        if not column.settled and not is_flag(ds.variables[name]) and not name.upper().endswith("_ADJUSTED"):
            claims.setdefault(_claimed(column, ds.variables[name].attrs), []).append(column)
    for meaning, (first, *others) in claims.items():
        holders = [column for column in columns.values() if column.meaning == meaning]
        if meaning == "time" and (not others or first in holders):
            for holder in holders:
                holder.meaning, holder.settled = None, True
        elif meaning is None or holders or others or first.meaning:
            continue
        first.meaning, first.settled = meaning, True
    if all(column.meaning != "depth" for column in columns.values()):
        heights = [column for name, column in columns.items() if _is_level_in_water(name, column, ds)]
        if len(heights) == 1:
            heights[0].meaning, heights[0].settled = "depth", True
    for meaning, label in options.columns.items():
        for column in columns.values():
            if meaning in _PLACES and column.meaning == meaning and label:
                column.meaning = None
            if meaning in _PLACES and label and column.called(label):
                column.meaning = meaning


def _values(rows: Rows, variable: xr.Variable, column: Column) -> np.ndarray:
    """Without fills, and for a measurement without values outside its valid range."""
    values = rows.take(variable)
    if values.dtype.kind not in "fiuM":
        return _text(values)
    if values.dtype.kind != "f":
        return values
    fills = Fills.of(variable, (-np.inf, np.inf))
    # Argo's pressure may lie just below its valid range, at the surface.
    low, high = fills.valid if is_measurement(column) else (-np.inf, np.inf)
    return np.where((values < low) | (values > high) | np.isin(values, fills.declared), np.nan, values)


def _count_downwards(column: Column, variable: xr.Variable) -> None:
    """Turn heights into depths. A "depth" with no negative value is one already, whatever its `positive` says."""
    is_called_depth = "depth" in f"{column.name.lower()} {variable.attrs.get('standard_name')}"
    if is_called_depth and not (column.values < 0).any():
        return
    # A code such as -9999 keeps its sign, by which it is known later.
    codes = [code for code in Fills.of(variable, (-np.inf, np.inf)).usual if code < -1000]
    column.values = np.where(np.isin(column.values, codes), column.values, 0.0 - column.values)
    column.attrs["comment"] = f"{column.header}, which counts upwards, with its sign changed"


def _warn_of_left_out(columns: dict[str, Column], ds: xr.Dataset, rows: Rows) -> None:
    """Name the measurements that have no place among the samples. Bounds and Argo's history are none."""
    bounds = {v.attrs.get("bounds") or v.encoding.get("bounds") for v in ds.variables.values()}
    lost = {}
    for name, column in columns.items():
        variable = ds.variables[name]
        if rows.has(variable) or not variable.size or name in bounds or name.upper().startswith("HISTORY_"):
            continue
        is_field = column.meaning or (column.units and rows.positions.keys() & {*variable.dims})
        if is_field and column.is_numeric and is_measurement(column) and not is_flag(variable):
            lost[name] = [str(dim) for dim in variable.dims if dim not in rows.positions]
    if not lost:
        return
    others = list(dict.fromkeys(dim for dims in lost.values() for dim in dims))
    attrs = {dim: ds.variables[dim].attrs for dim in others if dim in columns}
    levels = [
        dim
        for dim, stated in attrs.items()
        if stated.get("axis") == "Z" or _direction(stated) or dim.lower().startswith(("dep", "z"))
    ]
    remedy = "To read them, select one place along that with xarray, and pass the Dataset."
    if levels:
        axis = "pressure" if "bar" in (columns[levels[0]].units or "") else "depth"
        remedy = (
            f"To read those on {levels[0]!r}, read the file again with columns={{{axis!r}: {levels[0]!r}}}."
        )
    warnings.warn(
        f"Left out: {', '.join(map(repr, lost))}, along {', '.join(map(repr, others))}, since the samples lie "
        f"along {tuple(rows.positions)}. {remedy}",
        stacklevel=2,
    )


def _odv_flag(cell: str | float) -> str:
    if isinstance(cell, str):
        return cell
    return chr(int(cell)) if cell >= ord("0") else str(int(cell))


def _odv_flags(values: np.ndarray) -> np.ndarray:
    """ODV stores a flag as the code of its character. One letter each takes half the space of objects."""
    codes, distinct = pd.factorize(values)
    return np.array([*map(_odv_flag, distinct), ""], "U1")[codes]


def _link_flags(columns: dict[str, Column], ds: xr.Dataset, from_odv: bool) -> None:
    """Tell each flag its scheme, and the variables that list it. Those of our own files judge nothing."""
    for name, column in columns.items():
        attrs = ds.variables[name].attrs
        is_named = bool((header := flag_header(column)) and header[0] and not header[1])
        column.scheme = None if from_odv or VERSION in ds.attrs else stated_scheme(attrs, is_named)
    for name, column in columns.items():
        for listed in re.split(r"[\s,]+", str(ds.variables[name].attrs.get("ancillary_variables", ""))):
            if (flag := columns.get(listed)) and flag.scheme and flag is not column and not from_odv:
                flag.targets = [*(flag.targets or []), column]
        if from_odv and (flag := columns.get(f"{name}_qc")):
            flag.header = flag.name = f"{column.name}_qc"
            flag.meaning, flag.settled, flag.scheme, flag.targets = None, True, "seadatanet", [column]
        if from_odv and (error := columns.get(f"{name}_err")):
            error.header = error.name = f"STANDARD_DEV:{column.name}"
            error.meaning, error.settled, error.units = None, True, None
    for name, flag in columns.items():
        # One that no variable lists, such as "temp_spike_test", judges the variable that it is named after.
        if flag.scheme and not flag_header(flag):
            owners = [
                other for other in columns if name.startswith(f"{other}_") and not columns[other].scheme
            ]
            flag.targets = [columns[max(owners, key=len)]] if owners else None


def holds_samples(ds: xr.Dataset) -> bool:
    """Whether a file that was opened as it stands holds samples, and no grid."""
    if (
        "featureType" in ds.attrs
        or {"N_STATIONS", "N_PROF", "N_POINTS", "obs"} & {*ds.dims}
        or len(ds.dims) == 1
    ):
        return True
    return "POSITION_QC" in ds.variables or any("cf_role" in v.attrs for v in ds.variables.values())


def read_dataset(ds: xr.Dataset, options: Options) -> Table:
    """The table of a Dataset's samples. Variables along other dimensions, such as a history, are left out."""
    ds = _with_parameter_modes(_with_one_time_axis(_decoded(plain(ds))))
    from_odv = set(ODV_DIMS) <= set(ds.dims)
    variables = {str(name): variable for name, variable in ds.variables.items() if variable.dtype.kind != "V"}
    columns = {name: _described(name, variable, from_odv) for name, variable in variables.items()}
    _settle_meanings(columns, ds, options)
    places = {
        str(c.meaning): variables[name] for name, c in reversed(columns.items()) if c.meaning in _PLACES
    }
    rows = sample_rows(ds, places)
    _warn_of_left_out(columns, ds, rows)
    layout = {"sample_dimension", "instance_dimension", "geometry_type", "grid_mapping_name"}
    columns = {
        name: column
        for name, column in columns.items()
        if rows.has(variables[name]) and layout.isdisjoint(variables[name].attrs)
        if variables[name].dims or column.meaning or column.units or name.upper().endswith("_QC")
    }
    _link_flags(columns, ds, from_odv)
    for name, column in list(columns.items()):
        column.values = _values(rows, variables[name], column)
        if column.meaning == "depth" and column.is_numeric and _direction(variables[name].attrs) == "up":
            _count_downwards(column, variables[name])
        if from_odv and column.scheme:
            column.values = _odv_flags(column.values)
        if from_odv and name.endswith("_err") and column.blank().all():
            del columns[name]
    notes = "\n".join(str(value) for name, value in ds.attrs.items() if name != INPUTS)
    table = Table(list(columns.values()), f"{notes}\nsimulated" if is_simulated(ds) else notes)
    if (platform := ds.attrs.get("platform_code")) and all(c.meaning != "cruise" for c in table.columns):
        table.add_constant("cruise", str(platform))
    return table


def read_netcdf(raw: bytes, options: Options) -> Table:
    """The table in a NetCDF file."""
    import netCDF4

    try:
        # From memory, a classic file that was cut short is an error. From disk its end would read as zeros.
        with NETCDF_LOCK, netCDF4.Dataset("samples", memory=raw) as file:
            for stored in file.variables.values() if file.data_model.startswith("NETCDF4") else ():
                stored.set_var_chunk_cache(1)  # Else each of GEOTRACES's thousand variables keeps its chunks.
            variables, attrs = xr.backends.NetCDF4DataStore(file, lock=NETCDF_LOCK).load()
            return read_dataset(xr.Dataset(variables, attrs=attrs), options)
    except (OSError, RuntimeError) as error:
        raise ValueError(f"This NetCDF file is damaged ({error}). Get it again.") from error
