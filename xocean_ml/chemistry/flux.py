"""The `flux` verb."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import xarray as xr

from xocean_ml.chemistry import wind
from xocean_ml.chemistry.exchange.air import Given, read_sides, water_side
from xocean_ml.chemistry.exchange.block import Exchange
from xocean_ml.chemistry.exchange.drivers import measured_drivers, surface_temperature, wind_drivers
from xocean_ml.chemistry.gases import DMS, GAS, GASES, MOLAR_MASS, Gas, Species, find_gas, holders
from xocean_ml.chemistry.transfer import FORMULAS, MEASURED, Formula, find_formula
from xocean_ml.quantities.door.field import Field
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.door.outputs import attach, quantity_attrs
from xocean_ml.quantities.door.uncertainty import through_linear_formula
from xocean_ml.quantities.provenance import Step
from xocean_ml.quantities.references import REFERENCES
from xocean_ml.quantities.seawater import FREEZING
from xocean_ml.quantities.table import QUANTITIES, Quantity, describe

#: The flux's `ice_cover`, in place of a variable's name.
WITHOUT_ICE = f"no ice variable: water below {FREEZING} degC counts as covered"
_DRIVERS = ("sst", "sss", "wind_speed", "wind_speed_squared", "ice", "transfer_velocity")
#: The keywords that name variables, for the built-in gases.
VARIABLES = (*(name for gas in GASES.values() for name in holders(gas)), *_DRIVERS)
#: Wang et al. (2020) give DMS by both of these, and with N00 they add the resistance of the air.
_DMS_PAIR = {"N00": FORMULAS["GM12"], "GM12": FORMULAS["N00"]}


def _in_order(result: Field) -> Field:
    """A measured velocity may be negative, which turns the interval over."""
    found = result.companions
    mended = {"std": abs(found["std"])} if "std" in found else {}
    if "lower" in found and "upper" in found:
        mended["lower"] = found["lower"].clip(max=found["upper"])
        mended["upper"] = found["upper"].clip(min=found["lower"])
    return result.with_companions(**{key: found[key].copy(data=new.data) for key, new in mended.items()})


def _choose(ds: xr.Dataset, method: Any, gas: Gas, variables: dict[str, str | None]) -> Formula:
    """The formula. A `method` that names a measured velocity joins the `variables`."""
    if variables.get("transfer_velocity") is not None:
        if method is not None:
            raise ValueError(
                "A measured transfer_velocity takes the place of a method. Pass only one of them."
            )
        return MEASURED
    if method is None:
        return FORMULAS["N00" if gas.name == DMS.name else "W14"]
    if formula := find_formula(method):
        return formula
    if isinstance(method, str) and method in ds.variables:
        variables["transfer_velocity"] = method
        return MEASURED
    advice = " Pass a gas as gas=." if str(method).lower() in GASES else ""
    raise ValueError(
        f"method must be one of {', '.join(FORMULAS)}, a function of the wind, or the name of a measured "
        f"transfer velocity, not {method!r}.{advice}"
    )


def _check(gas: Gas, wind_kind: str | None, weibull_shape: float, variables: dict[str, Any]) -> None:
    if wind_kind not in (None, *wind.KINDS):
        raise ValueError(f"wind_kind must be 'mean' or 'instantaneous', not {wind_kind!r}.")
    if not 0.5 <= weibull_shape <= 1000:
        raise ValueError(f"weibull_shape must lie between 0.5 and 1000 (2 is usual), not {weibull_shape}.")
    known = (*holders(gas), *_DRIVERS)
    for keyword in (key for key, value in variables.items() if key not in known and value is not None):
        raise TypeError(
            f"The flux of {gas.label} takes no {keyword}=. Choose the gas with gas=, and its variables with "
            f"{', '.join(f'{name}=' for name in known)}."
        )


def _notes(gas: Gas, run: Exchange) -> dict[str, str]:
    """The formula and the Schmidt number that were used, with their papers."""
    if not run.scaled or (run.formula.name == MEASURED.name and not run.stated_at):
        scaling, paper = "none", ""
    elif gas == DMS:
        scaling, paper = "Saltzman et al. (1993)", "saltzman1993"
    elif gas in GASES.values():
        scaling, paper = FORMULAS["W14"].authors, "W14"
    else:
        scaling, paper = f"as given for {gas.label}", ""
    cited = dict.fromkeys([run.formula.name, run.alternative.name if run.alternative else "", paper])
    references = "\n".join(REFERENCES[key] for key in cited if key in REFERENCES)
    notes = {"formula": run.formula.name, "schmidt_scaling": scaling}
    return notes | ({"references": references} if references else {})


def gas_attrs(gas: Gas | Species, quantity: str, long_name: str, units: str) -> dict[str, Any]:
    """Fresh attributes for a gas's flux or emission."""
    row = QUANTITIES.get(quantity) or Quantity(quantity, long_name, units)
    return quantity_attrs(row) | {GAS: gas.name} | ({MOLAR_MASS: gas.molar_mass} if gas.molar_mass else {})


