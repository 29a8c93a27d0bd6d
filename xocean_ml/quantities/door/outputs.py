"""Adding computed fields to a Dataset."""

import functools
import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import xarray as xr

from xocean_ml.quantities.cf import QUANTITY
from xocean_ml.quantities.door.companions import CHECK, WHOLE_CELL, companion_names
from xocean_ml.quantities.door.edits import AS_COMPUTED
from xocean_ml.quantities.door.field import DERIVED_FROM, MODELLED_TREND, SOURCE, Field
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import identify
from xocean_ml.quantities.paths import without_folders
from xocean_ml.quantities.provenance import Step, attrs_after
from xocean_ml.quantities.table import QUANTITIES, Quantity
from xocean_ml.quantities.units import CELSIUS

_INPUT_SOURCES = "input_sources"


def quantity_attrs(quantity: Quantity, units: str | None = None) -> dict[str, Any]:
    """Fresh CF attributes for a quantity in `units` (normalised; by default the table's)."""
    units = units or quantity.units
    attrs = {"long_name": quantity.long_name, "standard_name": quantity.standard_name(units), "units": units}
    if quantity.name in QUANTITIES:
        attrs[QUANTITY] = quantity.name
    if units in (CELSIUS, "K"):
        attrs["units_metadata"] = "temperature: on_scale"
    return {key: value for key, value in attrs.items() if value is not None}


def _with_descendants(ds: xr.Dataset, names: set[str]) -> set[str]:
    """The names, and everything of ours that was computed from them."""
    parents = {
        str(name): set(json.loads(variable.attrs.get(DERIVED_FROM, "[]")))
        for name, variable in ds.variables.items()
        if SOURCE in variable.attrs
    }
    while True:
        grown = names | {name for name, sources in parents.items() if sources & names}
        grown |= {companion for name in grown for companion in companion_names(ds, name).values()}
        if grown == names:
            return names
        names = grown


def claim(ds: xr.Dataset, names: Iterable[str], overwrite: bool) -> xr.Dataset:
    """Make room for new variables: an error if a name is taken, unless the caller said to overwrite."""
    taken = {name for name in names if name in ds.variables}
    if taken and not overwrite:
        raise ValueError(
            f"The Dataset already has {min(taken, key=len)!r}. Pass name='...' to keep both, or "
            "overwrite=True to replace it and drop what was derived from it."
        )
    return ds.drop_vars(_with_descendants(ds, taken)) if taken else ds


def _inherited(output: Field, ds: xr.Dataset, used: list[str]) -> Field:
    """The output with the least coverage of its inputs, and the sizes of their cells."""
    inputs, shares, lost = Inputs(ds), [], False
    for name in used:
        attrs = ds.variables[name].attrs
        measures = attrs.get("cell_measures") or ds.variables[name].encoding.get("cell_measures")
        if measures and set(ds.variables[name].dims) == set(output.values.dims):
            output = replace(output, attrs={"cell_measures": measures} | output.attrs)
        # Where ice has no value there is open water, and no less sea.
        if "ancillary_variables" in attrs and identify(name, attrs).name != "ice":
            share, is_lost = inputs.coverage(name)
            shares += [] if share is None else [share]
            lost |= is_lost
    if shares and "coverage" not in output.companions:
        least = functools.reduce(lambda first, second: first.clip(max=second), shares)
        attrs = {WHOLE_CELL: 1.0} if all(WHOLE_CELL in share.attrs for share in shares) else {}
        if set(least.dims) <= set(output.values.dims):
            return output.with_companions(coverage=xr.Variable(least.dims, least.data, attrs))
    return replace(output, lost_coverage=lost)


def _credits(ds: xr.Dataset, names: list[str]) -> str:
    """A line for each input that states its `source`, also those behind a variable of our own."""
    lines = []
    for name, attrs in ((name, ds.variables[name].attrs) for name in names if name in ds.variables):
        lines += str(attrs.get(_INPUT_SOURCES, "")).splitlines()
        if stated := without_folders(" ".join(str(attrs.get("source", "")).split())):
            lines.append(f"{name}: {stated}")
    return "\n".join(dict.fromkeys(lines))


def attach(
    ds: xr.Dataset, outputs: Sequence[Field], step: Step, used: Iterable[str], overwrite: bool
) -> xr.Dataset:
    """The Dataset plus the outputs of `step`, which were computed from the variables `used`."""
    used = list(used)
    added: dict[str, xr.Variable] = {}
    for output in outputs:
        sources = [name for name in used if name != output.name]
        attrs = output.attrs | {SOURCE: str(step), DERIVED_FROM: json.dumps(sources)}
        if credited := _credits(ds, sources):
            attrs[_INPUT_SOURCES] = credited
        if any(MODELLED_TREND in ds.variables[name].attrs for name in sources) and (
            "tilt" in output.companions or not any("tilt" in other.companions for other in outputs)
        ):
            attrs[MODELLED_TREND] = "true"
        variables = _inherited(replace(output, attrs=attrs), ds, used).variables()
        if f"{output.name}_{CHECK}" in variables:  # For when a selection of variables leaves the check out.
            for variable in variables.values():
                variable.encoding[AS_COMPUTED] = True
        added |= variables
    kept = claim(ds, added, overwrite)
    # Quicker than `assign`, which aligns and copies everything first.
    result = xr.Dataset({**kept.data_vars.variables, **added}, kept.coords, attrs_after(ds, step))
    result.encoding = ds.encoding
    return result
