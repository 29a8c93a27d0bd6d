"""Emissions for an atmospheric model."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import xarray as xr

from xocean_ml.chemistry.flux import gas_attrs
from xocean_ml.chemistry.gases import DMS, GAS, GASES, MOLAR_MASS, Gas, Species, gas_name_of, holders
from xocean_ml.grid.geometry.axes import Axes, grid_axes, with_one_version
from xocean_ml.grid.geometry.edges import doubted
from xocean_ml.grid.geometry.sizes import areas
from xocean_ml.grid.regrid.regridding import Resolution, regrid
from xocean_ml.grid.regrid.sampled import (
    FINEST_SOURCE,
    finest_step,
    model_cells,
    model_variables,
    onto_model_cells,
)
from xocean_ml.grid.totals.gaps import sea_cells, sources_of
from xocean_ml.io.grids import open_grid
from xocean_ml.quantities.cf import measure_names, metadata
from xocean_ml.quantities.door.field import Field
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.door.outputs import attach
from xocean_ml.quantities.lookup import find, find_optional, identify
from xocean_ml.quantities.provenance import Step
from xocean_ml.quantities.table import describe
from xocean_ml.quantities.time.periods import AVERAGING_PERIOD

Target = xr.Dataset | Resolution | str | os.PathLike[str] | None
_UNITS = "kg m-2 s-1"
_KEPT = (
    "formula",
    "wind_kind",
    "wind_correction",
    "ice_cover",
    "air",
    "references",
    "cell_measures",
    AVERAGING_PERIOD,
)
_COVERED = 0.99


def _computed_apart(mask: xr.Variable) -> xr.Variable:
    """A lazy mask in a task of its own, or dask would keep every chunk behind it until it had seen the last."""
    import dask
    import dask.array as da

    task = dask.delayed(partial(mask.data.compute, scheduler="synchronous"), traverse=False)()
    return xr.Variable(mask.dims, da.from_delayed(task, mask.shape, bool))


def _gaps_at_sea(ds: xr.Dataset, flux: Field, gas: Gas | Species) -> xr.Variable:
    """Open sea that lacks a flux. A mask of the caller's, on the flux or on all its inputs in a part of the
    map, is no gap.
    """
    axes, values = Axes.of(ds), flux.values
    clocks = [ds.variables[name].dims for name in (axes.time, axes.month) if name]
    steps = tuple(str(dim) for dims in clocks for dim in dims if dim not in axes.horizontal)
    sea = sea_cells(ds, flux, steps)
    if sea.chunks is not None:
        sea = _computed_apart(sea)
    gaps = values.isnull() & sea
    sources = sources_of(ds, flux)
    if "ice" in sources:
        gaps = gaps & ~(sources.pop("ice") >= _COVERED)
    if sources.keys() & set(holders(gas)) and len(sources) > 1:
        lacking = sum(source.isnull().astype(np.int8) for source in sources.values())
        is_empty_step = values.isnull().all([dim for dim in values.dims if dim in axes.horizontal])
        gaps = gaps & (lacking > 0) & ((lacking < len(sources)) | is_empty_step)
    return gaps


def _zero_on_land(rate: np.ndarray, gaps: np.ndarray, label: str) -> np.ndarray:
    if gaps.any():
        raise ValueError(
            f"{label!r} is missing in {np.count_nonzero(gaps):,} cells of open sea, which would emit nothing. Fill "
            "the gaps in its inputs with tracer.fill_gaps, or pass gaps='zero'."
        )
    return np.nan_to_num(rate)


def _source(ds: xr.Dataset, flux: str | None, dms_flux: str | None) -> tuple[str, Gas | Species]:
    """The variable that holds the flux, and its gas."""
    ours = [
        str(name)
        for name, array in ds.data_vars.items()
        if GAS in array.attrs and "ice_cover" in array.attrs and array.attrs.get("units") != _UNITS
    ]
    gases = {ds[name].attrs[GAS] for name in ours}
    if flux is None and dms_flux is None and gases - {DMS.name}:
        usual = [name for name in ours if name == f"{ds[name].attrs[GAS]}_flux"]
        if len(gases) > 1 or len(usual or ours) > 1:
            raise ValueError(f"The Dataset has {' and '.join(map(repr, ours))}. Choose one with flux=.")
        flux = (usual or ours)[0]
    name = find(ds, "flux", flux) if flux else find(ds, "dms_flux", dms_flux)
    attrs = ds.variables[name].attrs
    gas = gas_name_of(identify(name, attrs).name, attrs) if flux or GAS in attrs else DMS.name
    if GAS in attrs and MOLAR_MASS in attrs:
        molar_mass = float(attrs[MOLAR_MASS])
        if not 0 < molar_mass < np.inf:
            raise ValueError(f"The {MOLAR_MASS!r} of {name!r} must be a positive number of grams per mole.")
        return name, GASES.get(gas) or Species(gas, gas, molar_mass)
    # A mass of another gas may be that of its carbon or its nitrogen.
    if gas == DMS.name or (gas in GASES and "mol" in str(attrs.get("units"))):
        return name, GASES[gas]
    raise ValueError(
        f"The molar mass of the gas in {name!r} is unknown. Give its Gas a molar_mass, or for a flux from "
        f"elsewhere, in moles, set the attributes {GAS!r} and {MOLAR_MASS!r}."
    )


def open_target(paths: Sequence[str | os.PathLike[str]]) -> xr.Dataset:
    """An atmospheric model's cells from its files. `open_grid` takes only files that hold a map."""
    first = Path(paths[0]).expanduser()
    if first.is_file():
        with xr.open_dataset(first, decode_times=False) as file:
            if (cells := model_variables(file)) is not None:
                return cells
            bounds = metadata(file).bounds.values()
            if all(array.ndim < 2 or name in bounds for name, array in file.data_vars.items()):
                return file.load()  # Axes alone.
    return open_grid(paths)


