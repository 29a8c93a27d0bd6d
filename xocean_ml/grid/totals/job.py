"""What a mean or total reads, and the parts of its result that do not depend on which axes it reduces."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.grid.totals.amounts import ELEMENT, SUMMED_OVER, Amount
from xocean_ml.grid.totals.groups.grouping import OVERLAP, UNGROUPED, without_hidden
from xocean_ml.grid.totals.groups.leftovers import leftovers
from xocean_ml.grid.totals.groups.years import DAYS_COVERED, YEAR_IS_PARTIAL, partial_years, step_marks
from xocean_ml.grid.totals.layout import Layout
from xocean_ml.grid.totals.terms import Divisor, Terms
from xocean_ml.grid.totals.weighting import Line
from xocean_ml.quantities.door.edits import NEVER_NEGATIVE
from xocean_ml.quantities.door.field import SOURCE, Field
from xocean_ml.quantities.door.uncertainty import LEVEL, YEARLY_RATIO, ErrorStructure

_ERRORS = ("std", "tilt")
_LEFTOVERS = {UNGROUPED: "is in no group", OVERLAP: "is counted again where groups overlap"}

Variables = dict[str, xr.Variable]


def as_share(values: xr.Variable, long_name: str) -> xr.Variable:
    return xr.Variable(values.dims, values.data, {"long_name": long_name, "units": "1"})


@dataclass(frozen=True)
class Job:
    """One call of `mean` or `total`."""

    ds: xr.Dataset
    #: The result's name, which is the one that the caller asked for.
    name: str
    field: Field
    amount: Amount
    layout: Layout
    #: The caller's length of each step in days.
    period: float | None

    @cached_property
    def errors(self) -> dict[str, ErrorStructure]:
        """An error can be summed only if its structure is known."""
        companions, dims = self.field.companions, set(self.field.values.dims)
        own = [suffix for suffix in _ERRORS if suffix in companions and set(companions[suffix].dims) <= dims]
        return {
            suffix: error for suffix in own if (error := ErrorStructure.from_attrs(companions[suffix].attrs))
        }

    @property
    def verb(self) -> str:
        return "mean" if self.amount.kind == "mean" else "total"

    def as_ours(self, variables: Variables) -> Variables:
        """Marked as computed here, so that writers keep them."""
        for variable in variables.values():
            variable.attrs[SOURCE] = self.verb
        return variables

    @property
    def yearly_ratio(self) -> dict[str, Any]:
        """The attribute of a tilt that `trend` needs."""
        attrs = self.field.companions["tilt"].attrs if "tilt" in self.field.companions else {}
        return {YEARLY_RATIO: attrs[YEARLY_RATIO]} if YEARLY_RATIO in attrs else {}

    @property
    def std_attrs(self) -> dict[Any, Any]:
        return self.field.companions["std"].attrs if "std" in self.errors else {}

    @property
    def level(self) -> float:
        return float(self.std_attrs.get(LEVEL, 0.9))

    @property
    def values(self) -> xr.Variable:
        return self.field.values.astype(float) if self.field.is_flag else self.field.values

    def extras(self, cells: xr.Variable | None) -> Variables:
        """The inputs besides the values. `cells` is a further weight for each cell."""
        extras = {
            suffix: companion
            for suffix, companion in self.field.companions.items()
            if set(companion.dims) <= set(self.field.values.dims)
            and (suffix in self.errors or suffix not in _ERRORS)
        }
        if cells is not None:
            extras["coverage"] = cells * extras.get("coverage", 1.0)
        if (classes := self.layout.classes) is not None:
            extras["classes"] = classes
        return extras

    def terms(self, extras: Variables, time: Line, of_maps: bool = False) -> Terms:
        kind = self.amount.kind
        is_summed = kind == "accumulated" or (kind == "flux" and time.sized)
        divisor: Divisor = "nothing" if is_summed else "days"
        divisor = "weight" if kind == "mean" else divisor
        return Terms(tuple(extras), self.errors, self.level, divisor, self.amount.scale, of_maps)

    def shown(self, results: Variables) -> Variables:
        """The results for the groups that were asked for."""
        shown = {key: without_hidden(result, self.layout.groups) for key, result in results.items()}
        if "lower" in shown and NEVER_NEGATIVE in self.std_attrs:
            shown["lower"] = shown["lower"].clip(min=0)
        return shown

    def leftovers(self, results: Variables, time: Line, terms: Terms, attrs: dict[str, Any]) -> Variables:
        """The variables that show what the groups leave out or count twice, if they can do either."""
        if not any(grouping.hidden for grouping in self.layout.groups):
            return {}
        days, groups = time.lengths, self.layout.groups
        value = None if terms.divisor == "weight" else results["value"]
        amounts, shares = leftovers(
            value, results["extent"] * days, days if terms.divisor == "days" else None, groups
        )
        found = {}
        for key, amount in amounts.items():
            own = {"long_name": f"part of the {attrs['long_name']} that {_LEFTOVERS[key]}"}
            own |= {kept: attrs[kept] for kept in ("units", ELEMENT, SUMMED_OVER) if kept in attrs}
            found[f"{self.name}_{key}"] = xr.Variable(amount.dims, amount.data, own)
        for key, share in shares.items():
            found[f"{key}_share"] = as_share(
                share, f"share of the cells with values, by weight, that {_LEFTOVERS[key]}"
            )
        return found

    def group_coords(self, time: Line) -> dict[str, Any]:
        """The labels of the groups, and how much time lies behind each."""
        groups = self.layout.groups
        coords = {key: value for grouping in groups for key, value in grouping.coords.items()}
        if time.sized and any(one.dim not in ("month", "time") for one in time.groups):
            days = without_hidden(time.lengths, groups)
            attrs = {"long_name": "length of the time steps in each group, in days"}
            coords[DAYS_COVERED] = xr.Variable(days.dims, np.round(days.values, 9), attrs)
        if any(one.each == "year" for one in groups):
            coords[YEAR_IS_PARTIAL] = partial_years(
                self.ds, self.layout.clock, self.field.values, groups, time.edges
            )
        for one in time.groups:
            if one.each == "time" and time.edges is not None:
                coords |= step_marks(one, time.edges)
        return coords
