"""Predictors that are made from other variables when a model asks for them."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.chemistry import light, wind
from xocean_ml.chemistry.density import WATER_PROPERTIES, water_property
from xocean_ml.compute.blocks import pointwise
from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.grid.geometry.edges import cell_bounds
from xocean_ml.learn.features.phytoplankton import PHYTOPLANKTON_GROUPS, fraction
from xocean_ml.quantities.door.field import Field
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.door.outputs import attach, quantity_attrs
from xocean_ml.quantities.door.screening import converted
from xocean_ml.quantities.provenance import Step
from xocean_ml.quantities.table import describe
from xocean_ml.quantities.time.pairing import on_time_axis

#: Mete et al. (2023): the sea floor lies at least this many times deeper than a profile's deepest sample.
_BELOW_DEEPEST = 1.01


def _formula(function: Callable[..., np.ndarray], names: Sequence[str], inputs: Inputs) -> xr.Variable:
    variables = on_time_axis(inputs.ds, [inputs.get(name) for name in names])
    return pointwise(lambda *columns: [function(*columns)], variables)[0]


def _twelve_months(inputs: Inputs, name: str, derived: str) -> xr.Variable:
    values = inputs.get(name)
    if values.sizes.get("month") != 12:
        raise ValueError(
            f"{derived!r} needs {name!r} for all twelve months. Make it on the monthly grid first, with "
            f"grid.tracer.derive({derived!r}), and collocate that."
        )
    return values


def _mld_max(inputs: Inputs) -> xr.Variable:
    return _finite(_twelve_months(inputs, "mld", "mld_max").fillna(-np.inf).max("month"))


def _log_chl_mean(inputs: Inputs) -> xr.Variable:
    chl = _twelve_months(inputs, "chl", "log_chl_mean")
    mean = chl.sum("month") / _positive(chl.count("month"))
    return np.log10(_positive(mean))  # type: ignore[return-value]


def _finite(values: xr.Variable) -> xr.Variable:
    return values.where(values > -np.inf)


def _positive(values: xr.Variable) -> xr.Variable:
    return values.where(values > 0)


def _deepest(inputs: Inputs, axes: Axes) -> tuple[xr.Variable, xr.Variable | None]:
    """The depth of each profile's deepest value, and on a grid the bottom edge of that level."""
    ds, depth = inputs.ds, inputs.get("depth")
    if depth.ndim == 1 and depth.dims[0] not in axes.horizontal and inputs.has("temperature"):
        level, wet = depth.dims[0], inputs.get("temperature").notnull()
        if level in wet.dims and depth.size > 1:
            edges = xr.Variable(level, cell_bounds(ds, "depth")[:, 1])
            centre, edge = (_finite(xr.where(wet, values, -np.inf).max(level)) for values in (depth, edges))
            return centre, edge
    if axes.layout == "points" and depth.dims == axes.horizontal:
        place = [inputs.get("lat").values.round(3), (inputs.get("lon").values % 360).round(3)]
        deepest = pd.Series(depth.values).groupby(place, dropna=False).transform("max")
        return xr.Variable(depth.dims, deepest.to_numpy()), None
    return depth, None


def _bathymetry(inputs: Inputs) -> xr.Variable:
    floor = inputs.get("bathymetry") if inputs.has("bathymetry") else None
    if inputs.has("elevation"):
        relief = (-inputs.get("elevation")).clip(min=0)
        floor = relief if floor is None else floor.fillna(relief)
    deepest, edge = _deepest(inputs, Axes.of(inputs.ds)) if inputs.has("depth") else (None, None)
    if floor is None:
        return inputs.get("bathymetry") if edge is None else edge
    return floor if deepest is None else xr.where(floor < deepest, _BELOW_DEEPEST * deepest, floor)


def _wind_speed(inputs: Inputs) -> xr.Variable:
    return wind.read_wind_speed(inputs, wind.infer_kind(inputs, wind.period_of(inputs)))


DERIVED: dict[str, Callable[[Inputs], xr.Variable]] = {
    "srd": partial(_formula, light.solar_radiation_dose, ("par", "kd490", "mld")),
    "euphotic_depth": partial(_formula, light.euphotic_depth, ("kd490",)),
    "ncp": partial(_formula, light.net_community_production, ("npp", "sst")),
    "nflh_chl": partial(_formula, light.fluorescence_ratio, ("nflh", "chl")),
    "fluorescence_yield": partial(_formula, light.fluorescence_yield, ("nflh", "chl", "ipar")),
    "bathymetry": _bathymetry,
    "mld_max": _mld_max,
    "log_chl_mean": _log_chl_mean,
    "wind_speed": _wind_speed,
    **WATER_PROPERTIES,
    **{group: partial(_formula, partial(fraction, group), ("chl",)) for group in PHYTOPLANKTON_GROUPS},
}


def read_or_derive(inputs: Inputs, name: str, units: str | None) -> xr.Variable:
    """A quantity from the Dataset if it is there, else made from what is. Bathymetry always gets its rule."""
    if name in WATER_PROPERTIES:
        return water_property(inputs, name, units)
    if name not in DERIVED or (inputs.has(name) and name != "bathymetry"):
        return inputs.get(name, units)
    try:
        values = DERIVED[name](inputs)
    except ValueError as error:
        raise ValueError(f"{name!r} is not in the Dataset and could not be derived. {error}") from error
    return converted(name, values, describe(name).units, describe(name), units or describe(name).units)


def derive(
    ds: xr.Dataset, names: str | Sequence[str], *, overwrite: bool = False, **variables: str
) -> xr.Dataset:
    """Add derived predictors. Models make these on demand; annual ones must be made before `collocate`.

    Parameters
    ----------
    names
        Any of "sigma0" (kg m-3), "potential_temperature" (degC) and "aou" (umol kg-1), by TEOS-10;
        "srd" (solar radiation dose), "euphotic_depth", "ncp" (net community production), "nflh_chl",
        "fluorescence_yield", "bathymetry", "mld_max", "log_chl_mean" and "wind_speed"; or a phytoplankton
        group's share of chlorophyll, such as "diatom_fraction" (see `experiments.PHYTOPLANKTON_GROUPS`).
    overwrite
        Whether to replace variables of those names.
    **variables
        The variables to use where their meaning does not find them, such as `mld="mlotst"`.

    Returns
    -------
    xarray.Dataset
        The input, plus each quantity in its usual unit.

    Examples
    --------
    >>> water = xr.Dataset({"kd490": ((), 0.046, {"units": "m-1"})})
    >>> print(f"{water.tracer.derive('euphotic_depth').euphotic_depth:.0f} m")
    100 m
    """
    for name in [names] if isinstance(names, str) else names:
        if name not in DERIVED:
            raise ValueError(f"{name!r} cannot be derived. Choose from {', '.join(DERIVED)}.")
        inputs = Inputs(ds, variables)
        output = Field(name, DERIVED[name](inputs), quantity_attrs(describe(name)))
        ds = attach(ds, [output], Step("derive", name), inputs.used, overwrite)
    return ds
