"""From a job with `over=` to its Dataset of maps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.chemistry.gases import GAS, MOLAR_MASS
from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.grid.geometry.marking import marked
from xocean_ml.grid.geometry.sizes import areas, measure
from xocean_ml.grid.totals.amounts import SUMMED_OVER
from xocean_ml.grid.totals.durations import unknown_period
from xocean_ml.grid.totals.gaps import lacking, sea_weights
from xocean_ml.grid.totals.job import Job, Variables, as_share
from xocean_ml.grid.totals.over.running import run_over
from xocean_ml.grid.totals.over.structure import remaining
from xocean_ml.grid.totals.terms import PLAIN_MEAN, PLAIN_SUM
from xocean_ml.grid.totals.weighting import Line, depth_line, single_line, time_line
from xocean_ml.quantities.cf import QUANTITY, measure_name, measure_names, metadata
from xocean_ml.quantities.door.edits import NEVER_NEGATIVE
from xocean_ml.quantities.door.field import DERIVED_FROM, MODELLED_TREND, SOURCE, Field, portable
from xocean_ml.quantities.door.uncertainty import LEVEL
from xocean_ml.quantities.marks import new_marks
from xocean_ml.quantities.provenance import Step, attrs_after
from xocean_ml.quantities.time.periods import AVERAGING_PERIOD, period_text

AXES = ("depth", "time")
_OF_THE_STEPS = ("time_coverage", "temporal_range", "frequency", AVERAGING_PERIOD)
_OF_LABELS = ("flag_values", "flag_meanings", "flag_masks")


def axes_in(over: Any) -> tuple[str, ...]:
    """The axes that `over=` names. A climatology's time axis is its `month`."""
    if over is None:
        return ()
    named = list(over) if isinstance(over, Sequence) and not isinstance(over, str) else [over]
    if not named or not all(isinstance(axis, str) and axis in (*AXES, "month") for axis in named):
        raise ValueError(
            f"over= takes 'depth', 'time' or a list of both, not {over!r}. Leave it out to reduce the map too."
        )
    return tuple(dict.fromkeys("time" if axis == "month" else axis for axis in named))


def _require_axes(job: Job, axes: tuple[str, ...]) -> None:
    name, layout, kind = job.field.name, job.layout, job.amount.kind
    plane = layout.plane.sizes.keys()
    of_places = [one for one in layout.cellwise if set(one.classes.dims) <= plane] + layout.plane.groups
    is_in_time = layout.clock is not None and plane.isdisjoint(job.ds.variables[layout.clock].dims)
    if "time" in axes and not (is_in_time or layout.time.sizes or job.period):
        raise ValueError(
            f"over='time' needs {name!r} along a time or month axis. Leave over= out, or grid samples with tracer.bin."
        )
    depth = Axes.of(job.ds).depth
    if "depth" in axes and not (layout.depth.sizes or (depth and not job.ds.variables[depth].ndim)):
        raise ValueError(
            f"over='depth' needs {name!r} on depth levels. Leave over= out, or grid samples with tracer.bin."
        )
    if of_places:
        raise ValueError(
            f"over= keeps the map, and {of_places[0].dim!r} only divides the map. "
            "Take the mean or total by it of the result."
        )
    if kind not in ("mean", "flux", "stock"):
        raise ValueError(f"{name!r} is an amount per area already. Use total() without over=, or mean().")
    if kind == "stock" and "depth" not in axes and not layout.depth.groups:
        raise ValueError(
            f"{name!r} is a concentration, which has no total over time. Use mean(over='time'), or "
            "total(over=['depth', 'time']) for its mean column inventory."
        )
    if kind == "flux" and "depth" in axes:
        raise ValueError(f"{name!r} is a flux, which has no total over depth. Use over='time', or mean().")


