"""A variable with its companions: what every verb and writer reads, and what it writes."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.quantities.cf import is_flag
from xocean_ml.quantities.door.companions import (
    CHECK,
    COMPANIONS,
    PARTLY_FILLED,
    companion_attrs,
    companion_names,
)
from xocean_ml.quantities.door.edits import AS_COMPUTED, NEVER_NEGATIVE, REACH_OVER_STD, new_check
from xocean_ml.quantities.door.fills import FILL_ATTRS, VALID_ATTRS

#: Marks a variable as ours, and says which call made it.
SOURCE = "xocean_ml_source"
#: A JSON list of the variables that it was computed from.
DERIVED_FROM = "xocean_ml_derived_from"
#: On a variable whose change over the years is a model's. Without its `_tilt`, its trend has no known error.
MODELLED_TREND = "xocean_ml_modelled_trend"
#: These describe the cells or the packing of the file that a variable came from.
_OF_THE_OLD_CELLS = {"coordinates", "cell_measures", "grid_mapping", "actual_range", "ancillary_variables"}
_OF_THE_OLD_CELLS |= {*VALID_ATTRS, *FILL_ATTRS, PARTLY_FILLED}


def portable(attrs: dict[Any, Any]) -> dict[str, Any]:
    """The attributes that still hold when the values are on other cells."""
    return {
        str(key): value
        for key, value in attrs.items()
        if key not in _OF_THE_OLD_CELLS and not str(key).startswith("_")
    }


def _origin(name: str, attrs: dict[str, Any]) -> dict[str, Any]:
    """What marks a companion as ours, if its variable is."""
    return {SOURCE: attrs[SOURCE], DERIVED_FROM: json.dumps([name])} if SOURCE in attrs else {}


def check_variable(name: str, values: xr.Variable, attrs: dict[str, Any], precision: type) -> xr.Variable:
    """The check for a variable with these values and attributes."""
    check = new_check(values, precision)
    long_name = f"check value, which shows whether {attrs.get('long_name', name)} was edited"
    check.attrs = {"long_name": long_name, "units": "1"} | _origin(name, attrs)
    return check


@dataclass(frozen=True)
class Field:
    """`Inputs.field` reads one: no fill or land is left in it, and no companion that has ceased to be true."""

    name: str
    values: xr.Variable
    attrs: dict[str, Any]
    #: By suffix. Attributes on one outrank the usual ones.
    companions: dict[str, xr.Variable] = field(default_factory=dict)
    #: The names that its companions had in the Dataset, which need not begin with its own.
    names: dict[str, str] = field(default_factory=dict)
    #: Whether the values are means over the sea part of each cell, and the size of that part is gone.
    lost_coverage: bool = False
    #: That of its check. See `new_check`.
    precision: type = np.float64
    #: For lazy values that may turn out to be edited: where they are not. Its check is good only there.
    vouched: xr.Variable | None = None

    @property
    def is_flag(self) -> bool:
        return self.values.dtype == np.bool_ or is_flag(xr.Variable((), 0, self.attrs))

    def require_coverage(self) -> None:
        """Refuse to sum coastal cells as if they were all sea."""
        if self.lost_coverage:
            raise ValueError(
                f"{self.name!r} holds means over the sea part of each cell, and the '_coverage' variable that "
                "gives that part is gone. Keep it when you select variables, or regrid with whole_cell=True."
            )

    def without(self, *suffixes: str) -> "Field":
        return replace(self, companions={s: c for s, c in self.companions.items() if s not in suffixes})

    def with_companions(self, **companions: xr.Variable) -> "Field":
        return replace(self, companions=self.companions | companions)

    def moved(self, values: xr.Variable, move: Callable[[xr.Variable, bool], xr.Variable]) -> "Field":
        """The field with `values` on other cells. `move(companion, is_label)` takes each companion there.

        Weights are the caller's to move, and what describes only the old cells stays behind.
        """
        companions = {}
        for suffix, companion in self.companions.items():
            if (way := COMPANIONS[suffix].moves) in ("like", "label"):
                found = move(companion, way == "label" or is_flag(companion))
                companions[suffix] = xr.Variable(found.dims, found.data, portable(companion.attrs))
        if "std" in companions and NEVER_NEGATIVE in companions["std"].attrs:  # Cells at the floor mix in.
            companions["std"].attrs.pop(REACH_OVER_STD, None)
        return replace(self, values=values, attrs=portable(self.attrs), companions=companions, vouched=None)

    def variables(self, checked: bool = True) -> dict[str, xr.Variable]:
        """The variable, its companions and, if it needs one and `checked`, its check, for a Dataset."""
        made = {}
        for suffix, companion in self.companions.items():
            attrs = (
                companion_attrs(suffix, self.attrs, self.name)
                | _origin(self.name, self.attrs)
                | companion.attrs
            )
            made[suffix] = xr.Variable(companion.dims, companion.data, attrs)
        if "coverage" in made:
            made["coverage"].encoding[AS_COMPUTED] = True
        if checked and any(COMPANIONS[suffix].of_the_values for suffix in made):
            values = self.values if self.vouched is None else self.values.where(self.vouched)
            made[CHECK] = check_variable(self.name, values, self.attrs, self.precision)
        names = {suffix: self.names.get(suffix, f"{self.name}_{suffix}") for suffix in made}
        stated = f" {self.attrs.get('ancillary_variables', '')} "
        for name in (*self.names.values(), *(f"{self.name}_{suffix}" for suffix in (*COMPANIONS, CHECK))):
            stated = stated.replace(f" {name} ", " ")
        listed = [*stated.split(), *names.values()]
        if self.lost_coverage and "coverage" not in made:  # It stays on the list, so that a total refuses.
            listed.append(f"{self.name}_coverage")
        attrs = {key: value for key, value in self.attrs.items() if key != "ancillary_variables"}
        attrs |= {"ancillary_variables": " ".join(dict.fromkeys(listed))} if listed else {}
        value = xr.Variable(self.values.dims, self.values.data, attrs)
        return {self.name: value} | {names[suffix]: variable for suffix, variable in made.items()}


def put(ds: xr.Dataset, fields: Iterable[Field], checked: bool = True) -> xr.Dataset:
    """The Dataset with these fields, in place of any variables of their names and those variables' companions."""
    added: dict[str, xr.Variable] = {}
    former: set[str] = set()
    for one in fields:
        own = {*companion_names(ds, one.name).values()} if one.name in ds.variables else set()
        variables = one.variables(checked)
        if taken := (variables.keys() - own - {one.name}) & ds.variables.keys():
            raise ValueError(f"The Dataset already has {min(taken)!r}, which {one.name!r} needs. Rename it.")
        added |= variables
        former |= own
    gone = former - added.keys()
    return (ds.drop_vars(gone) if gone else ds).assign(added)
