"""Merging a grid's values into samples, where whatever was measured wins."""

from dataclasses import replace

import numpy as np
import xarray as xr

from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.quantities.cf import SENSOR_HEIGHT, is_flag
from xocean_ml.quantities.door.companions import COMPANIONS, PARTLY_FILLED, companion_attrs, flag_attrs
from xocean_ml.quantities.door.field import SOURCE, Field, portable, put
from xocean_ml.quantities.door.inputs import SURFACE_METRES, Inputs
from xocean_ml.quantities.lookup import find_optional, identify
from xocean_ml.quantities.table import QUANTITIES, describe
from xocean_ml.quantities.time.periods import AVERAGING_PERIOD
from xocean_ml.quantities.units import CELSIUS, normalise

ORIGINS = ("measured", "from_grid", "from_nearest_sea_cell")
#: Merged first, since the density that links per-litre and per-kilogram units comes from them.
WATER = ("temperature", "salinity", "sst", "sss")


def meaning_of(grid: xr.Dataset, name: str) -> str | None:
    """The quantity for which a field is the grid's one holder."""
    attrs = grid.variables[name].attrs
    quantity = identify(name, attrs).name
    if quantity not in QUANTITIES or (SOURCE in attrs and name != quantity):
        return None  # A product with a name of its own is there to be compared with the measurements.
    try:
        return quantity if find_optional(grid, quantity) == name else None
    except ValueError:
        return None


def _bare(variable: xr.Variable) -> xr.Variable:
    return xr.Variable(variable.dims, variable.data)


def _convert(
    samples: xr.Dataset, values: xr.Variable, name: str, like: xr.Variable, like_name: str, meaning: str
) -> xr.Variable:
    """`values` in the unit, and on the temperature or salinity scale, of the variable `like`."""
    units, wanted = (str(variable.attrs.get("units", "")).strip() for variable in (values, like))
    if not wanted and units and not describe(meaning).unit_optional:
        raise ValueError(
            f"{like_name!r} has no unit, so values in {units!r} cannot fill its gaps. Set its 'units' "
            "attribute, or leave it out of variables=."
        )
    if not wanted and not describe(meaning).unit_optional:
        return _bare(values)

    def read(variable: xr.Variable, label: str, units: str | None) -> xr.Variable:
        return Inputs(samples.assign({label: variable}), {meaning: label}, guard=False).get(meaning, units)

    wanted_units = normalise(wanted, describe(meaning)) if wanted else describe(meaning).units
    if meaning not in WATER:
        return read(values, name, wanted_units)
    # Inputs converts only towards in situ temperature and practical salinity. The scales differ by a nearly
    # constant offset, so a few corrections invert that.
    wanted_units = CELSIUS if wanted_units == "IPTS-68" else wanted_units
    guess = goal = read(values, name, wanted_units)
    for _ in range(3):
        labelled = xr.Variable(guess.dims, guess.data, like.attrs)
        guess = _bare(guess + (goal - read(labelled, like_name, wanted_units)))
    return guess


def _surface_twin(samples: xr.Dataset, found: Field, meaning: str | None) -> xr.Variable | None:
    """What a surface sample measured of this quantity under its other name, such as `sst`."""
    twin = describe(meaning).surface_twin if meaning else None
    if not twin or not (name := find_optional(samples, twin)):
        return None
    like = xr.Variable(found.values.dims, found.values.data, found.attrs)
    values = _convert(samples, samples.variables[name], name, like, found.name, twin)
    origin = Inputs(samples, guard=False).field(name, suffixes=["filled"]).companions.get("filled")
    if origin is not None:
        values = values.where(origin == 0)
    if Axes.of(samples).depth:
        values = values.where(~(Inputs(samples).get("depth") > SURFACE_METRES))
    return values


def _in_place_of(samples: xr.Dataset, found: Field, own: str, meaning: str) -> Field:
    """The grid's values and companions under the name and in the unit of the samples' variable."""
    like = samples.variables[own]

    def convert(values: xr.Variable) -> xr.Variable:
        return _convert(
            samples, xr.Variable(values.dims, values.data, found.attrs), found.name, like, own, meaning
        )

    values = convert(found.values)
    attrs = portable(like.attrs)
    companions = {}
    for suffix, companion in found.companions.items():
        scales = COMPANIONS[suffix].scales
        if is_flag(companion) or scales == "number":
            companions[suffix] = companion
            continue
        converted = (
            convert(found.values + companion) - values if scales == "difference" else convert(companion)
        )
        kept = {key: value for key, value in companion.attrs.items() if key != "standard_name"}
        companions[suffix] = xr.Variable(
            converted.dims, converted.data, kept | companion_attrs(suffix, attrs, own)
        )
    return Field(own, values, attrs, companions)


