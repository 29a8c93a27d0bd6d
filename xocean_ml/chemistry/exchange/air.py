"""The two sides of the sea surface: what a gas's value in the water and in the air amount to, dissolved."""

import math
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import xarray as xr

from xocean_ml.chemistry.exchange.kernels import KELVIN, weiss
from xocean_ml.chemistry.gases import GAS_CONSTANT, VAPOUR, Gas, gas_held_in, holders
from xocean_ml.compute.jit import kernel
from xocean_ml.compute.vector import exp
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import find, identify, missing
from xocean_ml.quantities.table import Quantity, describe
from xocean_ml.quantities.units import conversion, normalise

#: A variable's name, or a constant with its unit.
Given = str | tuple[float, str]
AirKind = Literal["pressure", "fraction", "equilibrium", "in_air"]

CONCENTRATION, PRESSURE = "nmol L-1", "uatm"
#: A solubility in mol L-1 atm-1 times a pressure in uatm, in nmol L-1.
_NANOMOLAR = 1000.0
_PARTS = {"ppm": 1e-6, "ppb": 1e-9, "ppt": 1e-12}
_AIR_PRESSURE = Quantity(
    "air_pressure",
    "air pressure at the sea surface",
    "atm",
    ("air_pressure", "surface_air_pressure", "air_pressure_at_mean_sea_level", "air_pressure_at_sea_level"),
    ("psl", "slp", "msl", "mslp", "patm", "pppp", "ncep_slp", "atmospheric_pressure", "barometric_pressure"),
    plausible=(0.5, 1.15),
)
_ANY = Quantity("air", "a gas in the air")
_UNITS_ADVICE = (
    "Give a mole fraction in dry air ('ppm', 'ppb', 'ppt'), a partial pressure ('uatm'), or the concentration "
    "in water that is in equilibrium with the air ('nmol L-1')."
)


@lru_cache(maxsize=256)  # pint takes a millisecond to say no.
def _converts(units: str, wanted: str, quantity: Quantity = _ANY) -> bool:
    try:
        return bool(conversion(units, wanted, quantity))
    except ValueError:
        return False


def water_side(inputs: Inputs, gas: Gas) -> tuple[Quantity, str]:
    """The quantity that holds the gas in the water, and the units to read it in."""
    candidates = [name for name in holders(gas) if name in inputs.given] or holders(gas)
    held = next((name for name in candidates if inputs.name(name)), None)
    if held is None:
        raise missing(inputs.ds, candidates[0])
    name = str(inputs.name(held))
    attrs = inputs.ds.variables[name].attrs
    other = gas_held_in(identify(name, attrs).name)
    if other and not set(holders(other)) & set(holders(gas)) and other.name != gas.name.lower():
        raise ValueError(f"{name!r} holds {other.label}, not {gas.label}. Pass gas={other.name!r} instead.")
    quantity = describe(held)
    units = PRESSURE if _converts(str(attrs.get("units", quantity.units)), PRESSURE) else CONCENTRATION
    if quantity.units is None or (units == PRESSURE) != (quantity.units == PRESSURE):
        quantity = Quantity(held, gas.label, units, plausible=(0, math.inf))
    return replace(quantity, molar_mass=gas.molar_mass), units


def _as_variable(inputs: Inputs, keyword: str, given: Any, example: str) -> tuple[Inputs, str]:
    """Where to read a keyword's value: in the caller's Dataset, or as a constant beside the water."""
    if isinstance(given, str):
        return inputs, find(inputs.ds, keyword, given)
    is_pair = isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[1], str)
    if not (is_pair and isinstance(given[0], int | float | np.number) and 0 <= given[0] < math.inf):
        raise ValueError(
            f"{keyword}= takes the name of a variable, or a value that is not negative with its unit, such as "
            f"{example}, not {given!r}."
        )
    constant = xr.Variable((), float(given[0]), {"units": given[1]})
    return Inputs(inputs.ds.assign({f"{keyword}=": constant}), inputs.given), f"{keyword}="


