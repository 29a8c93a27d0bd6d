"""The kernels of air-sea exchange. They know no gas and no formula: both come in as numbers."""

import math
from typing import NamedTuple

import numpy as np

from xocean_ml.compute.jit import inlined, kernel
from xocean_ml.compute.vector import exp, log
from xocean_ml.quantities.seawater import FREEZING

KELVIN = 273.15
#: In m s-1, between the rows of a table of transfer velocities.
TABLE_STEP = 0.01
_CM_PER_HOUR_IN_M_PER_DAY = 0.24

Numbers = tuple[float, ...]


class Law(NamedTuple):
    """A transfer velocity in cm h-1 at a Schmidt number of 1: a cubic in the wind, and never negative."""

    constant: float
    linear: float
    square: float
    cube: float
    #: Whether the air's resistance is added to the water's.
    has_air_side: bool


class AirResistance(NamedTuple):
    """The air's transfer velocity is `per_wind * U`, and ln(water over air concentration) is `heat / T + offset`."""

    per_wind: float
    heat: float
    offset: float


@inlined
def _schmidt_number(t: float, coefficients: Numbers, warmest: float) -> float:
    a, b, c, d, e = coefficients
    t = warmest if t > warmest else t
    return a + t * (b + t * (c + t * (d + t * e)))


@inlined
def _by_law(law: Law, wind: float, squared: float) -> float:
    velocity = law.constant + law.linear * wind + (law.square + law.cube * wind) * squared
    return 0.0 if velocity < 0 else velocity


@inlined
def _with_schmidt(rough: float, smooth: float, schmidt: float) -> float:
    """A wavy surface passes a gas as Sc^-1/2, a smooth one as Sc^-2/3."""
    sixth_root = exp(log(schmidt) * (-1 / 6))
    return (rough + smooth * sixth_root) * sixth_root * sixth_root * sixth_root


@inlined
def _cover_by_temperature(t: float) -> float:
    """The share of ice where none is stated."""
    cover = 1.0 if t < FREEZING else 0.0
    return t if math.isnan(t) else cover


@kernel
def schmidt_numbers(sst: np.ndarray, coefficients: Numbers, warmest: float) -> np.ndarray:
    numbers = np.empty(sst.size)
    for i in range(sst.size):
        numbers[i] = _schmidt_number(sst[i], coefficients, warmest)
    return numbers


@kernel
def weiss(sst: np.ndarray, salinity: np.ndarray, coefficients: Numbers) -> np.ndarray:
    """exp(a0 + a1 (100/T) + a2 ln(T/100) + S (b0 + b1 (T/100) + b2 (T/100)^2))"""
    a0, a1, a2, b0, b1, b2 = coefficients
    result = np.empty(sst.size)
    for i in range(sst.size):
        scaled = (sst[i] + KELVIN) * 0.01
        salting = b0 + scaled * (b1 + scaled * b2)
        result[i] = exp(a0 + a1 / scaled + a2 * log(scaled) + salinity[i] * salting)
    return result


@kernel
def by_pieces(wind: np.ndarray, schmidt: np.ndarray, pieces: tuple[Numbers, ...]) -> np.ndarray:
    """The velocity from straight pieces: (wind above which it holds, constant, slope, 1 if smooth or else 0)."""
    velocity = np.empty(wind.size)
    for i in range(wind.size):
        line, smooth = wind[i], 0.0
        for start, constant, slope, is_smooth in pieces:
            if wind[i] > start:
                line = constant + slope * wind[i]
                smooth = is_smooth
        velocity[i] = _with_schmidt(line * (1 - smooth), line * smooth, schmidt[i])
    return velocity


