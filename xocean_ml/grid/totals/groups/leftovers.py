"""What the groups leave out, and what they count twice."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from xocean_ml.compute.blocks import pointwise
from xocean_ml.grid.totals.groups.grouping import OVERLAP, UNGROUPED, Grouping

_PART = "_part"


def _signs(groups: Sequence[Grouping], counted: tuple[str, ...]) -> xr.Variable:
    """How each combination of groups counts in the whole. Hidden groups do so only if they are `counted`."""
    signs = xr.Variable((), 1.0)
    for one in groups:
        own = np.ones(one.size)
        own[one.shown.stop :] = [(key in counted) * (-1 if key == OVERLAP else 1) for key in one.hidden]
        signs = signs * xr.Variable(one.dim, own)
    return signs


def _parts(values: xr.Variable, signs: xr.Variable) -> xr.Variable:
    """The sum of the values times each row of `signs`, along `_PART`. An empty group adds nothing."""
    dims = [dim for dim in signs.dims if dim != _PART]
    return (values.copy(data=np.nan_to_num(values.data)) * signs).sum(dims, skipna=False)


def leftovers(
    value: xr.Variable | None, weight: xr.Variable, days: xr.Variable | None, groups: Sequence[Grouping]
) -> tuple[dict[str, xr.Variable], dict[str, xr.Variable]]:
    """By `UNGROUPED` and `OVERLAP`, their amounts and their shares of the weight.

    The groups, plus what is ungrouped, less the overlap, are the whole. `value` holds the totals of all groups,
    and `days` the time that each was averaged over, if it was.
    """
    groups = [one for one in groups if one.hidden]
    whole, grouped = _signs(groups, (UNGROUPED, OVERLAP)), _signs(groups, (OVERLAP,))
    parts = {UNGROUPED: whole.data - grouped.data, OVERLAP: _signs(groups, ()).data - grouped.data}
    keys = [key for key in parts if any(key in one.hidden for one in groups)]
    signs = xr.Variable((_PART, *whole.dims), [*(parts[key] for key in keys), whole.data])

    def by_key(values: xr.Variable) -> dict[str, xr.Variable]:
        return {key: values.isel({_PART: number}) for number, key in enumerate(keys)}

    weights = _parts(weight, signs)
    (all_weight,) = pointwise(lambda sums: [np.where(sums > 0, sums, np.nan)], [weights.isel({_PART: -1})])
    shares = by_key(weights / all_weight)
    if value is None:
        return {}, shares
    if days is not None and (in_time := [one for one in groups if one.dim in days.dims]):
        all_days = (days * _signs(in_time, (UNGROUPED, OVERLAP))).sum([one.dim for one in in_time])
        value = value * days / all_days
    return by_key(_parts(value, signs) + 0 * all_weight), shares  # Missing where nothing has a value.