def _fraction_scale(units: str) -> float | None:
    """What one of these units is as a mole fraction."""
    text = units.strip().lower()
    if text.removesuffix("v") in _PARTS:
        return _PARTS[text.removesuffix("v")]
    try:
        return float(text)
    except ValueError:
        is_ratio = "g" not in text and _converts(units, "1")  # A ratio of masses is another number.
        return conversion(units, "1", _ANY).scale if is_ratio else None


def _concentration_kind(name: str, attrs: dict[Any, Any], water_units: str | None) -> AirKind:
    """Per cubic metre is how both air chemists and ocean models count."""
    standard_name, units = str(attrs.get("standard_name", "")), normalise(str(attrs["units"]))
    if standard_name.endswith("_in_air"):
        return "in_air"
    if units.endswith("m-3") and units != water_units and not standard_name.endswith("_in_sea_water"):
        raise ValueError(
            f"{name!r} in {units!r} could be per cubic metre of air or of water. For air, give a variable "
            f"whose standard_name ends in '_in_air'. {_UNITS_ADVICE}"
        )
    return "equilibrium"


def _read_air(inputs: Inputs, gas: Gas, air: Given, water: Quantity) -> tuple[AirKind, xr.Variable]:
    """The kind of the air's value, and that value in uatm, umol mol-1 or nmol L-1."""
    source, name = _as_variable(inputs, "air", air, "(420, 'ppm')")
    attrs = source.ds.variables[name].attrs
    if not (units := str(attrs.get("units", "")).strip()):
        raise ValueError(f"{name!r} has no unit, and units are never guessed. {_UNITS_ADVICE}")
    if re.fullmatch(r"[munp]?L L-1", normalise(units)) and water.units != PRESSURE:
        raise ValueError(f"{name!r} in {units!r} could be per litre of air or of water. {_UNITS_ADVICE}")
    quantity = Quantity(
        water.name, f"{gas.label} in the air", plausible=(0, math.inf), molar_mass=gas.molar_mass
    )
    if scale := _fraction_scale(units):
        if not isinstance(air, str) and air[0] * scale > 1:
            raise ValueError(f"air={air!r} is a mole fraction above 1. {_UNITS_ADVICE}")
        quantity = replace(quantity, units=units, plausible=(0, 1 / scale))
        return "fraction", source.read(name, quantity, units) * (scale * 1e6)
    if _converts(units, PRESSURE):
        return "pressure", source.read(name, replace(quantity, units=PRESSURE), PRESSURE)
    if not _converts(units, CONCENTRATION, quantity) or ("mol" not in units and units.endswith("g-1")):
        raise ValueError(f"The unit {units!r} of {name!r} does not say what the air holds. {_UNITS_ADVICE}")
    kind = _concentration_kind(name, attrs, inputs.units(water.name))
    return kind, source.read(name, replace(quantity, units=CONCENTRATION), CONCENTRATION)


@kernel
def _from_mole_fraction(
    fraction: np.ndarray, vapour: np.ndarray, pressure: np.ndarray | None, sst: np.ndarray, as_fugacity: bool
) -> np.ndarray:
    """The partial pressure in moist air, or CO2's fugacity there by the virial terms of Weiss (1974)."""
    result = np.empty(sst.size)
    for i in range(sst.size):
        total = 1.0 if pressure is None else pressure[i]
        kelvin = sst[i] + KELVIN
        virial = -1636.75 + kelvin * (12.0408 + kelvin * (-0.0327957 + 3.16528e-5 * kelvin))
        cubic_centimetres = virial + 2 * (57.7 - 0.118 * kelvin)
        coefficient = exp(total * cubic_centimetres / (1000 * GAS_CONSTANT * kelvin)) if as_fugacity else 1.0
        result[i] = fraction[i] * (total - vapour[i]) * coefficient
    return result


