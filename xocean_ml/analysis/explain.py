"""The perturbation experiments of Wang et al. (2020)."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd
import xarray as xr

from xocean_ml.chemistry.flux import VARIABLES
from xocean_ml.chemistry.flux import flux as gas_flux
from xocean_ml.chemistry.gases import DMS, find_gas, gas_held_in, holders
from xocean_ml.grid.totals.summaries import total
from xocean_ml.learn.drift.years import required_years
from xocean_ml.learn.model import Model
from xocean_ml.learn.predict import predict
from xocean_ml.quantities.cf import SENSOR_HEIGHT
from xocean_ml.quantities.door.field import SOURCE
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.door.outputs import claim
from xocean_ml.quantities.lookup import identify
from xocean_ml.quantities.provenance import inputs_of, with_inputs
from xocean_ml.quantities.table import describe
from xocean_ml.quantities.time.periods import AVERAGING_PERIOD

WANG_CHANGES = {"sst": "+2", "mld": "-10%", "par": "+10%", "sss": "-1"}
WANG_CHANGES |= dict.fromkeys(("phosphate", "silicate", "chl"), "-10%")
#: What `flux` reads of a wind besides its values.
_OF_THE_WIND = (AVERAGING_PERIOD, "cell_methods", "coordinates", SENSOR_HEIGHT)


def _changed(ds: xr.Dataset, name: str, change: str | float, given: Mapping[str, str]) -> xr.Dataset:
    if not (parts := re.fullmatch(r"([-+]?\d*\.?\d+)\s*(%?)", str(change).strip())):
        raise ValueError(
            f"The change of {name!r} must be a number, or a percentage such as '-10%', not {change!r}."
        )
    number, percent = parts.groups()
    inputs = Inputs(ds, given)
    if name in ds.variables and identify(name, ds.variables[name].attrs).name == "wind_speed":
        inputs, name = Inputs(ds, {**given, "wind_speed": name}), "wind_speed"
    factor, step = (1 + float(number) / 100, 0.0) if percent else (1.0, float(number))
    units = describe(name).units or inputs.units(name)
    before = inputs.get(name, units)
    after = (before * factor + step).clip(*describe(name).plausible)
    found = inputs.name(name) or name
    kept = ds.variables[found].attrs if found in ds.variables else {}
    after.attrs = {key: kept[key] for key in _OF_THE_WIND if key in kept}
    if units:
        after.attrs["units"] = units
    changed = {name: after, found: after}
    if name == "wind_speed" and (square := inputs.name("wind_speed_squared")):
        variance = inputs.get("wind_speed_squared") - before**2
        changed[square] = after**2 + factor**2 * variance
        changed[square].attrs = ds.variables[square].attrs | {"units": "m2 s-2"}
    return ds.assign(changed)


def _flux_totals(
    ds: xr.Dataset,
    changed: list[xr.Dataset],
    control: xr.DataArray,
    perturbed: xr.DataArray,
    options: dict[str, Any],
) -> dict[str, xr.DataArray]:
    def summed(state: xr.Dataset, water: xr.DataArray) -> xr.DataArray:
        emitted = gas_flux(state.assign({water.name: water}), name="flux", overwrite=True, **options)
        return total(emitted, "flux").flux

    before, through_water = summed(ds, control), summed(ds, perturbed)
    totals = [summed(state, perturbed.isel(experiment=i, drop=True)) for i, state in enumerate(changed)]
    after = xr.concat(totals, perturbed.experiment)
    change = f"change in {before.attrs['long_name']}"
    return {
        "flux_total": after,
        "flux_total_control": before,
        "flux_total_change": (after - before).assign_attrs(before.attrs, long_name=change),
        "flux_total_change_by_concentration": (through_water - before).assign_attrs(
            before.attrs, long_name=f"{change} that comes through the concentration"
        ),
    }


def perturb(
    ds: xr.Dataset,
    model: Model,
    changes: Mapping[str, str | float] | None = None,
    *,
    flux: Mapping[str, Any] | None = None,
) -> xr.Dataset:
    """Change one predictor at a time, and map how the prediction changes.

    Parameters
    ----------
    model
        A fitted or published `Model` whose predictors the Dataset holds.
    changes
        Steps in each quantity's usual unit (degC, m and so on), or percentages: `{"sst": 2, "mld": "-10%"}`.
        By default Wang's seven (SST +2, salinity -1, PAR +10 %; MLD, phosphate, silicate and chlorophyll -10
        %), if the model has them.
    flux
        Arguments for `flux`. A DMS model gets flux totals if the Dataset has a wind; GM12 by default. A model
        of another gas gets them if this is given.

    Returns
    -------
    xarray.Dataset
        `<target>_change` along `experiment`; for a gas also `flux_total`, `flux_total_control`, the whole
        `flux_total_change`, and the part of it with the control's transfer velocity and solubility,
        `flux_total_change_by_concentration`. Their units are those of `total`.

    Examples
    --------
    >>> clear = xo.sample_grid().assign(kd490=((), 0.06, {"units": "m-1"}))
    >>> found = clear.tracer.perturb(xo.published("vs07"), {"mld": "-10%", "par": "+10%"})
    >>> found.flux_total_change.values.round(1), found.flux_total_change.units
    (array([1. , 1.5]), 'Tg')
    """
    name = model.target.name
    ds = claim(ds, [name], overwrite=True)
    inputs = Inputs(ds)
    for predictor in model.encoder.predictors:
        predictor.read(inputs)
    changes = changes or {
        key: change for key, change in WANG_CHANGES.items() if inputs.name(key) in inputs.used
    }
    if not changes:
        raise ValueError(
            "The model uses none of Wang's predictors. Pass changes={'temperature': 2} or the like."
        )
    if model.knows_years:
        required_years(inputs, "Add one, as in ds.assign_coords(year=2010).")
    control = predict(ds, model, uncertainty=False)[name]
    given = {key: value for key, value in (flux or {}).items() if key in VARIABLES and value in ds.variables}
    changed = [_changed(ds, key, change, given) for key, change in changes.items()]
    runs = [predict(state, model, uncertainty=False)[name] for state in changed]
    labels = pd.Index([f"{key} {change}" for key, change in changes.items()], name="experiment", dtype=object)
    perturbed = xr.concat(runs, labels)
    attrs = {"long_name": f"change in {control.attrs['long_name']}", SOURCE: "perturb"}
    attrs |= {"units": control.attrs["units"]} if "units" in control.attrs else {}
    result = xr.Dataset({f"{name}_change": (perturbed - control).drop_attrs(deep=False).assign_attrs(attrs)})
    gas = find_gas(flux["gas"]) if flux and "gas" in flux else gas_held_in(model.target.quantity)
    if gas and (flux is not None or (gas is DMS and inputs.has("wind_speed"))):
        holder = model.target.quantity if model.target.quantity in holders(gas) else holders(gas)[0]
        options = {"method": "GM12" if gas is DMS else None, **(flux or {}), "gas": gas, str(holder): name}
        result = result.assign(_flux_totals(ds, changed, control, perturbed, options))
    return with_inputs(result, [*inputs_of(ds), *model.provenance.get("inputs", [])])
