"""The `mean` and `total` verbs."""

from collections.abc import Sequence

import pandas as pd
import xarray as xr

from xocean_ml.chemistry.density import with_water_properties
from xocean_ml.grid.geometry.axes import level_dim, with_one_version
from xocean_ml.grid.totals.amounts import ELEMENT, Amount, total_of
from xocean_ml.grid.totals.durations import period_days
from xocean_ml.grid.totals.groups import By
from xocean_ml.grid.totals.job import Job
from xocean_ml.grid.totals.layout import lay_out
from xocean_ml.grid.totals.over.maps import as_maps, axes_in
from xocean_ml.grid.totals.whole.numbers import as_numbers
from xocean_ml.quantities.door.companions import VALUE_COMPANIONS
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import check_name, find, identify
from xocean_ml.quantities.units import normalise

__all__ = ["ELEMENT", "mean", "summarise", "total"]

Over = str | Sequence[str] | None
_EXTRAS = ("coverage", "applicable", "std", "tilt", "alternative")


def _prepared(ds: xr.Dataset, name: str) -> tuple[xr.Dataset, str]:
    ds = with_water_properties(ds, [check_name(name)])
    found = name if name in ds.variables else find(ds, name)
    if stacked := [dim for dim in ds.variables[found].dims if isinstance(ds.indexes.get(dim), pd.MultiIndex)]:
        ds = ds.unstack(stacked)  # Stacked cells are no samples: they have sizes.
    if ds.variables[found].size == 0:
        raise ValueError(f"{found!r} is empty. Check the selection that made it.")
    return with_one_version(ds), found


def _owner(ds: xr.Dataset, name: str) -> str:
    """An interval's end holds the quantity of its variable."""
    parent, _, suffix = name.rpartition("_")
    return parent if suffix in VALUE_COMPANIONS and parent in ds.variables else name


def summarise(
    ds: xr.Dataset,
    name: str,
    by: By = None,
    period: str | None = None,
    *,
    over: Over = None,
    summing: bool = False,
    strict: bool = True,
) -> xr.Dataset:
    """`mean` or `total`. A figure need not be `strict` about weights that are in doubt."""
    ds, found = _prepared(ds, name)
    axes, attrs, owner = axes_in(over), ds.variables[found].attrs, _owner(ds, found)
    quantity = identify(owner, ds.variables[owner].attrs)
    units = normalise(str(attrs["units"]), quantity) if "units" in attrs else None
    amount = Amount("mean", None, 1.0, units, "mean of")
    if summing:
        amount, quantity = total_of(found, units, quantity, ds.variables[owner], per_area=bool(axes))
    amount = amount._replace(words=f"{amount.words} {attrs.get('long_name', quantity.long_name)}")
    if (
        amount.kind == "flux"
        and (level := level_dim(ds)) in ds.variables[found].dims
        and ds.sizes[level] == 1
    ):
        ds = ds.isel({level: 0})

    field = Inputs(ds, guard=False).field(found, quantity, amount.summed_in, _EXTRAS)
    job = Job(ds, name, field, amount, lay_out(ds, found, by, "time" in axes), period_days(period))
    if axes:
        return as_maps(job, axes, strict)
    return as_numbers(job, strict, open_sea=quantity.open_sea_only and not summing)


def mean(
    ds: xr.Dataset, name: str, by: By = None, over: Over = None, *, period: str | None = None
) -> xr.Dataset:
    """The mean of a variable, weighted by true area or volume and by time. Samples count equally.

    Parameters
    ----------
    name
        The variable.
    by
        "month", "season", "year", "time", "hemisphere", "lat" (10-degree bands), "depth" (0, 250, 1000, 2000 m
        and below), "basin", the name of a variable of labels, a DataArray of labels, a regionmask mask,
        polygons (a `regionmask.Regions`, a GeoDataFrame or a file's path), or a list of these. A mapping sets
        the details: `{"lat": 5}`, `{"depth": [0, 100, 1000]}`, `{"basin": -50}` for the Southern Ocean's limit,
        `{"month": {"winter": [12, 1, 2]}}` for your own seasons, `{"province": mask}` to name a mask's groups,
        or `{"sst": [0, 10, 20]}` for classes of any variable, in its own units. "sigma0" (kg m-3),
        "potential_temperature" (degC) and "aou" (umol kg-1) are computed if the Dataset lacks them.
    over
        "depth", "time" or both: reduce only these axes, and any that `by` divides, and keep the map.
    period
        The length of each time step, such as "P1M", "P8D" or "PT6H", where the data do not show it.

    Returns
    -------
    xarray.Dataset
        `name` and `sea_share`, the share of the world ocean that has values. Where the variable's
        companions allow, also `<name>_lower`, `_upper` and `_std` (with errors correlated as the model
        found them), `_tilt` (the shift from one standard error of the model's trend), `_outside_share` (from
        cells where the model is not applicable), and `_alternative` and `_spread` (the other formula's result,
        and its distance from this one). `ungrouped_share` and `overlap_share` show what is in no group or in
        several. Years have the coordinate `year_is_partial`, and years and seasons `days_covered`.
        With `over`, the result is a map with the usual companions.

    Examples
    --------
    >>> grid = xo.sample_grid()
    >>> grid.tracer.mean("sst", by=["season", "hemisphere"]).sst.shape
    (4, 2)
    >>> grid.tracer.mean("sst", over="time").sst.dims
    ('lat', 'lon')
    """
    return summarise(ds, name, by, period, over=over)


def total(
    ds: xr.Dataset, name: str, by: By = None, over: Over = None, *, period: str | None = None
) -> xr.Dataset:
    """The total of a flux over the period covered, or the inventory of a concentration.

    The flux of DMS comes in Tg S, of CO2 in Pg C, of N2O in Tg N, and of methane or your own `Gas` in Tg of the
    gas; the attribute `element` says which. The inventory of an activity comes in PBq, and anything else in
    Tmol (or Tg, if it was given as a mass). A flux with no month or time is given per year.

    Parameters
    ----------
    name
        A flux per area, a concentration, or an amount per area.
    by, period
        As for `mean`.
    over
        "depth" for column inventories, "time" for what a flux amounts to over the period, or both for
        time-mean column inventories. These are maps in mol m-2 (or g m-2, or Bq m-2), whose `total` is the whole.

    Returns
    -------
    xarray.Dataset
        As for `mean`, with `missing_share`: the share of the sea that has no value at a step, although it has
        one at another or has a temperature. The groups, plus any `<name>_ungrouped`, less any `<name>_overlap`,
        add up to the whole.

    Examples
    --------
    >>> grid = xo.sample_grid()
    >>> grid["rain"] = (grid.sst * 0 + 1).drop_attrs(deep=False).assign_attrs(units="mmol m-2 d-1")
    >>> round(float(grid.tracer.total("rain", over="time").rain.max()), 3)
    0.365
    """
    return summarise(ds, name, by, period, over=over, summing=True)
