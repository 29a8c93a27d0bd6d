"""A grid's values at the samples' place, depth and time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import xarray as xr

from xocean_ml.chemistry.wind import height_attrs
from xocean_ml.grid.collocate.kernel import BOTTOM, FROM_GRID, LINEAR, NEAREST
from xocean_ml.grid.collocate.merging import WATER, meaning_of, merge
from xocean_ml.grid.collocate.overlooked import warn_of_unrecognised
from xocean_ml.grid.collocate.sampling import Sampler
from xocean_ml.grid.collocate.seabed import has_core_units, site_depth
from xocean_ml.grid.collocate.timing import Calendar
from xocean_ml.grid.fields import field_names
from xocean_ml.grid.geometry.axes import Axes, level_dim, with_one_version
from xocean_ml.grid.geometry.locating import Bracket, Locator, bracket, check_distance, depth_cells, ordering
from xocean_ml.quantities.door.field import Field
from xocean_ml.quantities.door.inputs import Inputs
from xocean_ml.quantities.door.outputs import quantity_attrs
from xocean_ml.quantities.lookup import identify, loaded, plain
from xocean_ml.quantities.provenance import Step, inputs_of, with_inputs, with_step
from xocean_ml.quantities.table import QUANTITIES, describe
from xocean_ml.quantities.time.averaging import averaging_days, says_snapshots
from xocean_ml.quantities.time.periods import AVERAGING_PERIOD, period_text

HEIGHT = "height_above_site"
#: A larger variable of a file that was opened without chunks is given some, so as not to be read whole.
_MOST_CELLS_READ_WHOLE = 2**24


class _Reader:
    """Reads a grid's fields at the samples, placing them once for each set of axes."""

    def __init__(
        self,
        ds: xr.Dataset,
        grid: xr.Dataset,
        max_distance: float,
        bottom: bool,
        interpolate_time: bool | None,
    ) -> None:
        self.ds, self.grid = ds, grid
        self.max_distance, self.bottom, self.interpolate_time = max_distance, bottom, interpolate_time
        self.inputs, self.locator = Inputs(grid, guard=False), Locator(grid)
        self.level_dim, self.sample_axes = level_dim(grid), Axes.of(ds)
        self.position = [loaded(Inputs(ds).get(name)) for name in ("lat", "lon")]
        self._samplers: dict[tuple[str | None, str | None], tuple[Sampler, dict[Any, int]]] = {}

    def _depth(self, field: str) -> xr.Variable:
        if self.bottom:
            return loaded(site_depth(self.ds))
        if self.sample_axes.depth is None:
            raise ValueError(
                f"The grid's {field!r} varies with depth, but the samples have no depth or pressure. For "
                f"surface samples select the top level: grid.isel({self.level_dim}=0). For sediment cores, "
                "pass bottom=True."
            )
        inputs = Inputs(self.ds)
        if has_core_units(inputs) and inputs.has("bathymetry") and not (inputs.get("depth") > 100).any():
            raise ValueError(
                f"The samples' depth is in {inputs.units('depth')} beside a water depth, so it looks like a "
                "depth in a core. Pass bottom=True, or give a depth in the water in m."
            )
        return loaded(inputs.get("depth"))

    def _levels(self, depth: np.ndarray) -> Bracket:
        centres, bounds = depth_cells(self.grid)
        if not self.bottom:
            return bracket(centres, bounds, depth)
        level = np.maximum(np.searchsorted(centres, depth + 1e-6) - 1, 0)
        return Bracket(np.where(np.isnan(depth), -1, level), level, np.zeros(level.size))

    def _place(self, field: str, calendar: Calendar, level: str | None) -> tuple[Sampler, dict[Any, int]]:
        nowhere = xr.Variable((), 0.0)
        moments = calendar.moments(self.ds) if calendar.dim else nowhere
        coordinates = [*self.position, moments, self._depth(field) if level else nowhere]
        sizes = {dim: size for variable in coordinates for dim, size in variable.sizes.items()}
        lat, lon, time, depth = (np.asarray(c.set_dims(sizes).values, float).ravel() for c in coordinates)
        brackets = [
            calendar.locate(time, self.interpolate_time) if calendar.dim else Bracket.first(lat.size),
            self._levels(depth) if level else Bracket.first(lat.size),
            *self.locator.locate(lat, lon),
        ]
        return Sampler(self.locator, brackets, lat, lon, self.max_distance), sizes

    def _axes(self, name: str) -> tuple[Calendar, str | None]:
        """A field's time and depth axes. A lone step or level serves samples that say nothing of theirs."""
        axes, field = self.sample_axes, self.grid.variables[name]
        calendar = Calendar(self.grid, name)
        if calendar.dim and field.sizes[calendar.dim] == 1 and not (axes.time or axes.month):
            calendar.dim = None
        level = self.level_dim if self.level_dim in field.dims else None
        if level and field.sizes[level] == 1 and not (axes.depth or self.bottom):
            level = None
        return calendar, level

    def _read(self, field: xr.Variable, time: str | None, level: str | None, mode: int) -> xr.Variable:
        """Value, origin and level along the first dimension."""
        dims = (time, level, *self.locator.dims)
        sampler, sizes = self._samplers[time, level]
        for extra in (dim for dim in field.dims if dim not in dims):
            axes = Axes.of(self.grid)
            ours = [self.grid.variables[name].dims for name in (axes.time, axes.month, axes.depth) if name]
            if field.sizes[extra] == 1 and (extra,) in ours:
                return self._read(field.isel({extra: 0}), time, level, mode)
            if extra in self.ds.dims:
                raise ValueError(f"Both the grid and the samples have a dimension {extra!r}. Rename one.")
            parts = [self._read(field.isel({extra: n}), time, level, mode) for n in range(field.sizes[extra])]
            return xr.Variable.concat(parts, str(extra)).transpose("__row__", extra, ...)
        if absent := {dim: self.grid.sizes[dim] for dim in self.locator.dims if dim not in field.dims}:
            field = field.set_dims(absent | dict(field.sizes))
        return xr.Variable(("__row__", *sizes), sampler.read(field, dims, mode).reshape((3, *sizes.values())))

    def __call__(self, name: str, method: int) -> tuple[Field, xr.Variable | None]:
        """A field with its companions, and for bottom water the height of its level above the site."""
        calendar, level = self._axes(name)
        if (calendar.dim, level) not in self._samplers:
            self._samplers[calendar.dim, level] = self._place(name, calendar, level)
        field = self.inputs.field(name, mend=True).without("filled")

        def read(variable: xr.Variable, labels: bool) -> xr.Variable:
            if self.bottom and level:
                return self._read(variable, calendar.dim, level, BOTTOM)
            return self._read(variable, calendar.dim, level, NEAREST if labels else method)

        def move(companion: xr.Variable, is_label: bool) -> xr.Variable:
            if companion.dtype.kind != "f" or not {*field.values.dims} <= {*companion.dims}:
                companion = companion.where(field.values.notnull())  # It cannot mark land by itself.
            return read(companion, is_label)[0]

        values, origin, level_index = read(field.values, field.is_flag)
        if identify(name, field.attrs).name == "ice" and not self.inputs.has("sst"):
            # With no temperature, a cell without ice may be open water, which must not take the pack's.
            values, origin = values.where(origin == FROM_GRID), origin.where(origin == FROM_GRID)
        moved = replace(field.moved(values, move), names={}, lost_coverage=False)
        found = moved.with_companions(filled=origin)
        found.attrs.update(height_attrs(self.grid, name))
        found.attrs.pop(AVERAGING_PERIOD, None)
        if (days := averaging_days(self.grid, name)) is not None:
            found.attrs[AVERAGING_PERIOD] = period_text(days)
        elif says_snapshots(self.grid.variables[name]):  # On samples, nothing would show that it is untrue.
            del found.attrs["cell_methods"]
        height = None
        if self.bottom and level:
            centres = depth_cells(self.grid)[0]
            steps = np.arange(centres.size)
            depth = xr.apply_ufunc(lambda at: np.interp(at, steps, centres), level_index, dask="parallelized")
            height = self._depth(name) - depth.where(level_index.notnull())
        return found, height


