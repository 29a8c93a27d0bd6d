"""Quality control, with rules as data, and the count of everything that was removed."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from xocean_ml.io.observations.ledger import Ledger, ledger_of, with_ledger
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import identify, missing, plain
from xocean_ml.quantities.provenance import Step, with_step
from xocean_ml.quantities.table import describe


@dataclass(frozen=True)
class Rule:
    """Keep the samples whose `variable` lies from `min` to `max`, both included, or is missing.

    Parameters
    ----------
    variable
        A quantity, such as `"dms"`, or the name of any variable.
    min, max
        The limits. One may be left out.
    units
        The unit of the limits. It may be left out where the variable is in the package's usual unit, or is
        no known quantity: the limits are then in the variable's own unit.
    optional
        Whether to skip the rule, on record, if the Dataset lacks the variable. Otherwise that is an error.
    """

    variable: str
    min: float | None = None
    max: float | None = None
    units: str | None = None
    optional: bool = False

    def __post_init__(self) -> None:
        limits = [limit for limit in (self.min, self.max) if limit is not None]
        numbers = all(isinstance(limit, Real) and not math.isnan(limit) for limit in limits)
        if not limits or not numbers or limits != sorted(limits):
            raise ValueError(
                f"The rule for {self.variable!r} has min={self.min!r} and max={self.max!r}. Give a number "
                "for at least one, with min no larger than max."
            )


#: Wang et al. (2020), sections 2.1 and 2.3. The paper gives no limit for "under ice cover"; 0.15 is ours.
PRESETS = {
    "wang2020": (
        Rule("dms", 0.1, 100, "nmol L-1"),
        Rule("depth", max=10, units="m", optional=True),
        Rule("sss", min=30, optional=True),
        Rule("phosphate", min=0.01, units="umol L-1", optional=True),
        Rule("nitrate", min=0.01, units="umol L-1", optional=True),
        Rule("silicate", min=0.1, units="umol L-1", optional=True),
        Rule("chl", min=0.01, units="mg m-3", optional=True),
        Rule("ice", max=0.15, units="1", optional=True),
    )
}

RuleLike = str | Rule | Mapping[str, Any]


def _rules(rules: RuleLike | Iterable[RuleLike]) -> list[Rule]:
    if isinstance(rules, Rule):
        return [rules]
    if isinstance(rules, str):
        if rules not in PRESETS:
            raise ValueError(
                f"There is no preset {rules!r}. Pass one of {list(PRESETS)}, or a list of rules."
            )
        return list(PRESETS[rules])
    if isinstance(rules, Mapping):
        keys = [field.name for field in fields(Rule)]
        if "variable" not in rules or set(rules) - set(keys):
            raise ValueError(f"The rule {dict(rules)} must have the key 'variable', and no keys but {keys}.")
        return [Rule(**rules)]
    if not isinstance(rules, Iterable):
        raise TypeError(f"rules= takes a preset's name or a list of rules, not {type(rules).__name__}.")
    return [rule for item in rules for rule in _rules(item)]


def _failures(ds: xr.Dataset, rule: Rule) -> dict[str, xr.Variable] | None:
    """Where the samples fail a rule, by reason; None if the Dataset lacks its variable."""
    own = rule.variable in ds.variables
    quantity = identify(rule.variable, ds.variables[rule.variable].attrs if own else None)
    inputs = Inputs(ds, {quantity.name: rule.variable} if own and quantity.name != rule.variable else None)
    if not inputs.has(quantity.name):
        return None
    if not (rule.units or quantity.unit_optional or quantity.units in (None, inputs.units(quantity.name))):
        raise ValueError(
            f"The rule for {rule.variable!r} has no 'units', and its limits could be in "
            f"{inputs.units(quantity.name)} or in {describe(quantity.name).units}. Add the unit to the rule."
        )
    values = inputs.get(replace(quantity, undershoot=0.0), rule.units).compute()
    held = ds.variables[inputs.name(quantity.name) or next(iter(inputs.used))]
    # A value on a limit stays, although a change of unit or single precision may have nudged it.
    slack = 1e-6 if held.dtype == np.float32 else 1e-12
    units = "" if rule.units in (None, "1") else f" {rule.units}"
    failures = {}
    if rule.min is not None:
        failures[f"below {rule.min:g}{units}"] = values < rule.min - slack * abs(rule.min)
    if rule.max is not None:
        failures[f"above {rule.max:g}{units}"] = values > rule.max + slack * abs(rule.max)
    # Impossible values arrive as missing, and must not pass for that.
    if (impossible := (values.isnull() & held.notnull()).compute()).any():
        failures["impossible value"] = impossible
    return failures


def quality_control(ds: xr.Dataset, rules: RuleLike | Iterable[RuleLike] = "wang2020") -> xr.Dataset:
    """Drop the samples that break a rule. `removed` then gives the count for each.

    Parameters
    ----------
    ds
        Samples along one dimension. The variables that the rules name are computed, if they are lazy.
    rules
        The preset `"wang2020"`, or a list of presets, `Rule` objects and dictionaries such as
        `{"variable": "dms", "min": 0.1, "max": 100, "units": "nmol L-1"}`. They apply in order, so a sample
        counts against the first that it breaks. A missing value breaks no rule; an impossible one does.

    Returns
    -------
    xarray.Dataset
        The samples that break no rule.

    Raises
    ------
    ValueError
        If a rule is malformed, or its variable is absent and it is not `optional`. In the preset, every
        rule but the one for DMS is optional.

    Examples
    --------
    >>> table = pd.DataFrame({"lat": 10, "lon": -40, "dms [nM]": [2.0, 250.0, 4.0]})
    >>> xo.read_observations(table).tracer.quality_control({"variable": "dms", "max": 100}).dms.values
    array([2., 4.])
    """
    ds, checked = plain(ds), _rules(rules)
    ledger: Ledger = Counter()
    for rule in checked:
        if (failures := _failures(ds, rule)) is None:
            if not rule.optional:
                raise ValueError(f"{missing(ds, rule.variable)} To skip its rule instead, set optional=True.")
            ledger[rule.variable, "rule not applied: no such variable"] += 0
            continue
        dims = next(iter(failures.values())).dims or tuple(ds.dims)
        if len(dims) != 1:
            raise ValueError(
                f"Quality control drops samples along one dimension, but {rule.variable!r} has {dims}. Stack "
                "them into one, or mask a grid with ds.where(...)."
            )
        kept = np.ones(ds.sizes[dims[0]], bool)
        for reason, found in failures.items():
            before = np.count_nonzero(kept)
            kept &= ~found.values
            ledger[rule.variable, f"sample dropped: {reason}"] += int(before - np.count_nonzero(kept))
        # Positions, since a mask would be turned into them again for each variable.
        ds = ds if kept.all() else ds.isel({dims[0]: np.flatnonzero(kept)})
    step = rules if isinstance(rules, str) else ", ".join(rule.variable for rule in checked)
    return with_step(with_ledger(ds, ledger), Step("quality_control", remark=step))


def removed(ds: xr.Dataset) -> pd.DataFrame:
    """What reading and quality control removed, with one row for each flag, fill or rule.

    Returns
    -------
    pandas.DataFrame
        The columns `variable`, `reason` and `count`. A reason that starts with "sample dropped" counts
        whole samples; the others count values that were made missing. Empty if nothing is on record.

    Examples
    --------
    >>> table = pd.DataFrame({"lat": 10, "lon": -40, "dms [nM]": [2.0, 250.0, -999, 4.0]})
    >>> xo.read_observations(table).tracer.quality_control({"variable": "dms", "max": 100}).tracer.removed()
      variable                     reason  count
    0      dms            fill value -999      1
    1      dms  sample dropped: above 100      1
    """
    rows = [(*cause, count) for cause, count in ledger_of(ds).items()]
    return pd.DataFrame(rows, columns=["variable", "reason", "count"]).astype({"count": int})
