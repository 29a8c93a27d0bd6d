"""Barite saturation and Ba*."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.compute.blocks import frozen
from xocean_ml.compute.jit import inlined, kernel
from xocean_ml.compute.vector import exp, log
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.door.outputs import attach, quantity_attrs
from xocean_ml.quantities.door.uncertainty import through_linear_formula
from xocean_ml.quantities.enclosed_seas import in_enclosed_sea
from xocean_ml.quantities.lookup import loaded
from xocean_ml.quantities.provenance import Step
from xocean_ml.quantities.references import REFERENCES
from xocean_ml.quantities.table import describe

#: Mete et al. (2023): Ba in nmol kg-1 against Si in umol kg-1.
BA_SI_SLOPE, BA_SI_INTERCEPT = 0.54, 39.3
GAS_CONSTANT = 83.14462  # cm3 bar mol-1 K-1
SULFATE_AT_35 = 0.0282352  # mol per kg of seawater
SALT_AT_35 = 0.03516504  # kg per kg of seawater
USUAL_SALINITY = 34.7


@dataclass(frozen=True)
class BariteCoefficients:
    """Your own solubility of barite, for `barite_saturation(coefficients=...)`.

    They give the stoichiometric solubility product K*, in (mol per kg of water)^2, from the temperature (t in
    degC, T in kelvin), the practical salinity S and the sea pressure P in bar:

        ln K* = a0 + a1 ln T + a2/T + a3 sqrt(S) + a4 S + (-dV P + 0.5 dK P^2)/(R T)

    Parameters
    ----------
    a
        a0 to a4, which give K* at the surface.
    v
        The change in volume on dissolving, in cm3 mol-1: dV = v0 + v1 t + v2 t^2 + v3 (S - 35).
    k
        The change in compressibility, in cm3 mol-1 bar-1: dK = k0 + k1 t.
    name
        What the result's attributes call this set.

    Examples
    --------
    >>> a = (211.2977, -33.0412, -13443.61, 0.7626373, -0.03637102)
    >>> rigid = xo.BariteCoefficients(a, v=(-45, 0, 0, 0), k=(0, 0), name="constant volume")
    >>> deep = xo.simulated.interior().sel(lat=31, lon=-159, depth=4000, method="nearest")
    >>> round(float(deep.tracer.barite_saturation(rigid).omega_barite), 2)
    0.77
    """

    a: tuple[float, ...]
    v: tuple[float, ...]
    k: tuple[float, ...]
    name: str = "the user's own"

    def __post_init__(self) -> None:
        if (len(self.a), len(self.v), len(self.k)) != (5, 4, 2) or not np.isfinite(self.numbers).all():
            raise ValueError("Barite coefficients are five finite numbers in a, four in v and two in k.")

    @classmethod
    def from_numbers(cls, numbers: Sequence[float], name: str) -> "BariteCoefficients":
        """The set whose `numbers` these are."""
        return cls(tuple(numbers[:5]), tuple(numbers[5:9]), tuple(numbers[9:]), name)

    @property
    def numbers(self) -> tuple[float, ...]:
        return tuple(float(number) for number in (*self.a, *self.v, *self.k))


#: Fits to PHREEQC 3.8.6, by scripts/barite_coefficients.py. They are not those of Rushdi et al. (2000).
COEFFICIENTS = {
    "default": BariteCoefficients(
        (211.2977, -33.0412, -13443.61, 0.7626373, -0.03637102),
        (-44.31785, 0.2333131, 0.002072691, 0.1565378),
        (-0.07786856, 0.001517407),
        "default",
    ),
    "strong_pressure": BariteCoefficients(
        (239.2808, -37.24277, -14652.71, 0.7659787, -0.03668897),
        (-50.23137, 0.5889516, -0.006997774, 0.1289834),
        (-0.001374334, -0.00009263445),
        "strong_pressure",
    ),
}


@inlined
def _log_product(numbers: Any, t: float, s: float, bar: float, log_kelvin: float, per_kelvin: float) -> float:
    a0, a1, a2, a3, a4, v0, v1, v2, v3, k0, k1 = numbers
    volume = v0 + t * (v1 + t * v2) + v3 * (s - 35)
    squeeze = bar * (0.5 * (k0 + k1 * t) * bar - volume) * (1 / GAS_CONSTANT)
    return a0 + a1 * log_kelvin + (a2 + squeeze) * per_kelvin + a3 * math.sqrt(s) + a4 * s


@kernel
def _saturation(
    temperature: np.ndarray,
    salinity: np.ndarray,
    dbar: np.ndarray,
    barium: np.ndarray,
    chosen: Any,
    other: Any,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Omega, its slope against barium, and Omega under the other coefficients."""
    omega, slope, alternative = np.empty(barium.size), np.empty(barium.size), np.empty(barium.size)
    for i in range(barium.size):
        t, s, bar = temperature[i], salinity[i], 0.1 * dbar[i]
        log_kelvin, per_kelvin = log(t + 273.15), 1 / (t + 273.15)
        water = 1 - (SALT_AT_35 / 35) * s
        ions = (1e-9 * SULFATE_AT_35 / 35) * s / (water * water)
        # The fits end here; beyond 6100 dbar the default's pressure term turns over.
        fitted = (t >= -2.5) & (t <= 35) & (s >= 20) & (s <= 42) & (bar <= 610)
        ions = ions if fitted else math.nan
        per_barium = ions * exp(-_log_product(chosen, t, s, bar, log_kelvin, per_kelvin))
        slope[i] = per_barium
        omega[i] = barium[i] * per_barium
        alternative[i] = barium[i] * ions * exp(-_log_product(other, t, s, bar, log_kelvin, per_kelvin))
    return omega, slope, alternative