@kernel
def by_table(wind: np.ndarray, schmidt: np.ndarray, table: np.ndarray) -> np.ndarray:
    """The velocity from a table of its rough and its smooth part, which has a row every `TABLE_STEP`."""
    rough, smooth = np.empty(wind.size), np.empty(wind.size)
    for i in range(wind.size):
        position = wind[i] * (1 / TABLE_STEP)
        row = int(min(position, len(table) - 2.0)) if position > 0 else 0
        share = position - row
        rough[i] = table[row, 0] + share * (table[row + 1, 0] - table[row, 0])
        smooth[i] = table[row, 1] + share * (table[row + 1, 1] - table[row, 1])
    for i in range(wind.size):  # Apart from the look-up, so that it vectorises.
        rough[i] = _with_schmidt(rough[i], smooth[i], schmidt[i])
    return rough


@kernel
def by_curve(wind: np.ndarray, schmidt: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """The velocity from its values every `TABLE_STEP` at a Schmidt number of 1, by the cubic through four."""
    velocity = np.empty(wind.size)
    for i in range(wind.size):
        position = wind[i] * (1 / TABLE_STEP)
        first = int(position) - 1 if position > 1 else 0
        x = position - first
        outer = (x - 1) * (x - 2) * (x * curve[first + 3] - (x - 3) * curve[first]) * (1 / 6)
        inner = x * (x - 3) * ((x - 2) * curve[first + 1] - (x - 1) * curve[first + 2]) / 2
        velocity[i] = outer + inner
    for i in range(wind.size):  # Apart from the look-up, so that it vectorises.
        velocity[i] /= math.sqrt(schmidt[i])
    return velocity


@kernel
def exchange(
    law: Law,
    other_law: Law | None,
    resistance: AirResistance | None,
    schmidt_coefficients: Numbers,
    warmest: float,
    sst: np.ndarray,
    wind: np.ndarray | None,
    squared: np.ndarray | None,
    schmidt: np.ndarray | None,
    given_velocity: np.ndarray | None,
    ice: np.ndarray | None,
    water: np.ndarray,
    dissolved_per_water: np.ndarray | None,
    equilibrium: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The flux, its slope against `water`, the transfer velocity, and the flux by the other law.

    Concentrations are in nmol L-1. `squared`, `schmidt` and `given_velocity` take the place of the wind's
    square, the polynomial and the law. Numba compiles away whatever is None.
    """
    flux, slope, velocity = np.empty(sst.size), np.empty(sst.size), np.empty(sst.size)
    other_flux = np.empty(0 if other_law is None else sst.size)
    for i in range(sst.size):
        t = sst[i]
        u = 0.0 if wind is None else wind[i]
        number = _schmidt_number(t, schmidt_coefficients, warmest) if schmidt is None else schmidt[i]
        schmidt_root, kelvin = math.sqrt(number), t + KELVIN
        both = 1 / (schmidt_root * kelvin)  # One division for two, as they are the slowest part.
        scaling, per_kelvin = both * kelvin, both * schmidt_root
        mean_square = u * u if squared is None else squared[i]
        own = _by_law(law, u, mean_square) * scaling if given_velocity is None else given_velocity[i]
        other = 0.0 if other_law is None else _by_law(other_law, u, mean_square) * scaling
        if resistance is not None:
            in_water = own if law.has_air_side else other
            in_air = resistance.per_wind * u
            partition = exp(resistance.heat * per_kelvin + resistance.offset)
            in_series = in_water * in_air / (in_air + partition * in_water + 1e-300)  # 0 in a calm.
            own, other = (in_series, other) if law.has_air_side else (own, in_series)

        cover = _cover_by_temperature(t)
        if ice is not None:
            cover = cover if math.isnan(ice[i]) else min(max(ice[i], 0.0), 1.0)
        open_water = _CM_PER_HOUR_IN_M_PER_DAY * (1 - cover)
        dissolved = 1.0 if dissolved_per_water is None else dissolved_per_water[i]
        excess = dissolved * water[i] - (0.0 if equilibrium is None else equilibrium[i])
        velocity[i] = own
        slope[i] = own * open_water * dissolved
        flux[i] = own * open_water * excess
        if other_law is not None:
            other_flux[i] = other * open_water * excess
    return flux, slope, velocity, other_flux