def _with_heights(ds: xr.Dataset, heights: list[xr.Variable]) -> xr.Dataset:
    if not heights:
        raise ValueError("bottom=True needs a grid with depth levels. Leave it out for a surface grid.")
    if HEIGHT in ds.variables:
        heights.append(ds.variables[HEIGHT])
    height = heights[0]
    for other in heights[1:]:
        height = np.fmax(height, other)  # type: ignore[assignment]
    attrs = {"long_name": "height of the grid's deepest wet level above the site", "units": "m"}
    return ds.assign({HEIGHT: xr.Variable(height.dims, height.data, attrs)})


def collocate(
    ds: xr.Dataset,
    grid: xr.Dataset,
    *,
    variables: str | Sequence[str] | None = None,
    method: Literal["linear", "nearest"] = "linear",
    max_distance: float = 250.0,
    bottom: bool = False,
    interpolate_time: bool | None = None,
) -> xr.Dataset:
    """Add a grid's values at each sample's place, depth and month or date. Measured values win.

    Where the samples already hold a quantity, under any name, only its gaps are filled, in the samples' unit.
    `<name>_filled` is 0 for a measured value, 1 for one from the grid and 2 for one from the nearest sea
    cell. A sample outside the grid's area, depths or times gets a missing value. A field with no depth or
    time holds at every depth or time. A dask grid gives lazy values; positions are read at the call.

    Parameters
    ----------
    ds
        Samples, a section or a single point.
    grid
        A rectilinear or curvilinear grid, with missing values over land.
    variables
        The grid's variables to take, by name or meaning; by default all. Their companions come along.
    method
        "linear" interpolates among the neighbouring cells that hold a value; "nearest" takes the sample's own
        cell, as flags always do.
    max_distance
        In km. A sample whose own cell is dry takes the nearest wet cell whose centre is this close.
    bottom
        For sediment cores: take the deepest wet level at or above the site, and add `height_above_site` in
        m. The site is at `bathymetry` unless its `depth` or `pressure` is in the lower half of that water.
    interpolate_time
        Whether to interpolate between time steps, across the year's end too. By default a sample takes its
        own month, and only shorter steps are interpolated.

    Returns
    -------
    xarray.Dataset
        The samples with the grid's variables and `<name>_filled`. Beside a measured quantity,
        `<name>_gridded` holds the grid's value.

    Examples
    --------
    >>> table = pd.DataFrame({"lat": [30, -50], "lon": -40, "month": 7, "sst [degC]": [26.1, None]})
    >>> samples = xo.read_observations(table).tracer.collocate(xo.sample_grid(), variables="sst")
    >>> samples.sst.values.round(), samples.sst_filled.values
    (array([26.,  4.]), array([0., 1.], dtype=float32))
    """
    if not isinstance(grid, xr.Dataset):
        raise TypeError(
            f"The grid must be a Dataset, not {type(grid).__name__}. Use open_grid or to_dataset."
        )
    if method not in ("linear", "nearest"):
        raise ValueError(f"method={method!r} is unknown. Use 'linear' or 'nearest'.")
    grid = with_one_version(plain(grid))
    unread = [v for v in grid.data_vars.variables.values() if "source" in v.encoding and v.chunks is None]
    if any(variable.size > _MOST_CELLS_READ_WHOLE for variable in unread):
        options: dict[str, Any] = {"method": method, "max_distance": max_distance, "bottom": bottom}
        return collocate(
            ds, grid.chunk("auto"), variables=variables, interpolate_time=interpolate_time, **options
        ).compute()
    grid = grid.isel(ordering(grid))
    if not (names := field_names(grid, variables)):
        raise ValueError("The grid has no numeric variable along its latitude and longitude to collocate.")
    if method == "nearest" and interpolate_time is None:
        interpolate_time = False
    read = _Reader(ds, grid, check_distance(max_distance), bottom, interpolate_time)
    if bottom and Axes.of(ds).depth is None:
        depth = site_depth(ds)
        ds = ds.assign_coords(depth=(depth.dims, depth.data, quantity_attrs(describe("depth"))))

    if variables is None:  # A constant, such as one attenuation for the whole ocean, holds at every sample.
        constants = [
            name for name in field_names(grid, anywhere=True) if grid[name].ndim == 0 and name not in ds
        ]
        ds = ds.assign(
            {name: grid.variables[name] for name in constants if meaning_of(grid, name) in QUANTITIES}
        )
    meanings = {name: meaning_of(grid, name) for name in names}
    warn_of_unrecognised(ds, meanings.values())
    heights = []
    for name in sorted(names, key=lambda name: meanings[name] not in WATER):
        found, height = read(name, LINEAR if method == "linear" else NEAREST)
        ds = merge(ds, found, meanings[name])
        if height is not None:
            heights.append(height)
    ds = _with_heights(ds, heights) if bottom else ds

    labels = {dim: grid.variables[dim] for dim in ds.dims if dim in grid.indexes and dim not in read.ds.dims}
    ds = with_inputs(ds.assign_coords(labels), inputs_of(grid))
    if "climatology_period" in grid.attrs:
        ds = ds.assign_attrs({"climatology_period": grid.attrs["climatology_period"]} | ds.attrs)
    return with_step(ds, Step("collocate", method, ", ".join(names)))
