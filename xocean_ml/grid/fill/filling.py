"""Gaps at sea, filled from the water around them and flagged."""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import xarray as xr

from xocean_ml.compute.blocks import frozen
from xocean_ml.compute.threads import map_threads, serial
from xocean_ml.grid.fields import field_names
from xocean_ml.grid.fill.kernel import nearest_by_sea, radial_basis, with_margin
from xocean_ml.grid.geometry.axes import Axes, level_dim
from xocean_ml.grid.geometry.locating import Locator, check_distance, ordering
from xocean_ml.grid.geometry.sphere import unit_vectors
from xocean_ml.quantities.cf import is_amount, is_flag
from xocean_ml.quantities.door.companions import COMPANIONS, flag_attrs
from xocean_ml.quantities.door.field import Field, put
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.lookup import find, identify, loaded
from xocean_ml.quantities.provenance import Step, with_step
from xocean_ml.quantities.table import ALSO_OVER_LAND


@dataclass(frozen=True)
class _Filler:
    """Fills maps on the last two axes of an array."""

    positions: np.ndarray
    wraps: bool
    max_distance: float
    method: str

    def _fill_map(self, values: np.ndarray, sea: np.ndarray) -> None:
        at_sea = sea.ravel()
        known = np.isfinite(values) & at_sea
        geometry = (with_margin(sea, self.wraps), frozen(self.positions), self.max_distance)
        gaps, sources = nearest_by_sea(known, at_sea & ~known, *geometry)
        found = values[sources]
        if self.method == "rbf":
            smooth = radial_basis(frozen(values), known, *geometry, gaps)
            found = np.where(np.isnan(smooth), found, smooth)
        values[gaps] = found

    def __call__(self, values: np.ndarray, sea: np.ndarray) -> np.ndarray:
        values, sea = np.broadcast_arrays(values, sea)
        result = np.array(values, order="C")
        map_threads(lambda at: self._fill_map(result[at].ravel(), sea[at]), np.ndindex(result.shape[:-2]))
        return result

    def in_task(self, values: np.ndarray, sea: np.ndarray) -> np.ndarray:
        with serial():
            return self(values, sea)

    def apply(self, field: xr.Variable, sea: xr.Variable, dims: tuple[str, ...]) -> xr.Variable:
        arrays = [v if v.chunks is None else v.chunk(dict.fromkeys(dims, -1)) for v in (field, sea)]
        return xr.apply_ufunc(
            self if all(array.chunks is None for array in arrays) else self.in_task,
            *arrays,
            input_core_dims=[dims, dims],
            output_core_dims=[dims],
            dask="parallelized",
            output_dtypes=[field.dtype],
        ).transpose(*field.dims)


def _anywhere(mask: xr.Variable, kept: set[object]) -> xr.Variable:
    return mask.any([dim for dim in mask.dims if dim not in kept])


def _given_sea(ds: xr.Dataset, sea: xr.DataArray | str) -> xr.Variable:
    if not isinstance(sea, xr.DataArray | str):
        raise TypeError(f"sea= takes a DataArray or a variable's name, not {type(sea).__name__}.")
    mask = ds[find(ds, sea)] if isinstance(sea, str) else sea
    try:
        mask = mask.reindex_like(ds) if _same_labels(ds, mask) else mask
        xr.align(ds, mask, join="exact", copy=False)
    except ValueError as error:
        raise ValueError("The sea mask lies on other cells than the Dataset. Regrid it first.") from error
    if not {*Axes.of(ds).horizontal} <= {*mask.dims} or mask.dtype.kind not in "fiub":
        raise ValueError(
            f"The sea mask must be true or false along {Axes.of(ds).horizontal}. Rename or convert it."
        )
    return mask.variable.notnull() & (mask.variable != 0)


def _same_labels(ds: xr.Dataset, mask: xr.DataArray) -> bool:
    """Whether the mask has every label of the Dataset, in whatever order."""
    shared = [dim for dim in mask.indexes if dim in ds.indexes]
    return all(ds.indexes[dim].isin(mask.indexes[dim]).all() for dim in shared)


def _default_sea(ds: xr.Dataset, level: str | None) -> xr.Variable:
    """The sea for fields on the given levels, or for fields without any."""
    inputs, horizontal = Inputs(ds), {*Axes.of(ds).horizontal}
    if inputs.has("elevation") and horizontal <= {*(elevation := inputs.get("elevation")).dims}:
        return elevation < (-loaded(inputs.get("depth")) if level else 0)
    needed = horizontal | ({level} if level else set())
    reader = Inputs(ds, guard=False)
    maps = [
        name
        for name in field_names(ds)
        if is_amount(ds.variables[name]) and needed <= {*ds.variables[name].dims}
    ]
    marine = [name for name in maps if identify(name, ds.variables[name].attrs).name not in ALSO_OVER_LAND]
    masks = [
        _anywhere(reader.field(name, suffixes=()).values.notnull(), {*needed}) for name in marine or maps
    ]
    return functools.reduce(operator.or_, masks)


def _neighbouring_steps(ds: xr.Dataset, clock: str) -> list[np.ndarray]:
    """The index of the step before and after each; its own where there is none."""
    index, own = ds.indexes[clock], np.arange(ds.sizes[clock])
    if clock == Axes.of(ds).month:
        found = [index.get_indexer((index + shift - 1) % 12 + 1) for shift in (-1, 1)]
        return [np.where(other < 0, own, other) for other in found]
    order = index.argsort()
    return [order[np.clip(np.argsort(order) + shift, 0, own.size - 1)] for shift in (-1, 1)]


