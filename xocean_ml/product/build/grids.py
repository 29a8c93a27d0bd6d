"""A recipe's grids, brought onto the product's cells as one lazy Dataset."""

import math
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from xocean_ml.grid.climatology import CLIMATOLOGY_PERIOD, years_of, years_text
from xocean_ml.grid.geometry.axes import Axes
from xocean_ml.grid.geometry.resolution import regular_grid
from xocean_ml.io.downloads import checksum, download
from xocean_ml.io.grids import open_grid
from xocean_ml.product.recipe.mistakes import under
from xocean_ml.product.recipe.schema import Domain, Grid, Recipe
from xocean_ml.product.recipe.wording import OPENING
from xocean_ml.product.years import within
from xocean_ml.quantities.door.companions import owners
from xocean_ml.quantities.door.field import put
from xocean_ml.quantities.door.inputs import SURFACE_METRES, Inputs
from xocean_ml.quantities.provenance import Step, inputs_of, steps_of, with_inputs, with_step
from xocean_ml.sample import PRODUCTS

Records = list[dict[str, Any]]
#: Chunks are what the cores share, and a prediction costs far more per cell than reading does.
_CELLS_PER_CHUNK = 2**14
#: What tables and figures derive for themselves, and from what.
_MADE_FROM = {
    "sigma0": {"temperature", "salinity"},
    "potential_temperature": {"temperature", "salinity"},
    "aou": {"temperature", "salinity", "oxygen"},
}


def files_of(grid: Grid) -> list[Path]:
    """A grid's files, downloaded if need be."""
    if grid.path:
        return [Path(path) for path in grid.path]
    if grid.download:
        return download(grid.download, grid.variables, grid.months)
    return [PRODUCTS / "data" / "surface_2deg.nc"]


def records_of(paths: list[Any], credit: str | None = None) -> Records:
    """Each file's name and checksum, and never its folder."""
    credited = {"credit": credit} if credit else {}
    return [{"name": Path(path).name, "sha256": checksum(path)} | credited for path in paths]


def _at_surface(ds: xr.Dataset) -> xr.Dataset:
    if "depth" not in ds.dims:
        return ds
    depths = Inputs(ds).get("depth").values
    if depths.min() > 2 * SURFACE_METRES:
        raise ValueError(f"Its top level lies at {depths.min():g} m. Give a grid that reaches the surface.")
    top = ds.isel(depth=int(depths.argmin()), drop=True).drop_vars("depth_bnds", errors="ignore")
    # Samples name these as they are at the surface, and collocation fills by name.
    inputs = Inputs(top)
    for deep, shallow, units in (("temperature", "sst", "degree_Celsius"), ("salinity", "sss", "1")):
        if deep in top and shallow not in top:
            values = inputs.get(deep)
            top = top.drop_vars(deep).assign({shallow: (values.dims, values.data, {"units": units})})
    return top


def _prepared(ds: xr.Dataset, grid: Grid, domain: Domain) -> xr.Dataset:
    ds = _at_surface(ds) if domain.surface else ds
    if (domain.climatology or domain.months) and "time" in ds.dims:
        ds = ds.tracer.climatology()
    if grid.derive:
        ds = ds.tracer.derive(grid.derive, overwrite=True)
        ds = ds.drop_vars(set(ds.data_vars) - set(grid.derive))
        ds = ds.drop_dims(
            {"month", "time"} - {dim for name in grid.derive for dim in ds[name].dims} & {*ds.dims}
        )
    if domain.months and "month" in ds.dims:
        if absent := set(domain.months) - set(ds.month.values.tolist()):
            raise ValueError(f"It has no month {min(absent)}. Add that month, or change domain.months.")
        ds = ds.sel(month=sorted(set(domain.months)))
    return ds


def _cropped(ds: xr.Dataset, domain: Domain) -> xr.Dataset:
    if (domain.lat or domain.lon) and Axes.of(ds).layout != "rectilinear":
        raise ValueError("Only a latitude-longitude grid can be cut to a region. Set domain.resolution.")
    if domain.lat:
        ds = ds.isel(lat=(ds.lat.values >= min(domain.lat)) & (ds.lat.values <= max(domain.lat)))
    if domain.lon:
        west, east = domain.lon
        eastward = (ds.lon.values - west) % 360
        order = np.argsort(eastward)
        ds = ds.isel(lon=order[eastward[order] <= ((east - west) % 360 or 360)])
    if not (ds.lat.size and ds.lon.size):
        raise ValueError("No cell lies inside domain.lat and domain.lon. Write lon as [west, east].")
    return ds


def _same_cells(ds: xr.Dataset, other: xr.Dataset) -> bool:
    axes = ["lat", "lon", *(["depth"] if "depth" in ds.dims and "depth" in other.dims else [])]
    return all(np.array_equal(ds[axis].values, other[axis].values) for axis in axes)


