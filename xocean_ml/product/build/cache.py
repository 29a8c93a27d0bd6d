"""What the stages of one build share: its targets, their models and the product."""

import json
from functools import cached_property
from typing import Any

import xarray as xr

from xocean_ml.analysis.emissions import open_target
from xocean_ml.grid.isopycnals.columns import SIGMA0
from xocean_ml.io.grids import open_grid
from xocean_ml.io.netcdf.caches import small_chunk_caches
from xocean_ml.learn.model import Model, load_model
from xocean_ml.product.build import fields, grids
from xocean_ml.product.build.folder import Folder, digest
from xocean_ml.product.build.sources import Sources
from xocean_ml.product.build.targets import samples
from xocean_ml.product.build.targets.target import Target
from xocean_ml.product.recipe.mistakes import under
from xocean_ml.product.recipe.schema import Figure, Recipe, slug
from xocean_ml.product.report import overview
from xocean_ml.product.report.contents import Contents, Entry
from xocean_ml.product.report.tables import named_in
from xocean_ml.quantities.door.companions import check_names, owners
from xocean_ml.quantities.provenance import INPUTS, inputs_of, with_inputs


class Cache:
    """One build. Everything costly is made on first use, so a stage that is kept costs nothing."""

    def __init__(self, recipe: Recipe, folder: Folder) -> None:
        self.recipe, self.folder, self.sources = recipe, folder, Sources(recipe)
        self.opened = self.sources.opened
        self.targets = [Target(name, self.sources, folder) for name in recipe.target]
        self.variants = {variant.name: variant for target in self.targets for variant in target.variants}
        self.main = self.targets[0].main.name
        self.product_file = slug(recipe.name) + (".zarr" if recipe.format == "zarr" else ".nc")
        self.tables, self.figures = self._entries("tables", ".csv"), self._entries("figures", ".png")
        #: The variables that the report shows unasked, with their statistic.
        self.headlined = dict.fromkeys(self.variants, "mean")
        self.headlined |= {name: "total" for name, step in recipe.derived.items() if step.verb == "flux"}

    def _entries(self, section: str, suffix: str) -> list[Entry[Any]]:
        """One that names no variable is made for each target."""
        entries = []
        for name, settings in getattr(self.recipe, section).items():
            tags = {target.main.name: target.tag for target in self.targets}
            for variable, tag in ({settings.variable: ""} if settings.variable else tags).items():
                file = f"{section}/{slug(name)}{tag}{suffix}"
                entries.append(Entry(f"{section}.{name}", file, variable, settings))
        return entries

    @cached_property
    def models(self) -> dict[str, Model]:
        return {name: load_model(self.folder.locate(variant.file)) for name, variant in self.variants.items()}

    @cached_property
    def product(self) -> xr.Dataset:
        """The product as it was written."""
        with small_chunk_caches():
            written = self.opened.enter_context(open_grid(self.folder.path / self.product_file))
        # Opening a file puts it on record, but the product is no input of its own.
        records = [r for r in inputs_of(written) if "sha256" in r or r["name"] != self.product_file]
        return written.assign_attrs({INPUTS: json.dumps(records)})

    @property
    def contents(self) -> Contents:
        """Once the stages before the report have run."""
        written = self.folder.files_of(["overview"])
        trends = [entry for entry in overview.trend_tables(self.headlined) if entry.file in written]
        product = with_inputs(self.product, self.sources.polygons)
        return Contents(
            self.recipe, self.folder.path, product, self.targets, self.models, self.tables + trends
        )

    @cached_property
    def overview_figures(self) -> list[Entry[Figure]]:
        shown = self.beside(self.product, {SIGMA0}) if "depth" in self.product.dims else self.product
        return overview.figures(shown, self.headlined, overview.covered(self.figures, self.tables))

    def fields(self, chosen: dict[str, Model]) -> xr.Dataset:
        return fields.cell_by_cell(self.recipe, self.sources.grid, chosen)

    def computed(self, ds: xr.Dataset) -> list[str]:
        others = {*self.sources.grid.variables, *self.recipe.domain.constants, *check_names(ds)}
        return [str(name) for name in ds.data_vars if name not in others]

    def beside(self, ds: xr.Dataset, names: set[str]) -> xr.Dataset:
        """The product with those of the grid's variables that a table or a figure names."""
        return grids.beside(ds, self.sources.grid, names, self.recipe.domain)

    @cached_property
    def truth(self) -> xr.Dataset | None:
        if not (truth := samples.true_model(self.targets[0].recipe)):
            return None
        if self.recipe.domain.year and "time" not in self.sources.grid.dims:
            return None  # A published model knows no years.
        return fields.across_steps(self.recipe, self.fields(dict.fromkeys(self.variants, truth)), self.main)

    def emissions(self, ds: xr.Dataset) -> xr.Dataset:
        wanted = self.recipe.emissions
        assert wanted is not None
        with under("emissions"):
            records = grids.records_of(wanted.path)
            cells = self.opened.enter_context(open_target(wanted.path)) if wanted.path else wanted.resolution
            return with_inputs(ds.tracer.emissions(cells, flux=wanted.variable, gaps=wanted.gaps), records)

    def on_density(self, ds: xr.Dataset) -> xr.Dataset:
        wanted = self.recipe.on_density
        assert wanted is not None
        names = [name for name in self.computed(ds) if "depth" in ds[name].dims and name not in owners(ds)]
        with under("on_density"):
            ds = self.beside(ds, {SIGMA0} | named_in(wanted.keywords))
            return ds.tracer.on_density(wanted.levels, **{"variables": names} | wanted.keywords)

    def model_checksums(self) -> dict[str, str]:
        return self.folder.files_of(f"model{variant.tag}" for variant in self.variants.values())

    def values_key(self) -> str:
        """It changes with any number in the product."""
        settings = self.sources.settings("domain", "derived")
        return digest(self.sources.grid_key, self.model_checksums(), settings)
