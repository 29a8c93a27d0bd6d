"""The variables that go with another, such as `dms_lower` with `dms`, and how each follows it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import xarray as xr


@dataclass(frozen=True)
class Companion:
    """How `<name>_<suffix>` behaves."""

    long_name: str
    #: A "value" takes its variable's factor and offset, a "difference" only the factor, a "number" neither.
    scales: Literal["value", "difference", "number"]
    #: Onto other cells or to samples it goes "like" the values, as a "label" that is never averaged, or as
    #: their "weight". One that describes only its own "cell" stays behind.
    moves: Literal["like", "label", "weight", "cell"]
    #: Over time it takes the "mean", holds only if it did at "every" step, or is dropped ("never").
    averages: Literal["mean", "every", "never"]
    #: Whether it describes the values as they were computed, so that an edit makes it void.
    of_the_values: bool


# fmt: off
COMPANIONS = {
    "lower":       Companion("lower end of the interval of {}",            "value",      "like",   "mean",  True),
    "upper":       Companion("upper end of the interval of {}",            "value",      "like",   "mean",  True),
    "std":         Companion("standard error of {}",                       "difference", "like",   "mean",  True),
    "tilt":        Companion("shift in {} from one standard error of its trend", "difference", "like", "mean", True),
    "median":      Companion("median estimate of {}",                      "value",      "like",   "mean",  True),
    "members":     Companion("{}, by ensemble member",                     "value",      "like",   "mean",  True),
    "alternative": Companion("{}, by the alternative formula",             "value",      "like",   "mean",  True),
    "applicable":  Companion("whether the model of {} is applicable",      "number",     "label",  "every", True),
    "filled":      Companion("origin of each value of {}",                 "number",     "label",  "never", False),
    "gridded":     Companion("{} of the grid at the sample",               "value",      "cell",   "never", False),
    "error":       Companion("standard error of the measurement of {}",    "difference", "like",   "mean",  False),
    "censored":    Companion("whether {} is below detection",              "number",     "label",  "never", False),
    "coverage":    Companion("share of the cell in which {} has a value",  "number",     "weight", "mean",  False),
    "count":       Companion("number of samples of {}",                    "number",     "cell",   "never", False),
    "spread":      Companion("spread of {}",                               "difference", "cell",   "never", False),
}
# fmt: on
#: The companions that are other values of the same quantity.
VALUE_COMPANIONS = tuple(suffix for suffix, kind in COMPANIONS.items() if kind.scales == "value")
#: The suffix of the variable that shows whether the values were edited. See `edits`.
CHECK = "check"
#: On a coverage from `regrid`, which is 1 in the open sea.
WHOLE_CELL = "xocean_ml_whole_cell"
#: On a variable with values that were not measured, so that the loss of its `_filled` shows.
PARTLY_FILLED = "xocean_ml_partly_filled"
APPLICABLE_MEANINGS = ("not_applicable", "applicable")
_SUFFIXES = (*COMPANIONS, CHECK)


def flag_attrs(meanings: Sequence[str]) -> dict[str, Any]:
    """CF attributes for a flag counted from 0. In memory it may be a float, so that land can be missing."""
    return {"flag_values": np.arange(len(meanings), dtype=np.int8), "flag_meanings": " ".join(meanings)}


def at_every_step(mean_of_flag: xr.Variable) -> xr.Variable:
    """1 where a flag of 0 and 1 was 1 throughout, and otherwise 0."""
    return (mean_of_flag + 1e-6) // 1


def companion_names(ds: xr.Dataset, name: str) -> dict[str, str]:
    """By suffix, the companions and the check that a variable lists in `ancillary_variables` and that exist."""
    if not (stated := ds.variables[name].attrs.get("ancillary_variables")):
        return {}
    listed = f" {stated} "
    # A name may hold spaces, and a caller may have renamed the variable but not its companions.
    names = {suffix: f"{name}_{suffix}" for suffix in _SUFFIXES if f" {name}_{suffix} " in listed}
    for word in listed.split():
        parent, _, suffix = word.rpartition("_")
        if suffix in _SUFFIXES and parent not in ds.variables:  # Else it is a copy, which owns nothing.
            names.setdefault(suffix, word if word in ds.variables else f"{name}_{suffix}")
    in_order = sorted(names.items(), key=lambda item: listed.find(f" {item[1]} "))
    return {suffix: companion for suffix, companion in in_order if companion in ds.variables}


def owners(ds: xr.Dataset) -> dict[str, tuple[str, str]]:
    """For each companion and check in a Dataset, its variable's name and its suffix."""
    return {
        companion: (name, suffix)
        for name in map(str, ds.data_vars)
        for suffix, companion in companion_names(ds, name).items()
    }


def check_names(ds: xr.Dataset) -> set[str]:
    """The variables in a Dataset that are another's check."""
    return {name for name, (_, suffix) in owners(ds).items() if suffix == CHECK}


def companion_attrs(suffix: str, parent: Mapping[str, Any], name: str) -> dict[str, Any]:
    """Fresh attributes for a companion of a variable with the attributes `parent`."""
    kind = COMPANIONS[suffix]
    attrs: dict[str, Any] = {"long_name": kind.long_name.format(parent.get("long_name", name))}
    if kind.moves == "label":
        return attrs | (flag_attrs(APPLICABLE_MEANINGS) if suffix == "applicable" else {})
    if kind.scales == "number":
        return attrs | {"units": "1"}
    attrs |= {key: parent[key] for key in ("units", "units_metadata") if key in parent}
    if kind.scales == "difference" and "units_metadata" in attrs:
        attrs["units_metadata"] = "temperature: difference"
    if suffix == "std" and "standard_name" in parent:
        attrs["standard_name"] = f"{parent['standard_name']} standard_error"
    return attrs