@dataclass(frozen=True)
class Sides:
    """Turns the columns of a block into what the kernel needs of the water and the air."""

    gas: Gas
    water_is_pressure: bool
    water_is_fugacity: bool
    #: None where the air holds nothing.
    air_kind: AirKind | None

    @property
    def needs_solubility(self) -> bool:
        return self.water_is_pressure or self.air_kind not in (None, "equilibrium")

    def __call__(self, columns: dict[str, np.ndarray]) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The nmol L-1 in one unit of the water's value, and in water that is in equilibrium with the air."""
        air = columns.get("air")
        if not self.needs_solubility:
            return None, air
        sst, salinity = columns["sst"], columns["salinity"]
        per_pressure = self.gas.k0(sst, salinity)
        per_pressure *= _NANOMOLAR
        if self.air_kind == "fraction":
            vapour = weiss(sst, salinity, VAPOUR)
            air = _from_mole_fraction(air, vapour, columns.get("air_pressure"), sst, self.water_is_fugacity)
        elif self.air_kind == "in_air" and air is not None:
            air = air * (sst + KELVIN) * (GAS_CONSTANT / _NANOMOLAR)
        equilibrium = air if air is None or self.air_kind == "equilibrium" else per_pressure * air
        return (per_pressure if self.water_is_pressure else None), equilibrium


def _found_air_pressure(ds: xr.Dataset) -> str | None:
    if _AIR_PRESSURE.name in ds.variables:
        return _AIR_PRESSURE.name
    found = [
        str(name)
        for name, variable in ds.variables.items()
        if variable.attrs.get("standard_name") in _AIR_PRESSURE.standard_names
        or str(name).lower().replace(" ", "_") in _AIR_PRESSURE.aliases
    ]
    if len(found) > 1:
        raise ValueError(
            f"{' and '.join(map(repr, found))} could each be the air's pressure. Pass air_pressure={found[0]!r}."
        )
    return found[0] if found else None


def _in_words(given: Given) -> str:
    return given if isinstance(given, str) else f"{given[0]:g} {given[1]}"


def read_sides(
    inputs: Inputs, gas: Gas, water: Quantity, units: str, air: Given | None, air_pressure: Given | None
) -> tuple[Sides, dict[str, xr.Variable], dict[str, str]]:
    """The `Sides`, the variables that they need by name, and attributes that say what was taken."""
    air = gas.air if air is None else air
    if air is None:
        raise ValueError(
            f"The flux of {gas.label} depends on what the air holds. Pass air=(value, unit) or air='variable'. "
            + _UNITS_ADVICE
        )
    kind, variables = None, {}
    if not (isinstance(air, tuple | list) and len(air) == 2 and np.array_equal(air[0], 0)):
        kind, variables["air"] = _read_air(inputs, gas, air, water)
    sides = Sides(
        gas, water_is_pressure=units == PRESSURE, water_is_fugacity=water.name == "fco2", air_kind=kind
    )
    notes = {"air": _in_words(air)}
    if sides.needs_solubility:
        if gas.solubility is None:
            raise ValueError(
                f"A pressure or a mole fraction of {gas.label} needs its Gas to have a solubility."
            )
        # Otherwise only the vapour feels the salinity, by 0.05 %.
        has_salinity = gas.depends_on_salinity or inputs.has("sss")
        variables["salinity"] = inputs.get("sss") if has_salinity else xr.Variable((), 35.0)
    if sides.air_kind == "fraction":
        air_pressure = air_pressure or _found_air_pressure(inputs.ds)
        notes["air_pressure"] = _in_words(air_pressure or (1, "atm"))
        if air_pressure:
            source, name = _as_variable(inputs, "air_pressure", air_pressure, "(1005, 'hPa')")
            variables["air_pressure"] = source.read(name, _AIR_PRESSURE, "atm")
            if source is not inputs and variables["air_pressure"].isnull():
                raise ValueError(
                    f"air_pressure={air_pressure!r} is no pressure at sea level. Check its unit."
                )
    elif air_pressure is not None:
        raise ValueError("air_pressure= has no effect unless air= is a mole fraction. Remove it.")
    return sides, variables, notes