def _whole_cells(ds: xr.Dataset, name: str, target: xr.Dataset | Resolution) -> xr.Dataset:
    moved = regrid(ds, target, "conservative", whole_cell=True)
    return moved.assign({name: moved[name].copy(data=moved[name].fillna(0.0).data)})


def onto(ds: xr.Dataset, name: str, target: xr.Dataset | Resolution) -> xr.Dataset:
    """An emission on other cells, zero beyond its own."""
    cells = model_cells(target) if isinstance(target, xr.Dataset) else None
    if cells is None:
        return _whole_cells(ds, name, target)
    if grid_axes(ds).layout != "rectilinear" or (cells.lat.ndim == 1 and finest_step(ds) < FINEST_SOURCE):
        ds = _whole_cells(ds, name, FINEST_SOURCE)
    return onto_model_cells(ds, name, cells)


def emissions(
    ds: xr.Dataset,
    target: Target = None,
    *,
    name: str | None = None,
    flux: str | None = None,
    dms_flux: str | None = None,
    gaps: Literal["refuse", "zero"] = "refuse",
) -> xr.Dataset:
    """Turn a gas's flux into emissions on an atmospheric model's cells, keeping its total.

    Call `flux` first. For hourly or daily emissions, merge a monthly climatology of the gas with those winds
    before that. `to_emissions` also writes the model's file.

    Parameters
    ----------
    target
        The model's grid as a Dataset or a file, or a resolution in degrees. By default the flux's own grid.
        It may be WRF's (`XLAT`, `XLONG`) or a list of columns (`lat`, `lon` and, if known, `area`).
    name
        The result's name, by default `<gas>_emission`.
    flux
        The variable to use, where there is more than one flux.
    dms_flux
        A variable to take as the flux of DMS, whatever it is called.
    gaps
        What to do where the flux is missing over open sea, as under cloud or beyond a regional model. "zero"
        emits nothing there. With dask input, the refusal comes when the result is computed.

    Returns
    -------
    xarray.Dataset
        The emission alone, in kg of the gas m-2 s-1: means over whole cells, and zero over land.

    Examples
    --------
    >>> emitted = xo.simulated.surface().tracer.flux().tracer.emissions(4, gaps="zero").dms_emission
    >>> emitted.shape, emitted.units
    ((12, 45, 90), 'kg m-2 s-1')
    """
    if gaps not in ("refuse", "zero"):
        raise ValueError(f"gaps must be 'refuse' or 'zero', not {gaps!r}.")
    ds = with_one_version(ds)
    source, gas = _source(ds, flux, dms_flux)
    quantity = replace(describe(f"{gas.name}_flux"), molar_mass=gas.molar_mass)
    field = Inputs(ds, guard=False).field(source, quantity, _UNITS, ["coverage"])
    field.require_coverage()
    for coordinate, doubt in areas(ds, source).doubts.items():
        raise doubted(coordinate, doubt)
    rate = field.values * field.companions.get("coverage", 1.0)
    if gaps == "refuse":
        at_sea = _gaps_at_sea(ds, field, gas)
        rate = xr.apply_ufunc(
            _zero_on_land,
            rate,
            at_sea,
            kwargs={"label": source},
            dask="parallelized",
            output_dtypes=[rate.dtype],
        )
    name = name or f"{gas.name}_emission"
    attrs = gas_attrs(gas, f"{gas.name}_emission", f"emission of {gas.label}", _UNITS)
    attrs |= {key: field.attrs[key] for key in _KEPT if key in field.attrs}
    zero_where = "over land and in gaps at sea" if gaps == "zero" else "over land"
    attrs["comment"] = f"Mean over the whole cell. Zero {zero_where}."
    bounds = {*metadata(ds).bounds.values(), *measure_names(ds)}
    frame = ds.drop_vars([variable for variable in ds.data_vars if variable not in bounds])
    if "month" not in rate.dims and "month" in frame.dims and find_optional(ds, "time") in rate.dims:
        frame = frame.drop_dims("month")
    result = attach(frame, [Field(name, rate.fillna(0.0), attrs)], Step("emissions"), [], overwrite=False)
    if target is None:
        return result
    if isinstance(target, str | os.PathLike):
        with open_target([target]) as cells:
            return onto(result, name, cells)
    return onto(result, name, target)
