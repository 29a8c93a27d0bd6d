"""The stages of a build: what each depends on, and what it writes."""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from xocean_ml.grid.climatology import CLIMATOLOGY_PERIOD
from xocean_ml.io.grids import open_grid
from xocean_ml.io.netcdf.coordinates import nominal_depth
from xocean_ml.learn.model import Model, load_model
from xocean_ml.product import figures, grids, models, report, samples, tables
from xocean_ml.product.folder import Folder, digest, write_text
from xocean_ml.product.loading import as_toml
from xocean_ml.product.mistakes import RecipeError, choose, under
from xocean_ml.product.recipe import Recipe, slug
from xocean_ml.quantities.provenance import INPUTS, inputs_of, is_simulated, with_inputs

#: Metadata that describes the product alone, and not the other files in its folder.
_PRODUCT_ONLY = ("title", "summary", "keywords", "id", "geospatial_vertical_min", "geospatial_vertical_max")


@dataclass(frozen=True)
class Stage:
    name: str
    files: list[str]
    #: Called once the earlier stages have run, as it may read their checksums.
    key: Callable[[], str]
    write: Callable[[Path], Any]
    notes: Callable[[], dict[str, str]] = field(default=dict)


class Job:
    """One build. Everything costly is made on first use, so a stage that is kept costs nothing."""

    def __init__(self, recipe: Recipe, folder: Folder) -> None:
        self.recipe, self.folder, self.variants = recipe, folder, models.variants(recipe)
        self.main = next(iter(self.variants))
        self.product_file = slug(recipe.name) + (".zarr" if recipe.format == "zarr" else ".nc")
        #: What tells the files of several models apart.
        self.tags = {name: f"-{method}" * (len(self.variants) > 1) for name, method in self.variants.items()}
        self.stages = list(self._stages())

    # What the stages share.

    @cached_property
    def _grid_files(self) -> dict[str, list[Path]]:
        return {name: grids.files_of(grid) for name, grid in self.recipe.grids.items()}

    @cached_property
    def _grid_records(self) -> grids.Records:
        listed = self._grid_files.items()
        return [r for name, files in listed for r in grids.records_of(files, self.recipe.grids[name].credit)]

    @cached_property
    def _grid(self) -> xr.Dataset:
        return grids.assemble(self.recipe, self._grid_files, self._grid_records)

    @cached_property
    def _training(self) -> samples.Training:
        return samples.prepare(self.recipe, self._grid)

    @cached_property
    def _ranking(self) -> pd.DataFrame | None:
        if not self.recipe.model.search:
            return None
        settings = self.recipe.model.model_dump(exclude={"search": {"best", "subsets"}})
        checkpoint = self.folder.work / f"search-{digest(self._samples_key, settings)[:16]}.jsonl"
        return models.ranking(self.recipe, self.variants[self.main], self._training.samples, checkpoint)

    @cached_property
    def models(self) -> dict[str, Model]:
        return {name: load_model(self.folder.path / f"model{tag}.nc") for name, tag in self.tags.items()}

    @cached_property
    def product(self) -> xr.Dataset:
        """The product as it was written."""
        written = open_grid(self.folder.path / self.product_file)
        # Opening a file puts it on record, but the product is no input of its own.
        records = [r for r in inputs_of(written) if "sha256" in r or r["name"] != self.product_file]
        return written.assign_attrs({INPUTS: json.dumps(records)})

    def _fields(self, chosen: dict[str, Model]) -> xr.Dataset:
        return models.fields(self.recipe, grids.with_constants(self._grid, self.recipe.domain), chosen)

    def _computed(self, fields: xr.Dataset) -> list[str]:
        inputs = {*self._grid.variables, *self.recipe.domain.constants}
        return [str(name) for name in fields.data_vars if name not in inputs]

    @cached_property
    def _truth(self) -> xr.Dataset | None:
        truth = samples.true_model(self.recipe)
        return truth and self._fields(dict.fromkeys(self.variants, truth))  # type: ignore[return-value]

    def rehearse(self) -> None:
        """Make every call lazily, with models that take no time to fit, so that mistakes show now."""
        recipe = self.recipe
        if recipe.model.published:
            trial = self._fields(
                {k: models.published_model(recipe, name) for k, name in self.variants.items()}
            )
        else:
            trial = self._fields(self._training.stand_ins)
        computed = self._computed(trial)
        dims = {dim for name in computed for dim in trial[name].dims}
        if "month" in dims and not (
            recipe.metadata.get(CLIMATOLOGY_PERIOD) or trial.attrs.get(CLIMATOLOGY_PERIOD)
        ):
            raise RecipeError(
                f"metadata.{CLIMATOLOGY_PERIOD}: the product is a monthly climatology, and its inputs do not "
                f"state their years. Pass --set metadata.{CLIMATOLOGY_PERIOD}=YYYY-YYYY."
            )
        companions = [f"{n}_{s}" for n in computed for s in ("lower", "upper", "std") if n in self.variants]
        for name, figure in recipe.figures.items():
            known = computed + companions * (not recipe.model.published)
            choose(f"figures.{name}.variable", figure.variable or self.main, known, "in the product")
            with under(f"figures.{name}"):
                figures.check_axes(figure, trial.get(figure.variable or self.main, trial[self.main]))
        for name, table in recipe.tables.items():
            choose(f"tables.{name}.variable", table.variable or self.main, computed, "in the product")
            with under(f"tables.{name}"):
                tables.summarised(table, trial, table.variable or self.main, table.by)
        if recipe.emissions:
            self._emissions(trial)

    # Keys.

    def _settings(self, *keys: str) -> dict[str, Any]:
        return self._portable.model_dump(include=set(keys))

    @cached_property
    def _portable(self) -> Recipe:
        """The recipe with each file's name and checksum in place of its path, so that inputs may move."""
        recipe = self.recipe.model_copy(deep=True)
        for key, section in recipe.with_paths().items():
            section.path = [] if key.startswith("grids.") else [digest(grids.records_of(section.path))]
        return recipe

    @cached_property
    def _grid_key(self) -> str:
        return digest(self._grid_records, self._settings("target", "grids", "domain"))

    @cached_property
    def _samples_key(self) -> str:
        model = self.recipe.model
        formulas = [method for method in self.variants.values() if method in models.FORMULAS]
        predictors = (model.predictors, model.preset, model.search and model.search.always, formulas)
        seed = self.recipe.observations.simulate and self.recipe.seed
        return digest(self._grid_key, self._settings("observations"), predictors, seed)

    def _model_key(self, method: str, *ignored: str) -> str:
        if self.recipe.model.published:
            return digest(method, self._portable.model.path)
        settings = self._portable.model.model_dump(exclude={"method": True, "search": set(ignored)})
        return digest(self._samples_key, method, settings, self.recipe.seed)

    def _model_checksums(self) -> dict[str, str]:
        return self.folder.files_of(f"model{tag}" for tag in self.tags.values())

    def _values_key(self) -> str:
        return digest(self._grid_key, self._model_checksums(), self._settings("derived"))

    # Writers.

    def _embedded_recipe(self) -> str:
        return as_toml(
            self.recipe, lambda path: path.name, without=("tables", "figures", "emissions", "needs")
        )

    def _shared_metadata(self, title: str) -> dict[str, Any]:
        metadata = self.recipe.metadata
        shared = {key: value for key, value in metadata.items() if key not in _PRODUCT_ONLY}
        return shared | {"title": f"{title}: {metadata.get('title', self.recipe.name)}"}

    def _write_samples(self, folder: Path) -> None:
        training = self._training
        metadata = self._shared_metadata("Samples used") | training.metadata
        metadata.pop(CLIMATOLOGY_PERIOD, None)
        training.samples.tracer.to_netcdf(folder / "samples.nc", metadata, variables=training.used)
        _write_table(training.removed, folder / samples.REMOVED, is_simulated(training.samples))

    def _write_search(self, folder: Path) -> None:
        assert self._ranking is not None
        _write_table(
            self._ranking.reset_index(), folder / "tables/search.csv", is_simulated(self._training.samples)
        )
        figures.save_search(self._ranking, folder / "figures/search.png")

    def _write_model(self, name: str, folder: Path) -> None:
        method, tag = self.variants[name], self.tags[name]
        if self.recipe.model.published:
            model = models.published_model(self.recipe, method)
        else:
            training = self._training
            model = models.fitted(self.recipe, method, training.samples, training.predictors, self._ranking)
        model.save(folder / f"model{tag}.nc")
        if model.validation:
            _write_table(model.skill.reset_index(), folder / f"tables/skill{tag}.csv", model.simulated)

    def _write_product(self, folder: Path) -> None:
        from tqdm.dask import TqdmCallback

        fields = self._fields(self.models)
        names = self._computed(fields)
        cited = [fields[name].attrs.get("references") for name in names if name in self.recipe.derived]
        cited = [
            text for model in self.models.values() for text in model.provenance.get("references", [])
        ] + cited
        fields = fields.assign_attrs(
            references="\n".join(dict.fromkeys(filter(None, cited))),
            xocean_ml_recipe=self._embedded_recipe(),
            xocean_ml_seed=str(self.recipe.seed),
            xocean_ml_fitting_libraries=", ".join(
                f"{n} {version(n)}" for n in ("scikit-learn", "scipy", "numba")
            ),
        )
        metadata = dict(self.recipe.metadata)
        depth = 0.0 if self.recipe.domain.surface else nominal_depth(fields, metadata)
        if depth is not None:
            metadata = dict.fromkeys(("geospatial_vertical_min", "geospatial_vertical_max"), depth) | metadata
        earlier = self.folder.stages.get("product", {}).get("files")
        if earlier and self.folder.is_current("product", self._values_key(), "values"):
            # Only words changed, so the numbers are copied and not predicted again.
            fields = (
                open_grid(self.folder.path / earlier[0]).drop_attrs(deep=False).assign_attrs(fields.attrs)
            )
        write = fields.tracer.to_zarr if self.recipe.format == "zarr" else fields.tracer.to_netcdf
        with TqdmCallback(desc="Predicting", delay=1, leave=False, disable=None):
            write(folder / self.product_file, metadata, variables=names, dtype="float32")
        with xr.open_dataset(folder / self.product_file, chunks={}, decode_times=False) as written:
            if not any(
                field.notnull().any() for field in written.data_vars.values() if "model_method" in field.attrs
            ):
                raise RecipeError(
                    "grids: no cell has every predictor, so the map is empty. Check the grids and the domain."
                )

    def _emissions(self, ds: xr.Dataset) -> xr.Dataset:
        wanted = self.recipe.emissions
        assert wanted is not None
        with under("emissions"):
            cells = open_grid(wanted.path) if wanted.path else wanted.resolution
            return with_inputs(
                ds.tracer.emissions(cells, dms_flux=wanted.variable), grids.records_of(wanted.path)
            )

    def _write_emissions(self, folder: Path) -> None:
        metadata = self._shared_metadata("Emissions") | {
            "geospatial_vertical_min": 0,
            "geospatial_vertical_max": 0,
        }
        self._emissions(self.product).tracer.to_netcdf(folder / "emissions.nc", metadata, dtype="float32")

    def _write_tables(self, folder: Path) -> None:
        for name, table in self.recipe.tables.items():
            with under(f"tables.{name}"):
                frame = tables.tabulate(table, self.product, table.variable or self.main, self._truth)
            _write_table(frame, folder / f"tables/{slug(name)}.csv", is_simulated(self.product))

    def _write_figures(self, folder: Path) -> None:
        for name, figure in self.recipe.figures.items():
            with under(f"figures.{name}"):
                figures.save_product(
                    figure, self.product, figure.variable or self.main, folder / f"figures/{slug(name)}.png"
                )

    def _write_diagnostics(self, folder: Path) -> None:
        figures.save_samples(self._training.samples, self.recipe.target, folder / "figures/samples.png")
        for name, model in self.models.items():
            figures.save_model(model, folder / "figures", self.tags[name])

    def _saved_recipe(self) -> str:
        home = self.folder.path.resolve()
        return as_toml(
            self.recipe, lambda path: os.path.relpath(path, home) if path.drive == home.drive else str(path)
        )

    def _write_report(self, folder: Path) -> None:
        files = self.folder.files_of(stage.name for stage in self.stages[:-1])
        page = report.render(self.recipe, self.folder.path, list(files), self.product, self.models, self.tags)
        write_text(folder / "report.html", page)

    def _stages(self) -> Iterator[Stage]:
        recipe, fits = self.recipe, not self.recipe.model.published

        def after_values(*keys: str) -> Callable[[], str]:
            return lambda: digest(self._values_key(), self._settings(*keys))

        def samples_key() -> str:
            return digest(self._samples_key, self._shared_metadata(""))

        if fits:
            yield Stage("samples", ["samples.nc", samples.REMOVED], samples_key, self._write_samples)
        if recipe.model.search:
            key = partial(self._model_key, self.variants[self.main], "best")
            yield Stage("search", ["tables/search.csv", "figures/search.png"], key, self._write_search)
        for name, tag in self.tags.items():
            files, key = (
                [f"model{tag}.nc", f"tables/skill{tag}.csv"],
                partial(self._model_key, self.variants[name]),
            )
            yield Stage(f"model{tag}", files, key, partial(self._write_model, name))
        yield Stage(
            "product",
            [self.product_file],
            lambda: digest(self._values_key(), self._embedded_recipe()),
            self._write_product,
            lambda: {"values": self._values_key()},
        )
        if recipe.emissions:
            keyed = after_values("emissions", "metadata", "name")
            yield Stage("emissions", ["emissions.nc"], keyed, self._write_emissions)
        if files := [f"tables/{slug(name)}.csv" for name in recipe.tables]:
            yield Stage("tables", files, after_values("tables"), self._write_tables)
        if files := [f"figures/{slug(name)}.png" for name in recipe.figures]:
            yield Stage("figures", files, after_values("figures"), self._write_figures)
        if fits:
            files = [f"figures/{plot}{tag}.png" for tag in self.tags.values() for plot in figures.MODEL_PLOTS]
            yield Stage(
                "diagnostics",
                ["figures/samples.png", *files],
                lambda: digest(self._samples_key, self._model_checksums()),
                self._write_diagnostics,
            )
        yield Stage(
            "recipe",
            ["recipe.toml"],
            lambda: digest(self._saved_recipe()),
            lambda folder: write_text(folder / "recipe.toml", self._saved_recipe()),
        )
        yield Stage(
            "report",
            ["report.html"],
            lambda: digest(self.folder.files_of(stage.name for stage in self.stages[:-1])),
            self._write_report,
        )


def _write_table(frame: pd.DataFrame, path: Path, simulated: bool) -> None:
    labelled = frame.assign(inputs="simulated") if simulated else frame
    write_text(path, labelled.to_csv(index=False, float_format="%.7g", lineterminator="\n"))
