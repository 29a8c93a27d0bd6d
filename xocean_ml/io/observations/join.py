"""Joining the samples of several files, in one unit for each variable."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.io.observations.columns.companions import gathered, spread_out, with_companions
from xocean_ml.io.observations.columns.numbers import as_text
from xocean_ml.io.observations.ledger import Ledger, ledger_of, with_ledger
from xocean_ml.io.observations.table import OBS
from xocean_ml.quantities.cf import ALSO_CALLED, HEADER
from xocean_ml.quantities.door.companions import companion_names, owners
from xocean_ml.quantities.door.outputs import quantity_attrs
from xocean_ml.quantities.lookup import temperature_scale
from xocean_ml.quantities.table import describe
from xocean_ml.quantities.time.periods import AVERAGING_PERIOD

COORDINATES = ("lat", "lon", "time", "depth", "pressure", "cruise", "station", "month")


def same_units(variables: Sequence[xr.Variable], name: str) -> bool:
    """Whether the values of these variables can be mixed as they are."""
    quantity = describe(name)
    default = quantity.units if quantity.unit_optional else None
    scales = {temperature_scale(name, variable.attrs) for variable in variables if name == "temperature"}
    return len({variable.attrs.get("units", default) for variable in variables}) < 2 and len(scales) < 2


def in_common_units(parts: Sequence[xr.Dataset], name: str, ledger: Ledger) -> list[xr.Variable]:
    """The variable `name` of each Dataset in the table's unit, or else in that of the first."""
    from xocean_ml.quantities.door.inputs import Inputs

    quantity = describe(name)
    units = quantity.units or next(part[name].attrs["units"] for part in parts if "units" in part[name].attrs)
    converted = []
    for part in parts:
        own = part.variables[name]
        values = Inputs(part, {name: name}).get(replace(quantity, undershoot=0.0), units).values
        if lost := np.count_nonzero(np.isnan(values) & ~np.isnan(own.values)):
            ledger[name, "impossible value"] += int(lost)
        attrs = {key: value for key, value in own.attrs.items() if key != "standard_name"}
        converted.append(xr.Variable(OBS, values, attrs | quantity_attrs(quantity, units)))
    return converted


def _joined(parts: Sequence[xr.Dataset], labels: Sequence[str], name: str, ledger: Ledger) -> xr.Variable:
    holders = {at: part.variables[name] for at, part in enumerate(parts) if name in part.variables}
    # An empty column says nothing about the unit or the type.
    holders = {at: variable for at, variable in holders.items() if variable.notnull().any()} or holders
    kinds = {variable.dtype.kind for variable in holders.values()}
    numeric = kinds <= set("fiu")
    if numeric and not same_units(list(holders.values()), name):
        try:
            holders = dict(
                zip(holders, in_common_units([parts[at] for at in holders], name, ledger), strict=True)
            )
        except ValueError as error:
            stated = ", ".join(
                f"{own.attrs.get('units', 'none')} in {labels[at]}" for at, own in holders.items()
            )
            raise ValueError(f"The files disagree on the unit of {name!r}: {stated}. {error}") from error
    blank: Any = np.nan if numeric else np.array("", object)
    if kinds == {"M"}:
        blank = np.datetime64("NaT", "ns")
    pieces = [
        holders[at].values if at in holders else np.full(part.sizes[OBS], blank)
        for at, part in enumerate(parts)
    ]
    values = np.concatenate(pieces if numeric or kinds == {"M"} else list(map(as_text, pieces)))
    every = [variable.attrs for variable in holders.values()]
    attrs = {
        key: value
        for key, value in every[0].items()
        if key not in (AVERAGING_PERIOD, "comment") or all(other.get(key) == value for other in every)
    }
    if originals := dict.fromkeys(own[HEADER] for own in every if HEADER in own):
        attrs[HEADER] = "; ".join(originals)
    if called := dict.fromkeys(own[ALSO_CALLED] for own in every if ALSO_CALLED in own):
        attrs[ALSO_CALLED] = " ".join(called)
    return xr.Variable(OBS, values, attrs)


def join(parts: Sequence[xr.Dataset], labels: Sequence[str]) -> xr.Dataset:
    """The samples of all the parts. `source_file` holds the label of the part that each came from."""
    ledger: Ledger = Counter()
    for part in parts:
        ledger.update(ledger_of(part))
    bare = [part.drop_vars(owners(part)) for part in parts]
    names = dict.fromkeys(str(name) for part in bare for name in part.variables)
    variables = {name: _joined(bare, labels, name, ledger) for name in names}
    companions = {}
    for name in {owner for part in parts for owner, _ in owners(part).values()}:
        rows = []
        for part in parts:
            own = companion_names(part, name) if name in part.variables else {}
            found = {suffix: part.variables[other] for suffix, other in own.items()}
            rows.append(spread_out(part, name, variables[name].attrs.get("units"), found))
        companions[name] = gathered(np.hstack(rows))
    variables = with_companions(variables, companions)
    sources = np.repeat(np.array(labels, object), [part.sizes[OBS] for part in parts])
    variables.setdefault("source_file", xr.Variable(OBS, sources, {"long_name": "file of the sample"}))
    return with_ledger(
        xr.Dataset(variables).set_coords([name for name in COORDINATES if name in names]), ledger
    )