def _lines(job: Job, axes: tuple[str, ...], strict: bool) -> tuple[Line, Line, xr.Variable | None]:
    """Time and depth, and any thickness that is stated for each cell. An axis that `by` divides is reduced."""
    ds, name, layout, kind = job.ds, job.field.name, job.layout, job.amount.kind
    time, depth, thickness = single_line(), single_line(), None
    if "time" in axes or layout.time.groups:
        time = time_line(ds, name, layout, job.period, bool(job.errors))
    elif job.period:
        raise ValueError("period= has no effect, as time is not reduced. Remove it, or add 'time' to over=.")
    if "depth" in axes or layout.depth.groups:
        depth, thickness = depth_line(ds, name, layout, as_layer=kind == "stock")
    if thickness is not None and measure(ds, "volume", name) is not None:
        found = areas(ds, name)
        if not found.sized or found.doubts:
            raise ValueError(
                f"The cells of {name!r} have volumes, but no known areas. Add those to its 'cell_measures'."
            )
        thickness = thickness / found.weights.where(found.weights > 0)
    if strict and (doubt := time.doubt or depth.doubt):
        raise doubt
    if kind == "flux" and not time.sized:
        raise unknown_period(name, layout.clock or "year")
    if kind == "stock" and not depth.sized:
        raise ValueError(f"The one level of {name!r} has no known thickness. Give its depth bounds.")
    return time, depth, thickness


def _attrs(job: Job, time: Line, depth: Line) -> dict[str, Any]:
    kind, before = job.amount.kind, portable(job.field.attrs)
    attrs = {key: value for key, value in before.items() if key not in (DERIVED_FROM, *_OF_LABELS)}
    if kind != "mean":
        attrs = {
            key: value
            for key, value in before.items()
            if key in (GAS, MOLAR_MASS, QUANTITY, AVERAGING_PERIOD, MODELLED_TREND)
        }
        attrs |= {"units": job.amount.units, SUMMED_OVER: "time" if kind == "flux" else "depth"}
    elif attrs.get(SUMMED_OVER) == "time" and time.dims:
        del attrs[SUMMED_OVER]
    methods = [str(attrs.get("cell_methods", ""))] if not time.dims else []
    if depth.dims or kind == "stock":
        methods.append("depth: mean" if kind == "mean" else "depth: sum")
    if time.dims or kind == "flux":
        methods.append("time: sum" if kind == "flux" else "time: mean")
    if time.dims and not any(one.dim in ("month", "time") for one in time.groups):
        attrs.pop(AVERAGING_PERIOD, None)
        attrs |= {AVERAGING_PERIOD: period_text(float(time.lengths.max()))} if time.sized else {}
    attrs |= {"cell_methods": said} if (said := " ".join(filter(None, methods))) else {}
    return attrs | {"long_name": job.amount.words, SOURCE: job.verb}


def _companions(job: Job, shown: Variables, time: Line, depth: Line) -> Variables:
    attrs: dict[str, dict[str, Any]] = {suffix: {LEVEL: job.level} for suffix in ("lower", "upper", "std")}
    attrs["std"] |= {key: value for key, value in job.std_attrs.items() if key == NEVER_NEGATIVE}
    attrs["tilt"] = job.yearly_ratio
    for suffix, error in job.errors.items():
        attrs[suffix] = attrs.get(suffix, {}) | remaining(suffix, error, time, depth).to_attrs()
    return {
        suffix: xr.Variable(result.dims, result.data, attrs.get(suffix))
        for suffix, result in shown.items()
        if suffix not in ("value", "extent")
    }


def _frame(job: Job, reduced: tuple[str, ...], dims: set[Any]) -> xr.Dataset:
    """The coordinates, bounds and cell sizes that still describe the result."""
    ds, axes = job.ds, Axes.of(job.ds)
    ours = {*ds.coords, axes.lat, axes.lon, axes.depth, axes.time} - {job.name, *measure_names(ds)}
    taken = {key for one in job.layout.groups for key in one.coords}
    kept = [
        key
        for key, variable in ds.variables.items()
        if key in ours - taken and set(variable.dims) <= dims and set(variable.dims).isdisjoint(reduced)
    ]
    bounds = [edges for key, edges in metadata(ds).bounds.items() if key in kept]
    coords = {
        key: ds.variables[key] for key in (*kept, *bounds) if set(ds.variables[key].dims).isdisjoint(reduced)
    }
    stale = _OF_THE_STEPS if job.layout.time.sizes.keys() & set(reduced) else ()
    attrs = attrs_after(ds, Step(job.verb))
    return xr.Dataset(
        None, coords, {key: value for key, value in attrs.items() if not str(key).startswith(stale)}
    )


