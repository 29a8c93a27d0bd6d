"""A Dataset on another grid."""

import math
from typing import Literal

import numpy as np
import xarray as xr

from xocean_ml.grid.geometry.axes import Axes, grid_axes, level_dim, with_one_version
from xocean_ml.grid.geometry.resolution import Resolution, regular_grid, target_coordinates
from xocean_ml.grid.geometry.sizes import wet_share
from xocean_ml.grid.regrid.remapping import Remap
from xocean_ml.grid.regrid.weights import Weights, axis_weights, horizontal_weights, unchanged
from xocean_ml.quantities.cf import measure_names, metadata
from xocean_ml.quantities.door.companions import WHOLE_CELL, owners
from xocean_ml.quantities.door.field import Field
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import plain
from xocean_ml.quantities.provenance import Step, with_step

_LEAST_SHARE = {"bilinear": 0.5, "conservative": 0.0, "nearest": 0.0}
#: The most values that one variable may have in memory.
MAX_VALUES = 4_000_000_000


class _Regridder:
    """The weights between two grids, made when first needed, and the dimensions to which they apply."""

    def __init__(self, source: xr.Dataset, target: xr.Dataset) -> None:
        self.source, self.target = source, target
        self.old, self.new = grid_axes(source, "Dataset").horizontal, grid_axes(target, "target").horizontal
        self.old_level, self.new_level = level_dim(source), level_dim(target)
        if not (self.old_level and self.new_level):
            self.old_level = self.new_level = None
        self._weights: dict[str, Weights] = {}

    def _weights_for(self, method: str) -> Weights:
        if method not in self._weights:
            levels = (
                axis_weights(self.source, self.target, "depth", method) if self.old_level else unchanged(1)
            )
            self._weights[method] = Weights(levels, *horizontal_weights(self.source, self.target, method))
        return self._weights[method]

    def __call__(
        self,
        field: xr.Variable,
        method: str,
        result: str = "mean",
        least: float = 0.0,
        coverage: xr.Variable | None = None,
    ) -> list[xr.Variable]:
        """The outputs of a `Remap`, with the dimensions in the field's own order."""
        in_depth = self.old_level in field.dims
        old = (self.old_level, *self.old) if in_depth else self.old
        new = (self.new_level, *self.new) if in_depth else self.new
        leading = [dim for dim in field.dims if dim not in old]
        if clash := set(leading) & set(new):
            raise ValueError(f"{clash.pop()!r} is a dimension of the target and of the data. Rename one.")
        sizes = {dim: self.source.sizes[dim] for dim in (*leading, *old)}
        arrays = [array.set_dims(sizes).data for array in (field, coverage) if array is not None]
        count = math.prod(field.sizes[dim] for dim in leading) * math.prod(self.target.sizes[d] for d in new)
        if field.chunks is None and count > MAX_VALUES:
            raise ValueError(
                f"Each variable would hold {count:.2g} values. Call ds.chunk() to regrid lazily."
            )
        weights = self._weights_for(method)
        if not in_depth:
            weights = weights._replace(levels=unchanged(1))
            arrays = [array[..., None, :, :] for array in arrays]
        # Sums over float32 means would not keep an integral.
        single = field.dtype == np.float32 and (method != "conservative" or result == "heaviest")
        shape = self.target.sizes[self.new[0]], self.target.sizes[self.new[1]]
        outputs = Remap(weights, shape, np.float32 if single else np.float64, result, least)(*arrays)
        renamed: dict[object, object] = dict(zip(old, new, strict=True))
        order = [str(renamed.get(dim, dim)) for dim in field.dims]
        return [
            xr.Variable((*leading, *new), output if in_depth else output[..., 0, :, :]).transpose(..., *order)
            for output in outputs
        ]

    def labels(self, field: xr.Variable, method: str) -> xr.Variable:
        """The nearest label; where that cell has none, the one with the most weight."""
        (nearest,) = self(field, "nearest", "heaviest")
        if method == "nearest" or field.dtype.kind != "f":
            return nearest
        return nearest.fillna(self(field, method, "heaviest")[0])


def _regrid_field(regridder: _Regridder, field: Field, method: str, least: float, whole_cell: bool) -> Field:
    """A field and its companions on the target."""
    conservative, present = method == "conservative", field.values.notnull
    coverage = field.companions.get("coverage")
    weights = coverage
    if conservative:
        field.require_coverage()
        if (wet := wet_share(regridder.source, field.name)) is not None:
            weights = wet if coverage is None else wet * coverage

    def regrid_values(values: xr.Variable) -> tuple[xr.Variable, xr.Variable | None]:
        """The means, and for "conservative" the share of each cell that has values."""
        if not conservative:
            return regridder(values, method, least=least)[0], None
        fitting = weights if weights is not None and {*weights.dims} <= {*values.dims} else None
        mean, share = regridder(values, method, "mean and share", least, fitting)
        return mean, share

    if field.is_flag:
        values, share = regridder.labels(field.values, method), None
    else:
        values, share = regrid_values(field.values)
    reached = None
    if share is not None and whole_cell:
        reached = regridder(xr.ones_like(field.values, np.float32), method)[0].notnull()

    def diluted(mean: xr.Variable) -> xr.Variable:
        if share is None or reached is None:
            return mean
        return (mean * share).where(share > 0, 0).where(reached)

    def move(companion: xr.Variable, is_label: bool) -> xr.Variable:
        if is_label:
            return regridder.labels(companion.where(present()), method).where(values.notnull())
        mean, _ = regrid_values(companion)
        return diluted(mean)

    moved = field.moved(diluted(values), move)
    if share is not None:
        if whole_cell:
            return moved
        attrs = {WHOLE_CELL: 1.0} if coverage is None or WHOLE_CELL in coverage.attrs else {}
        return moved.with_companions(coverage=xr.Variable(share.dims, share.data, attrs))
    if coverage is not None:
        return moved.with_companions(
            coverage=regridder(coverage.where(present()), method)[0].where(values.notnull(), 0)
        )
    return moved


