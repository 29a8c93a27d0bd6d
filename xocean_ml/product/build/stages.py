"""The stages of a build: what each depends on, and what it writes."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from xocean_ml.analysis import emission_files
from xocean_ml.product.build.cache import Cache
from xocean_ml.product.build.folder import PRIVATE, digest, write_text
from xocean_ml.product.build.stage import Stage, shared_metadata, write_table
from xocean_ml.product.build.targets import fitting
from xocean_ml.product.build.targets.target import Target
from xocean_ml.product.build.writing import embedded_recipe, write_product
from xocean_ml.product.recipe.loading import as_toml
from xocean_ml.product.recipe.mistakes import under
from xocean_ml.product.recipe.schema import Figure, Table
from xocean_ml.product.report import diagnostics, figures, overview, page, tables
from xocean_ml.product.report.contents import Entry
from xocean_ml.quantities.provenance import is_simulated


class Plan:
    """The stages that a recipe asks for, in order."""

    def __init__(self, cache: Cache) -> None:
        self.cache, self.recipe, self.folder = cache, cache.recipe, cache.folder
        self.stages = list(self._stages())

    def _write_emissions(self, folder: Path) -> None:
        metadata = shared_metadata(self.recipe, "Emissions") | {
            "geospatial_vertical_min": 0,
            "geospatial_vertical_max": 0,
        }
        emitted, wanted = self.cache.emissions(self.cache.product), self.recipe.emissions
        if wanted and wanted.model:
            product = emission_files.laid_out(emitted, wanted.model, metadata, wanted.gaps)
            emission_files.write(product, folder / "emissions.nc", wanted.model, overwrite=False)
        else:
            emitted.tracer.to_netcdf(folder / "emissions.nc", metadata, dtype="float32")

    def _write_on_density(self, folder: Path) -> None:
        surfaces = self.cache.on_density(self.cache.product)
        metadata = shared_metadata(self.recipe, "On density surfaces")
        surfaces.tracer.to_netcdf(folder / "on_density.nc", metadata, variables="all", dtype="float32")

    def _write_tables(self, entries: list[Entry[Table]], folder: Path) -> None:
        for entry in entries:
            with under(entry.key):
                shown = self.cache.beside(self.cache.product, tables.named_in(entry.settings.by))
                frame = tables.tabulate(entry.settings, shown, entry.variable, self.cache.truth)
            write_table(frame, folder / entry.file, is_simulated(shown))

    def _write_figures(self, entries: list[Entry[Figure]], folder: Path) -> None:
        for entry in entries:
            with under(entry.key):
                shown = self.cache.beside(self.cache.product, figures.needs(entry.settings))
                figures.save_product(entry.settings, shown, entry.variable, folder / entry.file)

    def _write_overview(self, folder: Path) -> None:
        cache = self.cache
        self._write_figures(cache.overview_figures, folder)
        skipped = overview.covered(cache.figures, cache.tables)
        self._write_tables(overview.tables(cache.product, cache.headlined, skipped), folder)

    def _write_diagnostics(self, target: Target, folder: Path) -> None:
        samples = target.prepared.samples
        diagnostics.save_samples(samples, target.name, folder / f"figures/samples{target.tag}.png")
        for variant in target.variants:
            diagnostics.save_model(self.cache.models[variant.name], samples, folder / "figures", variant.tag)

    def _diagnostics(self, target: Target) -> Stage:
        tags, plots = [variant.tag for variant in target.variants], diagnostics.SKILL + diagnostics.FINDINGS
        return Stage(
            f"diagnostics{target.tag}",
            [f"figures/samples{target.tag}.png", *(f"figures/{p}{tag}.png" for tag in tags for p in plots)],
            lambda: digest(target.samples_key, self.folder.files_of(f"model{tag}" for tag in tags)),
            partial(self._write_diagnostics, target),
        )

    def _own_recipe(self) -> str:
        home = self.folder.private.resolve()
        return as_toml(
            self.recipe, lambda path: os.path.relpath(path, home) if path.drive == home.drive else str(path)
        )

    def _write_recipes(self, folder: Path) -> None:
        """One that names its files alone, and for the user one that finds them."""
        write_text(folder / "recipe.toml", as_toml(self.recipe, lambda path: path.name))
        if any(section.path for section in self.recipe.with_paths().values()):
            write_text(folder / PRIVATE / "recipe.toml", self._own_recipe())

    def _write_report(self, folder: Path) -> None:
        written = self.folder.files_of(stage.name for stage in self.stages[:-1])
        files = [name for name in written if not name.startswith(PRIVATE)]
        cache = self.cache
        drawn, is_dated = cache.figures + cache.overview_figures, "time" in cache.sources.grid.dims
        write_text(folder / "report.html", page.render(cache.contents, drawn, files, is_dated))

    def _stages(self) -> Iterator[Stage]:
        recipe, cache = self.recipe, self.cache

        def after_values(*keys: str) -> Callable[[], str]:
            return lambda: digest(cache.values_key(), cache.sources.settings(*keys))

        for target in cache.targets:
            yield from fitting.stages(recipe, target)
        yield Stage(
            "product",
            [self.cache.product_file],
            lambda: digest(self.cache.values_key(), embedded_recipe(recipe)),
            partial(write_product, cache),
            lambda: {"values": self.cache.values_key()},
        )
        if recipe.emissions:
            keyed = after_values("emissions", "metadata", "name")
            yield Stage("emissions", ["emissions.nc"], keyed, self._write_emissions)
        if recipe.on_density:
            keyed = after_values("on_density", "metadata", "name")
            yield Stage("on_density", ["on_density.nc"], keyed, self._write_on_density)
        if files := [entry.file for entry in cache.tables]:
            yield Stage("tables", files, after_values("tables"), partial(self._write_tables, cache.tables))
        if files := [entry.file for entry in cache.figures]:
            yield Stage(
                "figures", files, after_values("figures"), partial(self._write_figures, cache.figures)
            )
        yield Stage(
            "overview",
            overview.files(cache.headlined),
            lambda: digest(cache.values_key(), overview.covered(cache.figures, cache.tables)),
            self._write_overview,
        )
        yield from (self._diagnostics(target) for target in cache.targets if target.is_fitted)
        yield Stage(
            "recipe",
            ["recipe.toml", f"{PRIVATE}recipe.toml"],
            lambda: digest(self._own_recipe()),
            self._write_recipes,
        )
        yield Stage(
            "report",
            ["report.html"],
            lambda: digest(
                self.folder.files_of(stage.name for stage in self.stages[:-1]), cache.sources.polygons
            ),
            self._write_report,
        )