def _with_twin(found: Field, twin: xr.Variable) -> Field:
    companions = {suffix: companion.where(twin.isnull()) for suffix, companion in found.companions.items()}
    companions["filled"] = companions["filled"].where(twin.isnull(), 0)
    return replace(found, values=twin.fillna(found.values), companions=companions)


def _in_gaps_of(samples: xr.Dataset, own: str, found: Field, meaning: str | None) -> Field:
    """The samples' own variable, with the grid's values and companions where it has none."""
    if (dtype := samples.variables[own].dtype).kind not in "fiub":
        raise ValueError(f"The samples' {own!r} holds {dtype} values, not numbers. Rename it.")
    measured = Inputs(samples, guard=False).field(own)
    gaps = measured.values.isnull()
    earlier = {"filled": xr.Variable((), 0.0)} | measured.companions
    if gaps.chunks is None and not gaps.any():
        kept = replace(measured, values=_bare(samples.variables[own]))
        return kept.with_companions(filled=earlier["filled"].set_dims(gaps.sizes).copy())
    filling = _in_place_of(samples, found, own, meaning or own)
    values = measured.values.where(~gaps, filling.values)
    companions = {
        suffix: companion.where(gaps & values.notnull(), np.nan).where(gaps, earlier.get(suffix, np.nan))
        for suffix, companion in filling.companions.items()
    }
    attrs = measured.attrs
    if AVERAGING_PERIOD in found.attrs and gaps.chunks is None and gaps.all():
        attrs = attrs | {AVERAGING_PERIOD: found.attrs[AVERAGING_PERIOD]}
    return replace(measured, values=values, attrs=attrs, vouched=None).with_companions(**companions)


def _with_gridded(samples: xr.Dataset, merged: Field, found: Field, meaning: str | None) -> Field:
    """Keep the grid's values beside the measured ones, so that a fit can see what a map will be made from."""
    gridded = found.values
    if merged.name in samples.variables:
        try:
            gridded = _in_place_of(
                samples, replace(found, companions={}), merged.name, meaning or merged.name
            ).values
        except ValueError:  # The units do not compare, which matters only where there are gaps to fill.
            return merged
        earlier = Inputs(samples, guard=False).field(merged.name, suffixes=["gridded", "filled"]).companions
        if "gridded" in earlier:
            gridded = earlier["gridded"].fillna(gridded)
        elif "filled" in earlier:
            gridded = merged.values.where(earlier["filled"] > 0, gridded)
    fits = set(gridded.dims) <= set(merged.values.dims)
    return merged.with_companions(gridded=_bare(gridded)) if fits else merged


def merge(samples: xr.Dataset, found: Field, meaning: str | None) -> xr.Dataset:
    """The samples with a field's values wherever they have none, and the origin of each in `_filled`."""
    own = (find_optional(samples, meaning) if meaning else None) or found.name
    twin = _surface_twin(samples, found, meaning)
    merged = found if twin is None else _with_twin(found, twin)
    if own in samples.variables:
        merged = _in_gaps_of(samples, own, merged, meaning)
    if (own in samples.variables or twin is not None) and not found.is_flag:
        merged = _with_gridded(samples, merged, found, meaning)
    # Where measured and filled values are mixed, only the filled ones have the grid's period and height.
    attrs = flag_attrs(ORIGINS) | {
        key: found.attrs[key] for key in (AVERAGING_PERIOD, SENSOR_HEIGHT) if key in found.attrs
    }
    origin = merged.companions["filled"].astype(np.float32)
    if origin.chunks is None and (origin > 0).any() and (origin == 0).any():
        merged = replace(merged, attrs=merged.attrs | {PARTLY_FILLED: "yes"})
    return put(samples, [merged.with_companions(filled=xr.Variable(origin.dims, origin.data, attrs))])
