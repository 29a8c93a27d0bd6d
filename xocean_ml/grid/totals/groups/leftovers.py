"""What the groups leave out, and what they count twice."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from xocean_ml.grid.totals.groups.grouping import OVERLAP, UNGROUPED, Grouping


def _signs(groups: Sequence[Grouping], counted: tuple[str, ...]) -> xr.Variable:
    """How each combination of groups counts in the whole. Hidden groups do so only if they are `counted`."""
    signs = xr.Variable((), 1.0)
    for one in groups:
        own = np.ones(one.size)
        own[one.shown.stop :] = [(key in counted) * (-1 if key == OVERLAP else 1) for key in one.hidden]
        signs = signs * xr.Variable(one.dim, own)
    return signs


def leftovers(
    value: xr.Variable | None, weight: xr.Variable, days: xr.Variable | None, groups: Sequence[Grouping]
) -> tuple[dict[str, xr.Variable], dict[str, xr.Variable]]:
    """By `UNGROUPED` and `OVERLAP`, their amounts and their shares of the weight.

    The groups, plus what is ungrouped, less the overlap, are the whole. `value` holds the totals of all groups,
    and `days` the time that each was averaged over, if it was.
    """
    groups = [one for one in groups if one.hidden]
    dims = [one.dim for one in groups]
    whole, grouped = _signs(groups, (UNGROUPED, OVERLAP)), _signs(groups, (OVERLAP,))
    parts = {UNGROUPED: whole - grouped, OVERLAP: _signs(groups, ()) - grouped}
    parts = {key: part for key, part in parts.items() if any(key in one.hidden for one in groups)}
    weight = weight.fillna(0)
    all_weight = (weight * whole).sum(dims)
    all_weight = all_weight.where(all_weight > 0)
    shares = {key: (weight * part).sum(dims) / all_weight for key, part in parts.items()}
    if value is None:
        return {}, shares
    value = value.fillna(0)
    if days is not None and (in_time := [one for one in groups if one.dim in days.dims]):
        all_days = (days * _signs(in_time, (UNGROUPED, OVERLAP))).sum([one.dim for one in in_time])
        value = value * days / all_days
    return {key: (value * part).sum(dims).where(all_weight > 0) for key, part in parts.items()}, shares
