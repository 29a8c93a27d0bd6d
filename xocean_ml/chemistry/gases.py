"""Gases as data: what the flux needs to know of each."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import gsw
import numpy as np

from xocean_ml.chemistry.exchange.kernels import schmidt_numbers, weiss
from xocean_ml.quantities.seawater import surface_density
from xocean_ml.quantities.table import describe
from xocean_ml.quantities.units import SULFUR_GRAMS_PER_MOLE

#: On a flux or an emission: the name of its gas, and the gas's grams per mole.
GAS, MOLAR_MASS = "gas", "molar_mass"
#: In L atm mol-1 K-1.
GAS_CONSTANT = 0.082057
#: ln(water over air concentration) of DMS is the first over the temperature in kelvin, plus the second.
DMS_HEAT, DMS_OFFSET = 3525.0, -9.464
#: The pressure of water vapour over the sea in atm, which has the form of a solubility.
VAPOUR = (24.4543, -67.4509, -4.8489, -0.000544, 0.0, 0.0)
_OXYGEN_IN_AIR = 0.20946
_LITRES_PER_MOLE_OF_METHANE = 22.360


class Budget(NamedTuple):
    """How a field reports a gas's total: the mass of `symbol`, of which a mole of the gas has `grams`."""

    symbol: str
    name: str
    grams: float
    units: str = "Tg"


class Species(NamedTuple):
    """What is known of a gas from its flux alone."""

    name: str
    label: str
    #: In g mol-1.
    molar_mass: float


def _numbers(values: Any, label: str, counts: Sequence[int], expected: str) -> tuple[float, ...]:
    try:
        numbers = tuple(np.atleast_1d(np.asarray(values, float)).tolist())
        is_valid = len(numbers) in counts and all(map(math.isfinite, numbers))
    except (TypeError, ValueError):
        is_valid = False
    if not is_valid or (len(numbers) == 1 and numbers[0] <= 0):
        raise ValueError(f"{label} must be {expected}, not {values!r}.")
    return numbers


def as_column(values: Any, like: np.ndarray) -> np.ndarray:
    """What a caller's function returned, as the kernel takes it."""
    return np.array(np.broadcast_to(values, like.shape), np.float64)


@dataclass(frozen=True)
class Gas:
    """A sparingly soluble gas, for `flux(gas=...)`.

    Parameters
    ----------
    name
        The variable that holds its concentration, or its partial pressure, in the water.
    schmidt
        The Schmidt number: a constant, up to five coefficients of A + B t + C t^2 + D t^3 + E t^4 with t in
        degC, or a function of t.
    solubility
        K0 in mol L-1 atm-1: a constant, a function of t and practical salinity, or the six coefficients of ln
        K0 = a0 + a1 (100/T) + a2 ln(T/100) + S (b0 + b1 (T/100) + b2 (T/100)^2), with T in kelvin. Only a
        partial pressure or a mole fraction needs it.
    molar_mass
        In g mol-1. With it, totals come in Tg instead of Tmol, and emissions can be made.
    long_name
        The gas in words, for labels.
    air
        What `flux` takes for the air if it is not told, as `(value, unit)`.
    warmest
        In degC. Warmer water keeps the Schmidt number of this temperature, where a polynomial's fit ends.

    Examples
    --------
    >>> made_up = xo.Gas("volatile", schmidt=660, molar_mass=68.0, air=(0, "ppt"))
    >>> sea = xo.sample_grid().assign(volatile=((), 0.03, {"units": "nmol L-1"}))
    >>> emitted = sea.tracer.flux(gas=made_up).tracer.total("volatile_flux").volatile_flux
    >>> round(float(emitted), 1), emitted.units
    (1.0, 'Tg')
    """

    name: str
    schmidt: float | Sequence[float] | Callable[..., Any]
    solubility: float | Sequence[float] | Callable[..., Any] | None = None
    molar_mass: float | None = None
    _: KW_ONLY
    long_name: str | None = None
    air: tuple[float, str] | None = None
    warmest: float = 40.0

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(r"[^\s/]+", self.name):
            raise ValueError(f"A gas's name must be one word, such as 'sf6', not {self.name!r}.")
        if self.molar_mass is not None:
            _numbers(self.molar_mass, "molar_mass", [1], "a positive number of grams per mole")
        _ = self.solubility_coefficients
        # Without the kernel, which would be loaded on import.
        probe = np.array([0.0, 15.0, 30.0])
        terms = self.schmidt_coefficients
        numbers = np.polyval(terms[::-1], probe) if terms else self.schmidt_number(probe)
        if not (numbers > 0).all():
            raise ValueError(
                f"The Schmidt number of {self.name!r} is not positive from 0 to 30 degC. Give the coefficients "
                "with their signs, the constant first."
            )

    @property
    def label(self) -> str:
        return self.long_name or self.name

    @cached_property
    def schmidt_coefficients(self) -> tuple[float, ...] | None:
        """All five, or None for a function."""
        if callable(self.schmidt):
            return None
        expected = "a positive number, up to five coefficients or a function of the temperature"
        given = _numbers(self.schmidt, "schmidt", range(1, 6), expected)
        return given + (0.0,) * (5 - len(given))

    @cached_property
    def solubility_coefficients(self) -> tuple[float, ...] | None:
        """All six, or None for a function or for no solubility."""
        if self.solubility is None or callable(self.solubility):
            return None
        expected = "a positive number, six coefficients or a function of temperature and salinity"
        given = _numbers(self.solubility, "solubility", [1, 6], expected)
        return given if len(given) == 6 else (math.log(given[0]), 0.0, 0.0, 0.0, 0.0, 0.0)

    @property
    def depends_on_salinity(self) -> bool:
        coefficients = self.solubility_coefficients
        return coefficients is None or any(coefficients[3:])

    def schmidt_number(self, temperature: np.ndarray) -> np.ndarray:
        """For a one-dimensional array in degC."""
        if callable(self.schmidt):
            return as_column(self.schmidt(temperature), temperature)
        return schmidt_numbers(temperature, self.schmidt_coefficients, float(self.warmest))

    def k0(self, temperature: np.ndarray, salinity: np.ndarray) -> np.ndarray:
        """The solubility in mol L-1 atm-1, for one-dimensional arrays."""
        if callable(self.solubility):
            return as_column(self.solubility(temperature, salinity), temperature)
        return weiss(temperature, salinity, self.solubility_coefficients)


