"""One target in a build: its samples, its models, their files, and the keys that say if they changed."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from xocean_ml.learn.model import Model
from xocean_ml.product.build.folder import PRIVATE, Folder, digest
from xocean_ml.product.build.sources import Sources
from xocean_ml.product.build.targets import models, samples
from xocean_ml.product.recipe.mistakes import about
from xocean_ml.product.recipe.schema import slug


@dataclass(frozen=True)
class Variant:
    """One predicted variable."""

    name: str
    #: Or a published model's name.
    method: str
    #: What tells its files from those of the other models.
    tag: str
    #: The model's.
    file: str


class Target:
    def __init__(self, name: str, sources: Sources, folder: Folder) -> None:
        self.name, self._sources, self._folder = name, sources, folder
        self.recipe = sources.recipe.of_target(name)
        self.is_fitted = not self.recipe.model.published
        #: What tells its files from those of the other targets.
        self.tag = f"-{slug(name)}" if self.recipe.others else ""
        self.variants: list[Variant] = []
        for variable, method in (methods := models.variants(self.recipe)).items():
            tag = f"{self.tag}-{method}" if len(methods) > 1 else self.tag
            self.variants.append(Variant(variable, method, tag, self.with_samples(f"model{tag}.nc")))
        self.main = self.variants[0]
        self.ledger_file = f"tables/quality_control{self.tag}.csv"

    def with_samples(self, name: str) -> str:
        """The name for a file that holds samples."""
        return name if self.recipe.observations.share or not self.is_fitted else PRIVATE + name

    @cached_property
    def prepared(self) -> samples.PreparedSamples:
        grid, is_simulated = self._sources.grid, self.recipe.observations.simulate
        read = samples.simulated(self.recipe, grid) if is_simulated else self._sources.observations
        with about(self._sources.recipe, self.name):
            return samples.prepare(self.recipe, read, grid)

    @cached_property
    def ranking(self) -> pd.DataFrame | None:
        if not self.recipe.model.search:
            return None
        settings = self.recipe.model.model_dump(exclude={"search": {"best", "subsets"}})
        checkpoint = self._folder.work / f"search-{digest(self.samples_key, settings)[:16]}.jsonl"
        prepared = self.prepared
        with about(self._sources.recipe, self.name):
            return models.ranking(self.recipe, self.main.method, prepared.samples, checkpoint)

    def model(self, variant: Variant) -> Model:
        """The published model, or else a fit."""
        if not self.is_fitted:
            with about(self._sources.recipe, self.name):
                return models.published_model(self.recipe, variant.method)
        prepared, ranking = self.prepared, self.ranking
        with about(self._sources.recipe, self.name):
            return models.fitted(self.recipe, variant.method, prepared.samples, prepared.predictors, ranking)

    def stand_ins(self) -> dict[str, Model]:
        """Models that take no time to make."""
        if self.is_fitted:
            return self.prepared.stand_ins
        return {variant.name: self.model(variant) for variant in self.variants}

    @cached_property
    def samples_key(self) -> str:
        model = self.recipe.model
        formulas = [variant.method for variant in self.variants if variant.method in models.FORMULAS]
        predictors = (model.predictors, model.preset, model.search and model.search.always, formulas)
        seed = self.recipe.observations.simulate and self.recipe.seed
        observations = self._sources.settings("observations")
        return digest(self.name, self._sources.grid_key, observations, predictors, seed)

    def model_key(self, method: str, *ignored: str) -> str:
        model = self._sources.portable.of_target(self.name).model
        if not self.is_fitted:
            return digest(method, model.path)
        settings = model.model_dump(exclude={"method": True, "search": set(ignored)})
        return digest(self.samples_key, method, settings, self.recipe.seed)
