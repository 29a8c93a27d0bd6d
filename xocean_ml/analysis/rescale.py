"""The `rescale` verb."""

from dataclasses import replace

import numpy as np
import xarray as xr

from xocean_ml.quantities.door.companions import COMPANIONS
from xocean_ml.quantities.door.field import Field, portable, put
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.door.outputs import attach, claim
from xocean_ml.quantities.door.uncertainty import carried
from xocean_ml.quantities.lookup import check_name, find
from xocean_ml.quantities.provenance import Step, with_step

_OTHER_END = {"lower": "upper", "upper": "lower"}


def _operand(ds: xr.Dataset, value: float | xr.DataArray, role: str) -> xr.Variable:
    if not isinstance(value, xr.DataArray):
        if (
            isinstance(value, bool)
            or not isinstance(value, int | float | np.number)
            or not np.isfinite(value)
        ):
            raise ValueError(f"{role}={value!r} must be a finite number or a DataArray.")
        return xr.Variable((), float(value))
    try:
        xr.align(ds, value, join="exact", copy=False)
    except ValueError as error:
        raise ValueError(
            f"The {role} lies on other cells than the Dataset. Regrid or select it first."
        ) from error
    return xr.Variable(value.dims, value.data)


def _is_never_negative(operand: xr.Variable) -> bool:
    """As far as can be told without computing it."""
    return operand.chunks is None and not (operand.values < 0).any()


def _scaled(source: Field, factor: xr.Variable, offset: xr.Variable) -> dict[str, xr.Variable]:
    is_positive = _is_never_negative(factor)
    keeps_ratios = is_positive and offset.ndim == 0 and offset.chunks is None and bool(offset == 0)
    companions = {}
    for suffix, companion in source.companions.items():
        kind = COMPANIONS[suffix].scales
        if kind == "number":
            companions[suffix] = companion
            continue
        if suffix in _OTHER_END and not is_positive:
            if _OTHER_END[suffix] not in source.companions:
                continue
            companion = companion.where(factor >= 0, source.companions[_OTHER_END[suffix]])
        moved = companion * factor + offset if kind == "value" else companion * abs(factor)
        companions[suffix] = carried(moved, source.companions[suffix].attrs, keeps_ratios)
        # An alternative says by which formula it was made.
        old = source.companions[suffix].attrs
        companions[suffix].attrs |= {key: old[key] for key in ("formula", "coefficients") if key in old}
    return companions


def rescale(
    ds: xr.Dataset,
    variable: str,
    factor: float | xr.DataArray = 1.0,
    offset: float | xr.DataArray = 0.0,
    *,
    units: str | None = None,
    name: str | None = None,
    overwrite: bool = False,
) -> xr.Dataset:
    """Change a variable to `factor * variable + offset`, together with its interval and other companions.

    Plain arithmetic leaves the companions behind, and verbs then ignore them.

    Parameters
    ----------
    variable
        The variable, by name or meaning.
    factor, offset
        Numbers, or DataArrays on the Dataset's cells. They count as exact. The offset is in the new unit.
    units
        The unit of the result, if it is another. It is a label: the factor does the converting.
    name
        A name for the result. By default it replaces the variable, and what was computed from that is
        dropped.
    overwrite
        Whether `name` may replace another variable.

    Returns
    -------
    xarray.Dataset
        The input with the variable and its companions changed, or with both under the new name as well.

    Examples
    --------
    >>> grid = xo.sample_grid().tracer.rescale("wind_speed", 3.6, units="km h-1", name="wind_kmh")
    >>> round(float((grid.wind_kmh / grid.wind_speed).mean()), 1), grid.wind_kmh.units
    (3.6, 'km h-1')
    """
    found = variable if check_name(variable) in ds.variables else find(ds, variable)
    source = Inputs(ds, guard=False).field(found)
    if source.is_flag:
        raise ValueError(f"{found!r} is a flag, which cannot be rescaled. Choose a variable of amounts.")
    scale, shift = _operand(ds, factor, "factor"), _operand(ds, offset, "offset")
    attrs = portable(source.attrs) | {
        key: source.attrs[key] for key in ["cell_measures"] if key in source.attrs
    }
    if units is not None:
        attrs = {key: value for key, value in attrs.items() if key not in ("standard_name", "units_metadata")}
        attrs["units"] = units
    values = source.values.astype(float) * scale + shift
    result = replace(source, values=values, attrs=attrs, companions=_scaled(source, scale, shift))
    step = Step("rescale", remark=found)
    if name in (None, found):
        return with_step(put(claim(ds, [found], overwrite=True), [result]), step)
    return attach(ds, [replace(result, name=name, names={})], step, [found], overwrite)  # type: ignore[arg-type]