def _measures(job: Job, time: Line, depth: Line) -> dict[tuple[str, str], xr.Variable]:
    """By kind and name, the stated sizes of the cells that remain. One that changes becomes its mean in time."""
    kinds = ["area"] if depth.dims or job.amount.kind != "mean" else ["area", "thickness", "volume"]
    found = {}
    for kind in kinds:
        if key := measure_name(job.ds, kind, job.field.name):
            sizes = stated = job.ds.variables[key]
            if not set(stated.dims).isdisjoint(time.dims):
                sizes = run_over(PLAIN_MEAN, time, single_line(), [], [stated])["value"]
                sizes = job.shown({"value": sizes})["value"]
            found[kind, key] = xr.Variable(sizes.dims, sizes.data, stated.attrs)
    return found


def _layers(job: Job, depth: Line, thickness: xr.Variable) -> Variables:
    """For ranges of depth: their edges, and for a mean the thickness that has values, by which it adds up."""
    coords: Variables = {}
    for ranges in depth.groups:
        if ranges.edges is not None and np.isfinite(ranges.edges).all():
            coords |= new_marks(
                "depth", xr.Variable("depth", ranges.edges[1:]), ranges.edges[:-1], np.diff(ranges.edges)
            )
        if ranges.edges is not None and job.amount.kind == "mean" and depth.sized:
            attrs = {
                "standard_name": "cell_thickness",
                "long_name": "thickness that has values",
                "units": "m",
            }
            coords["cell_thickness"] = xr.Variable(thickness.dims, thickness.data, attrs)
    return coords


def as_maps(job: Job, axes: tuple[str, ...], strict: bool) -> xr.Dataset:
    """One map for each group."""
    _require_axes(job, axes)
    time, depth, thickness = _lines(job, axes, strict)
    reduced, is_mean, cellwise = (*time.dims, *depth.dims), job.amount.kind == "mean", job.layout.cellwise
    # The result is for the sea part of each cell, and its coverage says how large that is.
    coverage = job.extras(None).get("coverage")
    if coverage is not None:
        coverage = coverage.fillna(0).max([dim for dim in reduced if dim in coverage.dims])
        thickness = (1.0 if thickness is None else thickness) / coverage.where(coverage > 0)
    extras = job.extras(thickness)
    terms = job.terms(extras, time, of_maps=True)
    results = run_over(terms, time, depth, cellwise, [job.values, *extras.values()])
    shown, attrs = job.shown(results), _attrs(job, time, depth)
    value, companions = shown["value"], _companions(job, shown, time, depth)
    if coverage is not None:
        share = coverage * shown["extent"] if is_mean and not depth.dims else coverage
        share = share.set_dims(dict(value.sizes)).where(value.notnull(), 0.0)
        companions["coverage"] = xr.Variable(share.dims, share.data)
    measures = _measures(job, time, depth)
    if measures:
        attrs["cell_measures"] = " ".join(f"{kind}: {key}" for kind, key in measures)
    variables = Field(job.name, value, attrs, companions, lost_coverage=job.field.lost_coverage).variables()
    variables |= job.leftovers(results, time, terms, attrs)
    if time.dims and not is_mean:
        whole = xr.Variable((), 1.0)
        if depth.dims:
            sea = sea_weights(job.ds, job.field, time.dims, extras.get("coverage"))
            whole = run_over(PLAIN_SUM, single_line(), depth, [], [sea])["value"]
        missing = job.shown({"missing": lacking(results["extent"], whole, cellwise)})["missing"]
        label = "share of the period that has no value, and so adds nothing"
        variables["missing_share"] = as_share(
            missing.where(missing < 1).transpose(*value.dims, missing_dims="ignore"), label
        )
    frame = _frame(job, reduced, set(value.dims))
    coords = job.group_coords(time) | _layers(job, depth, shown["extent"])
    coords |= {key: sizes for (_, key), sizes in measures.items()}
    return marked(frame.assign_coords(coords).assign(job.as_ours(variables)))
