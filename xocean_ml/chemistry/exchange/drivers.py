"""Reading what sets the transfer velocity: the wind or a measured velocity, and the temperature."""

import re
from dataclasses import dataclass, field, replace

import xarray as xr

from xocean_ml.chemistry import wind
from xocean_ml.chemistry.gases import (
    GAS,
    Gas,
)
from xocean_ml.chemistry.transfer import Formula
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import loaded
from xocean_ml.quantities.table import describe
from xocean_ml.quantities.time.periods import AVERAGING_PERIOD, period_text

#: In m. Ships' intakes and a cast's top bottles lie above this.
_DEEPEST_SAMPLE = 20.0


@dataclass
class Drivers:
    """What sets the transfer velocity, apart from the temperature."""

    variables: dict[str, xr.Variable]
    notes: dict[str, str]
    #: That of the Weibull distribution over which to average, if any.
    shape: float | None = None
    #: The Schmidt number at which a measured velocity is stated, if it is not the gas's own.
    stated_at: float | None = None
    period: dict[str, str] = field(default_factory=dict)


def measured_drivers(inputs: Inputs, gas: Gas) -> Drivers:
    name = inputs.given["transfer_velocity"]
    if (other := inputs.ds.variables[name].attrs.get(GAS, gas.name)) != gas.name:
        raise ValueError(
            f"{name!r} is the transfer velocity of {other}, not of {gas.name}. Pass its formula instead."
        )
    in_name = re.search(r"(?<!\d)(600|660)(?!\d)", name)
    stated_at = inputs.ds.variables[name].attrs.get("schmidt_number") or (in_name and in_name[1])
    quantity = replace(describe("transfer_velocity"), plausible=(-1000, 1000))  # Eddy covariance scatters.
    notes = {"wind_kind": "not needed", "wind_correction": "none"}
    return Drivers(
        {"velocity": inputs.get(quantity)}, notes, stated_at=float(stated_at) if stated_at else None
    )


def wind_drivers(
    inputs: Inputs, formula: Formula, stated_kind: str | None, shape: float, height: float | str | None
) -> Drivers:
    days = wind.period_of(inputs)
    has_square = inputs.has("wind_speed_squared")
    kind = stated_kind or wind.infer_kind(inputs, days) or ("mean" if has_square else None)
    speed = wind.read_wind_speed(inputs, kind)
    if kind is None and not formula.is_linear:
        raise wind.unknown_kind(inputs)
    factor, height_note = wind.to_ten_metres(inputs, height)
    drivers = Drivers(
        {"wind": speed if factor is None else speed * factor},
        {"wind_kind": kind or "not needed", "wind_height": height_note},
        period={AVERAGING_PERIOD: period_text(days)} if days else {},
    )
    correction = "none"
    if kind == "mean" and has_square and (formula.is_quadratic or formula.is_linear):
        squared = inputs.get("wind_speed_squared")
        drivers.variables["squared"] = squared if factor is None else squared * factor**2
        correction = "measured mean of the squared wind"
    elif kind == "mean":
        drivers.shape = shape
        correction = "Rayleigh" if shape == 2 else f"Weibull, shape {shape:g}"
        if stated_kind is None and (origin := wind.mixed_origin(inputs)):
            drivers.variables["is_mean"] = inputs.ds.variables[origin].to_base_variable()
            correction += ", except for measured winds"
    drivers.notes["wind_correction"] = "none" if formula.is_linear else correction
    return drivers


def surface_temperature(inputs: Inputs, water: str) -> xr.Variable:
    """Missing, and so is the flux, wherever the gas was sampled too deep to touch the air."""
    sst = inputs.get("sst")
    variables, depth = inputs.ds.variables, inputs.name("depth")
    if not (
        depth and "units" in variables[depth].attrs and {*variables[depth].dims} <= {*variables[water].dims}
    ):
        return sst
    is_deep = loaded(Inputs(inputs.ds).get("depth")) > _DEEPEST_SAMPLE
    if is_deep.size and is_deep.all():
        raise ValueError(f"All of {water!r} lies below {_DEEPEST_SAMPLE:g} m. A flux needs surface water.")
    return sst.where(~is_deep) if is_deep.any() else sst