def _target_grid(ds: xr.Dataset, target: xr.Dataset | xr.DataArray | Resolution) -> xr.Dataset:
    if isinstance(target, xr.DataArray):
        target = target.coords.to_dataset()
    if not isinstance(target, xr.Dataset):
        return regular_grid(target, ds)
    target = plain(target)
    axes = Axes.of(target)
    if not axes.lat and not axes.lon and level_dim(target):
        return target.assign_coords(target_coordinates(ds, levels=False))
    return target


def regrid(
    ds: xr.Dataset,
    target: xr.Dataset | Resolution,
    method: Literal["bilinear", "conservative", "nearest"] = "bilinear",
    *,
    min_coverage: float | None = None,
    whole_cell: bool = False,
) -> xr.Dataset:
    """The Dataset on another grid, with that grid's bounds as coordinates. Dask in, dask out.

    Missing values, fills and land are left out of every average, cells beyond the source are missing, and a
    global source is periodic. Flags take the nearest label. Cell areas and volumes, and the `_count` and
    `_spread` companions, are dropped.

    Parameters
    ----------
    ds
        A rectilinear or curvilinear grid. Curvilinear ones need xESMF, except for "nearest".
    target
        A Dataset, whose depth levels are taken too if both have some; or a resolution in degrees, one number
        or (latitude, longitude), for a grid that covers the source. At most 250 million cells.
    method
        "conservative" keeps the integral over the sea: each value is the mean of the covered part of its
        cell, and `<name>_coverage` is that part's share, which totals and later regridding use as a weight.
    min_coverage
        The least share, from 0 to 1, of a cell's weight that must fall on cells with values. By default 0.5
        for "bilinear", which leaves the coast where it is, and 0 for "conservative", which loses nothing.
    whole_cell
        With "conservative": means over the whole cell, counting land as zero, and no coverage. For emissions.

    Returns
    -------
    xarray.Dataset
        The variables and their companions on the target's cells, in their own units.

    Examples
    --------
    >>> fine = xo.sample_grid()[["sst"]]
    >>> coarse = fine.tracer.regrid(10, "conservative")
    >>> coarse.sst.shape
    (12, 18, 36)
    >>> bool(np.isclose(coarse.tracer.mean("sst").sst, fine.tracer.mean("sst").sst))
    True
    """
    if method not in _LEAST_SHARE:
        raise ValueError(f"method={method!r} is unknown. Use 'bilinear', 'conservative' or 'nearest'.")
    least = _LEAST_SHARE[method] if min_coverage is None else min_coverage
    if not 0 <= least <= 1:
        raise ValueError(f"min_coverage={min_coverage!r} must be a share from 0 to 1.")
    if whole_cell and (method != "conservative" or least):
        raise ValueError("whole_cell=True needs method='conservative' and no min_coverage.")
    grid_axes(ds, "Dataset")
    ds = with_one_version(ds)
    regridder = _Regridder(ds, _target_grid(ds, target))

    moved = {*regridder.old, regridder.old_level}
    staying = ds.drop_vars([name for name, variable in ds.variables.items() if moved & {*variable.dims}])
    axes = Axes.of(ds)
    handled = {*owners(ds), *metadata(ds).bounds.values(), *measure_names(ds), axes.lat, axes.lon}
    handled |= {axes.depth} if regridder.old_level else set()
    inputs = Inputs(ds, guard=False)
    variables: dict[str, xr.Variable] = {}
    for name in map(str, ds.data_vars):
        if name in staying.variables or name in handled:
            continue
        if (dtype := ds.variables[name].dtype).kind not in "fiub":
            raise ValueError(f"{name!r} holds {dtype} values, which cannot be regridded. Drop it.")
        moved_field = _regrid_field(regridder, inputs.field(name, mend=True), method, least, whole_cell)
        found = moved_field.variables()
        if taken := (found.keys() - {name, *moved_field.names.values()}) & ds.variables.keys():
            raise ValueError(f"The Dataset already has {min(taken)!r}, which regrid would add. Rename it.")
        variables |= found

    coords = target_coordinates(regridder.target, levels=regridder.new_level is not None)
    result = staying.assign(variables).assign_coords(coords)
    result.encoding = {}
    result.attrs = {key: value for key, value in ds.attrs.items() if not str(key).startswith("geospatial_")}
    return with_step(result, Step("regrid", method))
