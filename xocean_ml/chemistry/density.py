"""Sigma-0, potential temperature and apparent oxygen utilisation, by TEOS-10 (gsw)."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import gsw
import numpy as np
import xarray as xr

from xocean_ml.compute.blocks import pointwise
from xocean_ml.quantities import seawater
from xocean_ml.quantities.door.field import Field
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.door.outputs import attach, quantity_attrs
from xocean_ml.quantities.door.screening import converted
from xocean_ml.quantities.lookup import identify, missing, temperature_scale
from xocean_ml.quantities.provenance import Step
from xocean_ml.quantities.table import describe
from xocean_ml.quantities.time.pairing import on_time_axis

#: Sigma-0 is the potential density less this, in kg m-3.
WHOLE_DENSITY = 1000.0
#: From hot fresh water to the saltiest sea, in kg m-3.
SIGMA0_RANGE = (-15.0, 60.0)
_POTENTIAL, _CONSERVATIVE = "sea_water_potential_temperature", "sea_water_conservative_temperature"
#: gsw is costly enough to share among threads in pieces of this many cells.
_BLOCK = 32_768

#: Takes columns of potential temperature, Absolute Salinity, practical salinity and any further quantities.
_Formula = Callable[..., np.ndarray]


def _temperature(inputs: Inputs) -> tuple[str, str | None]:
    """The variable that holds the water's temperature, and the CF name of its scale unless it is in situ."""
    if found := inputs.name("temperature"):
        return found, temperature_scale(found, inputs.ds.variables[found].attrs)
    if found := inputs.name("potential_temperature"):
        return found, _POTENTIAL
    raise missing(inputs.ds, "temperature")


def _pressure(inputs: Inputs, names: list[str]) -> xr.Variable:
    """The pressure at which these variables hold: zero without a depth, or if they are the surface's."""
    variables = inputs.ds.variables
    of_surface = [name for name in names if identify(name, variables[name].attrs).name in ("sst", "sss")]
    if not inputs.has("pressure"):
        return xr.Variable((), 0.0)
    pressure = inputs.get("pressure")
    if not of_surface:
        return pressure
    levels = {dim for dim in pressure.dims if pressure.sizes[dim] > 1} - set(variables[of_surface[0]].dims)
    if deep := [name for name in names if levels & set(variables[name].dims)]:
        raise ValueError(
            f"{deep[0]!r} varies with depth, but {of_surface[0]!r} is only the surface's. Add temperature and "
            "salinity at every depth, or select the top level."
        )
    return xr.Variable((), 0.0)


def _of_the_water(formula: _Formula, further: Sequence[str], inputs: Inputs) -> xr.Variable:
    """Apply a formula. A model's temperature is read on its own scale, which saves making it in situ and back."""
    name, scale = _temperature(inputs)
    temperature = inputs.read(name, "temperature", describe("temperature").units)
    salinity = inputs.get("salinity")
    others = [inputs.get(quantity) for quantity in further]
    pressure = _pressure(inputs, [name, *(str(inputs.name(each)) for each in ("salinity", *further))])
    lon, lat = (inputs.get(axis) if inputs.has(axis) else xr.Variable((), np.nan) for axis in ("lon", "lat"))
    lon = lon % 360
    is_one_map = set(salinity.dims) <= {*pressure.dims, *lon.dims, *lat.dims}
    sea = salinity if is_one_map else xr.Variable((), 0.0)
    (ratio,) = pointwise(seawater.absolute_over_practical, [pressure, lon, lat, sea], block=_BLOCK)

    def evaluate(*columns: np.ndarray) -> list[np.ndarray]:
        given, practical, dbar, ratio, lon, lat, *rest = columns
        absolute = seawater.absolute_from_practical(practical, ratio, lon, lat)
        if scale == _POTENTIAL:
            potential = given
        elif scale == _CONSERVATIVE:
            potential = gsw.pt_from_CT(absolute, given)
        else:
            potential = gsw.pt0_from_t(absolute, given, dbar)
        return [formula(potential, absolute, practical, *rest)]

    variables = on_time_axis(inputs.ds, [temperature, salinity, pressure, ratio, lon, lat, *others])
    return pointwise(evaluate, variables, block=_BLOCK)[0]


def _sigma0(potential: np.ndarray, absolute: np.ndarray, practical: np.ndarray) -> np.ndarray:
    return gsw.sigma0(absolute, gsw.CT_from_pt(absolute, potential))


def _potential_temperature(potential: np.ndarray, absolute: np.ndarray, practical: np.ndarray) -> np.ndarray:
    return potential


def _aou(
    potential: np.ndarray, absolute: np.ndarray, practical: np.ndarray, oxygen: np.ndarray
) -> np.ndarray:
    return gsw.O2sol_SP_pt(practical, potential) - oxygen


#: Each is computed from temperature, salinity and, for AOU, oxygen, in the units of the table of quantities.
WATER_PROPERTIES: dict[str, Callable[[Inputs], xr.Variable]] = {
    "sigma0": partial(_of_the_water, _sigma0, ()),
    "potential_temperature": partial(_of_the_water, _potential_temperature, ()),
    "aou": partial(_of_the_water, _aou, ("oxygen",)),
}


def as_anomaly(density: np.ndarray) -> np.ndarray:
    """26 for both 26 and 1026."""
    return np.where(density > WHOLE_DENSITY, density - WHOLE_DENSITY, density)


def checked_levels(levels: Any, keyword: str) -> np.ndarray:
    """The rising values of sigma-0 that a caller gave as `keyword`."""
    given, (low, high) = np.atleast_1d(levels), SIGMA0_RANGE
    if given.dtype.kind in "fiu" and given.ndim == 1 and given.size:
        # Rounded, so that 1026.3 gives the label 26.3.
        anomalies = as_anomaly(given.astype(float))
        anomalies = np.where(anomalies == given, anomalies, anomalies.round(10))
        if ((low <= anomalies) & (anomalies <= high)).all():
            return np.unique(anomalies)
    raise ValueError(f"{keyword} takes values of sigma-0 in kg m-3, such as [26.5, 27], not {levels!r}.")


def water_property(inputs: Inputs, name: str, units: str | None = None) -> xr.Variable:
    """One of `WATER_PROPERTIES`: the Dataset's own if it has one, and otherwise computed."""
    quantity = describe(name)
    if inputs.has(name) and name != "sigma0":
        return inputs.get(name, units)
    if inputs.has(name):
        (values,) = pointwise(lambda density: [as_anomaly(density)], [inputs.get(name)])
        quantity = replace(quantity, plausible=SIGMA0_RANGE)
    else:
        try:
            values = WATER_PROPERTIES[name](inputs)
        except ValueError as error:
            raise ValueError(f"{name!r} is not in the Dataset and could not be derived. {error}") from error
    return converted(name, values, quantity.units, quantity, units or quantity.units)


def with_water_properties(ds: xr.Dataset, names: Iterable[str]) -> xr.Dataset:
    """The Dataset plus those of `names` that are `WATER_PROPERTIES` and that it lacks."""
    for name in names:
        if name in WATER_PROPERTIES and not (inputs := Inputs(ds)).has(name):
            field = Field(name, water_property(inputs, name), quantity_attrs(describe(name)))
            ds = attach(ds, [field], Step("derive", name), inputs.used, overwrite=False)
    return ds