def _with_empty_steps_filled(
    ds: xr.Dataset, values: xr.Variable, sea: xr.Variable, labels: bool
) -> xr.Variable:
    """A map with no value at all takes the mean of the steps on either side, or for labels the earlier."""
    axes = Axes.of(ds)
    clocks = [name for name in (axes.month, axes.time) if name in values.dims and ds.indexes[name].is_unique]
    for clock in clocks:
        is_empty = values.isnull().all(axes.horizontal)
        if values.chunks is not None or is_empty.any():
            before, after = (values.isel({clock: steps}) for steps in _neighbouring_steps(ds, str(clock)))
            between = before.fillna(after) if labels else ((before + after) / 2).fillna(before).fillna(after)
            filled = values.where(~(is_empty & sea), between)
            values = filled if values.chunks is None else filled.chunk(values.chunksizes)
    return values


def _origin(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    origin = np.isnan(before).astype(np.float32)
    np.copyto(origin, np.nan, where=np.isnan(after))
    return origin


def _filled_field(field: Field, fill: Callable[[xr.Variable, bool], xr.Variable]) -> Field:
    """The field with `fill(values, are_labels)` in its gaps, and a flag that says where."""
    values = fill(field.values, field.is_flag)
    origin = xr.apply_ufunc(_origin, field.values, values, dask="parallelized", output_dtypes=[np.float32])
    origin.attrs = flag_attrs(("original", "filled"))
    companions = {"filled": origin}
    for suffix, companion in field.companions.items():
        way, new = COMPANIONS[suffix].moves, origin == 1
        if suffix == "filled":
            changed = origin.where(new, companion)
        elif way == "weight":
            changed = companion.where(~new, 1)
        elif way == "cell":
            changed = companion
        else:
            known = companion.where(field.values.notnull())
            changed = companion.where(~new, fill(known, way == "label" or is_flag(companion)))
        companions[suffix] = xr.Variable(changed.dims, changed.data, companion.attrs)
    return replace(field, values=values, companions=companions, vouched=None)


def fill_gaps(
    ds: xr.Dataset,
    variables: str | Sequence[str] | None = None,
    *,
    method: Literal["nearest", "rbf"] = "nearest",
    sea: xr.DataArray | str | None = None,
    max_distance: float = 500.0,
) -> xr.Dataset:
    """Fill gaps at sea from the same month and level, never across land. Dask in, dask out.

    A map that is missing altogether takes the mean of the time steps on either side.

    `<name>_filled` is 1 where a value was filled and 0 where it was there. Fills and infinite values count as
    gaps. Land, and gaps with no value in reach, stay missing. Intervals and other companions are filled too.

    Parameters
    ----------
    ds
        A rectilinear or curvilinear grid. A global one is periodic in longitude.
    variables
        What to fill, by name or meaning; by default every floating-point map.
    method
        "nearest" copies the value that is nearest by sea. "rbf" fits linear radial basis functions to the 24
        that are nearest by sea, and stays within their range.
    sea
        A mask or its variable's name: land is where it is false, zero or missing. By default the sea is where
        `elevation` is below the level; without one, where any marine variable has a value at any time.
    max_distance
        The longest way by sea, in km, over which a value is carried.

    Returns
    -------
    xarray.Dataset
        The input with its gaps filled, and `<name>_filled` for each filled variable.

    Examples
    --------
    >>> grid = xo.sample_grid()
    >>> cloud = (grid.month == 1) & (grid.lat == 1) & (grid.lon == -141)
    >>> filled = grid.assign(sst=grid.sst.where(~cloud)).tracer.fill_gaps("sst")
    >>> filled.sst_filled.sel(month=1, lat=1, lon=[-143, -141, -139]).values
    array([0., 1., 0.], dtype=float32)
    """
    if method not in ("nearest", "rbf"):
        raise ValueError(f"method={method!r} is unknown. Use 'nearest' or 'rbf'.")
    order = {dim: index for dim, index in ordering(ds).items() if dim != level_dim(ds)}
    back = {dim: np.argsort(index) for dim, index in order.items()}
    locator = Locator(ds.isel(order))
    positions = unit_vectors(*locator.positions).reshape(-1, 3)
    filler = _Filler(positions, locator.wraps, check_distance(max_distance), method)
    given = None if sea is None else _given_sea(ds, sea)
    default_sea = functools.cache(functools.partial(_default_sea, ds))

    def fill(water: xr.Variable, values: xr.Variable, labels: bool) -> xr.Variable:
        chosen = replace(filler, method="nearest") if labels else filler
        values = _with_empty_steps_filled(ds, values, water, labels)
        return chosen.apply(values.isel(order), water.isel(order), locator.dims).isel(back)

    inputs, fields = Inputs(ds, guard=False), []
    for name in field_names(ds, variables):
        variable = ds.variables[name]
        if variables is not None and not {*locator.dims} <= {*variable.dims}:
            raise ValueError(f"{name!r} is not a map along {locator.dims}. Leave it out of variables=.")
        is_mask = variables is None and ((isinstance(sea, str) and name == sea) or is_flag(variable))
        if is_mask or variable.dtype.kind != "f" or not {*locator.dims} <= {*variable.dims}:
            continue
        level = level_dim(ds) if level_dim(ds) in variable.dims else None
        water = default_sea(level) if given is None else _anywhere(given, {*variable.dims})
        fields.append(_filled_field(inputs.field(name, mend=True), functools.partial(fill, water)))
    return with_step(put(ds, fields), Step("fill_gaps", method, f"within {max_distance:g} km"))