def equivalent_temperature(
    coefficients: BariteCoefficients, per_barium: np.ndarray, dbar: np.ndarray
) -> list[np.ndarray]:
    """The temperature at which water of `USUAL_SALINITY` has an Omega of `per_barium` times its barium.

    Salinity changes Omega little, and the effect of pressure on it still less. Omega falls as water warms.
    """
    ones, numbers = frozen(np.ones(per_barium.size)), coefficients.numbers
    salinity = frozen(USUAL_SALINITY * ones)
    low, high = -2.5 * ones, 35 * ones
    for _ in range(30):
        middle = frozen((low + high) / 2)
        omega, _, _ = _saturation(middle, salinity, dbar, ones, numbers, numbers)
        too_cold = omega > per_barium
        low, high = np.where(too_cold, middle, low), np.where(too_cold, high, middle)
    return [np.where(np.isnan(per_barium), np.nan, middle)]


def _coefficients(choice: "str | BariteCoefficients | Mapping[str, Any]") -> BariteCoefficients:
    if isinstance(choice, BariteCoefficients):
        return choice
    if isinstance(choice, Mapping) and choice.keys() >= {"a", "v", "k"}:
        return BariteCoefficients(**choice)
    if found := COEFFICIENTS.get(str(choice).lower().replace(" ", "_").replace("-", "_")):
        return found
    raise ValueError(
        f"coefficients must be 'default', 'strong_pressure' or BariteCoefficients(a, v, k), not {choice!r}."
    )


def enclosed_sea_mask(inputs: Inputs) -> xr.Variable | None:
    """NaN in the Black and Caspian seas and 0 elsewhere, to be added to a value; None if no place is in them."""
    if not (inputs.has("lat") and inputs.has("lon")):
        return None
    lat, lon = inputs.get("lat"), inputs.get("lon")
    if lat.size == lon.size == 1 and not in_enclosed_sea(loaded(lat).values, loaded(lon).values).any():
        return None
    enclosed = xr.apply_ufunc(in_enclosed_sea, lat, lon, dask="parallelized")
    return xr.where(enclosed, np.nan, 0.0) if enclosed.chunks is not None or enclosed.values.any() else None