def _oxygen_solubility(temperature: np.ndarray, salinity: np.ndarray) -> np.ndarray:
    """gsw gives umol kg-1 under one atmosphere of moist air."""
    moles_per_litre = (
        1e-9 * gsw.O2sol_SP_pt(salinity, temperature) * surface_density(temperature, salinity)[0]
    )
    return moles_per_litre / (_OXYGEN_IN_AIR * (1 - weiss(temperature, salinity, VAPOUR)))


# fmt: off
_ROWS = (
    # Saltzman's cubic collapses above 35 degC.
    Gas("dms", (2674, -147.12, 3.726, -0.038),
        (DMS_OFFSET - math.log(100 * GAS_CONSTANT), DMS_HEAT / 100, -1, 0, 0, 0),
        describe("dms").molar_mass, long_name="dimethyl sulfide", air=(0.0, "ppt"), warmest=35.0),
    Gas("co2", (2116.8, -136.25, 4.7353, -0.092307, 0.0007555),
        (-58.0931, 90.5069, 22.294, 0.027766, -0.025888, 0.0050578), 44.009, long_name="carbon dioxide"),
    Gas("n2o", (2356.2, -166.38, 6.3952, -0.13422, 0.0011506),
        (-62.7062, 97.3066, 24.1406, -0.05842, 0.033193, -0.0051313), 44.013, long_name="nitrous oxide"),
    Gas("ch4", (2101.2, -131.54, 4.4931, -0.08676, 0.00070663),
        (-68.8862 - math.log(_LITRES_PER_MOLE_OF_METHANE), 101.4956, 28.7314, -0.076146, 0.04397, -0.0068672),
        16.043, long_name="methane"),
    Gas("o2", (1920.4, -135.6, 5.2122, -0.10939, 0.00093777), _oxygen_solubility,
        describe("oxygen").molar_mass, long_name="oxygen", air=(_OXYGEN_IN_AIR, "mol mol-1")),
)
# fmt: on
GASES = {gas.name: gas for gas in _ROWS}
DMS = GASES["dms"]
#: The quantities that may hold a gas in the water, best first, where that is not just its name.
_HELD_IN = {"co2": ("fco2", "pco2"), "o2": ("oxygen",)}
#: Oxygen's totals stay in Tmol.
_BUDGETS = {
    "dms": Budget("S", "sulfur", SULFUR_GRAMS_PER_MOLE),
    "co2": Budget("C", "carbon", 12.011, "Pg"),
    "n2o": Budget("N", "nitrogen", 2 * 14.007),
    "ch4": Budget("CH4", "methane", 16.043),
    "o2": None,
}


def holders(gas: Gas | Species) -> tuple[str, ...]:
    return _HELD_IN.get(gas.name, (gas.name,))


def gas_held_in(quantity: str | None) -> Gas | None:
    """The built-in gas of which a quantity is the water's side."""
    return next((gas for gas in _ROWS if quantity in holders(gas)), None)


def find_gas(gas: str | Gas) -> Gas:
    if isinstance(gas, Gas):
        return gas
    if found := GASES.get(str(gas).lower()) or gas_held_in(str(gas).lower()):
        return found
    raise ValueError(
        f"{gas!r} is not a built-in gas. Choose from {', '.join(GASES)}, or describe it with xocean_ml.Gas."
    )


def gas_name_of(quantity: str, attrs: dict[Any, Any]) -> str:
    """The gas of a flux or an emission, as its attributes or else its quantity's name have it."""
    return str(attrs.get(GAS) or quantity.partition("_")[0].lower())


def budget_of(quantity: str, attrs: dict[Any, Any]) -> Budget | None:
    """How the total of a flux or an emission is reported, or None for Tmol."""
    name = gas_name_of(quantity, attrs)
    if name.lower() in _BUDGETS:
        return _BUDGETS[name.lower()]
    return Budget(name, name, float(attrs[MOLAR_MASS])) if GAS in attrs and MOLAR_MASS in attrs else None
