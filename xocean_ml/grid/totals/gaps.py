"""Where a field lacks values at sea, as opposed to over land."""

import json
from dataclasses import replace

import numpy as np
import xarray as xr

from xocean_ml.compute.blocks import is_lazy, pointwise
from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.grid.totals.groups import Grouping
from xocean_ml.grid.totals.terms import PLAIN_SUM
from xocean_ml.grid.totals.weighting import single_line
from xocean_ml.grid.totals.whole.reduction import Reduction, run
from xocean_ml.quantities.door.field import DERIVED_FROM, Field
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import identify
from xocean_ml.quantities.time.pairing import on_time_axis


def sources_of(ds: xr.Dataset, field: Field) -> dict[str, xr.Variable]:
    """By quantity, the inputs of one of our fields that the Dataset still has on the same cells."""
    inputs, horizontal = Inputs(ds, guard=False), set(Axes.of(ds).horizontal)
    listed = [name for name in json.loads(field.attrs.get(DERIVED_FROM, "[]")) if name in ds.data_vars]
    fields = [name for name in listed if horizontal <= set(ds.variables[name].dims)]
    quantities = {identify(name, ds.variables[name].attrs): name for name in fields}
    read = [
        inputs.read(name, quantity, "1" if quantity.name == "ice" else None)
        for quantity, name in quantities.items()
    ]
    *aligned, _ = on_time_axis(ds, [*read, field.values])
    return {
        quantity.name: values
        for quantity, values in zip(quantities, aligned, strict=True)
        if set(values.dims) <= set(field.values.dims)
    }


def _known_in_block(block: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    return ~np.isnan(np.fmax.reduce(block, axes, keepdims=True, initial=np.nan))


def _ever_known(values: xr.Variable, steps: list[str]) -> xr.Variable:
    """As `notnull().any(steps)`, in one pass."""
    if not steps or values.dtype.kind != "f":
        return values.notnull().any(steps)
    axes, data = values.get_axis_num(steps), values.data
    if is_lazy(values):
        chunks = [(1,) * len(sizes) if axis in axes else sizes for axis, sizes in enumerate(data.chunks)]
        meta = np.empty((0,) * values.ndim, bool)
        known = data.map_blocks(_known_in_block, axes, chunks=tuple(chunks), meta=meta).any(
            axes, split_every=64
        )
    else:
        known = _known_in_block(data, axes).any(axes)
    return xr.Variable([dim for dim in values.dims if dim not in steps], known)


def sea_cells(ds: xr.Dataset, field: Field, steps: tuple[str, ...]) -> xr.Variable:
    """The cells in which a field, or the sea surface temperature behind it, has a value at any step."""
    inputs = Inputs(ds, guard=False)
    known = [field.values]
    for name in json.loads(field.attrs.get(DERIVED_FROM, "[]")):
        source = ds.variables.get(name)
        if source is None or not set(source.dims) <= set(field.values.dims):
            continue
        if identify(name, source.attrs).name in ("sst", "temperature"):
            known.append(inputs.read(name, "sst", None))
    ever = [_ever_known(values, [dim for dim in steps if dim in values.dims]) for values in known]
    return ever[0] if len(ever) == 1 else ever[0] | ever[1]


def sea_weights(
    ds: xr.Dataset, field: Field, steps: tuple[str, ...], share: xr.Variable | None
) -> xr.Variable:
    """1 at sea and 0 on land, times the most that each cell's `share` is at any step."""
    sea = sea_cells(ds, field, steps).astype(np.float32)
    return sea if share is None else sea * share.fillna(0).max([dim for dim in steps if dim in share.dims])


def _lacking(extent: np.ndarray, whole: np.ndarray) -> list[np.ndarray]:
    missing = 1 - extent / np.where(whole > 0, whole, np.nan)
    return [np.where(missing < 1e-9, 0.0, missing)]


def lacking(extent: xr.Variable, whole: xr.Variable, cellwise: list[Grouping]) -> xr.Variable:
    """The share of a whole that has no values. A cell without values may have no class, so it is of them all."""
    if cellwise:
        extent = extent.sum([grouping.dim for grouping in cellwise], skipna=False)
    return pointwise(_lacking, [extent, whole])[0]


def missing_share(
    ds: xr.Dataset, field: Field, reduction: Reduction, share: xr.Variable | None, extent: xr.Variable
) -> xr.Variable:
    """The share of the sea's area or volume, over time, in which a field has no value.

    `share` weights each cell, and `extent` is the mean area or volume that has values.
    """
    sea = sea_weights(ds, field, reduction.time.dims, share)
    summing = replace(
        reduction, terms=PLAIN_SUM, time=single_line(), cellwise=[], lazy=sea.chunks is not None
    )
    return lacking(extent, run(summing, [sea])["value"], reduction.cellwise)