def _spacing(ds: xr.Dataset) -> float:
    return float(np.ptp(ds.lat.values)) / max(ds.lat.shape[0] - 1, 1)


def _placed(ds: xr.Dataset, cells: xr.Dataset, method: str) -> xr.Dataset:
    if _same_cells(ds, cells):
        return ds
    if method == "auto":  # Interpolation would skip most cells of a finer grid.
        method = "conservative" if 1.5 * _spacing(ds) < _spacing(cells) else "bilinear"
    moved = ds.tracer.regrid(cells, method)
    # A cloud over part of a cell does not shrink its share of a total.
    inputs = Inputs(moved, guard=False)
    covered = [name for name, suffix in owners(moved).values() if suffix == "coverage"]
    return put(moved, [inputs.field(name).without("coverage") for name in covered])


def _merged(parts: Mapping[str, xr.Dataset]) -> xr.Dataset:
    holders: dict[Any, str] = {}
    for name, part in parts.items():
        for variable in part.data_vars:
            if holders.setdefault(variable, name) != name:
                raise ValueError(
                    f"{holders[variable]!r} and {name!r} both hold {variable!r}. List the variables of each."
                )
    try:
        merged = xr.merge(parts.values(), join="exact", compat="override").drop_attrs(deep=False)
    except ValueError as error:
        raise ValueError(
            "They cover different months or dates. Set domain.climatology, or domain.months."
        ) from error
    attrs = [part.attrs for part in parts.values()]
    for record in (record for part in parts.values() for record in steps_of(part)):
        merged = with_step(merged, Step(record["verb"], record.get("method", "")))
    if years := [year for a in attrs if CLIMATOLOGY_PERIOD in a for year in years_of(a[CLIMATOLOGY_PERIOD])]:
        merged.attrs[CLIMATOLOGY_PERIOD] = years_text(min(years), max(years))
    return with_inputs(merged, [record for part in parts.values() for record in inputs_of(part)])


def assemble(
    recipe: Recipe, files: Mapping[str, list[Path]], records: Records, opened: ExitStack
) -> xr.Dataset:
    """The predictors, on the first grid's cells unless the domain has a resolution. `opened` closes the files."""
    domain, cells, parts = recipe.domain, None, {}
    for name, grid in recipe.grids.items():
        with under(f"grids.{name}", keywords=OPENING):
            ds = open_grid(files[name], **grid.model_dump(include=set(OPENING)))
            ds = _prepared(opened.enter_context(ds), grid, domain)
        if cells is None:
            with under("domain"):
                whole = ds if domain.resolution is None else regular_grid(domain.resolution, ds)
                cells = _cropped(whole, domain)
            ds = _cropped(ds, domain) if _same_cells(ds, whole) else ds
        with under(f"grids.{name}"):
            parts[name] = _placed(ds, cells, grid.regrid)
        cells = cells if "depth" in cells.dims else parts[name]
    with under("grids"):
        merged = with_inputs(_merged(parts), records)
    # Collocation would pass a grid's own map of the target off as measurements.
    merged = merged.drop_vars(recipe.target, errors="ignore")
    if domain.fill_gaps is not None:
        with under("domain.fill_gaps"):
            merged = merged.tracer.fill_gaps(**domain.fill_gaps)
    planes = math.ceil(_CELLS_PER_CHUNK / math.prod(merged.sizes[dim] for dim in Axes.of(merged).horizontal))
    stacked = [dim for dim in ("depth", "month", "time") if dim in merged.dims]
    sizes = dict.fromkeys(stacked, 1) | dict.fromkeys(stacked[:1], planes)
    return merged.assign(
        {
            name: merged[name].variable.chunk({d: sizes[d] for d in merged[name].dims if d in sizes})
            for name in merged
        }
    )


def with_constants(ds: xr.Dataset, domain: Domain) -> xr.Dataset:
    """The Dataset plus the values that hold everywhere and always."""
    fixed = {name: constant for name, constant in domain.constants.items() if name not in domain.yearly}
    return ds.assign({name: ((), c.value, {"units": c.units}) for name, c in fixed.items()})


def beside(product: xr.Dataset, grid: xr.Dataset, names: set[str], domain: Domain) -> xr.Dataset:
    """A written product with those of the named variables that only the grid has."""
    for name in names & _MADE_FROM.keys():
        names = names | _MADE_FROM[name]
    if not (wanted := sorted(names & {*map(str, grid.data_vars)} - {*product.variables})):
        return product
    # The file may hold the cells in another order.
    grid = _placed(
        within(grid.drop_vars(set(grid.data_vars) - set(wanted)), domain.years), product, "nearest"
    )
    if "month" in grid.dims and "month" not in product.dims:
        product = product.assign_coords(month=grid.variables["month"])
    return product.assign({name: grid.variables[name] for name in wanted})