def flux(
    ds: xr.Dataset,
    method: str | Callable[..., Any] | None = None,
    *,
    gas: str | Gas = "dms",
    air: Given | None = None,
    air_pressure: Given | None = None,
    wind_kind: str | None = None,
    wind_height: float | str | None = None,
    schmidt: bool = True,
    weibull_shape: float = 2.0,
    name: str | None = None,
    overwrite: bool = False,
    **variables: str | None,
) -> xr.Dataset:
    """Add a gas's flux from the sea to the air, from its concentration, the temperature and the wind.

    The companions of the gas, such as its interval, pass through. A sample below 20 m has no flux. Nor has
    one with a missing input, except for ice: where that is unknown, water below -1.5 degC counts as covered
    and warmer water as open.

    Parameters
    ----------
    method
        "W14", "W92", "Ho06", "W09", "LM86", "N00" or "GM12"; by default N00 for DMS and otherwise W14. Or a
        function of the wind at 10 m that gives k in cm h-1 at a Schmidt number of 660, or one of the wind and
        the Schmidt number that gives the gas's k. Or the name of a measured transfer velocity.
    gas
        "dms", "co2" (from `fco2` or else `pco2`), "n2o", "ch4", "o2", or a `Gas`.
    air
        A variable's name or `(value, unit)`: a mole fraction in dry air, a partial pressure, or the water's
        concentration at equilibrium. By default zero for DMS and 20.946 % for oxygen; other gases need it.
    air_pressure
        For a mole fraction: a variable's name or `(value, unit)`. By default the Dataset's, or else 1 atm.
    wind_kind
        "mean" (a week or longer) or "instantaneous" (a day or less). By default it is read from the wind's
        time steps and attributes; every formula but GM12 asks for it when they do not show it.
    wind_height
        The anemometer's height in m, or a variable's name. By default the wind's own height coordinate or
        `sensor_height` attribute, or else 10.
    schmidt
        Whether to scale by the gas's Schmidt number. McNabb and Tortell (2022) do not.
    weibull_shape
        The shape of the distribution of speeds around a mean wind; 2 is Rayleigh's. In a quadratic formula a
        variable `wind_speed_squared`, the measured mean of the squared wind, takes its place.
    name
        The flux's name. With another name, or beside another flux's, the velocity is
        `<name>_transfer_velocity`.
    overwrite
        Whether the result may replace a variable of that name.
    **variables
        The variables to use, where their meaning does not find them: the gas's own (`dms=`, `fco2=`,
        `oxygen=` and so on), `sst=`, `sss=`, `wind_speed=`, `wind_speed_squared=`, `ice=`, and
        `transfer_velocity=`.

    Returns
    -------
    xarray.Dataset
        The input with `<gas>_flux` (umol m-2 d-1, positive upward) and `transfer_velocity` (cm h-1). For DMS
        by N00 or GM12, `<name>_alternative` is the flux by the other.

    Examples
    --------
    >>> sea = xo.simulated.surface()
    >>> emitted = sea.tracer.flux("N00").tracer.total("dms_flux").dms_flux
    >>> round(float(emitted), 1), emitted.units
    (23.4, 'Tg')
    >>> july = sea.sel(month=7, lat=45, lon=-29).tracer.flux(gas="co2", air=(380, "ppm"))
    >>> round(float(july.co2_flux))
    -1653
    """
    gas = find_gas(gas)
    _check(gas, wind_kind, weibull_shape, variables)
    formula = _choose(ds, method, gas, variables)
    inputs = Inputs(ds, variables)
    water, units = water_side(inputs, gas)
    if formula is MEASURED:
        drivers = measured_drivers(inputs, gas)
    else:
        drivers = wind_drivers(inputs, formula, wind_kind, weibull_shape, wind_height)
    ice = inputs.name("ice")
    # Not `get`, as the kernel finds the open water itself.
    others = drivers.variables | ({"ice": inputs.read(ice, "ice", "1")} if ice else {})
    others = {"sst": surface_temperature(inputs, str(inputs.name(water.name)))} | others
    sides, of_the_air, air_notes = read_sides(inputs, gas, water, units, air, air_pressure)
    others |= of_the_air

    has_pair = gas.name == DMS.name and drivers.notes["wind_kind"] in wind.KINDS
    other = _DMS_PAIR.get(formula.name) if has_pair else None
    run = Exchange(tuple(others), sides, formula, other, bool(schmidt), drivers.shape, drivers.stated_at)
    result, (velocity, *alternative) = through_linear_formula(
        inputs, water, [*others.values()], run, 2 if other else 1, sides.air_kind is not None, units
    )
    result = _in_order(result) if formula is MEASURED else result
    label = f"sea-to-air flux of {gas.label}"
    if other:
        alternative[0].attrs = {"long_name": f"{label} by {other.name}", "formula": other.name}
        result = result.with_companions(alternative=alternative[0])

    notes = _notes(gas, run) | drivers.notes
    usual_name = f"{gas.name}_flux"
    name = usual_name if name is None else name
    attrs = gas_attrs(gas, usual_name, label, "umol m-2 d-1") | notes | air_notes | drivers.period
    velocity_attrs = quantity_attrs(describe("transfer_velocity")) | notes | {GAS: gas.name}
    outputs = [
        replace(result, name=name, attrs=attrs | {"ice_cover": ice or WITHOUT_ICE}),
        Field(_velocity_name(inputs, gas, name), velocity, velocity_attrs),
    ]
    return attach(ds, outputs, Step("flux", formula.name), inputs.used, overwrite)


def _velocity_name(inputs: Inputs, gas: Gas, name: str) -> str:
    """ "transfer_velocity", unless that belongs to another flux or is the measured one."""
    taken = inputs.ds.variables.get("transfer_velocity")
    is_anothers = taken is not None and taken.attrs.get(GAS, DMS.name) != gas.name
    is_free = name == f"{gas.name}_flux" and not is_anothers and "transfer_velocity" not in inputs.used
    return "transfer_velocity" if is_free else f"{name}_transfer_velocity"