def barite_saturation(
    ds: xr.Dataset,
    coefficients: "str | BariteCoefficients | Mapping[str, Any]" = "default",
    *,
    name: str = "omega_barite",
    overwrite: bool = False,
    barium: str | None = None,
    temperature: str | None = None,
    salinity: str | None = None,
    depth: str | None = None,
    pressure: str | None = None,
) -> xr.Dataset:
    """Add the saturation state of barite, at the pressure of each point.

    The companions of barium pass through. `<name>_alternative` is Omega under the other coefficient set:
    the two differ by 24 % at 3000 dbar, so look at both. The result is missing outside -2.5 to 35 degC,
    salinity 20 to 42 and 6100 dbar, and in the Black and Caspian seas.

    Parameters
    ----------
    coefficients
        "default" (follows Mete et al. 2023), "strong_pressure" (follows Monnin et al. 1999), or your own
        `BariteCoefficients`.
    name
        The new variable's name.
    overwrite
        Whether the result may replace a variable of that name.
    barium, temperature, salinity, depth, pressure
        The variables to use, where their meaning does not find them. Depth or pressure will do. Each is
        converted from its own unit.

    Returns
    -------
    xarray.Dataset
        The input with Omega, which has no unit: above 1 barite is preserved, and below 1 it dissolves.

    Examples
    --------
    >>> deep = xo.simulated.interior().sel(lat=31, lon=-159, depth=4000, method="nearest")
    >>> found = deep.tracer.barite_saturation()
    >>> round(float(found.omega_barite), 2), round(float(found.omega_barite_alternative), 2)
    (1.03, 0.72)
    """
    chosen = _coefficients(coefficients)
    other = COEFFICIENTS["strong_pressure" if chosen == COEFFICIENTS["default"] else "default"]
    names = {"barium": barium, "temperature": temperature, "salinity": salinity}
    inputs = Inputs(ds, names | {"depth": depth, "pressure": pressure})
    if not inputs.has("pressure"):
        raise ValueError(
            "barite_saturation needs 'depth' or 'pressure'. Add one, or name it with depth='...'. At the "
            "surface: ds.assign_coords(depth=((), 0.0, {'units': 'm'}))."
        )
    water = [inputs.get("temperature"), inputs.get("salinity"), inputs.get("pressure")]
    numbers = (chosen.numbers, other.numbers)

    def anywhere(t: np.ndarray, s: np.ndarray, dbar: np.ndarray, ba: np.ndarray) -> Any:
        return _saturation(t, s, dbar, ba, *numbers)

    def in_open_sea(t: np.ndarray, s: np.ndarray, dbar: np.ndarray, mask: np.ndarray, ba: np.ndarray) -> Any:
        return anywhere(t, frozen(s + mask), dbar, ba)

    mask = enclosed_sea_mask(inputs)
    others, formula = (water, anywhere) if mask is None else ([*water, mask], in_open_sea)
    result, (alternative,) = through_linear_formula(inputs, describe("barium"), others, formula, 1)
    long_name = f"barite saturation state with the {other.name} coefficients"
    alternative.attrs = {"long_name": long_name, "coefficients": other.name}
    attrs = quantity_attrs(describe("omega_barite")) | {
        "coefficients": chosen.name,
        "coefficient_values": np.array(chosen.numbers),
        "references": REFERENCES["mete2023"],
    }
    output = replace(result, name=name, attrs=attrs).with_companions(alternative=alternative)
    return attach(ds, [output], Step("barite_saturation", chosen.name), inputs.used, overwrite)


def barium_star(
    ds: xr.Dataset,
    *,
    name: str = "barium_star",
    overwrite: bool = False,
    barium: str | None = None,
    silicate: str | None = None,
) -> xr.Dataset:
    """Add Ba*, the barium that silicate does not explain.

    Ba* = Ba - (0.54 Si + 39.3), with Ba in nmol kg-1 and Si in umol kg-1 (Mete et al. 2023). The companions
    of barium, such as its interval, pass through.

    Parameters
    ----------
    name
        The new variable's name.
    overwrite
        Whether the result may replace a variable of that name.
    barium, silicate
        The variables to use, where their meaning does not find them.

    Returns
    -------
    xarray.Dataset
        The input with Ba* in nmol kg-1.

    Examples
    --------
    >>> bottle = xr.Dataset({"barium": ((), 100.0, {"units": "nmol kg-1"})})
    >>> bottle["silicate"] = ((), 100.0, {"units": "umol kg-1"})
    >>> round(float(bottle.tracer.barium_star().barium_star), 1)
    6.7
    """
    inputs = Inputs(ds, {"barium": barium, "silicate": silicate})

    def formula(si: np.ndarray, ba: np.ndarray) -> list[Any]:
        return [ba - (BA_SI_SLOPE * si + BA_SI_INTERCEPT), 1.0]

    result, _ = through_linear_formula(
        inputs, describe("barium"), [inputs.get("silicate")], formula, shifts=True
    )
    output = replace(result, name=name, attrs=quantity_attrs(describe("barium_star")))
    return attach(ds, [output], Step("barium_star"), inputs.used, overwrite)
