"""Writing the product, with each cell predicted once."""

from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Any

import xarray as xr

from xocean_ml.io.grids import open_grid
from xocean_ml.io.netcdf.caches import small_chunk_caches
from xocean_ml.io.netcdf.coordinates import nominal_depth
from xocean_ml.product.build.cache import Cache
from xocean_ml.product.build.fields import across_steps
from xocean_ml.product.recipe.loading import as_toml
from xocean_ml.product.recipe.mistakes import RecipeError
from xocean_ml.product.recipe.schema import Recipe


def embedded_recipe(recipe: Recipe) -> str:
    """The part of the recipe that made the product."""
    return as_toml(
        recipe, lambda path: path.name, without=("tables", "figures", "emissions", "on_density", "needs")
    )


def _metadata(recipe: Recipe, fields: xr.Dataset) -> dict[str, Any]:
    metadata = dict(recipe.metadata)
    depth = 0.0 if recipe.domain.surface else nominal_depth(fields, metadata)
    if depth is None:
        return metadata
    return dict.fromkeys(("geospatial_vertical_min", "geospatial_vertical_max"), depth) | metadata


def _refuse_empty(path: Path) -> None:
    with xr.open_dataset(path, chunks={}, decode_times=False) as written:
        predictions = [field for field in written.data_vars.values() if "model_method" in field.attrs]
        if not any(field.notnull().any() for field in predictions):
            raise RecipeError(
                "grids: no cell has every predictor, so the map is empty. Check the grids and the domain."
            )


def write_product(cache: Cache, folder: Path) -> None:
    from tqdm.dask import TqdmCallback

    recipe, fields = cache.recipe, cache.fields(cache.models)
    fields = fields.assign_attrs(
        references="",
        xocean_ml_recipe=embedded_recipe(recipe),
        xocean_ml_seed=str(recipe.seed),
        xocean_ml_fitting_libraries=", ".join(
            f"{n} {version(n)}" for n in ("scikit-learn", "scipy", "numba")
        ),
    )
    metadata, attrs = _metadata(recipe, fields), fields.attrs
    earlier = cache.folder.stages.get("product", {}).get("files")
    progress = TqdmCallback(desc="Predicting", delay=1, leave=False, disable=None)
    with small_chunk_caches(), ExitStack() as opened, progress:

        def reopened(path: Path) -> xr.Dataset:
            return opened.enter_context(open_grid(path)).drop_attrs(deep=False).assign_attrs(attrs)

        def write(ds: xr.Dataset, path: Path) -> None:
            writer = ds.tracer.to_zarr if path.suffix == ".zarr" else ds.tracer.to_netcdf
            writer(path, metadata, variables=cache.computed(ds), dtype="float32")

        if earlier and cache.folder.is_current("product", cache.values_key(), "values"):
            # Only words changed, so the numbers are copied and not predicted again.
            fields = reopened(cache.folder.path / earlier[0])
        elif any(step.spans_steps for step in recipe.derived.values()):
            # In one pass, every step would wait in memory for the last.
            write(fields, scratch := folder / "first pass.nc")
            fields = across_steps(recipe, reopened(scratch), cache.main)
        write(fields, folder / cache.product_file)
    _refuse_empty(folder / cache.product_file)
