"""From a job to its Dataset of numbers."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.grid.totals.amounts import ELEMENT, is_summed_over
from xocean_ml.grid.totals.durations import unknown_period
from xocean_ml.grid.totals.gaps import missing_share
from xocean_ml.grid.totals.groups.grouping import without_hidden
from xocean_ml.grid.totals.groups.years import DAYS_COVERED, YEAR_IS_PARTIAL, partial_flag
from xocean_ml.grid.totals.job import Job, Variables, as_share
from xocean_ml.grid.totals.weighting import Weights, weigh
from xocean_ml.grid.totals.whole.reduction import Reduction, run
from xocean_ml.quantities.door.companions import companion_attrs
from xocean_ml.quantities.door.field import MODELLED_TREND
from xocean_ml.quantities.door.uncertainty import LEVEL, ErrorStructure
from xocean_ml.quantities.provenance import inputs_of, with_inputs

#: The world ocean (NOAA's figures from ETOPO1), in m2 and m3.
OCEAN_AREA, OCEAN_VOLUME = 3.619e14, 1.335e18
_OF_THE_INTERVAL = ("lower", "upper", "std")
#: With no map left, a tilt is one error.
_ONE_ERROR = ErrorStructure("none", 1.0, 0.0, 1.0, 1.0, 1.0)


def _require_sizes(job: Job, weights: Weights) -> None:
    ds, name, kind = job.ds, job.field.name, job.amount.kind
    if not weights.plane.sized:
        raise ValueError(
            f"A total needs {name!r} on a latitude-longitude grid, with bounds on an axis of one cell, or with "
            "its cells' areas in 'cell_measures'. Use mean(), or predict on a grid."
        )
    if kind == "stock" and not weights.depth.sized:
        raise ValueError(f"{name!r} has no total, as an inventory needs a depth axis. mean() works without.")
    if (
        kind != "stock"
        and weights.depth.position.size > 1
        and not is_summed_over(ds.variables[name], "depth")
    ):
        what = "a flux" if kind == "flux" else "an amount per area"
        raise ValueError(
            f"{name!r} has no total, as {what} needs one level: select it. mean() works without."
        )
    if kind == "flux" and not weights.time.sized:
        axes, dims = Axes.of(ds), set(ds.variables[name].dims)
        for clock in (axes.time, axes.month):
            if clock and set(ds.variables[clock].dims) <= dims:
                raise unknown_period(name, clock)


def _weights(job: Job, strict: bool, open_sea: bool) -> Weights:
    kind = job.amount.kind
    weights = weigh(
        job.ds,
        job.field.name,
        job.layout,
        period=job.period,
        as_layer=kind == "stock",
        per_area=kind in ("column", "accumulated"),
        boxed=bool(job.errors),
        open_sea=open_sea,
    )
    doubts = weights.doubts
    if kind == "accumulated":  # Each step's length is in its values already.
        doubts = [doubt for doubt in doubts if doubt is not weights.time.doubt]
        time = replace(weights.time, weights=weights.time.weights.sign(), sized=False)
        weights = replace(weights, time=time)
    if strict and doubts:
        raise doubts[0]
    if kind != "mean":
        job.field.require_coverage()
        _require_sizes(job, weights)
    return weights


def _labelled(job: Job, results: Variables, attrs: dict[str, Any]) -> Variables:
    name = job.name
    if listed := [f"{name}_{suffix}" for suffix in (*_OF_THE_INTERVAL, "tilt") if suffix in results]:
        attrs = attrs | {"ancillary_variables": " ".join(listed)}
    summary = {name: xr.Variable(results["value"].dims, results["value"].data, attrs)}
    further: dict[str, dict[str, Any]] = {suffix: {LEVEL: job.level} for suffix in _OF_THE_INTERVAL}
    further["spread"] = {"long_name": "difference between the two formulas"}
    further["tilt"] = _ONE_ERROR.to_attrs() | job.yearly_ratio
    for suffix, result in results.items():
        if suffix == "outside_share":
            summary[f"{name}_{suffix}"] = as_share(
                result, "share that comes from cells where the model is not applicable"
            )
        elif suffix not in ("value", "extent", "missing"):
            own = companion_attrs(suffix, attrs, name) | further.get(suffix, {})
            summary[f"{name}_{suffix}"] = xr.Variable(result.dims, result.data, own)
    return summary


def _shares(results: Variables, weights: Weights) -> Variables:
    shares, extent = {}, results["extent"]
    if weights.plane.sized:
        whole, size = (OCEAN_VOLUME, "volume") if weights.depth.sized else (OCEAN_AREA, "area")
        label = f"share of the world ocean's {size} that has values"
        shares["sea_share"] = as_share(extent.copy(data=np.minimum(extent.data / whole, 1.0)), label)
    if "missing" in results:
        shares["missing_share"] = as_share(
            results["missing"], "share of the sea that has no value, and so adds nothing"
        )
    return shares


def _kept_coords(job: Job, dims: set[Any]) -> Variables:
    """The coordinates of the dimensions that are left alone."""
    dims = dims - {grouping.dim for grouping in job.layout.groups}
    kept = {
        str(key): coordinate
        for key, coordinate in job.ds.coords.variables.items()
        if coordinate.dims and set(coordinate.dims) <= dims
    }
    if "year" in dims and "year" in kept and YEAR_IS_PARTIAL not in kept and job.layout.clock is None:
        kept[YEAR_IS_PARTIAL] = partial_flag(xr.Variable("year", np.zeros(job.ds.sizes["year"], bool)))
    return kept


def as_numbers(job: Job, strict: bool, open_sea: bool) -> xr.Dataset:
    """One number for each group."""
    weights, amount = _weights(job, strict, open_sea), job.amount
    time = weights.time
    attrs: dict[str, Any] = {"long_name": amount.words}
    attrs |= {MODELLED_TREND: "true"} if MODELLED_TREND in job.field.attrs else {}
    if amount.kind == "flux" and time.sized:
        attrs[DAYS_COVERED] = float(without_hidden(time.lengths, time.groups).values.sum())
    elif amount.kind == "flux":  # With no time at all, the total is a yearly rate.
        amount = amount._replace(scale=amount.scale * 365, units=f"{amount.units} yr-1")
        job = replace(job, amount=amount)
    attrs |= {key: value for key, value in {"units": amount.units, ELEMENT: amount.element}.items() if value}

    extras = job.extras(weights.cells)
    variables, terms = [job.values, *extras.values()], job.terms(extras, time)
    lazy = any(variable.chunks is not None for variable in variables)
    reduction = Reduction(terms, time, weights.depth, weights.plane, job.layout.cellwise, lazy)
    results = run(reduction, variables)
    extent = results["extent"]
    if amount.kind == "flux" or (amount.kind != "mean" and time.dims):
        results["missing"] = missing_share(job.ds, job.field, reduction, extras.get("coverage"), extent)
    elif amount.kind != "mean":
        results["missing"] = extent * 0
    shown = job.shown(results)
    summary = (
        _labelled(job, shown, attrs) | _shares(shown, weights) | job.leftovers(results, time, terms, attrs)
    )
    coords = _kept_coords(job, set(extent.dims)) | job.group_coords(time)
    return with_inputs(xr.Dataset(job.as_ours(summary), coords), inputs_of(job.ds))
